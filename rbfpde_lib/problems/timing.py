"""Time and memory of one piece of work, taken in a process of its own."""

import gc
import platform
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def measure(
    work: Callable[..., Any],
    *,
    setup: Callable[[], tuple] = tuple,
    judge: Callable[..., dict[str, Any]] | None = None,
    repeats: int = 3,
) -> dict[str, Any]:
    """Run ``work(*setup())`` in a fresh process, so that no contender inherits another's memory or caches.

    Parameters
    ----------
    work
        What is timed. It may be a notebook's function or a lambda.
    setup
        Gives the tuple of arguments of `work`, once and untimed. Imports and data belong here.
    judge
        ``judge(result, *arguments)`` gives further columns, such as the error, from the last result, untimed.
        Without it the result itself comes back, under "result".
    repeats
        The number of runs. With three or more, the median leaves out what the first alone pays.

    Returns
    -------
    dict
        A table's row: the median wall "seconds" and "cpu_seconds" (all threads), "added_mb", the peak
        resident memory of the runs above that after set-up, and "peak_mb", the peak of the whole process.
        Memory is measured on Linux only, and is NaN elsewhere. Child processes aren't counted.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    if repeats < 1:
        raise ValueError(f"repeats must be at least 1, not {repeats}.")
    with ProcessPoolExecutor(max_workers=1) as process:
        return process.submit(_run, work, setup, judge, repeats).result()


def hardware() -> str:
    """The processor, the cores that this process may use, the memory, the system and Python, in one line."""
    import psutil
    from joblib import cpu_count

    model = _reported("cpuinfo", "model name") or platform.processor() or platform.machine()
    return (
        f"{model}; usable cores: {cpu_count()}; {psutil.virtual_memory().total / 1e9:.0f} GB; "
        f"{platform.system()}; Python {platform.python_version()}"
    )


def _run(work: Callable, setup: Callable, judge: Callable | None, repeats: int) -> dict[str, Any]:
    arguments = setup()
    gc.collect()
    setup_peak = _megabytes("VmHWM")
    if sys.platform == "linux":
        Path("/proc/self/clear_refs").write_text("5")  # restarts the high-water mark from the present use
    before = _megabytes("VmRSS")
    walls, cpus = [], []
    for _ in range(repeats):
        result = None  # the previous result must not count towards this run's peak
        gc.collect()
        wall, cpu = time.perf_counter(), time.process_time()
        result = work(*arguments)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    peak = _megabytes("VmHWM")
    return {
        "seconds": statistics.median(walls),
        "cpu_seconds": statistics.median(cpus),
        "added_mb": peak - before,
        "peak_mb": max(peak, setup_peak),
    } | (judge(result, *arguments) if judge else {"result": result})


def _megabytes(entry: str) -> float:
    return float((_reported("self/status", entry) or "nan").split()[0]) * 1024 / 1e6


def _reported(file: str, entry: str) -> str | None:
    """An entry of a Linux status file. `getrusage` won't do: its peak is inherited from the parent."""
    if sys.platform != "linux":
        return None
    found = re.search(rf"^{entry}\s*:\s*(.+)$", Path("/proc", file).read_text(), re.MULTILINE)
    return found[1] if found else None
