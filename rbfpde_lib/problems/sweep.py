"""Run a function over many cases, keeping each finished one on disk."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from rbfpde_lib.data.files import atomic, cache_folder
from rbfpde_lib.problems.fingerprint import fingerprint


def sweep(
    function: Callable[..., Any],
    cases: Sequence[Mapping[str, Any]],
    *,
    name: str,
    client: Any = None,
    fresh: bool = False,
) -> pd.DataFrame:
    """``function(**case)`` for every case, as a table. A sweep that was stopped goes on where it was.

    Parameters
    ----------
    function
        Returns a dict of plain values, or a list of such dicts. Each is a row, after the case's keywords.
    cases
        Dicts of plain values.
    name
        The sweep's folder in the cache.
    client
        A ``dask.distributed.Client`` to run the cases on. Its workers need no shared disk.
    fresh
        Recompute everything. A case is looked up by its keywords, the function's code and all that the
        function reads from outside, but not by files or installed code: use this after those change.
        A global named ``fresh`` doesn't count, so a function may pass it on to `cached_fit`.
    """
    recipe = fingerprint(function)
    keys = [hashlib.sha256((recipe + _json(case, sort_keys=True)).encode()).hexdigest() for case in cases]
    paths = [cache_folder("sweeps", name, f"{key[:32]}.json") for key in keys]
    for path in paths if fresh else ():  # at once, or a stopped run would resume with old cases among its own
        path.unlink(missing_ok=True)
    waiting = {path: case for path, case in zip(paths, cases, strict=True) if not path.exists()}
    # `disable=None` draws the bar on a terminal only, so that a saved notebook holds no trace of it.
    finished = _run(function, waiting, client)
    for path, result in tqdm(finished, name, len(waiting), leave=False, unit="case", disable=None):
        with atomic(path) as draft:
            draft.write_text(_json([result] if isinstance(result, Mapping) else list(result)))
    rows = [
        {**case, **row}
        for path, case in zip(paths, cases, strict=True)
        for row in json.loads(path.read_text())
    ]
    return pd.DataFrame(rows)


def _run(function: Callable[..., Any], cases: Mapping[Any, Mapping[str, Any]], client: Any) -> Iterator[Any]:
    """Each case's key and result, as it finishes. A failure on a cluster waits for the other cases."""
    if client is None:
        yield from ((key, function(**case)) for key, case in cases.items())
        return
    from distributed import as_completed

    futures = {client.submit(partial(function, **case), pure=False): key for key, case in cases.items()}
    try:
        for future in as_completed(futures):
            if future.status != "error":
                yield futures[future], future.result()
        client.gather([future for future in futures if future.status == "error"])
    finally:
        client.cancel(list(futures))  # an interrupted sweep must not keep the cluster busy


def _json(value: Any, sort_keys: bool = False) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        raise ValueError(f"A sweep's cases and results hold numbers, text, lists and dicts, not {item!r}.")

    return json.dumps(value, default=plain, sort_keys=sort_keys)
