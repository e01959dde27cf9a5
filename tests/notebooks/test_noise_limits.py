import pandas as pd
import pytest


@pytest.fixture(scope="module")
def folder(run_notebook, tmp_path_factory):
    figures = tmp_path_factory.mktemp("figures")
    run_notebook(
        "studies/noise_limits",
        seeds=1,
        wave_levels={"5% of points": {"epde": [0.149, 3]}, "stripes along x": {"epde": [0.149], "weak": [1]}},
        burgers_levels={"system": {"weak": [0.5]}},
        settings={"sparsity": [0.03]},
        fresh=True,
        figures=figures,
    )
    return figures


def test_the_wave(folder):
    table = pd.read_csv(folder / "noise_wave.csv")
    assert list(table["right"]) == [1, 0, 1, 1] and list(table["wrong"]) == [0, 1, 0, 0]
    assert table["error"].max() < 0.06 and list(table["error"].isna()) == [False, True, False, False]
    assert table["right_low"][0] == pytest.approx(1 / (1 + 1.96**2), rel=1e-3)


def test_the_system_and_the_settings(folder):
    (system,) = pd.read_csv(folder / "noise_burgers.csv").itertuples()
    assert system.right == 1 and system.error < 0.05 and system.misled == 0
    settings = pd.read_csv(folder / "noise_settings.csv")
    assert list(settings["padded"]) == [0, 1, 0, 1] and list(settings["right"]) == [1, 0, 1, 0]
    assert len(list(folder.glob("*.png"))) == 4
