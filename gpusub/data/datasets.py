"""Covertype, SUSY and HARTH, from their publishers' files in a folder or by a cached download.

Each loader returns an Arrow table with the target in `label`. With no folder, it downloads from
the UCI repository into scikit-learn's data folder, which SCIKIT_LEARN_DATA can move.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
from pyarrow import csv

from gpusub.errors import InputError

ARCHIVES = {
    "covertype": "https://archive.ics.uci.edu/static/public/31/covertype.zip",
    "susy": "https://archive.ics.uci.edu/static/public/279/susy.zip",
    "harth": "https://archive.ics.uci.edu/static/public/779/harth.zip",
}
_HARTH_CHANNELS = [f"{place}_{axis}" for place in ("back", "thigh") for axis in "xyz"]

Folder = str | Path | None


def load_covertype(folder: Folder = None) -> pa.Table:
    """Read covtype.data or covtype.data.gz (Blackard and Dean, 1999): 54 features, 7 classes."""
    path = _files("covertype", folder, "covtype.data", "covtype.data.gz")[0]
    return _read(path, dict.fromkeys([*(f"x{j}" for j in range(54)), "label"], pa.int16()))


def load_susy(folder: Folder = None) -> pa.Table:
    """Read SUSY.csv or SUSY.csv.gz (Baldi, Sadowski and Whiteson, 2014): 18 features, 2 classes."""
    path = _files("susy", folder, "SUSY.csv", "SUSY.csv.gz")[0]
    table = _read(path, dict.fromkeys(["label", *(f"x{j}" for j in range(18))], pa.float32()))
    return table.set_column(0, "label", table["label"].cast(pa.int8()))


def load_harth(folder: Folder = None) -> pa.Table:
    """Read S006.csv and its like (Logacjov et al., 2021): 6 channels, and each row's `subject`."""
    types = dict.fromkeys(_HARTH_CHANNELS, pa.float32()) | {"label": pa.int16()}
    tables = []
    for path in _files("harth", folder, "S0[0-9][0-9].csv"):
        table = _read(path, types, has_header=True)
        tables.append(table.append_column("subject", [np.full(len(table), int(path.stem[1:]))]))
    return pa.concat_tables(tables)


def signal_windows(signals: pa.Table, length: int = 50) -> pa.Table:
    """Give each channel's mean and standard deviation over consecutive windows of `length` rows.

    A window never spans two subjects or two labels, and the rows that fill none are left out.
    """
    label, subject = signals["label"].to_numpy(), signals["subject"].to_numpy()
    changes = np.flatnonzero((label[1:] != label[:-1]) | (subject[1:] != subject[:-1])) + 1
    runs = zip([0, *changes], [*changes, len(label)], strict=True)
    starts = np.concatenate([np.arange(first, stop - length + 1, length) for first, stop in runs])
    columns: dict[str, np.ndarray] = {}
    for name in signals.drop_columns(["label", "subject"]).column_names:
        windows = signals[name].to_numpy()[starts[:, None] + np.arange(length)].astype(np.float64)
        columns |= {f"{name}_mean": windows.mean(axis=1), f"{name}_sd": windows.std(axis=1)}
    return pa.table(columns | {"label": label[starts], "subject": subject[starts]})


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
