"""Sweeps, generation and discovery on real worker processes, which listen on loopback alone."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbfpde_lib as rp
from rbfpde_lib import problems

distributed = pytest.importorskip("distributed")
MEMORY = 1e9  # of each worker


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": MEMORY}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RBFPDE_CACHE", str(tmp_path / "cache"))


def test_a_sweep_gives_the_same_table_though_a_worker_dies(client, tmp_path):
    here, flag = os.getpid(), tmp_path / "died"

    def square(n):
        if n == 2 and os.getpid() != here and not flag.exists():
            flag.touch()
            os._exit(1)
        return {"square": n * n}

    cases = [{"n": n} for n in range(5)]
    table = problems.sweep(square, cases, name="cluster", client=client)
    assert flag.exists()
    pd.testing.assert_frame_equal(table, problems.sweep(square, cases, name="serial"))


def test_a_failed_case_costs_no_other(client, tmp_path):
    with pytest.raises(ZeroDivisionError):
        problems.sweep(lambda n: {"inverse": 1 / n}, [{"n": n} for n in range(4)], name="s", client=client)
    assert len(list((tmp_path / "cache/sweeps/s").glob("*.json"))) == 3


SCRIPT = """
import os, sys, time
from pathlib import Path
from distributed import Client
from rbfpde_lib import problems

def case(n, folder):
    while n == 3 and not Path(folder, "go").exists():
        time.sleep(0.05)
    with Path(folder, "calls").open("a") as calls:
        calls.write(str(n))
    return {"square": n * n}

if __name__ == "__main__":
    cases = [{"n": n, "folder": sys.argv[2]} for n in range(4)]
    problems.sweep(case, cases, name="killed", client=Client(sys.argv[1]))
"""


def test_a_sweep_resumes_after_its_process_is_killed(client, tmp_path):
    process = subprocess.Popen([sys.executable, "-c", SCRIPT, client.scheduler.address, str(tmp_path)])
    try:
        while len(list((tmp_path / "cache/sweeps/killed").glob("*.json"))) < 3:
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
    finally:
        process.kill()
        process.wait()
        Path(tmp_path, "go").touch()
    exec(SCRIPT, script := {"__name__": "resumed"})
    cases = [{"n": n, "folder": str(tmp_path)} for n in range(4)]
    assert problems.sweep(script["case"], cases, name="killed", client=client).square.tolist() == [0, 1, 4, 9]
    assert [(tmp_path / "calls").read_text().count(n) for n in "012"] == [1, 1, 1]


@pytest.mark.parametrize(("problem", "count"), [(problems.wave, 3), (problems.burgers_fisher, 95)])
def test_generation_matches_a_serial_run(client, problem, count, tmp_path, monkeypatch):
    with distributed.get_task_stream(client) as stream:
        spread = problem(count, steps=4, nodes=200, client=client)
    assert len(stream.data) >= 2
    monkeypatch.setenv("RBFPDE_CACHE", str(tmp_path / "other"))
    serial = problem(count, steps=4, nodes=200)
    assert spread.redrawn == serial.redrawn
    (first,), (second,) = (list(tmp_path.glob(f"{name}/problems/*.npy")) for name in ("cache", "other"))
    assert first.name == second.name
    np.testing.assert_allclose(np.load(first), np.load(second), atol=1e-5)  # BLAS's threads may differ


@pytest.mark.parametrize("method", ["weak", "epde"])
def test_discovery_on_a_field_larger_than_all_the_workers(client, method, monkeypatch):
    import dask.array

    monkeypatch.setattr("rbfpde_lib.discovery.tiles.TILE", 2**17)  # only to be quick
    monkeypatch.setattr("rbfpde_lib.discovery.tiles.MOST_POINTS", 2**18)
    t = x = 0.05 * np.arange(20_000)

    def block(t, x):
        return sum(np.cos(k * t + k**2) * np.sin(k * x + k) / k for k in range(1, 5))

    axes = dask.array.from_array(t[:, None], 500), dask.array.from_array(x[None], 500)
    field = problems.fields.grid_dataset({"t": t, "x": x}, u=dask.array.map_blocks(block, *axes, dtype=float))
    assert field.nbytes > 2 * MEMORY
    with distributed.get_task_stream(client) as stream:
        equation = rp.discover(field, method=method).equations["u"]
    assert stream.data and equation.lhs == "u_tt"
    assert equation.terms == pytest.approx({"u_xx": 1}, rel=0.01)
