"""Text that changes when a function, its helpers or the values that they read from outside do."""

import dis
import inspect
import sys
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

import joblib

FILLER = {"PUSH_NULL", "EXTENDED_ARG", "NOP"}


def fingerprint(value: Any) -> str:
    """The user's own functions, classes and modules count by their content, installed ones by their name."""
    return _describe(value, set(), ())


def _describe(value: Any, seen: set[Any], names: tuple[str, ...]) -> str:
    """``names`` are those that the reading function mentions: of a module, only they matter."""
    if inspect.isfunction(getattr(value, "__wrapped__", None)):
        value = inspect.unwrap(value)
    if inspect.isfunction(value) or inspect.isclass(value) or inspect.ismodule(value):
        if (mark := (id(value), inspect.ismodule(value) and names)) in seen:
            return value.__name__
        seen.add(mark)
        parts, names = _parts(value, names)
        value = [value.__name__, parts]
    elif isinstance(value, partial):
        value = [value.func, value.args, value.keywords]
    elif inspect.ismethod(value):
        value = [value.__func__, value.__self__]
    elif isinstance(value, property):
        value = [value.fget]
    elif isinstance(value, Mapping):
        value = list(value.items())
    elif isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    if isinstance(value, list | tuple):
        return f"[{','.join(_describe(item, seen, names) for item in value)}]"
    if isinstance(value, str | bytes | int | float | complex | None):
        return repr(value)
    if hasattr(value, "__dict__") and (is_dataclass(value) or not _installed(type(value))):
        return _describe([type(value), vars(value)], seen, names)
    return str(joblib.hash(value))


def _parts(value: Any, names: tuple[str, ...]) -> tuple[Any, tuple[str, ...]]:
    if inspect.isfunction(value):
        enclosed = inspect.getclosurevars(value).nonlocals
        if _installed(value):
            return enclosed, names
        codes = [value.__code__]
        for code in codes:  # comprehensions and inner functions read globals too
            codes += filter(inspect.iscode, code.co_consts)
        names = tuple(sorted({name for code in codes for name in code.co_names}))
        read = {name: value.__globals__[name] for name in names if name in value.__globals__}
        read.pop("fresh", None)  # it says whether to use a cache, and changes no result
        return [list(map(_steps, codes)), read, enclosed, value.__defaults__, value.__kwdefaults__], names
    if _installed(value):
        return None, names
    if inspect.ismodule(value):
        return {name: vars(value)[name] for name in names if name in vars(value)}, names
    own = {key: item for key, item in vars(value).items() if key[0] != "_" or inspect.isfunction(item)}
    return [own, value.__bases__], names


def _installed(value: Any) -> bool:
    module = value.__name__ if inspect.ismodule(value) else value.__module__ or ""
    folders = Path(getattr(sys.modules.get(module), "__file__", None) or "").parts
    return module != "__main__" and (
        module.split(".")[0] in {"rbfpde_lib", *sys.stdlib_module_names}
        or not {"site-packages", "dist-packages"}.isdisjoint(folders)
    )


def _steps(code: CodeType) -> list[Any]:
    """The instructions, less what differs between a script and a notebook.

    Python compiles ``np.sin(x)`` in one way beside ``import numpy as np``, and in another in a later cell.
    """
    kept = [step for step in dis.get_instructions(code) if step.opname not in FILLER]
    offsets = [step.offset for step in kept]

    def argument(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasjrel:
            return bisect_left(offsets, step.argval)
        return step.argval if step.opcode in dis.hasname else step.arg

    steps = [(step.opname.replace("METHOD", "ATTR"), argument(step)) for step in kept]
    return [repr(steps), code.co_varnames, [k for k in code.co_consts if not inspect.iscode(k)]]
