import os
from pathlib import Path

import pandas as pd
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


def test_a_cluster_gives_the_same_table_though_a_worker_dies(tmp_path):
    distributed = pytest.importorskip("distributed")
    here, flag = os.getpid(), tmp_path / "died"

    def square(n):
        if n == 2 and os.getpid() != here and not flag.exists():
            flag.touch()
            os._exit(1)
        return {"square": n * n}

    cases = [{"n": n} for n in range(5)]
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        table = sweep(square, cases, name="cluster", client=client)
    assert flag.exists()
    pd.testing.assert_frame_equal(table, sweep(square, cases, name="serial"))
