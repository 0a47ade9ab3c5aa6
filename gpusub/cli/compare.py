"""`gpusub compare`. Heavy libraries are imported inside it, so that `--help` is quick."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gpusub.cli import inputs
from gpusub.cli.inputs import Columns
from gpusub.cli.methods import _class_of, learner_named
from gpusub.cli.stopping import interruptibly
from gpusub.errors import InputError
from gpusub.printing import printable
from gpusub.registry import SELECTORS

_PICTURES = (".png", ".pdf", ".svg")
_TIME_SPLITS = 3


def compare(
    source: inputs.Source,
    target: Annotated[str, Option(help="The label: a name, or a position from 0.")],
    sizes: Annotated[
        Columns, Option("-n", "--size", "--sizes", help="Sizes to try, such as 1000,5%.")
    ] = None,
    methods: Annotated[
        Columns, Option("--method", "--selectors", help="Methods to try, such as ped,guided.")
    ] = None,
    scoring: Annotated[str | None, Option(help="A scikit-learn metric, such as roc_auc.")] = None,
    estimator: inputs.Estimator = None,
    task: Annotated[str, Option(help="auto, classification or regression.")] = "auto",
    groups: Annotated[str | None, Option(help="A column whose groups are kept apart.")] = None,
    in_order: Annotated[
        bool, Option("--in-order", help="Test on later rows than those that are chosen from.")
    ] = False,
    repeats: Annotated[int | None, Option(min=1, help="How often every choice runs.")] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", help="Write all scores to a .csv or .parquet.")
    ] = None,
    plot: Annotated[Path | None, Option(help="Draw the scores in a .png, .pdf or .svg.")] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same scores.")] = 0,
    device: inputs.Device = "auto",
    drop: Annotated[Columns, Option(help="A column to leave out.")] = None,
    categorical: inputs.Categorical = None,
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
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
) -> None:
    """Find which method, and how many rows of INPUT, serve a learner and a metric."""
    import pyarrow as pa
    from sklearn.model_selection import TimeSeriesSplit

    from gpusub.cli.scaling_out import is_large, open_if_parquet
    from gpusub.comparison import comparing
    from gpusub.io.columns import ColumnKeys
    from gpusub.io.formats import output_format
    from gpusub.io.options import TextOptions
    from gpusub.io.writing import check_output, replacing
    from gpusub.parameters import size_from_text

    options: dict[str, Any] = {
        "estimator": estimator and learner_named(estimator),
        "sizes": sizes and [size_from_text(word) for word in _words(sizes)],
        "selectors": methods and [_class_of("--method", w, SELECTORS) for w in _words(methods)],
        "cv": TimeSeriesSplit(_TIME_SPLITS) if in_order else None,
        "scoring": scoring,
        "random_state": seed,
        "repeats": repeats,
        "task": task,
        "device": device,
        "progress": not quiet,
    }
    layout = separator, header, skip_rows, units_row, encoding, decimal, date_format
    text = TextOptions(*layout, missing or (), quotes)
    if plot and plot.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot must end in one of {', '.join(_PICTURES)}.")
    if in_order and groups is not None:
        raise InputError("--in-order and --groups are two ways to split the rows. Choose one.")
    written = output and output_format(output)
    for path in filter(None, [output, plot]):
        check_output(path, source)
    parquet = interruptibly(lambda: open_if_parquet(source, stream))
    streams = is_large(parquet) if stream is None else stream
    logging.getLogger("gpusub").setLevel(logging.ERROR if quiet else logging.NOTSET)

    def read(label: str, left_out: list[str]) -> Any:
        keys = ColumnKeys(label, left_out, categorical or ())
        return inputs.opened(source, parquet, keys, text, streams, "cpu")

    def read_and_compare() -> tuple[Any, Any]:
        file = read(target, [*(drop or ()), *filter(None, [groups])])
        column = read(groups, []).target if groups else None
        features = inputs.for_learner(file.features, estimator)
        return file, comparing.compare(features, file.target, groups=column, **options)

    with inputs.advising_to_stream(parquet is not None):
        file, report = interruptibly(read_and_compare)
    print(*file.notes, report.summary(), sep="\n")
    if output and written:
        with replacing(output) as draft:
            written.write(pa.Table.from_pandas(report.table, preserve_index=False), draft, True)
        print(f"Wrote {printable(output)}")
    if plot:
        with replacing(plot) as draft:
            report.plot().savefig(draft, format=plot.suffix[1:].lower())
        print(f"Wrote {printable(plot)}")


def _words(given: list[str]) -> list[str]:
    return [word.strip() for each in given for word in each.split(",")]
