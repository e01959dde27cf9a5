"""A CSV or Excel file as a table whose rows keep their numbers, and its columns as numbers and times."""

import csv
import re
import warnings
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import mode

import pandas as pd

from rbfpde_lib.data.names import listing, usual

BLANKS = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "missing"}
HEAD = 60  # the header is looked for in this many rows


def read_table(
    path: Path, *, site: str | None, sheet: str | int, decimal: str | None, encoding: str
) -> pd.DataFrame:
    """The rows under the header, whatever the separator and whatever stands above."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        table = pd.read_excel(path, sheet, header=None, dtype=object, keep_default_na=False)
        header, headings = _header(table.head(HEAD).astype(str).values.tolist())
        table = table.iloc[header + 1 :, : len(headings)].set_axis(table.index[header + 1 :] + 1)
    else:
        with path.open(encoding=encoding, newline="") as file:
            lines = list(islice(file, HEAD))
        separator, rows = _split(lines)
        header, headings = _header(rows)
        marks = {
            m[1]
            for row in rows[header + 1 :]
            for c in row
            if (m := re.fullmatch(r"-?\d+([.,])\d+", c.strip()))
        }
        decimal = decimal or ("," if marks == {","} and separator != "," else ".")
        label = site if site in headings else usual("site", headings)
        width = max(map(len, rows[header:]))
        headings += [""] * (width - len(headings))
        table = pd.read_csv(
            path,
            sep=separator,
            names=range(width),
            index_col=False,
            skiprows=header + 1,
            skip_blank_lines=False,
            skipinitialspace=True,
            dtype={headings.index(label): str} if label else None,  # station 007 stays 007
            keep_default_na=False,
            na_values=[""],
            decimal=decimal,
            encoding=encoding,
            low_memory=False,
        )
        table.index += header + 2
    if twice := {name for name in pd.Index(headings)[pd.Index(headings).duplicated()] if name}:
        raise ValueError(f"the header has {listing(twice)} twice. Give each column its own name.")
    table.columns = [name or f"Unnamed: {k}" for k, name in enumerate(headings)]
    table = table.mask(table == "").dropna(how="all")
    if table.empty:
        raise ValueError("there are no rows under the header.")
    table.attrs["decimal"] = decimal
    return table.drop(
        columns=[name for name in table if name.startswith("Unnamed: ") and table[name].isna().all()]
    )


def _split(lines: list[str]) -> tuple[str, list[list[str]]]:
    # The comma comes after the others, since it may be their decimal mark.
    for separator in "\t;|, ":
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        if mode([len(row) for row in rows[::-1] if "".join(row).strip()] or [0]) > 1:
            return separator, rows
    raise ValueError("it holds no table. Expected a header and rows, split by commas, semicolons or tabs.")


def _header(rows: list[list[str]]) -> tuple[int, list[str]]:
    """The first row that is as full as the rows below it, and if possible names a time or a position."""
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    full = [k for k, count in enumerate(filled) if count >= max(2, max(filled) - 1)]
    if not full:
        raise ValueError("it holds no table. Expected a header and at least two columns.")
    header = next((k for k in full if any(usual(role, rows[k]) for role in ("t", "x", "lon"))), full[0])
    return header, [rows[header][0].removeprefix("# "), *rows[header][1:]]


def texts(column: pd.Series) -> pd.Series:
    return column.astype("string").str.strip()


def numbers(column: pd.Series, *, or_none: bool = False) -> pd.Series:
    """A column as floats. With ``or_none``, one that holds text and no number at all comes back empty."""
    if column.dtype.kind in "fiu":
        return column.astype(float)
    text = texts(column).str.replace("−", "-")
    text = text.mask(text.str.lower().isin(BLANKS))
    if column.attrs.get("decimal") == ",":
        text = text.mask(text.str.contains(".", regex=False), text + "?").str.replace(",", ".")
    values = pd.to_numeric(text, errors="coerce").astype(float)
    bad = values.isna() & text.notna()
    if (
        or_none
        and values.isna().all()
        and text.str.match(r"\W{0,2}\d[\d.,' ]*\W*[^\d:]*$").sum() <= bad.sum() / 2
    ):
        return values
    refuse(
        column,
        bad,
        'is not a number. Empty it, or write it plainly with no thousands mark; decimal="," reads 1,5',
    )
    return values


def times(column: pd.Series, dayfirst: bool | None) -> pd.Series:
    """A column as numbers, or as dates in UTC."""
    refuse(column, column.isna(), "gives no time. Fill in the cell or remove the row")
    with suppress(ValueError):
        values = numbers(column)
        # Digits such as 20240131 are a date; counting on them would jump at each month's end.
        text = values.astype("int64").astype(str)
        if (values % 1 != 0).any() or not text.str.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d(\d\d){0,3}").all():
            return values
        digits = len(text.iloc[0])
        return pd.to_datetime(text, format="%Y%m%d%H%M%S"[: digits - 2]) if digits != 10 else values
    codes, text = pd.factorize(texts(column))
    if text.str.fullmatch(r"\d+:\d\d(:[\d.]+)?").all():  # a stopwatch
        return pd.Series(
            pd.to_timedelta(text.where(text.str.count(":") == 2, text + ":00")).total_seconds()[codes],
            column.index,
        )
    readings = [pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")]
    if readings[0].hasnans:
        readings = _dates(text, dayfirst)
    stamps = pd.Series(readings[0].tz_localize(None)[codes], column.index)
    refuse(column, stamps.isna(), "is not a date. Write dates as 2024-01-31 13:00")
    if len(readings) > 1 and not readings[0].equals(readings[1]):
        remedy = "may have the day or the month first. Pass dayfirst=True or dayfirst=False"
        refuse(column, pd.Series((readings[0] != readings[1])[codes], column.index), remedy)
    return stamps


def _dates(text: pd.Index, dayfirst: bool | None) -> list[pd.DatetimeIndex]:
    """The ways to read dates such as 01/02/2024 that the column itself doesn't rule out."""
    parts = text.str.extract(r"(?:^|\s)(\d\d?)([/.-])(\d\d?)[/.-]\d\d").set_axis(["a", "mark", "b"], axis=1)
    first, second = (parts[part].astype(float).max() > 12 for part in "ab")
    if first and second:
        raise ValueError("some dates have the day first and some the month. Write dates as 2024-01-31 13:00.")
    if parts["a"].isna().all() or second:
        dayfirst = False
    elif first or (dayfirst is None and (parts["mark"] == ".").any()):
        dayfirst = True
    elif dayfirst is not None and parts["a"].isna().any():
        raise ValueError("the dates are written in several ways. Write them all as 2024-01-31 13:00.")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        orders = (True, False) if dayfirst is None else (dayfirst,)
        readings = [
            pd.to_datetime(text, format="mixed", dayfirst=order, utc=True, errors="coerce")
            for order in orders
        ]
    # A record that runs on through midnight shows which number counts the days.
    unbroken = [r for r in readings if len(r) > 1 and r.sort_values().diff().max() < pd.Timedelta(days=1)]
    return unbroken or readings


def refuse(column: pd.Series, bad: pd.Series, why: str) -> None:
    """Name the first bad cell, if there is one."""
    if bad.any():
        row = bad.idxmax()
        cell = "an empty cell" if pd.isna(column[row]) else repr(str(column[row]))
        raise ValueError(f"column {column.name!r}, row {row}: {cell} {why}.")
