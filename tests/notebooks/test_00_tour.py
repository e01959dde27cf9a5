from PIL import Image


def test_key_numbers(run_notebook, tmp_path):
    run = run_notebook("00_tour", run_count=4, steps=40, nodes=600, test=2, figures=tmp_path)
    assert run["same_terms"] and sum(map(len, run["found"].values())) == 12
    assert run["worst"] < 0.1
    assert run["scores"]["snr_domain"] > 20 and run["unchanged"]["snr_domain"] < 6
    assert run["scores"]["coverage_domain"] > 0.7
    assert run["sparse"]["snr_domain"] < run["scores"]["snr_domain"] - 3
    assert run["sparse"]["coverage_domain"] > 0.6

    picture = tmp_path / "tour.png"
    assert picture.stat().st_size < 150_000 and Image.open(picture).width > 700
