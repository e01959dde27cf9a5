"""Where cached results live, and how a file is replaced without ever being half written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

PathLike = str | os.PathLike[str]


def cache_folder(*parts: str) -> Path:
    """A folder under ``RBFPDE_CACHE``, or else under the user's cache. `atomic` creates it when needed."""
    return Path(os.environ.get("RBFPDE_CACHE") or platformdirs.user_cache_dir("rbfpde"), *parts)


@contextmanager
def staged(folder: PathLike) -> Iterator[Path]:
    """Gives an empty folder, whose files move to ``folder`` only if the block ends without an error."""
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    # Inside the target, since a rename is atomic only within one file system.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as drafts:
        yield Path(drafts)
        for draft in list(Path(drafts).iterdir()):
            draft.replace(folder / draft.name)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Gives a path to write to, which replaces ``path`` only if the block ends without an error."""
    with staged(Path(path).parent) as drafts:
        yield drafts / Path(path).name
