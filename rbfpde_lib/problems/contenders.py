"""What the studies score: persistence, and fitted models that are kept for the next study."""

import json
import time
from typing import Any

import joblib
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from rbfpde_lib.data.files import atomic, cache_folder
from rbfpde_lib.data.layout import Data, all_readings, sensor_dataset, to_readings
from rbfpde_lib.forecasting.fit import fit
from rbfpde_lib.forecasting.model import Model
from rbfpde_lib.forecasting.storage import load
from rbfpde_lib.rbf.interpolation import interpolate


class Persistence:
    """Nothing changes: the last readings, and between them their RBF interpolant. It has no band."""

    order = 1

    def __init__(self, dt: float = 0.01) -> None:
        self.dt = dt

    def forecast(self, history: xr.Dataset, steps: int, *, at: ArrayLike, **ignored: Any) -> xr.Dataset:
        past, points = to_readings(history), np.asarray(at, dtype=float)
        frame = interpolate(past.points, past.values[-1])(points)
        point, site = np.nonzero((points[:, None] == past.points).all(axis=2))
        frame[point] = past.values[-1, site]
        fields = {name: np.tile(frame[:, m], (steps, 1)) for m, name in enumerate(past.names)}
        return sensor_dataset(past.t[-1] + self.dt * np.arange(1, steps + 1), points, fields)


def cached_fit(data: Data, *, fresh: bool = False, **options: Any) -> tuple[Model, dict[str, float]]:
    """``rp.fit(data, **options)``, and the ``wall_s`` and ``cpu_s`` that it took when it was run.

    A model is looked up by its data and options, but not by the library's code: pass ``fresh`` after
    changing that. A fit with a function among its options is not kept, since a file can't hold one.
    """
    plain = {
        name: value.to_dict() if name == "domain" and value else value for name, value in options.items()
    }
    runs = all_readings(data)
    try:
        text = json.dumps([plain, runs[0].names, repr(runs[0].chart)], sort_keys=True)
        key = joblib.hash((text, [np.r_[run.t, run.points.ravel(), run.values.ravel()] for run in runs]))
    except TypeError:
        key = None
    path = cache_folder("models", f"{key}.safetensors")
    note = path.with_suffix(".json")
    if key and not fresh and path.exists() and note.exists():
        return load(path), json.loads(note.read_text())
    wall, cpu = time.perf_counter(), time.process_time()
    model = fit(data, **options)
    seconds = {"wall_s": time.perf_counter() - wall, "cpu_s": time.process_time() - cpu}
    if key:
        with atomic(note) as draft:
            model.save(path)
            draft.write_text(json.dumps(seconds))
    return model, seconds
