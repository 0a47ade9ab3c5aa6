"""Frames, arrays and labels as users hold them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

from gpusub import PED, Guided, InputError, MultinomialLogit
from tests.test_contract import SELECTORS

RNG = np.random.default_rng(0)
X = RNG.integers(-50, 50, size=(600, 3))
Y = np.digitize(X[:, 0] + RNG.normal(size=600) * 20, [-20, 20])


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def polars(table):
    return pytest.importorskip("polars").from_arrow(table)


def arrow(array):
    return pa.table(list(array.T), names=list("abc"))


CONTAINERS = {
    "float32": lambda: X.astype(np.float32),
    "float16": lambda: X.astype(np.float16),
    "big-endian": lambda: X.astype(">f8"),
    "Fortran": lambda: np.asfortranarray(X, float),
    "reversed view": lambda: X[::-1].astype(float)[::-1],
    "strided view": lambda: X.repeat(2, axis=1).astype(float)[:, ::2],
    "read-only": lambda: read_only(X.astype(float)),
    "objects": lambda: X.astype(object),
    "lists": X.tolist,
    "pandas": lambda: pd.DataFrame(X, columns=list("aab")),
    "nullable": lambda: pd.DataFrame(X, dtype="Int16"),
    "Arrow": lambda: pa.concat_tables([arrow(X[:99]), arrow(X[99:])]),
    "Polars": lambda: polars(arrow(X)),
}


@pytest.mark.parametrize("make", SELECTORS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_equal_values_give_equal_rows(make, container):
    data, selector = CONTAINERS[container](), make(80, random_state=0, device="cpu")
    subdata = selector.select(data, Y)
    np.testing.assert_array_equal(subdata.indices, selector.select(X, Y).indices)
    assert type(subdata.take(data)) is type(data)
    np.testing.assert_array_equal(np.asarray(subdata.take(data), float), X[subdata.indices])
    np.testing.assert_array_equal(np.asarray(data, float), X)


def test_memory_mapped_input(tmp_path, device):
    np.save(tmp_path / "x.npy", X.astype(np.float32))
    selector = PED(40, random_state=0, device=device)
    mapped = selector.select(np.load(tmp_path / "x.npy", mmap_mode="r"), Y)
    np.testing.assert_array_equal(mapped.indices, selector.select(X, Y).indices)


def mixed_frame():
    gaps = RNG.random(600) < 0.1
    frame = pd.DataFrame(
        {
            "word": pd.Series(RNG.choice(["a", "b", "é"], 600)).mask(gaps),
            "kind": pd.Categorical(RNG.choice(list("739"), 600), categories=list("9137")),
            "flag": pd.Series(X[:, 1] > 0, dtype="boolean").mask(gaps),
            "time": pd.Series(pd.to_datetime(1.7e9 + X[:, 0], unit="s", utc=True)).mask(gaps),
            "day": pd.to_datetime(X[:, 2], unit="D").date,
            "wait": pd.to_timedelta(X[:, 1], unit="s"),
            "count": pd.Series(X[:, 2], dtype="Int64").mask(gaps),
            "nothing": None,
        }
    )
    return frame.set_axis([f"row {index}" for index in RNG.permutation(600)])


def test_mixed_types_agree_across_libraries(device):
    frame, selector = mixed_frame(), PED(60, random_state=0, device=device)
    before, table = frame.copy(), pa.Table.from_pandas(frame, preserve_index=False)
    subdata = selector.select(frame, pd.Series(Y, frame.index))
    pd.testing.assert_frame_equal(subdata.take(frame), before.iloc[subdata.indices])
    pd.testing.assert_frame_equal(frame, before)
    for other in (table, polars(table)):
        np.testing.assert_array_equal(selector.select(other, Y).indices, subdata.indices)


LABELS = {
    "strings": lambda: np.array(["a", "b", "c"])[Y],
    "gaps": lambda: np.array([-3, 0, 4])[Y],
    "huge": lambda: np.array([-3, 0, 2**62])[Y],
    "whole floats": lambda: Y * 1.0,
    "column": lambda: Y[:, None],
    "list": Y.tolist,
    "frame": lambda: pd.DataFrame({"y": Y}),
    "categories": lambda: pd.Series(pd.Categorical(Y, categories=[2, 9, 0, 1])),
    "Arrow": lambda: pa.array(Y.astype(str)),
    "Polars": lambda: polars(pa.array(Y.astype(str))),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_of_any_kind(kind):
    labels, selector = LABELS[kind](), PED(50, random_state=0, device="cpu")
    _, chosen = selector.fit_resample(X, labels)
    assert type(chosen) is type(labels)
    np.testing.assert_array_equal(selector.sample_indices_, selector.select(X, Y).indices)


BAD = {
    "needs a target": (X, None),
    "missing or infinite in 1 of the rows, first at position 5": (
        X,
        np.where(np.arange(600) == 5, np.nan, Y),
    ),
    "missing": (X, ["a", None] * 300),
    "continuous": (X, Y + 0.5),
    "600 rows but y has 599": (X, Y[1:]),
    "one column": (X, X),
    "different indexes": (pd.DataFrame(X), pd.Series(Y)[::-1]),
    "limit is 1,000 classes": (X.repeat(2, axis=0), np.arange(1200)),
    "sparse": (scipy.sparse.csr_array(X), Y),
    "reshape": (X[:, 0], Y),
    "empty": (X[:0], Y[:0]),
    "'odd' mixes types": (pd.DataFrame({"odd": [1, "a"] * 300}), Y),
    "'odd' has type list": (pd.DataFrame({"odd": [[1]] * 600}), Y),
    "Split column 'x0' into its two parts": (X * 1j, Y),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_names_its_cause(message):
    with pytest.raises(InputError, match=message):
        PED(20, task="classification", device="cpu").select(*BAD[message])


def test_take_refuses_another_table():
    with pytest.raises(InputError, match="chosen from 600"):
        PED(20, device="cpu").select(X, Y).take(X[1:])


@pytest.mark.parametrize("make", [PED, Guided])
def test_real_sets_need_no_preparing(real_data, make):
    for path in sorted(real_data.glob("*.parquet")):
        frame = pd.read_parquet(path)
        labels = frame.pop("label")
        subdata = make(400, random_state=0).select(frame, labels)
        assert set(subdata.take(labels)) == set(labels), path.name
        assert make is Guided or subdata.weights.sum() == pytest.approx(len(frame))


def test_intervals_and_dates_as_labels():
    X = np.random.default_rng(0).normal(size=(300, 2))
    bands = pd.Series(pd.qcut(X[:, 0], 3))
    assert PED(30, random_state=0).fit_resample(X, bands)[1].nunique() == 3
    days = np.datetime64("2020-01-01") + (X[:, 0] > 0).astype(int)
    np.testing.assert_array_equal(MultinomialLogit().fit(X, days).predict(X), days)


def test_polars_categories_and_its_arrow_tables():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"x": np.arange(90.0), "word": list("abc") * 30})
    y, selector = np.arange(90) % 2, PED(20, random_state=0)
    expected = selector.fit_resample(pa.table(frame), y)[0]
    coded = frame.with_columns(polars.col("word").cast(polars.Categorical))
    assert selector.fit_resample(coded, y)[0]["word"].to_list() == expected["word"].to_pylist()
