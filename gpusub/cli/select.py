"""`gpusub select`. Heavy libraries are imported inside it, so that `--help` is quick."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from gpusub.cli import inputs
from gpusub.cli.inputs import Columns
from gpusub.cli.methods import build, usual_model_for
from gpusub.cli.stopping import interruptibly
from gpusub.errors import InputError
from gpusub.printing import printable
from gpusub.registry import SELECTORS
from gpusub.stages import Progress


def select(
    context: typer.Context,
    source: inputs.Source,
    size: Annotated[str, Option("-n", "--size", help="Rows to keep: 5000, 1% or 0.01.")],
    output: Annotated[Path, Option("-o", "--output", help="A .parquet, .arrow, .csv or .tsv.")],
    target: Annotated[str | None, Option(help="The label: a name, or a position from 0.")] = None,
    method: Annotated[str, Option(help=f"One of {', '.join(SELECTORS)}.")] = "ped",
    seed: Annotated[int, Option(min=0, help="The same seed gives the same rows.")] = 0,
    device: inputs.Device = "auto",
    drop: Annotated[Columns, Option(help="A column to write but not select on.")] = None,
    categorical: inputs.Categorical = None,
    index_column: Annotated[str | None, Option(help="Add the row positions, so named.")] = None,
    weight_column: Annotated[str | None, Option(help="Add the weights, so named.")] = None,
    include: Annotated[
        Path | None, Option(help="An earlier output, whose rows stay. Needs its --index-column.")
    ] = None,
    to_label: Annotated[
        bool,
        Option("--to-label", help="The target is mostly missing: write the next rows to label."),
    ] = False,
    coefficients: Annotated[
        bool, Option("--coefficients", help="Print the table of --model, fitted on the rows.")
    ] = False,
    estimator: inputs.Estimator = None,
    separator: inputs.Separator = None,
    header: inputs.Header = None,
    skip_rows: inputs.SkipRows = None,
    units_row: inputs.UnitsRow = False,
    encoding: inputs.Encoding = "utf-8",
    decimal: inputs.Decimal = None,
    date_format: inputs.DateFormat = None,
    missing: inputs.Missing = None,
    quotes: inputs.Quotes = None,
    stream: inputs.Stream = None,
    scheduler: Annotated[
        str | None, Option(help="Stream on the Dask cluster at this address.")
    ] = None,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print only errors.")] = False,
) -> None:
    """Choose rows of INPUT and write them, with all their columns, to the output.

    A method's own options follow, such as --max-depth 6, and a model's, such as
    --model logit --formula 'age * sex'. `gpusub methods` lists them.
    """
    import numpy as np

    from gpusub.cli.earlier_output import positions_in, refuse_to_lose_labels
    from gpusub.cli.scaling_out import is_large, open_if_parquet, scheduling
    from gpusub.io.columns import ColumnKeys
    from gpusub.io.formats import output_format
    from gpusub.io.options import TextOptions
    from gpusub.io.writing import check_output, replacing

    selector, model = build(method, size, seed, device, context.args, estimator)
    if target is None and (selector.needs_target or to_label or coefficients):
        raise InputError(f"--method {method} needs labels. Name their column with --target.")
    if to_label and (weight_column or include or stream or scheduler):
        raise InputError(
            "--to-label only writes the next rows. It takes no weights, included rows or streaming."
        )
    if include is not None and index_column is None:
        raise InputError(
            "--include needs --index-column, the column of row positions in that file."
        )
    is_model_open = not any(word.startswith(("--model", "--family")) for word in context.args)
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
        stream = is_large(parquet) and selector.on_dask and not to_label

    logging.getLogger("gpusub").setLevel(logging.ERROR if quiet else logging.NOTSET)

    def read_and_select() -> tuple[Any, Any, list[Any], Any]:
        progress("read", 0)
        file = inputs.opened(
            source, parquet, keys, text, stream, device if selector.on_gpu else "cpu"
        )
        _check_new_names(file.column_names, index_column, weight_column)
        own, fitted = selector, model
        if is_model_open and (model or coefficients):
            words = [*context.args, "--model", usual_model_for(file.target)]
            own, fitted = build(method, size, seed, device, words, estimator)
        table, features = None, inputs.for_learner(file.features, estimator)
        if to_label:
            refuse_to_lose_labels(output, keys, text, index_column, file)
            indices, subdata = own.next_rows(features, file.target), None
            report = [
                f"Label these {len(indices):,} rows in the input, and run this again."
                if len(indices)
                else "Enough rows have labels."
            ]
            if coefficients and (labelled := _labelled_rows(own, file, not len(indices))):
                table = _fitted(own, fitted, labelled, features, None).summary()
        else:
            kept = None if include is None else positions_in(include, str(index_column), file)
            subdata = own.select(features, file.target, include=kept, progress=progress)
            indices, report = subdata.indices, [subdata.summary()]
            if coefficients:
                table = _fitted(own, fitted, subdata, features, file.target).summary()
        progress("write", 0)
        # No reader can take no rows, so one is taken and dropped.
        rows = file.rows(
            indices if len(indices) else np.zeros(1, np.int64), as_text=written.is_text
        )[: len(indices)]
        return (
            file,
            _with_extras(rows, indices, subdata, index_column, weight_column),
            report,
            table,
        )

    with (
        _progress_bar(quiet) as progress,
        scheduling(scheduler, device) if stream else inputs.advising_to_stream(parquet is not None),
    ):
        file, rows, report, table = interruptibly(read_and_select)
        with replacing(output) as draft:
            interruptibly(lambda: written.write(rows, draft, file.has_header))
    if not quiet:
        report += [] if table is None else ["", table]
        print(*file.notes, *report, f"\nWrote {printable(output)}", sep="\n")
    elif table is not None:
        print(table)


def _fitted(selector: Any, model: Any, subdata: Any, X: Any, y: Any) -> Any:
    has_fit = getattr(selector, "model", None) is model and "model" in subdata.details
    return subdata.model if has_fit else subdata.fit(model, X, y)


def _labelled_rows(selector: Any, file: Any, is_done: bool) -> Any:
    """Return the selection to fit once the labelling is done, and refuse early if there is none."""
    from gpusub.data.target_reading import known_labels
    from gpusub.selectors.model_based import ModelBased

    known, _ = known_labels(file.target)
    if isinstance(selector, ModelBased):  # the seed finds the pilot among the labelled rows
        if not is_done:
            return None
        return selector.set_params(n=len(known)).select(file.features, known.get, include=known)
    drawn = set(selector.select(file.features).indices.tolist())
    if drawn <= known.keys():
        return selector.select(file.features, lambda rows: [known[row] for row in rows])
    if others := known.keys() - drawn:
        raise InputError(
            f"--coefficients needs a sample with known probabilities, but {len(others):,} labelled "
            "rows are not in the one that this seed and size draw. Blank their labels."
        )
    return None


def _check_new_names(taken: list[str], *new: str | None) -> None:
    names = [name for name in new if name is not None]
    for name in names:
        if name in taken or names.count(name) > 1:
            raise InputError(f"The output already has a column {name!r}. Choose another name.")


def _with_extras(
    rows: Any, indices: Any, subdata: Any, index: str | None, weight: str | None
) -> Any:
    if index is not None:
        rows = rows.append_column(index, [indices])
    if weight is not None:
        if subdata.weights is None:
            raise InputError(
                f"These rows of {subdata.method} have no weights. Leave out --weight-column."
            )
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
