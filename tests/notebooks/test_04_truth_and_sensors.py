import numpy as np
import pytest


def test_key_numbers(run_notebook):
    run = run_notebook("04_truth_and_sensors", wave_count=60, layouts=9)
    assert run["tenth_off"] == pytest.approx(20)
    tents, library = np.median(run["tent_scores"]), np.median(run["library_scores"])
    assert tents < 20 and library - tents > 9

    uniform, by_hand, darts, kmeans = run["qualities"].values()
    assert by_hand == pytest.approx(darts, rel=0.2)
    assert darts[0] >= 0.18 > 4 * uniform[0] and kmeans[1] < darts[1] < 0.85 * uniform[1]
    assert darts[2] > uniform[2] + 3 and kmeans[2] == pytest.approx(darts[2], abs=3)

    assert run["score_gap"] < 1e-6
    wave = run["scores"]["Wave"].sel(step=10).mean()
    assert wave.snr_sites > 30 and wave.snr_domain < 8 and run["cheats"]["Wave"][1:].mean() < 7
    persistence = run["persistence"]
    assert persistence["Wave", "sites"].mean() == pytest.approx(7, abs=2)
    assert persistence["Wave", "domain"].mean() == pytest.approx(3, abs=2)
    assert np.ptp(persistence["Wave", "sites"]) > 12 and persistence["Burgers–Fisher", "sites"].max() < 0
    cheat = run["cheats"]["Burgers–Fisher"]
    assert cheat[1:].mean() < cheat[0] - 10
    learned = run["learned"]
    assert learned["persistence"] < learned["mean"] < learned["tuned VAR"] < 3

    assert run["by_count"][64] < 10 and run["by_count"][400] > 20
    assert run["heard"][0] < 1e-9 and run["heard"][100] > 0.05 and run["hidden_share"] > 0.1
    gains = np.diff(run["recovered"])
    assert (gains > 0).all() and gains.sum() == pytest.approx(10, abs=1.5)

    assert run["typical_start"] > 5 * run["safe_depth"]
    assert run["doubling_loss"] == pytest.approx(12, abs=0.3)
    assert run["wall_scores"]["with the boundary"] > run["wall_scores"]["sensors alone"] + 4
    assert min(run["mesh_scores"]) > 50
