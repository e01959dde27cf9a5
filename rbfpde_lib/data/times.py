"""A table's times, as numbers or as dates in UTC."""

import re
import warnings

import numpy as np
import pandas as pd
import xarray as xr

from rbfpde_lib.data.cells import distinct, numbers, refuse, texts
from rbfpde_lib.data.names import Names, given, plain, split_unit, usual

CALENDAR = ("year", "month", "day", "hour", "minute", "second")
SPREADSHEET = "days since 1899-12-30"
SERIALS = (25569, 54789)  # 1970 to 2050 in those


def time_columns(table: pd.DataFrame, time: Names) -> list[str]:
    """The time's column, or a date's and a clock time's, or those of the year, the month and so on."""
    columns = list(table)
    if time:
        return given(time, columns)
    spelt = {plain(name): name for name in columns}
    if "date" in spelt and "time" in spelt and texts(table[spelt["time"]][:99]).str.match(r"\d\d?:").any():
        return [spelt["date"], spelt["time"]]
    if "date" in spelt and "hour" in spelt:
        return [spelt["date"], spelt["hour"]]
    dated = [name for name, cell in table.iloc[0].items() if re.match(r"\d+[-/.]\d+[-/.]\d+", str(cell))]
    found = usual("t", columns)
    if found and split_unit(found)[0] != "T":
        return [found]
    if dated:
        return dated[:1]
    if "year" in spelt and "month" in spelt:
        return [spelt[part] for part in CALENDAR if part in spelt]
    return [found] if found else []


def times(table: pd.DataFrame, dayfirst: bool | None, units: str | None) -> np.ndarray:
    """Each row's time, from a table of the `time_columns`."""
    for _, column in table.items():
        refuse(column, column.isna(), "gives no time. Fill in the cell or remove the row")
    column = table.iloc[:, 0]
    if table.shape[1] > 2 or (table.shape[1] == 2 and plain(column.name) == "year"):
        parts = {part: numbers(table[name]) for part, name in zip(CALENDAR, table, strict=False)}
        stamps = pd.to_datetime(pd.DataFrame({"day": 1} | parts), errors="coerce")
        refuse(column, stamps.isna(), f"starts no date. The columns are read as {', '.join(parts)}")
        return stamps.to_numpy()
    codes, cells = distinct(column)
    text = texts(cells)
    counted = cells.dtype.kind == "f" or text.str.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?").mean() > 0.5
    if table.shape[1] == 1:
        return (_counted(cells, units) if counted else _written(text, dayfirst))[codes]
    days = pd.Series(_counted(cells, units)).astype(str) if counted else text
    days = pd.Series(days.str.removesuffix(" 00:00:00").to_numpy()[codes], column.index)
    clock, hours = texts(table.iloc[:, 1]), 0.0
    if not clock.str.contains(":").any():
        clock, hours = "00:00", numbers(table.iloc[:, 1]).to_numpy()
    codes, text = distinct((days + " " + clock).rename(column.name))
    refuse(table.iloc[:, 1], pd.Series(hours, column.index) > 24, "is no hour. Write times as 13:00")
    return _written(text, dayfirst)[codes] + np.round(3600 * hours).astype("timedelta64[s]")


def decoded(values: np.ndarray, units: str) -> np.ndarray:
    """Numbers in units such as ``"hours since 2024-01-01"`` as dates. In other units they stay numbers."""
    if " since " not in units:
        return values
    try:
        coded = xr.Dataset({"t": ("row", values, {"units": units})})
        stamps = pd.DatetimeIndex(xr.decode_cf(coded)["t"].values)
    except (ValueError, TypeError, OverflowError):
        raise ValueError(
            f"the times are no dates in {units!r}. time_units is like {SPREADSHEET!r}."
        ) from None
    # Few decimals of a day leave an hourly record a fraction of a second out.
    return stamps.round("s" if stamps.sort_values().diff().min().total_seconds() > 10 else "us").to_numpy()


def _counted(cells: pd.Series, units: str | None) -> np.ndarray:
    """Times that are written as numbers, which may still be dates."""
    values = numbers(cells)
    refuse(cells, ~np.isfinite(values), "gives no time. Fill in the cell or remove the row")
    name, units = plain(cells.name), units or split_unit(str(cells.name))[1]
    if units and units.upper() not in ("UTC", "GMT") and not units.upper().startswith("YY"):
        return decoded(values.to_numpy(), units)
    if values.between(*SERIALS).all() and name not in ("t", "time_s"):
        remedy = f'may be a spreadsheet\'s date. Pass time_units="{SPREADSHEET}", or the unit, such as "s"'
        refuse(cells, values.notna() & ("date" not in name), remedy)
        return decoded(values.to_numpy(), SPREADSHEET)
    # Digits such as 20240131 are a date; counting on them would jump at each month's end. Ten digits may
    # also be seconds since 1970, which from 2030 on start alike.
    text = values.map("{:.15g}".format)
    if text.str.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d(\d\d){0,3}").all():
        stamps = pd.to_datetime(text, format="%Y%m%d%H%M%S"[: len(text.iloc[0]) - 2], errors="coerce")
        values = values if stamps.hasnans else stamps
    return values.to_numpy()


def _written(text: pd.Series, dayfirst: bool | None) -> np.ndarray:
    if text.str.fullmatch(r"\d+:\d\d(:[\d.]+)?").all():  # a stopwatch
        return pd.to_timedelta(text.where(text.str.count(":") == 2, text + ":00")).dt.total_seconds().values
    readings = [pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")]
    if readings[0].hasnans:
        readings = _dates(text, dayfirst)
    refuse(text, readings[0].isna(), "is not a date. Write dates as 2024-01-31 13:00, or remove the row")
    remedy = "may have the day or the month first. Pass dayfirst=True or dayfirst=False"
    refuse(text, readings[0] != readings[-1], remedy)
    return readings[0].dt.tz_localize(None).to_numpy()


def _dates(text: pd.Series, dayfirst: bool | None) -> list[pd.Series]:
    """The ways to read dates such as 01/02/2024 that the column itself doesn't rule out."""
    parts = text.str.extract(r"(?:^|\s)(\d\d?)([/.-])(\d\d?)[/.-]\d\d").set_axis(["a", "mark", "b"], axis=1)
    first, second = (parts[part].astype(float).max() > 12 for part in "ab")
    if first and second:
        raise ValueError("some dates have the day first and some the month. Write dates as 2024-01-31 13:00.")
    if parts["a"].isna().all() or second:
        dayfirst = False
    elif first or (dayfirst is None and (parts["mark"] == ".").any()):
        dayfirst = True
    if dayfirst:  # pandas would otherwise swap the month and day of 2024-01-02 too
        several = parts["a"].isna() & text.str.match(r"\d{4}\W\d")
        refuse(text, several, "is written unlike the other dates. Write them all as 2024-01-31 13:00")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        readings = [
            pd.to_datetime(text, format="mixed", dayfirst=order, utc=True, errors="coerce")
            for order in ((True, False) if dayfirst is None else (dayfirst,))
        ]
    # A record that runs on through midnight shows which number counts the days.
    unbroken = [r for r in readings if len(r) > 1 and r.sort_values().diff().max() < pd.Timedelta(days=1)]
    return unbroken or readings
