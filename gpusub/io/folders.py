"""Make one table of a folder of Parquet files."""

from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from gpusub.errors import InputError
from gpusub.io.parsing import parse_exactly

# These keep deleted and replaced rows in their files, and only their logs tell which.
_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}


def files_in(folder: Path) -> list[Path]:
    """List the data files in Dask's order, in which part.10 follows part.9."""
    from dask.utils import natural_sort_key

    found = fs.LocalFileSystem().get_file_info(fs.FileSelector(str(folder), recursive=True))
    inner = [Path(entry.path) for entry in found if not entry.is_file]
    for place in [*folder.resolve().parents, folder, *inner]:
        for kind, log in _LOGS.items():
            if any(place.glob(log)):
                raise InputError(
                    f"{place} is a table in the {kind} format, whose files may hold deleted rows. "
                    "Export it as plain Parquet first."
                )
    paths = sorted((entry.path for entry in found if entry.is_file), key=natural_sort_key)
    files = [
        path
        for path in map(Path, paths)
        if not any(name[0] in "._" and "=" not in name for name in path.relative_to(folder).parts)
    ]
    if not files:
        raise InputError("It holds no files of data.")
    return files


def keys_of(folders: list[Path]) -> dict[str, pa.ChunkedArray]:
    """Return the columns that key=value folders spell, with a value for each file."""
    keys = [dict(name.split("=", 1) for name in f.parts if "=" in name) for f in folders]
    for folder, own in zip(folders, keys, strict=True):
        if odd := own.keys() ^ keys[0].keys():
            raise InputError(f"{folder} and the first folder differ in the column {odd.pop()!r}.")
    columns = {}
    for name in keys[0]:
        text = [None if k[name] == "__HIVE_DEFAULT_PARTITION__" else unquote(k[name]) for k in keys]
        columns[unquote(name)] = parse_exactly(pa.chunked_array([text], pa.string()))
    return columns


def widened(schema: pa.Schema, other: pa.Schema, file: Path) -> pa.Schema:
    """Give each column a type that holds the values of both."""
    if odd := {*schema.names} ^ {*other.names}:
        raise InputError(f"{file} and the first file differ in the column {odd.pop()!r}.")
    for theirs in other:
        pair = [schema.field(theirs.name), theirs]
        kinds = [field.type for field in pair]
        if all(map(pa.types.is_dictionary, kinds)):
            kinds = [pa.dictionary(pa.int32(), kind.value_type, kind.ordered) for kind in kinds]
        else:
            kinds = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
        alone = [pa.schema([f.with_type(kind)]) for f, kind in zip(pair, kinds, strict=True)]
        try:
            both = pa.unify_schemas(alone, promote_options="permissive")[0]
        except pa.ArrowException:
            raise InputError(
                f"Column {theirs.name!r} is {theirs.type} in {file}, but {pair[0].type} in an "
                "earlier file. Save it with one type."
            ) from None
        schema = schema.set(schema.get_field_index(theirs.name), both)
    return schema
