from pathlib import Path

import pytest

from rbfpde_lib.problems.sweep import sweep

POWER = 2


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RBFPDE_CACHE", str(tmp_path / "cache"))


def logged(n, folder):
    if Path(folder, f"stop{n}").exists():
        raise KeyboardInterrupt
    with Path(folder, "calls").open("a") as file:
        file.write(str(n))
    return [{"value": sign * n**POWER} for sign in (1, -1)]


def test_it_resumes_and_never_serves_other_parameters(tmp_path, monkeypatch):
    cases = [{"n": n, "folder": str(tmp_path)} for n in (1, 2, 3)]
    (tmp_path / "stop3").touch()
    with pytest.raises(KeyboardInterrupt):
        sweep(logged, cases, name="test")
    (tmp_path / "stop3").unlink()
    assert sweep(logged, cases, name="test")["value"].tolist() == [1, -1, 4, -4, 9, -9]
    assert (tmp_path / "calls").read_text() == "123"
    sweep(logged, cases, name="test", fresh=True)
    assert (tmp_path / "calls").read_text() == "123123"
    monkeypatch.setitem(globals(), "POWER", 3)
    assert sweep(logged, cases, name="test")["value"].max() == 27
    for shift in (0, 1):
        assert sweep(lambda n, shift=shift: {"m": n + shift}, [{"n": 1}], name="test")["m"][0] == 1 + shift


def test_a_stopped_fresh_run_leaves_no_old_case(tmp_path):
    cases = [{"n": n, "folder": str(tmp_path)} for n in (1, 2)]
    sweep(logged, cases, name="test")
    (tmp_path / "stop2").touch()
    with pytest.raises(KeyboardInterrupt):
        sweep(logged, cases, name="test", fresh=True)
    (tmp_path / "stop2").unlink()
    sweep(logged, cases, name="test")
    assert (tmp_path / "calls").read_text() == "1212"
