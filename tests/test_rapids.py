"""The cuDF and cuML adapters, over the doubles and over the real packages."""

import datetime
import inspect
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from experiments.learners import PaperForest
from gpusub import PED, DeviceError, Guided, MultinomialLogit, simulators
from gpusub.cli import app
from gpusub.data.table import Table
from gpusub.io.cudf_parquet import ParquetInCudf
from gpusub.io.parquet import ParquetSource
from gpusub.kernels import kernels_for
from gpusub.kernels.rapids import import_rapids
from gpusub.trees.growers import Growth, grow_trees
from gpusub.trees.strata import node_sums
from gpusub.trees.tree import Tree, forest_of
from tests import references
from tests.conftest import emulated_gpu
from tests.standins.ledger import ledger


@pytest.fixture
def doubles():
    with emulated_gpu(rapids=True):
        from tests.standins import rapids_doubles

        yield rapids_doubles


def mixed_table(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    gaps, colours = rng.random(n_rows) < 0.1, rng.choice(["red", "green", "blue"], n_rows)
    ticks = pa.array(10**6 * rng.integers(10**6, size=n_rows), mask=gaps)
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
            "kind": pa.array(
                rng.permutation(list("abc"))[np.arange(n_rows) % 3]
            ).dictionary_encode(),
            "day": pa.array(days, mask=gaps),
            "time": ticks.cast(pa.timestamp("ms")),
            "wait": ticks.cast(pa.duration("ms")),
            "label": np.where((colours == "red") ^ (rng.random(n_rows) < 0.1), "yes", "no"),
        }
    )


def awkward_folder(folder):
    """Files whose categories are coded differently, with the types that cuDF refuses."""
    for seed in range(3):
        table = mixed_table(200, seed)
        extras = {
            "half": np.linspace(0, 1, 200, dtype=np.float16),
            "wide": pa.array([Decimal(i) for i in range(200)], pa.decimal256(50, 2)),
            "zoned": table["time"].cast(pa.timestamp("ms", "+02:00")),
            "a.b": np.arange(200) % 7,
            "grows": (np.arange(200) % 5).astype(["i1", "i8", "f4"][seed]),
        }
        for name, column in extras.items():
            table = table.append_column(
                name, [column] if isinstance(column, np.ndarray | pa.Array) else column
            )
        (folder / f"year={2020 + seed}").mkdir(parents=True)
        pq.write_table(table, folder / f"year={2020 + seed}" / "0.parquet", row_group_size=70)
    return folder


def assert_encoded_alike(ours, arrow):
    on_gpu, on_cpu = (
        Table.read(ours, None, kernels_for("cuda")),
        Table.read(arrow, None, kernels_for("cpu")),
    )
    np.testing.assert_array_equal(on_gpu.kernels.to_host(on_gpu.values), on_cpu.values)
    for column, levels in on_cpu.features.levels.items():
        assert on_gpu.features.levels[column].to_pylist() == levels.to_pylist()


def test_a_cudf_frame_is_encoded_as_arrow_is(rapids):
    table = mixed_table()
    X, frame = table.drop(["label"]), import_rapids("cudf").DataFrame.from_arrow(table)
    assert_encoded_alike(frame, table)
    selector = PED(40, device="cuda", random_state=0)
    subdata = selector.select(type(frame).from_arrow(X), frame["label"])
    np.testing.assert_array_equal(subdata.indices, selector.select(X, table["label"]).indices)
    assert (subdata.stages["encode"].ran_on, subdata.stages["grow trees"].ran_on) == (
        "cuDF",
        "cuML",
    )
    assert (
        subdata.take(frame).to_arrow()["label"].to_pylist()
        == subdata.take(table["label"]).to_pylist()
    )
    model = MultinomialLogit().fit(X.select(["kind"]), frame["label"])
    assert model.score(X.select(["kind"]), frame["label"]) == model.score(
        X.select(["kind"]), table["label"].to_numpy()
    )


@pytest.mark.parametrize("name", ["in", "in [1]"])
def test_parquet_through_cudf_is_encoded_as_arrow_is(rapids, tmp_path, name, caplog):
    source = ParquetSource(awkward_folder(tmp_path / name))
    assert_encoded_alike(
        ParquetInCudf(source.files, source.schema.names, frozenset()), source.read()
    )
    assert "cuDF could not" not in caplog.text


