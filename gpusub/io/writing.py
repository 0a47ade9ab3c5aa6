"""Write a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gpusub.errors import InputError


def check_output(path: Path, source: Path) -> None:
    """Refuse, before any work, an output that cannot be written or that would harm the input."""
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the output must be a file in a folder that you can write to.")
    is_source = path.exists() and source.exists() and path.samefile(source)
    if is_source or source.resolve() in path.resolve().parents:
        raise InputError(f"{path}: the output would overwrite or join the input. Choose another.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft, which becomes `path` only if the block succeeds."""
    with TemporaryDirectory(dir=path.parent, prefix=".gpusub-") as folder:
        draft = Path(folder, path.name).absolute()
        yield draft
        draft.replace(path)
