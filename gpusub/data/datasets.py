"""Covertype, SUSY and HARTH, from their publishers' files in a folder or by a cached download.

Each loader returns an Arrow table with the target in `label`. With no folder, it downloads from
the UCI repository into scikit-learn's data folder, which SCIKIT_LEARN_DATA can move.
"""

import json
from itertools import pairwise
from pathlib import Path
from statistics import median_high
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
from pyarrow import csv

from gpusub.errors import InputError
from gpusub.parameters import whole_number

ARCHIVES = {
    "covertype": "https://archive.ics.uci.edu/static/public/31/covertype.zip",
    "susy": "https://archive.ics.uci.edu/static/public/279/susy.zip",
    "harth": "https://archive.ics.uci.edu/static/public/779/harth.zip",
}
_HARTH_CHANNELS = [f"{place}_{axis}" for place in ("back", "thigh") for axis in "xyz"]
_INTERVALS = b"gpusub.seconds_between_rows"

Folder = str | Path | None


def load_covertype(folder: Folder = None) -> pa.Table:
    """Read Covertype: forest cover from 54 cartographic features, in 7 classes.

    Parameters
    ----------
    folder : str or Path, optional
        A folder that holds covtype.data or covtype.data.gz, at any depth. With none, the
        publisher's archive is downloaded once, into scikit-learn's data folder.

    Returns
    -------
    pyarrow.Table
        The features `x0` to `x53`, and `label` from 1 to 7. The whole set has 581,012 rows.

    Raises
    ------
    InputError
        If the folder holds no such file, a file is not in its publisher's format, or the download
        fails.

    References
    ----------
    .. [1] Blackard, J. (1998). Covertype. UCI Machine Learning Repository.
       https://doi.org/10.24432/C50K5N

    Examples
    --------
    A made-up file stands in for the publisher's here.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from gpusub import datasets
    >>> text = "0," * 54 + "5\\n"
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "covtype.data").write_text(text)
    ...     table = datasets.load_covertype(folder)
    >>> table.shape, table["label"].to_pylist()
    ((1, 55), [5])
    """
    path = _files("covertype", folder, "covtype.data", "covtype.data.gz")[0]
    return _read(path, dict.fromkeys([*(f"x{j}" for j in range(54)), "label"], pa.int16()))


def load_susy(folder: Folder = None) -> pa.Table:
    """Read SUSY: simulated particle collisions with 18 features, in 2 classes.

    Parameters
    ----------
    folder : str or Path, optional
        A folder that holds SUSY.csv or SUSY.csv.gz, at any depth. With none, the publisher's
        archive is downloaded once, into scikit-learn's data folder.

    Returns
    -------
    pyarrow.Table
        `label`, which is 1 for signal and 0 for background, and the features `x0` to `x17`. The
        whole set has 5,000,000 rows.

    Raises
    ------
    InputError
        If the folder holds no such file, a file is not in its publisher's format, or the download
        fails.

    References
    ----------
    .. [1] Baldi, P., Sadowski, P. and Whiteson, D. (2014). Searching for exotic particles in high-
       energy physics with deep learning. Nature Communications, 5, 4308.

    Examples
    --------
    A made-up file stands in for the publisher's here.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from gpusub import datasets
    >>> text = "1.0" + ",0.5" * 18 + "\\n"
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "SUSY.csv").write_text(text)
    ...     table = datasets.load_susy(folder)
    >>> table.shape, table["label"].to_pylist()
    ((1, 19), [1])
    """
    path = _files("susy", folder, "SUSY.csv", "SUSY.csv.gz")[0]
    table = _read(path, dict.fromkeys(["label", *(f"x{j}" for j in range(18))], pa.float32()))
    return table.set_column(0, "label", table["label"].cast(pa.int8()))


def load_harth(folder: Folder = None) -> pa.Table:
    """Read HARTH: activities, and accelerometers on each subject's back and thigh.

    Parameters
    ----------
    folder : str or Path, optional
        A folder that holds S006.csv and its like, at any depth. With none, the publisher's archive
        is downloaded once, into scikit-learn's data folder.

    Returns
    -------
    pyarrow.Table
        Every row of the 6 channels, `label` and `subject`. Subjects may be sampled at different
        rates. The table's metadata holds each one's time between rows, taken from its timestamps,
        for `signal_windows`.

    Raises
    ------
    InputError
        If the folder holds no such file, a file is not in its publisher's format, or the download
        fails.

    References
    ----------
    .. [1] Logacjov et al. (2021). HARTH: a human activity recognition dataset for machine learning.
       UCI Machine Learning Repository.

    Examples
    --------
    A made-up file stands in for the publisher's here.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from gpusub import datasets
    >>> text = "timestamp,back_x,back_y,back_z,thigh_x,thigh_y,thigh_z,label\\n"
    >>> text += "2019-01-12 00:00:00.000,0,0,0,0,0,0,7\\n"
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "S006.csv").write_text(text)
    ...     table = datasets.load_harth(folder)
    >>> table.shape, table["subject"].to_pylist()
    ((1, 8), [6])
    """
    types = dict.fromkeys(_HARTH_CHANNELS, pa.float32()) | {"label": pa.int16()}
    types["timestamp"] = pa.timestamp("ns")
    tables = []
    for path in _files("harth", folder, "S0[0-9][0-9].csv"):
        table = _read(path, types, has_header=True)
        tables.append(table.append_column("subject", [np.full(len(table), int(path.stem[1:]))]))
    signals = pa.concat_tables(tables)
    intervals = json.dumps(_intervals(signals))
    return signals.drop_columns("timestamp").replace_schema_metadata({_INTERVALS: intervals})