def command(source, *words):
    output = source.parent / "out.parquet"
    app(
        [
            "select",
            str(source),
            *f"--target label -n 30 --index-column row -o {output}".split(),
            *words,
        ],
        standalone_mode=False,
    )
    return pq.read_table(output)


@pytest.mark.parametrize("mode", ["--no-stream", "--stream"])
def test_the_command_reads_with_cudf_and_writes_the_files_own_values(
    doubles, tmp_path, capsys, mode
):
    folder = awkward_folder(tmp_path / "in")
    doubles.reads.clear()
    written = command(folder, mode)
    # A streamed piece lies in one file, so there a column has one type.
    assert {name for _, options in doubles.reads for name in options["columns"]} - {"grows"} == {
        "number",
        "count",
        "flag",
        "colour",
        "kind",
    }
    assert "cuML" in capsys.readouterr().out
    assert (
        written.drop(["row"]).to_pylist()
        == ParquetSource(folder).read().take(written["row"]).to_pylist()
    )


def test_the_device_holds_the_table_once(doubles, tmp_path):
    X, y = simulators.twonorm(20_000, 40, dtype=np.float32, random_state=0)
    pq.write_table(
        pa.table([*X.T, y], names=[*map(str, range(40)), "label"]), tmp_path / "in.parquet"
    )
    source, before = ParquetSource(tmp_path / "in.parquet"), ledger.held
    ledger.reset()
    table = Table.read(
        ParquetInCudf(source.files, source.schema.names[:-1], frozenset()), y, kernels_for("cuda")
    )
    assert table.values.nbytes == X.nbytes and ledger.uploads == 1
    assert ledger.held - before < 1.05 * X.nbytes and ledger.peak - before < 1.3 * X.nbytes


