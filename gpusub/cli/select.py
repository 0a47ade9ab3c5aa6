"""`gpusub select`. Heavy libraries are imported inside it, so that `--help` is quick."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from gpusub.cli.methods import build_selector
from gpusub.cli.stopping import interruptibly
from gpusub.errors import InputError
from gpusub.printing import printable
from gpusub.registry import SELECTORS
from gpusub.stages import Progress

Columns = list[str] | None


def select(
    context: typer.Context,
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="Parquet (file or folder), Arrow, or CSV.")
    ],
    size: Annotated[str, Option("-n", "--size", help="Rows to keep: 5000, 1% or 0.01.")],
    output: Annotated[Path, Option("-o", "--output", help="A .parquet, .arrow, .csv or .tsv.")],
    target: Annotated[str | None, Option(help="The label: a name, or a position from 0.")] = None,
    method: Annotated[str, Option(help=f"One of {', '.join(SELECTORS)}.")] = "ped",
    seed: Annotated[int, Option(min=0, help="The same seed gives the same rows.")] = 0,
    device: Annotated[str, Option(help="auto, cuda or cpu.")] = "auto",
    drop: Annotated[Columns, Option(help="A column to write but not select on.")] = None,
    categorical: Annotated[Columns, Option(help="A column to treat as a category.")] = None,
    index_column: Annotated[str | None, Option(help="Add the row positions, so named.")] = None,
    weight_column: Annotated[str | None, Option(help="Add the weights, so named.")] = None,
    separator: Annotated[str | None, Option(help="Text: the field separator.")] = None,
    header: Annotated[bool | None, Option(help="Text: whether names come first.")] = None,
    skip_rows: Annotated[int | None, Option(min=0, help="Text: title lines to skip.")] = None,
    units_row: Annotated[bool, Option("--units-row", help="Text: skip the second row.")] = False,
    encoding: Annotated[str, Option(help="Text: the character encoding.")] = "utf-8",
    decimal: Annotated[str | None, Option(help="Text: the decimal mark, . or ,")] = None,
    date_format: Annotated[str | None, Option(help="Text: such as %d/%m/%Y.")] = None,
    missing: Annotated[Columns, Option(help="Text: another spelling of no value.")] = None,
    quotes: Annotated[bool | None, Option(help="Text: whether quotes enclose cells.")] = None,
    stream: Annotated[
        bool | None, Option(help="Parquet: read it in passes. The default above 500M cells.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(help="Stream on the Dask cluster at this address.")
    ] = None,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print only errors.")] = False,
) -> None:
    """Choose rows of INPUT and write them, with all their columns, to the output.

    A method's own options follow, such as --max-depth 6. `gpusub methods` lists them.
    """
    from gpusub.cli.scaling_out import is_large, open_if_parquet, scheduling
    from gpusub.io.columns import ColumnKeys
    from gpusub.io.formats import output_format
    from gpusub.io.options import TextOptions
    from gpusub.io.writing import check_output, replacing

    selector = build_selector(method, size, seed, device, context.args)
    if target is None and selector.needs_target:
        raise InputError(f"--method {method} needs labels. Name their column with --target.")
    text = TextOptions(
        separator,
        header,
        skip_rows,
        units_row,
        encoding,
        decimal,
        date_format,
        missing or (),
        quotes,
    )
    keys = ColumnKeys(target, drop or (), categorical or ())
    written = output_format(output)
    check_output(output, source)
    if scheduler and stream is False:
        raise InputError("--scheduler streams the input, so it cannot go with --no-stream.")
    stream = True if scheduler else stream
    parquet = interruptibly(lambda: open_if_parquet(source, stream))
    if stream is None:
        stream = is_large(parquet) and selector.on_dask

    logging.getLogger("gpusub").setLevel(logging.ERROR if quiet else logging.NOTSET)

    def read_and_select() -> tuple[Any, Any, Any]:
        progress("read", 0)
        file = _opened(source, parquet, keys, text, stream, device if selector.on_gpu else "cpu")
        _check_new_names(file.column_names, index_column, weight_column)
        subdata = selector.select(file.features, file.target, progress=progress)
        progress("write", 0)
        rows = file.rows(subdata.indices, as_text=written.is_text)
        return file, subdata, _with_extras(rows, subdata, index_column, weight_column)

    with (
        _progress_bar(quiet) as progress,
        scheduling(scheduler, device) if stream else _advising_to_stream(parquet is not None),
    ):
        file, subdata, rows = interruptibly(read_and_select)
        with replacing(output) as draft:
            interruptibly(lambda: written.write(rows, draft, file.has_header))
    if not quiet:
        print(*file.notes, subdata.summary(), f"\nWrote {printable(output)}", sep="\n")


def _opened(path: Path, parquet: Any, keys: Any, text: Any, stream: bool, device: str) -> Any:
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


@contextmanager
def _advising_to_stream(is_parquet: bool) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        first = "Pass" if is_parquet else "Save the input as Parquet, and pass"
        raise MemoryError(f"{first} --stream to read it in passes. {error}".strip()) from None


def _check_new_names(taken: list[str], *new: str | None) -> None:
    names = [name for name in new if name is not None]
    for name in names:
        if name in taken or names.count(name) > 1:
            raise InputError(f"The output already has a column {name!r}. Choose another name.")


def _with_extras(rows: Any, subdata: Any, index: str | None, weight: str | None) -> Any:
    if index is not None:
        rows = rows.append_column(index, [subdata.indices])
    if weight is not None:
        if subdata.weights is None:
            raise InputError(f"{subdata.method} defines no weights. Leave out --weight-column.")
        rows = rows.append_column(weight, [subdata.weights])
    return rows


@contextmanager
def _progress_bar(quiet: bool) -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import BarColumn, SpinnerColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    parts = SpinnerColumn(), TextColumn("{task.description:<14}"), BarColumn(), TimeElapsedColumn()
    with Bar(
        *parts, console=console, transient=True, disable=quiet or not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1.0)
        # A task that reaches its total would stop the clock.
        yield lambda stage, share: bar.update(task, description=stage, completed=0.999 * share)
