# %% [markdown]
# # Forecasts of two real records
#
# How does `rp.fit` compare with a tuned vector autoregression (VAR) on records that obey no
# closed equation?
#
# - `sea_level`: 1,400 hours of modelled sea-surface height at 25 points, from the ITMO NSS lab (BSD-3).
# - `molene`: 744 hours of measured air temperature in Brittany, from bgirault-usc/Molene-Dataset (Licence
#   Ouverte), at the stations that have no gaps. It has no download address: see `docs/your-data.md`.
#
# Everything is fitted and tuned on the first 70% of a record. Forecasts start from every hour of the rest,
# and the RMS error is taken over leads of 1 to 24 hours. Then each fifth of the stations is removed in
# turn, the model is fitted again, and it forecasts those stations from 60 of the hours.

# %% tags=["parameters"]
records = ["sea_level", "molene"]
method = "linear"  # or "auto", which also tries the others
stations = None  # use only this many; None for all
origins = None  # how many starting times; None for all
fresh = False  # True ignores results that are kept from an earlier run
figures = "../../figures"

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr

import rbfpde_lib as rp
from rbfpde_lib import show
from rbfpde_lib.forecasting.backtest import backtest, left_out
from rbfpde_lib.problems.sweep import sweep

show.check_parameters()
show.style()


# %%
def measure(record, method, stations, origins):
    data = rp.load_example(record).dropna("site").isel(site=slice(stations))
    fitted = data.isel(t=slice(int(0.7 * data.sizes["t"])))
    model = rp.fit(fitted, method=method)
    scores = backtest(model, fitted, data, 24, origins=origins).isel(variable=0)

    fifths = []
    for first in range(5):
        hidden = list(range(first, data.sizes["site"], 5))
        fewer = fitted.drop_isel(site=hidden)
        fifths.append(
            left_out(rp.fit(fewer, method=model.method), fewer, data, hidden, 24, origins=origins or 60)
        )
    unseen = xr.concat(fifths, "site")
    print(record, "in the band, by fifth:", [round(each["coverage"].mean().item(), 2) for each in fifths])
    rows = []
    for place, result in [("fitted stations", scores), ("left-out stations", unseen)]:
        for name, rmse in result["rmse"].groupby("forecaster"):
            row = {"place": place, "forecaster": model.method if name == "model" else name}
            row["rmse"] = np.sqrt((rmse**2).mean()).item()
            row["coverage"] = result["coverage"].mean().item() if name == "model" else None
            rows.append(row | {"by_lead": rmse.values.ravel() if "lead" in rmse.dims else None})
    return rows


cases = [{"record": record, "method": method, "stations": stations, "origins": origins} for record in records]
results = sweep(measure, cases, name="real_records", fresh=fresh)
table = results.set_index(["record", "place", "forecaster"])[["rmse", "coverage"]]
Path(figures).mkdir(parents=True, exist_ok=True)
table.to_csv(Path(figures, "real_records.csv"), float_format="%.4g")
table.round(3)

# %% [markdown]
# `coverage` is the share of the readings inside the model's 90% band. The picture shows the same errors by
# lead time. Persistence recovers whenever the lead comes round to the tide's period or to a day.

# %%
figure, plots = plt.subplots(1, len(records), figsize=(4.5 * len(records), 3.3), squeeze=False)
lines = {"persistence": ("--", 1), "mean": (":", 2), "tuned VAR": ("-.", 3)}
for plot, record in zip(plots[0], records, strict=True):
    for row in results[results["record"] == record].dropna(subset="by_lead").itertuples():
        line, colour = lines.get(row.forecaster, ("-", 0))
        plot.plot(np.arange(1, 25), row.by_lead, line, color=show.COLOURS[colour], label=row.forecaster)
    unit = {"sea_level": "m", "molene": "K"}[record]
    plot.set(title=record, xlabel="hours ahead", ylabel=f"RMS error ({unit})", ylim=(0, None))
figure.legend(*plots[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
figure.savefig(Path(figures, "real_records.png"))

# %% [markdown]
# Both records were in view while the linear method was designed, so your own record is the fairer test.
# The forecast template runs the same comparison on it.