def test_a_table_that_cudf_cannot_fit_is_explained(doubles, tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise MemoryError("std::bad_alloc: out_of_memory")

    monkeypatch.setattr(import_rapids("cudf"), "read_parquet", refuse)
    with pytest.raises(DeviceError, match=r"ran out of memory.*--stream"):
        command(awkward_folder(tmp_path / "in"))


@pytest.mark.parametrize("caller_imports_cudf", [False, True])
def test_allocation_is_pooled_and_the_callers_allocator_stays(doubles, caller_imports_cudf):
    import cupy

    if caller_imports_cudf:
        __import__("cudf")
    assert kernels_for("cuda").device == "cuda"
    found, (X, y) = cupy.cuda.get_allocator(), simulators.twonorm(2000, 2, random_state=0)
    ledger.reset()
    PED(20, random_state=0, device="cuda").select(X, y)
    assert "cuml" in sys.modules and cupy.cuda.get_allocator() == found
    assert (found is doubles.rmm_cupy_allocator) == caller_imports_cudf
    assert ledger.unpooled_allocations == 0


def test_hundreds_of_classes_fit_a_small_gpu(doubles, monkeypatch):
    monkeypatch.setattr(doubles.machine, "free_bytes", 1 << 29)
    X, y = np.random.default_rng(0).random((1500, 2)), np.arange(1500) % 300
    assert (
        len(PED(400, sample_size=200, n_trees=3, sampling="uniform", device="cuda").select(X, y))
        == 400
    )
    assert len(PaperForest(2, device="cuda").fit(X, y).classes_) == 300


def test_cuml_gets_its_samples_without_a_trip_to_the_host(doubles):
    X, y = simulators.twonorm(5000, 3, random_state=0)
    X[::7, 0] = np.nan
    table = Table.read(X, y, kernels_for("cuda"))
    assert table.scaling.has_missing[0]
    ledger.reset()
    grow_trees(table, [np.arange(2000), np.arange(2000, 4000)], Growth(2), np.random.default_rng(0))
    assert sum(ledger.downloads) < 100


def test_a_split_on_a_data_value_survives_scaling(rapids):
    steps = np.random.default_rng(0).integers(9, size=2000)
    for cut in range(8):
        table = Table.read(steps[:, None] * 0.1 + 0.013, steps > cut, kernels_for("cuda"))
        (tree,) = grow_trees(table, [np.arange(1000)], Growth(1), np.random.default_rng(0))
        assert table.target.total_impurity(node_sums(forest_of([tree]), table)).sum() == 0


@pytest.mark.parametrize("make", [PED, Guided])
def test_cuml_grows_regression_trees(rapids, make):
    X = np.random.default_rng(0).normal(size=(500, 2))
    options = {"rounds": 2} if make is Guided else {}
    subdata = make(40, random_state=0, device="cuda", **options).select(
        X, np.sign(X[:, 0]) + X[:, 1] / 99
    )
    assert "cuML" in subdata.summary()
    assert (
        subdata.teacher_r2 > 0.9 if make is Guided else subdata.strata["impurity"].median() < 0.01
    )


def double_forest(numeric=False):
    X, y = simulators.waveform(900, random_state=0)
    with emulated_gpu(rapids=True):
        from tests.standins import rapids_doubles

        PED(20, device="cuda", random_state=0).select(X, y + 0.5 * numeric)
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
@pytest.mark.parametrize("numeric", [False, True])
def test_real_cuml_takes_our_options_and_gives_the_same_export(numeric):
    X, double = double_forest(numeric)
    real = getattr(import_rapids("cuml.ensemble"), type(double).__name__)(**double.options)
    assert sys.modules["cuml"].__file__ and double.options.items() <= real.get_params().items()
    inspect.signature(real.fit).bind("X", "y")
    # Fitting needs a GPU, but exporting needs only what a fit leaves behind.
    real._treelite_model_bytes = double.as_treelite().serialize_bytes()
    real.n_features_in_ = X.shape[1]
    assert_routes_like_treelite(real.as_treelite(), X)


@pytest.mark.rapids
@pytest.mark.parametrize("name", ["Series", "DataFrame"])
def test_real_cudf_has_all_that_the_doubles_have(name):
    from tests.standins import rapids_doubles

    cudf = import_rapids("cudf")
    double, real = getattr(rapids_doubles, name), getattr(cudf, name)
    for member in (member for member in vars(double) if not member.startswith("_")):
        ours, theirs = getattr(double, member), getattr(real, member)
        assert callable(ours) == callable(theirs), member
        if callable(ours):
            expected = list(inspect.signature(ours).parameters)
            assert list(inspect.signature(theirs).parameters)[: len(expected)] == expected, member
    assert callable(cudf.Index.to_arrow)


@pytest.mark.rapids
def test_real_cudf_passes_our_files_columns_and_row_groups_to_its_reader(tmp_path, monkeypatch):
    """All of `read_parquet` runs without a driver, but for the last call."""
    cudf, calls = import_rapids("cudf"), []

    def reader(paths, engine, **options):
        calls.append((paths, options["columns"], options["row_groups"]))
        raise RuntimeError("no driver")

    monkeypatch.setattr(cudf.io.parquet, "_read_parquet", reader)
    source = ParquetSource(awkward_folder(tmp_path / "in"))
    assert len(list(ParquetInCudf(source.files, source.schema.names, frozenset()).columns())) == 15
    for paths, columns, groups in calls:
        assert paths == [str(file.path) for file in source.files] and groups == [[0, 1, 2]] * 3
        for name in columns:
            cudf.utils.dtypes.cudf_dtype_from_pa_type(
                source.schema.field(name).type if name != "kind" else pa.string()
            )
    assert len(calls) == 6


@pytest.mark.rapids
def test_real_cudf_refuses_the_types_that_the_double_refuses():
    cudf = import_rapids("cudf")
    with pytest.raises(NotImplementedError):
        cudf.core.column.ColumnBase.from_arrow(pa.array(np.ones(1, np.float16)))
    for kind in (pa.decimal256(50, 2), pa.timestamp("ms", "+02:00")):
        with pytest.raises((NotImplementedError, ValueError)):
            cudf.utils.dtypes.cudf_dtype_from_pa_type(kind)


@pytest.mark.rapids
def test_real_rapids_is_imported_without_replacing_the_allocator():
    script = """
import cupy
from gpusub.kernels.cuda.memory import working
from gpusub.kernels.rapids import import_rapids
cupy.cuda.set_allocator(print)
with working():
    assert isinstance(cupy.cuda.get_allocator().__self__, cupy.cuda.MemoryPool)
    import_rapids("cudf"), import_rapids("cuml.ensemble")
    print("imported")
"""
    # With no driver, the pool cannot hand its memory back, so that step is left out.
    script = script.replace("with working():", "context = working()\ncontext.__enter__()\nif True:")
    ending = "cupy.cuda.memory._set_thread_local_allocator(None)\nimport os\nprint(cupy.cuda.get_allocator() is print, flush=True)\nos._exit(0)"
    assert subprocess.check_output([sys.executable, "-c", script + ending], text=True).split() == [
        "imported",
        "True",
    ]