def signal_windows(signals: pa.Table, length: int = 50) -> pa.Table:
    """Give each channel's mean and standard deviation over consecutive windows of equal time.

    A window never spans two subjects or two labels, and the rows that fill none are left out.

    Parameters
    ----------
    signals : pyarrow.Table
        Numeric channels, `label` and `subject`, with each subject's rows in time order. Their rates
        come from a `timestamp` column, or from what `load_harth` recorded. With neither, all are
        taken to have one rate.
    length : int, default=50
        The rows in a window at the subjects' median rate. A subject who was sampled twice as fast
        has twice as many.

    Returns
    -------
    pyarrow.Table
        A row per window: `NAME_mean` and `NAME_sd` for each channel, `label` and `subject`.

    Raises
    ------
    InputError
        If `length` is not a whole number of at least 1.

    Examples
    --------
    >>> import pyarrow as pa
    >>> from gpusub import datasets
    >>> signals = pa.table({"a": [1.0, 3.0, 5.0, 9.0, 0.0], "label": [7] * 5, "subject": [1] * 5})
    >>> datasets.signal_windows(signals, 2).to_pydict()
    {'a_mean': [2.0, 7.0], 'a_sd': [1.0, 2.0], 'label': [7, 7], 'subject': [1, 1]}
    """
    length, intervals = whole_number("length", length), _intervals(signals)
    usual = median_high(intervals.values()) if intervals else 1.0
    label, subject = signals["label"].to_numpy(), signals["subject"].to_numpy()
    changes = np.flatnonzero((label[1:] != label[:-1]) | (subject[1:] != subject[:-1])) + 1
    windows = []
    for first, stop in pairwise([0, *changes, len(label)] if len(label) else []):
        size = max(1, round(length * usual / intervals.get(str(subject[first]), usual)))
        windows += [(start, size) for start in range(first, stop - size + 1, size)]
    starts, sizes = np.array(windows, np.int64).reshape(-1, 2).T

    columns: dict[str, np.ndarray] = {}
    for name in signals.column_names:
        if name not in ("label", "subject", "timestamp"):
            values, (means, sds) = signals[name].to_numpy(), np.empty((2, len(starts)))
            for size in np.unique(sizes):
                alike = sizes == size
                block = values[starts[alike, None] + np.arange(size)].astype(np.float64)
                means[alike], sds[alike] = block.mean(axis=1), block.std(axis=1)
            columns |= {f"{name}_mean": means, f"{name}_sd": sds}
    return pa.table(columns | {"label": label[starts], "subject": subject[starts]})


def _intervals(signals: pa.Table) -> dict[str, float]:
    """Give the time between rows, by subject. A median ignores a clock's jitter and jumps."""
    if "timestamp" not in signals.column_names:
        return json.loads((signals.schema.metadata or {}).get(_INTERVALS, "{}"))
    clock, subject = signals["timestamp"], signals["subject"].to_numpy()
    if pa.types.is_floating(clock.type) or pa.types.is_integer(clock.type):
        steps = np.diff(clock.to_numpy())
    else:
        times = clock if pa.types.is_timestamp(clock.type) else clock.cast(pa.timestamp("ns"))
        steps = np.diff(times.to_numpy()) / np.timedelta64(1, "s")
    is_step = (steps > 0) & (subject[1:] == subject[:-1])
    steps, subject = steps[is_step], subject[1:][is_step]
    return {str(name): float(np.median(steps[subject == name])) for name in np.unique(subject)}


def _files(name: str, folder: Folder, *patterns: str) -> list[Path]:
    place = _downloaded(name) if folder is None else Path(folder)
    if found := [path for pattern in patterns for path in sorted(place.rglob(pattern))]:
        return found
    raise InputError(
        f"{place} holds no {patterns[0]}. Unpack {ARCHIVES[name]} there, or give no folder to "
        "download it."
    )


def _downloaded(name: str) -> Path:
    from sklearn.datasets import fetch_file, get_data_home

    folder = Path(get_data_home(), "gpusub", name)
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        try:
            # Only a whole archive, wholly unpacked, enters the cache.
            with TemporaryDirectory(dir=folder.parent) as draft:
                with ZipFile(fetch_file(ARCHIVES[name], draft, n_retries=0)) as archive:
                    archive.extractall(Path(draft, name))
                Path(draft, name).rename(folder)
        except (OSError, BadZipFile) as error:
            raise InputError(
                f"{ARCHIVES[name]} could not be downloaded ({error}). Unpack it in a folder "
                "yourself, and give that folder."
            ) from None
    return folder


def _read(path: Path, types: dict[str, pa.DataType], has_header: bool = False) -> pa.Table:
    names = csv.ReadOptions(column_names=[] if has_header else list(types))
    columns = csv.ConvertOptions(column_types=types, include_columns=list(types))
    try:
        return csv.read_csv(path, read_options=names, convert_options=columns)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not in its publisher's format: {error}") from None
