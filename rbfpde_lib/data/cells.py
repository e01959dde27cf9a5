"""A CSV or Excel file as a table whose rows keep their numbers, and its cells as text and numbers."""

import csv
import re
from collections.abc import Iterable
from itertools import islice, zip_longest
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from rbfpde_lib.data.names import listing, plain, usual

BLANKS = {"", "-", "--", "–", "—", "?", "na", "n/a", "nan", "null", "none", "missing"}
BLANKS |= {"#n/a", "#div/0!", "#value!", "#num!", "#ref!"}
HEAD = 300  # the header is looked for in this many rows
SAMPLE = 60  # and the decimal mark in this many below it
EITHER = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")  # a thousands mark, or a decimal one


def read_table(
    path: Path, *, site: str | None, sheet: str | int, decimal: str | None, encoding: str
) -> pd.DataFrame:
    """The rows under the header, whatever the separator and whatever stands above."""
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal is "." or ",", not {decimal!r}.')
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        table = pd.read_excel(path, sheet, header=None, dtype=object, keep_default_na=False, na_values=[""])
        first, headings = _header(table.head(HEAD).fillna("").astype(str).values.tolist())
        table = table.iloc[first:]
        decimal = decimal or _decimal(
            cell for cell in table.head(SAMPLE).values.flat if isinstance(cell, str)
        )
    else:
        with path.open(encoding=encoding, newline="") as file:
            separator, rows = _split(list(islice(file, HEAD)))
        first, headings = _header(rows)
        rows = rows[first : first + SAMPLE]
        decimal = decimal or _decimal(cell for row in rows for cell in row)
        if not decimal and separator != ",":
            decimal = _likely_decimal(headings, rows)
        label = usual(plain(site or "site"), headings) or usual("site", headings)
        table = pd.read_csv(
            path,
            sep=separator,
            names=range(len(headings)),
            index_col=False,
            skiprows=first,
            skip_blank_lines=False,
            skipinitialspace=True,
            dtype={headings.index(label): str} if label else None,  # station 007 stays 007
            keep_default_na=False,
            na_values=["", "NaN"],
            decimal=decimal or ".",
            encoding=encoding,
            low_memory=False,
        )
        table.index += first
    if twice := {name for name in pd.Index(headings)[pd.Index(headings).duplicated()] if name}:
        raise ValueError(f"the header has {listing(twice)} twice. Give each column its own name.")
    table = table.set_axis([name or f"Unnamed: {k}" for k, name in enumerate(headings)], axis=1)
    table = table.set_axis(table.index + 1).dropna(how="all")
    if table.empty:
        raise ValueError("there are no rows under the header.")
    table.attrs["decimal"] = decimal
    return table


def _split(lines: list[str]) -> tuple[str, list[list[str]]]:
    # The comma comes after the others, since it may be their decimal mark.
    for separator in "\t;|, ":
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        if mode([len(row) for row in rows[::-1] if "".join(row).strip()] or [0]) > 1:
            return separator, rows
    raise ValueError("it holds no table. Expected a header and rows, split by commas, semicolons or tabs.")


def _header(rows: list[list[str]]) -> tuple[int, list[str]]:
    """The first row of readings, and the headings, with the units of a row between the two.

    The header is the first row that is as full as those below it, and if possible names a time or a position.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    full = [k for k, count in enumerate(filled) if count >= max(2, max(filled) - 1)]
    if not full:
        raise ValueError(
            "it holds no table. Expected a header and at least two columns; sheet= names another Excel sheet."
        )
    top = next((k for k in full if any(usual(role, rows[k]) for role in ("t", "x", "lon"))), full[0])
    headings = [rows[top][0].removeprefix("#").strip() or rows[top][0], *rows[top][1:]]
    headings += [""] * (max(map(len, rows[top:])) - len(headings))
    if top + 2 < len(rows) and not any(re.match(r"\W*\d|\w{3,9}\.? \d", cell) for cell in rows[top + 1]):
        units = zip_longest(headings, (unit.strip("()[]") for unit in rows[top + 1]), fillvalue="")
        return top + 2, [f"{name} [{unit}]" if name and unit not in BLANKS else name for name, unit in units]
    return top + 1, headings


def _decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark, if the cells show it. 1.234 doesn't."""
    number = re.compile(r"[-+−]?\d+(?:[.,' \xa0]\d{3})*([.,])\d+(?:[eE][-+]?\d+)?")
    found = (number.fullmatch(cell) for cell in map(str.strip, cells) if not EITHER.fullmatch(cell))
    marks = {match[1] for match in found if match and match[0].count(match[1]) == 1}
    return marks.pop() if len(marks) == 1 else None


def _likely_decimal(headings: list[str], rows: list[list[str]]) -> str | None:
    """Where every mark has three digits after it, it is a decimal one unless 812 stands beside 1.550."""
    marks = set()
    for name, column in zip(headings, zip_longest(*rows, fillvalue=""), strict=False):
        found = [match for cell in column if (match := EITHER.fullmatch(cell))]
        if found and any(re.fullmatch(r"-?\d{3}", cell) for cell in column):
            raise ValueError(
                f"column {name!r}: {found[0][0]!r} may have a thousands mark or a decimal one. "
                'Pass decimal="," or decimal=".".'
            )
        marks |= {match[1] for match in found}
    return marks.pop() if len(marks) == 1 else None


def distinct(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each cell's place among the distinct cells, and those cells, with the rows where they first stand."""
    return pd.factorize(column, use_na_sentinel=False)[0], column.drop_duplicates()


def texts(column: pd.Series) -> pd.Series:
    return column.astype("string").str.strip().str.normalize("NFC").replace("", None)


def numbers(column: pd.Series, *, or_none: bool = False) -> pd.Series:
    """A column as floats. With ``or_none``, one that holds text and no number at all comes back empty."""
    if column.dtype.kind in "fiu":
        return column.astype(float)
    codes, cells = distinct(column)
    typed = cells.map(lambda cell: isinstance(cell, str)).astype(bool)  # a sheet mixes text and numbers
    text = texts(cells).str.normalize("NFKC").str.replace("−", "-")
    text = text.mask(text.str.lower().isin(BLANKS))
    if decimal := column.attrs.get("decimal") or _decimal(text[typed].dropna()):
        mark = "[,' ]" if decimal == "." else "[.' ]"
        grouped = text.str.fullmatch(rf"-?[1-9]\d{{0,2}}({mark}\d{{3}})+([{decimal}]\d*)?", na=False)
        plain = text.mask(grouped, text.str.replace(mark, "", regex=True))
        text = text.mask(typed, plain if decimal == "." else plain.str.translate(str.maketrans(",.", ".,")))
    values = pd.to_numeric(text, errors="coerce").astype(float)
    bad = values.isna() & text.notna()
    words = text.str.match(r"\W{0,2}\d[\d.,' ]*\W*[^\d:]*$").sum() <= bad.sum() / 2
    if not (or_none and words and values.isna().all()):
        refuse(cells, bad, 'is not a number. Correct or empty it; decimal="." or "," says what 1,234 means')
    return pd.Series(values.to_numpy()[codes], column.index, name=column.name)


def refuse(column: pd.Series, bad: pd.Series, why: str) -> None:
    """Name the first bad cell, if there is one."""
    if bad.any():
        row = bad.idxmax()
        cell = "an empty cell" if pd.isna(column[row]) else repr(str(column[row]))
        raise ValueError(f"column {column.name!r}, row {row}: {cell} {why}.")
