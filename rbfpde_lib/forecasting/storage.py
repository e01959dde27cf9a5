"""A model as one safetensors file: arrays, and a JSON header. Loading runs no code from it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as to_bytes

from rbfpde_lib.data.files import PathLike, atomic
from rbfpde_lib.data.layout import Chart
from rbfpde_lib.forecasting.model import Model, Setting, model_class
from rbfpde_lib.rbf.boundary import Robin
from rbfpde_lib.rbf.domains import Domain

FORMAT, VERSION = "rbfpde-model", 1


def save(model: Model, path: PathLike) -> None:
    setting = model.setting
    values, arrays = model.state()
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    try:
        boundary, lost = _plain(setting.boundary), setting.boundary_lost
    except TypeError:
        boundary, lost = None, True
    header = {
        "method": model.method,
        "names": setting.names,
        "chart": asdict(setting.chart),
        "dt": setting.dt,
        "peaks": setting.peaks,
        "domain": setting.domain.to_dict() if setting.domain else None,
        "boundary": boundary,
        "boundary_lost": lost,
        "comparison": list(model.comparison),
        "values": values,
    }
    text = json.dumps(header, default=lambda number: number.tolist())
    metadata = {"format": FORMAT, "version": str(VERSION), "model": text, "sha256": _digest(text, arrays)}
    with atomic(path) as draft:
        draft.write_bytes(to_bytes(arrays, metadata))


def load(path: PathLike) -> Model:
    """Read a model that ``model.save`` wrote."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT or not metadata.get("version", "").isdecimal():
                raise ValueError(f"{path.name} is not a model saved by rbfpde_lib.")
            if int(metadata["version"]) > VERSION:
                raise ValueError(
                    f"{path.name} has format version {metadata['version']}, newer than this library's "
                    f"{VERSION}. Upgrade rbfpde-lib."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise ValueError(
            f"{path.name} is cut short, or is not a model saved by rbfpde_lib ({error})."
        ) from None
    if metadata.get("sha256") != _digest(metadata.get("model", ""), arrays):
        raise ValueError(f"{path.name} is damaged: it doesn't match its checksum. Copy or save it again.")
    try:
        return _restored(json.loads(metadata["model"]), arrays)
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{path.name} is not a model that this rbfpde_lib saved ({error!r}).") from error


def _restored(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    coords, centre, epoch = (header["chart"][key] for key in ("coords", "centre", "epoch"))
    chart = Chart(tuple(coords), centre and tuple(centre), epoch)
    domain = header["domain"] and Domain.from_dict(header["domain"])
    boundary, peaks = _conditions(header["boundary"]), tuple(header["peaks"])
    setting = Setting(
        tuple(header["names"]), chart, header["dt"], domain, boundary, peaks, header["boundary_lost"]
    )
    model = model_class(header["method"]).restore(setting, header["values"], arrays)
    model.comparison = header["comparison"]
    return model


def _digest(text: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def _plain(boundary: Any) -> Any:
    """Boundary conditions as JSON values. A function raises TypeError."""
    if isinstance(boundary, Mapping):
        return {"variables": {name: _plain(conditions) for name, conditions in boundary.items()}}
    if isinstance(boundary, list | tuple):
        return [_plain(condition) for condition in boundary]
    if isinstance(boundary, Robin) and boundary.where is None:
        return {"robin": [_plain(number) for number in (boundary.a, boundary.b, boundary.value)]}
    return boundary if isinstance(boundary, str | None) else float(boundary)


def _conditions(saved: Any) -> Any:
    if isinstance(saved, list):
        return [_conditions(condition) for condition in saved]
    if isinstance(saved, dict) and "robin" in saved:
        return Robin(*saved["robin"])
    return (
        {name: _conditions(each) for name, each in saved["variables"].items()}
        if isinstance(saved, dict)
        else saved
    )
