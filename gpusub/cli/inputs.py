"""The input table of `select` and `compare`: the options that describe it, and how it is opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from gpusub.errors import DeviceError

Columns = list[str] | None
Source = Annotated[
    Path, typer.Argument(metavar="INPUT", help="Parquet (file or folder), Arrow, or CSV.")
]
Device = Annotated[str, Option(help="auto, cuda or cpu.")]
Estimator = Annotated[
    str | None, Option(help="A learner's class or function, such as sklearn.svm.SVC.")
]
Categorical = Annotated[Columns, Option(help="A column to treat as a category.")]
Separator = Annotated[str | None, Option(help="Text: the field separator.")]
Header = Annotated[bool | None, Option(help="Text: whether names come first.")]
SkipRows = Annotated[int | None, Option(min=0, help="Text: title lines to skip.")]
UnitsRow = Annotated[bool, Option("--units-row", help="Text: skip the second row.")]
Encoding = Annotated[str, Option(help="Text: the character encoding.")]
Decimal = Annotated[str | None, Option(help="Text: the decimal mark, . or ,")]
DateFormat = Annotated[str | None, Option(help="Text: such as %d/%m/%Y.")]
Missing = Annotated[Columns, Option(help="Text: another spelling of no value.")]
Quotes = Annotated[bool | None, Option(help="Text: whether quotes enclose cells.")]
Stream = Annotated[
    bool | None, Option(help="Parquet: read it in passes. The default above 500M cells.")
]


def opened(path: Path, parquet: Any, keys: Any, text: Any, stream: bool, device: str) -> Any:
    """Parquet stays in its files if it is streamed, or if cuDF will read it into the GPU."""
    from gpusub.io.columns import TableFile
    from gpusub.io.formats import naming_errors, read_file
    from gpusub.kernels import kernels_for
    from gpusub.kernels.rapids import can_use

    if parquet is None:
        return read_file(path, keys.target, drop=keys.drop, categorical=keys.categorical, text=text)
    with naming_errors(path):
        roles = keys.roles(parquet.schema, parquet.n_rows)  # a wrong name fails before any reading
        if not (stream or can_use("cudf", kernels_for(device))):
            return TableFile.of_typed(parquet.read(), keys)
    from gpusub.io.streaming import StreamedFile

    return StreamedFile(parquet, roles, device, is_whole=not stream)


def for_learner(features: Any, estimator: str | None) -> Any:
    """A user's pipeline picks its columns from a pandas frame, and seldom from an Arrow table."""
    import pyarrow as pa

    if estimator is None or not isinstance(features, pa.Table):
        return features
    return features.to_pandas(date_as_object=False, ignore_metadata=True)


@contextmanager
def advising_to_stream(is_parquet: bool) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        first = "Pass" if is_parquet else "Save the input as Parquet, and pass"
        raise MemoryError(f"{first} --stream to read it in passes. {error}".strip()) from None
    except DeviceError as error:
        advice = " In the command, --stream does that for Parquet." * isinstance(
            error.__cause__, MemoryError
        )
        raise DeviceError(f"{error}{advice}") from None
