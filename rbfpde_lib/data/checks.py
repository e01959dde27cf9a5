"""What can be wrong with times, positions and readings. Every method gets these checks."""

import numpy as np

CODES = [-99.9, -999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999, -999999, -32767, -32768, -1e30]
CODES += [999.9, 9999, 9999.9, 99999, 999999, 1e20, 1e30, 9.96921e36]
MOST_READINGS = 600_000_000


def check_size(count: int, what: str, remedy: str) -> None:
    """Refuse, before any of it is loaded, a record too large to work on."""
    if count > MOST_READINGS:
        raise ValueError(
            f"{what} {count:,} values, which take {8e-9 * count:,.0f} GB, and a fit several times that. "
            f"The limit is {MOST_READINGS:,}. {remedy}"
        )


def missing_codes(values: np.ndarray) -> list[float]:
    """The customary codes for "no reading" that occur among the values and stand apart from the others."""
    ends = [reduce(values, axis=None, initial=np.nan) for reduce in (np.fmin.reduce, np.fmax.reduce)]
    suspects = [(end, code) for end in ends for code in CODES if abs(end - code) < 2e-7 * abs(code)]
    for end, code in suspects:
        rest = values[np.isfinite(values) & (values != end)]
        if not rest.size:
            continue
        others = missing_codes(rest)
        rest = rest[~np.isin(rest.astype("float32"), np.array(others, "float32"))] if others else rest
        if np.abs(rest - end).min() > (0.1 if code < 0 else 1) * np.ptp(rest):
            return [code, *others]
    return []


def check_values(name: str, values: np.ndarray) -> np.ndarray:
    """The readings as floats."""
    if values.dtype.kind not in "fiub":
        raise ValueError(
            f"{name!r} holds {values.dtype} values. Give real numbers, with NaN for what is missing."
        )
    values = np.asarray(values, dtype=float)
    ends = [reduce(values, axis=None, initial=np.nan) for reduce in (np.fmin.reduce, np.fmax.reduce)]
    if np.isinf(ends).any():
        raise ValueError(f"{name!r} holds infinities. Mark them as missing: data.where(np.isfinite(data)).")
    if codes := missing_codes(values):
        raise ValueError(
            f"{name!r} holds {codes[0]:g}, far from the other readings, which usually means no reading. Mark "
            f"it as missing: data.where(data != {codes[0]:g})."
        )
    if np.isnan(ends).all():
        raise ValueError(f"{name!r} has no readings: all its values are missing.")
    return values


def check_axis(name: str, ascending: np.ndarray) -> None:
    if not np.isfinite(ascending).all():
        raise ValueError(f"The coordinate {name} has missing or infinite values. Drop those entries.")
    if (repeats := np.flatnonzero(np.diff(ascending) == 0)).size:
        raise ValueError(
            f"The coordinate {name} repeats a value (entries {repeats[0]} and {repeats[0] + 1} in ascending "
            f"order). Average the repeats with data.groupby({name!r}).mean(), or pass separate runs as a "
            "list."
        )


def check_positions(points: np.ndarray, labels: np.ndarray) -> None:
    if (lost := ~np.isfinite(points).all(axis=1)).any():
        raise ValueError(
            f"The sensor {str(labels[lost][0])!r} has no finite position. Correct it or drop the sensor."
        )
    order = np.lexsort(points.T)
    if (twins := np.flatnonzero(~np.diff(points[order], axis=0).any(axis=1))).size:
        first, second = (str(label) for label in labels[order[twins[0] : twins[0] + 2]])
        raise ValueError(
            f"The sensors {first!r} and {second!r} are at the same place. Drop one or average the two; if "
            "they differ in height, add that as a coordinate."
        )
