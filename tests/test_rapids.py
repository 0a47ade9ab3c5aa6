"""The cuDF and cuML adapters, over the doubles and over the real packages."""

import datetime
import inspect
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpusub import PED, simulators
from gpusub.cli import app
from gpusub.data.cudf_frames import load_into_cudf
from gpusub.data.table import Table
from gpusub.kernels import kernels_for
from gpusub.trees.growers import Growth, grow_trees
from gpusub.trees.strata import node_counts, total_gini
from gpusub.trees.tree import Tree, forest_of
from tests import references
from tests.conftest import emulated_gpu


def mixed_table(n_rows=600):
    rng = np.random.default_rng(0)
    gaps = rng.random(n_rows) < 0.1
    colours = rng.choice(["red", "green", "blue"], n_rows)
    days = [
        datetime.date(2020, 1, 1) + datetime.timedelta(int(d))
        for d in rng.integers(900, size=n_rows)
    ]
    return pa.table(
        {
            "number": pa.array(rng.normal(size=n_rows), mask=gaps),
            "count": pa.array(rng.integers(9, size=n_rows), mask=gaps[::-1]),
            "flag": pa.array(rng.random(n_rows) < 0.5, mask=gaps),
            "colour": pa.array(colours, mask=gaps),
            "kind": pa.array(rng.choice(["a", "b"], n_rows)).dictionary_encode(),
            "day": days,
            "label": np.where((colours == "red") ^ (rng.random(n_rows) < 0.1), "yes", "no"),
        }
    )


def test_cudf_gives_the_rows_that_arrow_gives(rapids):
    table = mixed_table()
    X, frame = table.drop(["label"]), load_into_cudf(table)
    selector = PED(40, device="cuda", random_state=0)
    subdata = selector.select(load_into_cudf(X), frame["label"])
    np.testing.assert_array_equal(subdata.indices, selector.select(X, table["label"]).indices)
    assert subdata.stages["encode"].ran_on == "cuDF"
    assert subdata.stages["grow trees"].ran_on == "cuML"
    assert (
        subdata.take(frame).to_arrow()["label"].to_pylist()
        == subdata.take(table["label"]).to_pylist()
    )


def test_the_command_loads_into_cudf(rapids, tmp_path, capsys):
    pq.write_table(mixed_table(), tmp_path / "in.parquet")
    output = tmp_path / "out.parquet"
    words = [
        "select",
        str(tmp_path / "in.parquet"),
        "--target",
        "label",
        "-n",
        "30",
        "-o",
        str(output),
    ]
    app(words, standalone_mode=False)
    printed = capsys.readouterr().out
    assert all(name in printed for name in ("cuDF", "cuML", "CUDA kernels"))
    assert pq.read_table(output).schema == mixed_table().schema


def test_a_split_on_a_data_value_survives_scaling(rapids):
    steps = np.random.default_rng(0).integers(9, size=2000)
    for cut in range(8):
        table = Table.read(steps[:, None] * 0.1 + 0.013, steps > cut, kernels_for("cuda"))
        (tree,) = grow_trees(table, [[np.arange(1000)]], Growth(1), np.random.default_rng(0))
        assert total_gini(node_counts(forest_of([tree]), table)).sum() == 0


def test_only_small_arrays_reach_the_host():
    with emulated_gpu(rapids=True):
        from tests.standins.strict_cupy import transfers

        X, y = simulators.twonorm(60_000, 3, random_state=0)
        frame = load_into_cudf(pa.table(list(X.T), names=list("abc")))
        transfers.clear()
        PED(50, device="cuda", random_state=0).select(frame, y)
    assert 0 < max(transfers) < len(X) / 5


def double_forest():
    from tests.standins import rapids_doubles

    X, y = simulators.waveform(900, random_state=0)
    with emulated_gpu(rapids=True):
        PED(20, device="cuda", random_state=0).select(X, y)
    return X.astype(np.float32), rapids_doubles.fitted[-1]


def assert_routes_like_treelite(model, X):
    import treelite

    trees = [Tree.from_treelite(model, index) for index in range(model.num_tree)]
    sources = np.concatenate([tree.source for tree in trees])
    leaves = sources[references.route(X, forest_of(trees))]
    np.testing.assert_array_equal(leaves, treelite.gtil.predict_leaf(model, X))


def test_an_export_routes_like_treelite():
    X, forest = double_forest()
    assert_routes_like_treelite(forest.as_treelite(), X)


@pytest.mark.rapids
def test_real_cuml_takes_our_options_and_gives_the_same_export():
    X, double = double_forest()
    from cuml.ensemble import RandomForestClassifier

    assert sys.modules["cuml"].__file__
    real = RandomForestClassifier(**double.options)
    assert double.options.items() <= real.get_params().items()
    inspect.signature(real.fit).bind("X", "y")
    # Fitting needs a GPU, but exporting needs only what a fit leaves behind.
    real._treelite_model_bytes = double.as_treelite().serialize_bytes()
    real.n_features_in_ = X.shape[1]
    assert_routes_like_treelite(real.as_treelite(), X)


@pytest.mark.rapids
@pytest.mark.parametrize("name", ["Series", "DataFrame"])
def test_real_cudf_has_all_that_the_doubles_have(name):
    import cudf

    from tests.standins import rapids_doubles

    double, real = getattr(rapids_doubles, name), getattr(cudf, name)
    for member in (member for member in vars(double) if not member.startswith("_")):
        ours, theirs = getattr(double, member), getattr(real, member)
        assert callable(ours) == callable(theirs), member
        if callable(ours):
            expected = list(inspect.signature(ours).parameters)
            assert list(inspect.signature(theirs).parameters)[: len(expected)] == expected, member
    assert callable(cudf.Index.to_arrow)
