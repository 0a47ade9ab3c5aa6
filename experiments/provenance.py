"""Say which code and libraries a result came from."""

import hashlib
import inspect
import json
import site
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from types import ModuleType
from typing import Any

import gpusub

_OUR_FOLDERS = Path(gpusub.__file__).parent, Path(__file__).parent
_INSTALLED = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()


@cache
def versions() -> str:
    installed = packages_distributions()
    modules = ("numpy", "scipy", "sklearn", "numba", "cupy", "cuml")
    names = ["gpusub", *(name for module in modules for name in installed.get(module, []))]
    return json.dumps({name: version(name) for name in names})


def code_hash(callables: Iterable[Any] = ()) -> str:
    """Hash our sources, those of the `callables`, and the user's own files that those import."""
    files = set(_our_files())
    for function in callables:
        _add_files(inspect.getmodule(function), files, is_named=True)
    return hashlib.sha256(b"".join(sorted(map(_file_hash, files)))).hexdigest()[:12]


@cache
def _our_files() -> list[Path]:
    paths = (path for folder in _OUR_FOLDERS for path in folder.rglob("*"))
    return [path for path in paths if path.suffix in (".py", ".cu", ".cuh") and path.is_file()]


def _add_files(module: Any, files: set[Path], is_named: bool = False) -> None:
    if not (name := getattr(module, "__file__", None)) or (path := Path(name)) in files:
        return
    is_own = not any(path.is_relative_to(str(place)) for place in (*_INSTALLED, *_OUR_FOLDERS))
    if (is_own or is_named) and path.is_file():
        files.add(path)
    for value in list(vars(module).values()) if is_own else []:
        home = sys.modules.get(str(getattr(value, "__module__", "")))
        _add_files(value if isinstance(value, ModuleType) else home, files)


@cache
def _file_hash(path: Path) -> bytes:
    """Read a file once, since an edit does not reach the code that this process has imported."""
    return hashlib.sha256(path.read_bytes()).digest()
