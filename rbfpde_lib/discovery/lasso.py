"""The LASSO for a handful of columns, from their inner products alone."""

COLLINEAR = 1e-10


def lasso(gram: list[list[float]], sparsity: float) -> list[float]:
    """The exact minimiser a of ``|y - F a|^2 / 2 + sparsity * |a|_1``.

    ``gram`` holds the rows of ``F.T @ [F, y]``, for columns of norm about 1. The solution is piecewise linear
    in the constant, so this follows it down from a = 0, with one pivot whenever a column enters or leaves.
    It works on lists: at this size NumPy's cost for each call would exceed the arithmetic.
    """
    table = [list(row) for row in gram]
    signs: dict[int, float] = {}
    last = -1
    for _ in range(8 * len(table)):
        # At constant c, `base - c * slope` is an active column's weight, or another's correlation.
        event, column, sign = sparsity, -1, 0.0
        for j, row in enumerate(table):
            base, slope = row[-1], 0.0
            for i, s in signs.items():
                slope += row[i] * s
            if j in signs:
                if j != last and base * signs[j] < 0 and slope and base / slope > event:
                    event, column, sign = base / slope, j, 0.0
            elif row[j] > COLLINEAR:
                side = 1.0 if base > 0 else -1.0
                if side * slope > -1 and (entry := base / (side + slope)) > event:
                    event, column, sign = entry, j, side
        if column < 0:
            break
        _pivot(table, last := column)
        if sign:
            signs[column] = sign
        else:
            del signs[column]
    weights = [0.0] * len(table)
    for j in signs:
        weights[j] = table[j][-1] - sparsity * sum(table[j][i] * s for i, s in signs.items())
    return weights


def _pivot(table: list[list[float]], k: int) -> None:
    """The Gauss-Jordan exchange step, which is its own inverse."""
    pivot, table[k][k] = table[k][k], 1.0
    top = table[k] = [value / pivot for value in table[k]]
    for i, row in enumerate(table):
        if i != k:
            factor, row[k] = row[k], 0.0
            table[i] = [value - factor * above for value, above in zip(row, top, strict=True)]
