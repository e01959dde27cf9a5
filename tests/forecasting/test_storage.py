from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from safetensors.numpy import save_file

import rbfpde_lib as rp
from rbfpde_lib.data.layout import sensor_dataset
from rbfpde_lib.forecasting import storage

SAVED = Path(__file__).with_name("saved")  # as the first release wrote them; never write them again
T, X, K = 0.02 * np.arange(40), (np.arange(12) + 0.5) * np.pi / 12, np.arange(1, 4)
MODES = np.random.default_rng(9).standard_normal(3) * np.exp(-0.2 * K**2 * T[:, None])
ROD = sensor_dataset(T, X[:, None], {"u": MODES @ np.sin(np.outer(K, X))})  # u_t = 0.2 u_xx
LINE = rp.Box([(0, np.pi)])


@pytest.fixture(scope="module")
def model():
    return rp.fit(ROD, method="linear", order=2, domain=LINE, boundary={"u": [rp.Dirichlet(0)]})


@pytest.mark.parametrize(("method", "error"), [("linear", 1e-8), ("equation", 1e-3), ("neural", 1e-2)])
def test_a_model_of_format_1_still_forecasts(method, error):
    """Each was fitted on six other runs of the rod."""
    model = rp.load(SAVED / f"{method}-format-1.safetensors")
    ahead = model.forecast(ROD.isel(t=slice(5)), 35)
    assert model.method == method and (ahead["u_std"] > 0).all()
    np.testing.assert_allclose(ahead["u"], ROD["u"][5:], atol=error)


def test_a_model_of_format_1_keeps_its_domain_and_boundary():
    model = rp.load(SAVED / "linear-plane-format-1.safetensors")
    assert model.setting.boundary == {"u": [rp.Neumann(1.5)]} and model.setting.domain.volume == 1


def test_a_saved_model_forecasts_the_same(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = rp.load(tmp_path / "model")
    assert loaded.setting.boundary == model.setting.boundary and loaded.order == 2
    xr.testing.assert_identical(*(each.forecast(ROD, 9, at=[0.05, 1]) for each in (model, loaded)))


def test_a_function_is_asked_for_again(tmp_path):
    rp.fit(ROD, method="linear", order=1, domain=LINE, boundary=lambda t, points: 0).save(tmp_path / "model")
    with pytest.raises(ValueError, match="Pass boundary= again"):
        rp.load(tmp_path / "model").forecast(ROD, 1)
    assert rp.load(tmp_path / "model").forecast(ROD, 1, boundary=0).sizes["t"] == 1


def test_a_save_that_fails_leaves_the_old_file(model, tmp_path, monkeypatch):
    def full_disk(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError("No space left on device")

    model.save(path := tmp_path / "model")
    before = path.read_bytes()
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_a_file_whose_checksum_is_right_may_still_be_foreign(model, tmp_path, monkeypatch):
    monkeypatch.setattr(model, "state", lambda: ({}, {"weights": np.zeros(3)}))
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="not a model"):
        rp.load(tmp_path / "model")


def test_cut_damaged_foreign_and_newer_files_are_refused(model, tmp_path, monkeypatch):
    model.save(path := tmp_path / "model")
    whole = path.read_bytes()
    for content, message in [(whole[:-9], "cut short"), (b"", "cut short"), (whole[:-3] + b"abc", "damaged")]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            rp.load(path)
    save_file({"weights": np.zeros(3)}, path)
    with pytest.raises(ValueError, match="not a model"):
        rp.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "VERSION", storage.VERSION + 1)
        model.save(path)
    with pytest.raises(ValueError, match="newer"):
        rp.load(path)
