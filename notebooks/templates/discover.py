# %% [markdown]
# # The equation behind your data
#
# This report looks for the partial differential equation that a field obeys, gives the evidence for it, and
# then solves it beside the data. The equations are saved as `equations.json`.

# %% tags=["parameters"]
data = ""  # a file with a grid or with sensor readings; empty for a simulated field
out = "out"  # the folder for equations.json

# How to read the file (see rp.read). Usual names need none of these.
time = None  # the column or variable that holds the time
coords = None  # those that hold the positions, such as "east,north"
values = None  # those that hold the readings
site = None  # the column that names each sensor
sites = None  # a second table, with each sensor's position
axes = None  # the order of a bare array's axes, such as "x,y,t"
missing = None  # numbers that stand for no reading
time_units = None  # what times written as numbers count, such as "hours since 2024-01-01"
dayfirst = None  # True if 01/02/2020 is in February
decimal = None  # "," for decimal commas
sheet = 0  # of an Excel file
encoding = "utf-8-sig"
chunks = None  # such as {"t": 50}, to leave a NetCDF file that is larger than memory on disk

# What to look for (see rp.discover). Separate several names or terms by commas.
method = "weak"  # or "epde", the pointwise method, for grids
tokens = ""  # further factors for terms, such as "x, sin(u)"
forcing = ""  # variables that are known inputs and get no equation
require = ""  # terms that must appear, such as "u*u_x"
forbid = ""  # terms that must not
order = None  # in time: 1, 2, or 0 for a steady equation; None finds it
space_order = None  # the highest space derivative; None is 4 in one dimension and 2 in more
factors = None  # the most factors in a term
seed = 0

# How to solve the equation against the data.
boundary = "auto"  # "periodic", "data" to copy the edge values, or "auto" to take the better
frames = 256  # the most frames to solve for; 0 skips solving

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import xarray as xr

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.data.files import atomic
from rbfpde_lib.data.layout import field_names
from rbfpde_lib.discovery.replay import replay

show.check_parameters()
show.style()
show.say_warnings()

# %% [markdown]
# ## The data

# %%
if data:
    layout = {"time": time, "coords": coords, "values": values, "site": site, "sites": sites, "axes": axes}
    writing = {"missing": missing, "dayfirst": dayfirst, "decimal": decimal, "sheet": sheet}
    field = rp.read(data, **layout, **writing, time_units=time_units, encoding=encoding, chunks=chunks)
    show.say(f"File: {Path(data).name}")
else:
    case = problems.random_pde(seed, dimension=1, order=1, fields=1)
    field = problems.add_noise(case.data, 0.05, seed)
    show.say("No file was given, so this is a solution of a random equation, with 5% noise:")
    show.equations(case.equations.values())

show.say("Size: " + " by ".join(f"{count:,} in {dim}" for dim, count in field.sizes.items()))
for name in field_names(field):
    u = field[name]
    facts = xr.Dataset({"low": u.min(), "high": u.max(), "lost": u.isnull().mean()}).compute()  # in one pass
    show.say(
        f"{name}: from {facts.low.item():.4g} to {facts.high.item():.4g}, {facts.lost.item():.1%} missing"
    )
    show.beside({"data": field}, name)
plt.show()

# %% [markdown]
# ## The equation
#
# Coefficients are in the data's own units. The search always returns its best equation, so read the verdict
# first: one that is not reliable describes little of the data, and the reason follows it.

# %%
terms = {"tokens": tokens, "forcing": forcing, "require": require, "forbid": forbid}
limits = {"order": order, "space_order": space_order, "factors": factors}
found = rp.discover(field, method=method, seed=seed, **terms, **limits)
with atomic(Path(out, "equations.json")) as draft:
    draft.write_text(found.to_json(), encoding="utf-8")
found

# %% [markdown]
# ## The evidence
#
# On the left is the error of the best equation of each size. A true equation shows as a corner: the error
# drops until its last term is in, and further terms gain little. On the right is how often each term is
# chosen when the data is resampled. Doubt a term that often drops out.

# %%
for name in found.equations:
    show.evidence(found, name)
plt.show()

# %% [markdown]
# ## The equation, solved beside the data
#
# The solver starts from the data's first frames, filtered if they are noisy, and after that sees only the
# boundary and any forcing. Agreement is strong evidence. Noise in the data counts towards the difference,
# and a chaotic system drifts away in time even under its true equation. A large grid is solved on a window.

# %%
if frames:
    check = replay(found.equations, field, boundary=boundary, frames=frames)
    show.say(check.message, alarm=not check.complete)
    for name, error in check.errors.items():
        show.say(f"{name}: the RMS difference is {100 * error:.3g}% of the data's standard deviation.")
        show.beside({"data": field, "solution": check.solution}, name)
    plt.show()
else:
    show.say("Not solved, since frames is 0.")

# %% [markdown]
# To use the equations elsewhere, load them with
# `rp.Discovery.from_json(Path("equations.json").read_text()).equations`. Each has `.latex()` and
# `.sympy()`, and `rp.solve` takes them as they are.
