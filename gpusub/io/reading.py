"""Read a file or folder as features, a target, and the rows to give back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from gpusub.errors import InputError, OptionError
from gpusub.io.columns import ColumnKeys, TableFile
from gpusub.io.formats import input_format
from gpusub.io.options import TextOptions


def read_file(
    path: str | Path,
    target: str | int | None = None,
    *,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    text: TextOptions | None = None,
) -> TableFile:
    r"""Read Parquet, Arrow or delimited text, as the command does.

    Parameters
    ----------
    path : str or pathlib.Path
        A file, or a folder of Parquet files.
    target : str or int, optional
        The label's column: a name in any letter case, or a position from 0. -1 is the last.
    drop : sequence of str, default=()
        Columns to keep out of the features, as a stored pandas index is.
    categorical : sequence of str, default=()
        Columns to treat as categories, whatever they look like.
    text : TextOptions, optional
        What a delimited file does not make plain by itself.

    Returns
    -------
    TableFile
        Its `features` are an Arrow table, and its `target` is an Arrow column or None.

    Raises
    ------
    InputError
        If the file cannot be read, or is ambiguous. The message names the option to pass.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "trees.csv").write_text("height;kind\n1,5;oak\n2,25;elm\n")
    ...     file = read_file(Path(folder, "trees.csv"), "kind")
    >>> file.features.to_pydict(), file.target.to_pylist()
    ({'height': [1.5, 2.25]}, ['oak', 'elm'])
    """
    path = Path(path)
    keys = ColumnKeys(None if target is None else str(target), drop, categorical)
    with naming_errors(path):
        return input_format(path).read(path, keys, text or TextOptions())


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    try:
        yield
    except MemoryError:  # Arrow's is an ArrowException too, but no fault of the file
        raise
    except OptionError as error:
        raise OptionError(f"{path}: ", *error.args) from None
    except (InputError, pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: {error}") from None
