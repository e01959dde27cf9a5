"""Run a function over many cases, keeping each finished one on disk."""

import hashlib
import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from rbfpde_lib.data.files import atomic, cache_folder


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
        Recompute everything. A case is looked up by its keywords, the function's code and the globals
        that the function reads, but not by the library's code: use this after changing the library.
    """
    recipe = _recipe(function, set())
    keys = [hashlib.sha256((recipe + _json(case, sort_keys=True)).encode()).hexdigest() for case in cases]
    paths = [cache_folder("sweeps", name, f"{key[:32]}.json") for key in keys]
    waiting = {path: case for path, case in zip(paths, cases, strict=True) if fresh or not path.exists()}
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
    for future in as_completed(futures):
        if future.status != "error":
            yield futures[future], future.result()
    client.gather([future for future in futures if future.status == "error"])


def _recipe(value: Any, seen: set[int]) -> str:
    """Text that changes when a function, its helpers or the values that they read from outside do."""
    if isinstance(value, partial):
        return _recipe([value.func, value.args, value.keywords], seen)
    if inspect.isfunction(getattr(value, "__wrapped__", None)):
        value = inspect.unwrap(value)
    if inspect.isfunction(value):
        if id(value) in seen:
            return value.__name__
        seen.add(id(value))
        code, codes, names = value.__code__, [value.__code__], set()
        for nested in codes:  # comprehensions and inner functions read globals too
            codes += filter(inspect.iscode, nested.co_consts)
            names |= set(nested.co_names)
        steps = [
            (c.co_code.hex(), c.co_names, [k for k in c.co_consts if not inspect.iscode(k)]) for c in codes
        ]
        outer = {name: value.__globals__[name] for name in sorted(names & set(value.__globals__))}
        outer |= inspect.getclosurevars(value).nonlocals
        foreign = {n for n, v in outer.items() if inspect.isfunction(v) and v.__module__ != value.__module__}
        read = {name: outer[name].__qualname__ if name in foreign else outer[name] for name in outer}
        return _recipe([code.co_name, steps, read, value.__defaults__, value.__kwdefaults__], seen)
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    if isinstance(value, list | tuple):
        return f"[{','.join(_recipe(item, seen) for item in value)}]"
    if inspect.ismodule(value) or inspect.isclass(value):
        return value.__name__
    if isinstance(value, str | bytes | int | float | complex | None):
        return repr(value)
    return str(joblib.hash(value))


def _json(value: Any, sort_keys: bool = False) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        raise ValueError(f"A sweep's cases and results hold numbers, text, lists and dicts, not {item!r}.")

    return json.dumps(value, default=plain, sort_keys=sort_keys)
