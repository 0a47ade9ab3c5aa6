import doctest
import gzip
import inspect
import shutil
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpusub import InputError, datasets, simulators


def write_publishers_files(folder, n_rows=1200):
    """Write made-up rows in the three publishers' layouts."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=n_rows)
    cover = np.column_stack([rng.integers(9, size=(n_rows, 54)) + labels[:, None], labels + 1])
    np.savetxt(folder / "covtype.data.gz", cover, "%d", ",")
    signal = rng.normal(size=(n_rows, 18)) + labels[:, None]
    np.savetxt(folder / "SUSY.csv", np.column_stack([labels, signal]), delimiter=",")
    names = [f"{place}_{axis}" for place in ("back", "thigh") for axis in "xyz"]
    activity = np.repeat([1, 2, 3, 6], 2510)
    for subject in ("S006", "S015", "S023"):
        frame = pd.DataFrame(
            rng.normal(size=(len(activity), 6)) + activity[:, None] / 20, columns=names
        )
        frame.insert(0, "timestamp", "2019-01-12 00:00:00.000")
        if subject == "S015":
            frame.insert(1, "index", frame.index)
        frame.assign(label=activity).to_csv(folder / f"{subject}.csv", index=subject == "S023")
    return cover


def test_publishers_layouts(tmp_path):
    cover = write_publishers_files(tmp_path)
    np.testing.assert_array_equal(datasets.load_covertype(tmp_path).to_pandas(), cover)
    assert datasets.load_susy(tmp_path)["label"].to_pylist() == (cover[:, -1] - 1).tolist()
    harth = datasets.load_harth(tmp_path)
    assert harth.shape == (30_120, 8) and harth["subject"].unique().to_pylist() == [6, 15, 23]


def test_the_real_samples(real_data, tmp_path):
    samples = real_data / "samples"
    shutil.copy(samples / "har70_balanced.csv", tmp_path / "S006.csv")
    for table, expected in (
        (datasets.load_covertype(samples), pd.read_csv(samples / "covtype.data", header=None)),
        (datasets.load_susy(samples), pd.read_csv(samples / "SUSY.csv", header=None)),
        (
            datasets.load_harth(tmp_path).drop_columns("subject"),
            pd.read_csv(tmp_path / "S006.csv").iloc[:, 1:],
        ),
    ):
        np.testing.assert_allclose(table.to_pandas(), expected, rtol=1e-6)


def test_windows_stay_within_a_subject_and_a_label():
    signals = {"a": np.arange(11.0), "label": [1] * 5 + [2] * 6, "subject": [0] * 8 + [1] * 3}
    windows = datasets.signal_windows(pa.table(signals), 2).to_pydict()
    assert windows["a_mean"] == [0.5, 2.5, 5.5, 8.5] and windows["a_sd"] == [0.5] * 4
    assert windows["label"] == [1, 1, 2, 2] and windows["subject"] == [0, 0, 0, 1]


@pytest.fixture
def server(tmp_path):
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as http:
        Thread(target=http.serve_forever).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


def test_a_download_is_cached_only_when_whole(tmp_path, monkeypatch, server):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    archive = tmp_path / "covertype.zip"
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.setitem(datasets.ARCHIVES, "covertype", f"{server}/covertype.zip")
    archive.write_bytes(b"cut short")
    with pytest.raises(InputError, match="could not be downloaded"):
        datasets.load_covertype()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("covtype.data.gz", gzip.compress(b"1," * 54 + b"5\n"))
    first = datasets.load_covertype()
    archive.unlink()
    assert datasets.load_covertype() == first and first["label"].to_pylist() == [5]


def test_a_missing_or_foreign_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"holds no SUSY\.csv"):
        datasets.load_susy(tmp_path)
    (tmp_path / "SUSY.csv").write_text("a,b\n")
    with pytest.raises(InputError, match=r"SUSY\.csv is not in"):
        datasets.load_susy(tmp_path)


@pytest.mark.parametrize("is_converted", [False, True])
def test_a_window_lasts_a_second_at_any_subjects_rate(tmp_path, is_converted):
    frames = []
    for subject, rate in ((6, 100), (8, 50)):
        seconds = np.arange(4 * rate) / rate
        # The clock is jittery, and once jumps.
        clock = seconds + np.resize([0, 0, 0.001, 0, 0], len(seconds)) + 60 * (seconds >= 3)
        channels = {f"{place}_{axis}": seconds for place in ("back", "thigh") for axis in "xyz"}
        times = pd.Timestamp("2019-01-12") + pd.to_timedelta(clock.round(3), "s")
        frame = pd.DataFrame({"timestamp": times} | channels).assign(label=1)
        frame.to_csv(tmp_path / f"S00{subject}.csv", index=False)
        frames.append(frame.assign(subject=subject))
    converted = pa.Table.from_pandas(pd.concat(frames), preserve_index=False)
    signals = converted if is_converted else datasets.load_harth(tmp_path)
    windows = datasets.signal_windows(signals, 50)
    assert len(signals) == 600 and windows.shape == (8, 14)
    np.testing.assert_allclose(windows["back_x_mean"], [0.5, 1.5, 2.5, 3.5] * 2, atol=0.011)
    np.testing.assert_allclose(windows["back_x_sd"], 12**-0.5, atol=0.001)


@pytest.mark.parametrize("length", [0, 2.5])
def test_a_window_has_a_whole_length(length):
    with pytest.raises(InputError, match="length must be a whole number"):
        datasets.signal_windows(pa.table({"a": [0.0], "label": [1], "subject": [1]}), length)


@pytest.mark.parametrize("module", [datasets, simulators])
def test_every_public_function_has_a_full_docstring_whose_example_runs(module):
    for name, function in inspect.getmembers(module, inspect.isfunction):
        if function.__module__ == module.__name__ and not name.startswith("_"):
            text = inspect.getdoc(function)
            assert all(f"\n{part}\n---" in text for part in ("Parameters", "Returns", "Examples"))
            assert all(
                f"\n{option} : " in text for option in inspect.signature(function).parameters
            )
    outcome = doctest.testmod(module)
    assert outcome.attempted and not outcome.failed
