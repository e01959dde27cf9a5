"""The usual names of times, positions and stations in people's files."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from rbfpde_lib.data.layout import axis_names

Names = str | Sequence[str] | None

USUAL = {
    "t": ("t", "datetime", "date_time", "timestamp", "time", "date", "valid_time", "tt", "times"),
    "site": ("site", "station", "sensor", "gauge", "label", "buoy", "location", "node", "name", "id"),
    "lon": ("lon", "longitude", "lng", "long", "nav_lon"),
    "lat": ("lat", "latitude", "nav_lat"),
    "x": ("x", "easting", "node_x", "mesh2d_node_x", "xx"),
    "y": ("y", "northing", "node_y", "mesh2d_node_y", "yy"),
    "z": ("z", "zz"),
}


def split_unit(heading: str) -> tuple[str, str]:
    """``"level (m)"`` gives ``("level", "m")``."""
    match = re.fullmatch(r"(.+?)(?:\s+\((.*)\)|\s*\[(.*)\])", heading.strip())
    return (match[1], match[2] or match[3] or "") if match else (heading.strip(), "")


def plain(heading: object) -> str:
    return re.sub(r"[\s/-]+", "_", split_unit(str(heading))[0].lower())


def folded(name: str) -> str:
    """What the spellings of one station's name share."""
    return re.sub(r"\.0*$", "", " ".join(unicodedata.normalize("NFKC", name).casefold().split()))


def usual(role: str, present: Iterable[str]) -> str | None:
    """The name among ``present`` that plays a role. Beside a ``time``, a ``T`` is a temperature."""
    # The last spelling wins: lower case before upper.
    names = {plain(name): name for name in sorted(present, key=str.islower)}
    if role == "t" and split_unit(names.get("t", ""))[0] == "T":
        return usual(role, [name for key, name in names.items() if key != "t"]) or names["t"]
    endings = {"site": ("", "_id", "id", "_name", "_code"), "t": ("", "_utc", "_s")}.get(
        role, ("", "_m", "_deg")
    )
    spellings = [word + ending for word in USUAL.get(role, (role,)) for ending in endings]
    return next((names[spelling] for spelling in spellings if spelling in names), None)


def given(wanted: Names, present: Sequence[str]) -> list[str]:
    """The names that a caller asked for, as the file spells them."""
    found = []
    for name in wanted.split(",") if isinstance(wanted, str) and wanted not in present else _listed(wanted):
        matches = [name] if name in present else [other for other in present if plain(other) == plain(name)]
        if not matches:
            raise ValueError(f"there is no {name!r}. The names in it are {listing(present)}.")
        found.append(matches[0])
    return found


def positions(coords: Names, present: Sequence[str]) -> dict[str, str]:
    """Each coordinate of the Dataset, and its name in the file."""
    among = given(coords, present) or present
    numbered = [f"x{i + 1}" for i in range(sum(bool(re.fullmatch(r"x\d+", plain(name))) for name in among))]
    for roles in (("lon", "lat"), ("x", "y", "z"), numbered):
        found = {role: name for role in roles if (name := usual(role, among))}
        if found and not (coords and len(found) < len(among)) and (roles[0] != "lon" or len(found) == 2):
            return dict(zip(axis_names(len(found)), found.values(), strict=True)) if "x1" in found else found
    return dict(zip(axis_names(len(among)), among, strict=True)) if coords else {}


def listing(names: Iterable[object]) -> str:
    names = [str(name) for name in names]
    return ", ".join(map(repr, names[:12])) + (f" and {len(names) - 12} more" if len(names) > 12 else "")


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names or ()]
