"""Selection from partitioned data, on threads and on a real cluster of worker processes."""

import os
import signal
import threading

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster
from sklearn.svm import SVC

import gpusub
from experiments.learners import PaperForest
from gpusub import PED, GroupExchange, Guided, InputError, LinearModel, Uniform, design, simulators
from gpusub.cli import app, scaling_out
from gpusub.data.split.table import SplitTable
from gpusub.data.table import Table
from gpusub.kernels import kernels_for
from gpusub.sampling import thinning
from tests.test_contract import assert_valid

SCALING_OUT = [PED, Guided, GroupExchange, gpusub.OSMAC, Uniform]


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """Make small tables behave as large ones do: only a part of them reaches the client."""
    monkeypatch.setattr(thinning, "_BUDGET_CELLS", 40_000)
    monkeypatch.setattr("gpusub.selectors.group_exchange.FEWEST_CANDIDATES", 500)
    monkeypatch.setattr("gpusub.selectors.guided.FEWEST_CANDIDATES", 3000)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **scaling_out.LOOPBACK_ONLY) as started:
        yield started


def sorted_frame(n_rows=12_000):
    """Sorted by class, with a rare class, and a level that only the last rows have."""
    X, y = simulators.threenorm(n_rows, 3, random_state=0)
    y[:2] = 7
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=np.where(X[:, 0] > 0, "a", "b"), label=y)
    frame = frame.sort_values("label", kind="stable", ignore_index=True)
    frame.loc[n_rows - 5 :, "kind"] = "last"
    return frame


def cut(frame, edges):
    """Make uneven and empty partitions."""
    spans = list(zip([0, *edges], [*edges, len(frame)], strict=True))
    return dd.from_map(lambda span: frame.iloc[slice(*span)], spans, meta=frame[:0])


def columns(frame):
    return frame.drop(columns="label"), frame["label"]


EDGES = [0, 1, 700, 700, 9000]


@pytest.mark.parametrize("make", SCALING_OUT)
def test_uneven_sorted_partitions_give_global_rows(make, device):
    frame = sorted_frame()
    split = cut(frame, EDGES)
    passes = set()
    subdata = make(90, random_state=0, device=device).select(
        *columns(split), progress=lambda stage, share: passes.add(stage)
    )
    assert_valid(subdata, 90, len(frame))
    taken = subdata.take(split)
    pd.testing.assert_frame_equal(taken, frame.iloc[subdata.indices], check_dtype=False)
    assert make in (Uniform, gpusub.OSMAC) or set(taken.label) == {0, 1, 7}
    assert "pass 1" in passes and "partitions: 6" in subdata.summary()
    assert subdata.plot().axes


def test_codes_agree_with_those_in_memory():
    frame = sorted_frame(3000).assign(late=[None] * 2000 + ["p", None, "q", "p"] * 250)
    frame["label"] = frame.label.map({0: "z", 1: "m", 7: "a"})
    whole = Table.read(*columns(frame), kernels_for("cpu"))
    split = SplitTable.survey(
        *columns(cut(frame, [0, 1, 700, 2500])), "cpu", "classification", None
    )
    fetched = split.take(np.arange(len(frame)))
    np.testing.assert_array_equal(fetched.values, whole.values)
    np.testing.assert_array_equal(fetched.y, whole.y)
    np.testing.assert_array_equal(split.labels.counts, whole.labels.counts)


@pytest.mark.parametrize("make", SCALING_OUT)
def test_arrays_with_chunks_that_differ(make):
    X, y = simulators.waveform(9000, random_state=0)
    split = da.from_array(X, chunks=(2000, 8))
    first, second = (
        make(150, random_state=0).select(split, labels) for labels in (da.from_array(y, 777), y)
    )
    np.testing.assert_array_equal(first.indices, second.indices)
    np.testing.assert_array_equal(first.take(split), X[first.indices])


def test_weights_count_the_true_strata_and_accuracy_holds():
    X, y = simulators.ringnorm(40_000, 2, random_state=0)
    test, scores = simulators.ringnorm(10_000, 2, random_state=1), []
    for data in ((X, y), (da.from_array(X, (1500, 2)), y)):
        runs = [PED(400, random_state=seed).select(*data).indices for seed in range(5)]
        scores.append(np.mean([PaperForest(30).fit(X[r], y[r]).score(*test) for r in runs]))
    assert scores[1] > scores[0] - 0.01
    selector = PED(400, random_state=0)
    leaves, subdata = selector.partition(*data), selector.select(*data)
    stood_for = np.bincount(leaves[subdata.indices], subdata.weights)
    np.testing.assert_allclose(stood_for, np.bincount(leaves))


@pytest.mark.parametrize("case", ["normal", "rare dummy", "copies"])
@pytest.mark.parametrize("criterion", ["D", "I"])
def test_the_certificate_covers_all_rows(case, criterion):
    X = simulators.equicorrelated(40_000, 3, random_state=0)
    if case == "rare dummy":
        X[:, 2] = np.isin(np.arange(len(X)), [5, 39_000])
    if case == "copies":
        X = np.repeat(X[:20], 2000, axis=0)
    selector = GroupExchange(200, criterion=criterion, random_state=0)
    subdata = selector.select(da.from_array(X, (3000, 3)))
    in_memory = design.efficiency(LinearModel(), X, subdata.indices, criterion=criterion)
    assert 0.995 < subdata.efficiency <= in_memory.upper + 1e-9
    assert subdata.efficiency == pytest.approx(in_memory.lower, abs=2e-4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("combinations", [None, [[0, 1, 0, 0]]])
def test_a_logits_certificate_holds_without_a_pass_to_confirm_it(seed, combinations):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3 + 10 * seed, (30_000, 3))
    y = X @ [1, -0.5, 0.2] + rng.logistic(size=len(X)) > 0
    options = {"combinations": combinations, "check_fit": False, "random_state": seed}
    subdata = GroupExchange(200, **options).select(da.from_array(X, (7000, 3)), y)
    rounds = subdata.rounds
    before, guide = np.concatenate(rounds.rows[:-1]), rounds.design_model
    others = np.setdiff1d(np.arange(len(X)), before)
    prior = guide.information(X[before]) + rounds.ridge_information
    last = np.searchsorted(others, rounds.rows[-1])
    bounds = design.efficiency(guide, X[others], last, prior=prior, combinations=combinations)
    assert 0.999 < subdata.efficiency <= bounds.upper + 1e-9
    assert combinations or subdata.notes[-1].endswith("Passes over them: 3.")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_missing_value_outside_the_sample_is_refused(value):
    X, y = simulators.twonorm(30_000, 3, random_state=0)
    X[20_001, 2] = value
    with pytest.raises(InputError, match="Missing or infinite values in 'x2'"):
        GroupExchange(100, random_state=0).select(da.from_array(X, (7000, 3)), y)


def test_guided_gives_an_estimator_the_callers_rows():
    X, y = simulators.twonorm(9000, 3, random_state=0)
    subdata = Guided(60, SVC(), random_state=0).select(da.from_array(X, (2000, 3)), y)
    assert "refused" not in subdata.summary()
    assert SVC().fit(X[subdata.indices], y[subdata.indices]).score(X, y) > 0.96


@pytest.mark.parametrize("selector", [gpusub.Twinning(5), gpusub.IBOSS(5), PED.paper(5)])
def test_selectors_that_cannot_scale_out_say_so(selector):
    with pytest.raises(InputError, match="does not scale out"):
        selector.select(*columns(cut(sorted_frame(100), [50])))


def test_rows_that_move_or_do_not_pair_up_are_refused():
    frame = sorted_frame(2000)
    moving = cut(frame, [900]).map_partitions(
        lambda part: part.assign(x0=np.random.rand(len(part)))
    )
    with pytest.raises(InputError, match="other rows when it was read again"):
        PED(20).select(*columns(moving))
    shuffled = dd.from_pandas(frame, 3).sort_values("label")
    with pytest.raises(InputError, match="comes from a shuffle"):
        Uniform(20).select(*columns(shuffled))
    X, y = Uniform(20).fit_resample(*columns(shuffled.persist()))
    assert y.tolist() == frame.label[X.index].tolist()
    with pytest.raises(InputError, match="cut them alike"):
        PED(20).select(cut(frame, [900])[["x0"]], cut(frame, [800]).label)
    with pytest.raises(InputError, match="y must be a Dask column"):
        PED(20).select(cut(frame, [900])[["x0"]], frame.label)


def test_take_from_other_partitions_and_intervals_as_levels():
    frame = sorted_frame(2000)
    frame["band"] = pd.cut(frame.x0, [-9, 0, 9])
    subdata = GroupExchange(60, random_state=0).select(*columns(cut(frame, [900, 1500])))
    np.testing.assert_array_equal(
        subdata.take(cut(frame, [300, 900]).x1), frame.x1[subdata.indices]
    )


@pytest.fixture
def folder(tmp_path):
    cut(sorted_frame(), list(range(1000, 12_000, 1000))).to_parquet(tmp_path / "in")
    return tmp_path / "in"


def command(folder, *words):
    output = folder.parent / "out.parquet"
    options = f"--target label -n 80 --index-column row --device cpu -o {output}".split()
    app(["select", str(folder), *options, *words], standalone_mode=False)
    return pq.read_table(output).to_pandas()


@pytest.mark.parametrize("make", SCALING_OUT)
def test_a_cluster_gives_the_rows_that_threads_do(make, cluster, folder):
    data = columns(dd.read_parquet(folder))
    expected = make(90, random_state=0, device="cpu").select(*data).indices
    with Client(cluster) as client:
        found = make(90, random_state=0, device="cpu").select(*data).indices
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    np.testing.assert_array_equal(found, expected)


def test_killing_a_worker_changes_nothing(cluster, folder):
    data, selector = columns(dd.read_parquet(folder)), PED(90, random_state=0, device="cpu")
    with Client(cluster) as client:
        expected, before = selector.select(*data).indices, set(client.run(os.getpid).values())
        killer = threading.Timer(0.03, os.kill, [min(before), signal.SIGKILL])

        def progress(stage, share):
            if (stage, share) == ("pass 2", 0):
                killer.start()

        np.testing.assert_array_equal(selector.select(*data, progress=progress).indices, expected)
        killer.join()
        assert min(before) not in client.run(os.getpid, on_error="ignore").values()


def test_a_cluster_that_we_start_listens_on_loopback_only(cluster):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [s for p in processes if p.status() != "zombie" for s in p.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}


def test_the_command_streams_what_would_not_fit(folder, cluster, monkeypatch, capsys):
    whole = command(folder)
    assert "Dask" not in capsys.readouterr().out
    monkeypatch.setattr(scaling_out, "MOST_CELLS_HELD", 0)
    streamed = command(folder)
    assert "partitions: 12" in capsys.readouterr().out
    pd.testing.assert_frame_equal(
        command(folder, "--scheduler", cluster.scheduler_address), streamed
    )
    for rows in (whole, streamed):
        np.testing.assert_array_equal(rows.x1, sorted_frame().x1[rows.row])
    assert list(whole.dtypes) == list(streamed.dtypes)


@pytest.mark.parametrize("damage", [lambda b: b[:500], lambda b: b[:4] + b"x" * 3000 + b[3004:]])
def test_a_corrupt_file_is_named(folder, damage):
    file = folder / "part.7.parquet"
    file.write_bytes(damage(file.read_bytes()))
    for attempt in (
        lambda: command(folder),
        lambda: command(folder, "--stream"),
        lambda: PED(20).select(*columns(dd.read_parquet(folder))),
    ):
        with pytest.raises(InputError, match=r"part\.7\.parquet"):
            attempt()


WORDS = pd.Series([f"w{index}" for index in range(300)])
DIFFERING_TYPES = {
    "int, float": (np.arange(300), np.arange(300) + 0.5),
    "float32, float64": (np.ones(300, np.float32), np.full(300, 1234567.891)),
    "null, text": ([None] * 300, WORDS),
    "few levels, many": (pd.Categorical(WORDS.str[:2]), pd.Categorical(WORDS)),
    "other levels": (
        pd.Categorical(WORDS[:100].tolist() * 3),
        pd.Categorical(WORDS[200:].tolist() * 3),
    ),
    "refused: bool, int": (np.ones(300, bool), np.full(300, 7)),
    "refused: int, text": (np.arange(300), ["007"] * 300),
}


@pytest.mark.parametrize("mode", ["--stream", "--no-stream"])
@pytest.mark.parametrize("case", DIFFERING_TYPES)
def test_files_of_differing_types_keep_their_values_or_are_refused(tmp_path, mode, case):
    frames = [pd.DataFrame({"v": v, "label": np.arange(300) % 2}) for v in DIFFERING_TYPES[case]]
    for frame, name in zip(frames, ("k=a", "k=__HIVE_DEFAULT_PARTITION__"), strict=True):
        (tmp_path / "in" / f"p={len(name)}" / name).mkdir(parents=True)
        frame.to_parquet(tmp_path / "in" / f"p={len(name)}" / name / "0.parquet")
    if "refused" in case:
        with pytest.raises(InputError, match=r"Column 'v' is .* in an earlier file"):
            command(tmp_path / "in", mode)
        return
    rows = command(tmp_path / "in", mode, "-n", "100%")
    assert rows.v.dropna().tolist() == [v for frame in frames for v in frame.v.dropna()]
    assert rows.k.isna().tolist() == [False] * 300 + [True] * 300


@pytest.mark.parametrize("column", ["x1", "kind", "label"])
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_column_that_one_partition_lacks_is_named(tmp_path, column, suffix):
    X, y = simulators.twonorm(200, 2, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=np.where(X[:, 0] > 0, "a", "b"), label=y)
    for name, part in (("whole", frame), ("wrong", frame.drop(columns=column))):
        getattr(part, f"to_{suffix}")(tmp_path / f"{name}.{suffix}", index=False)
    read = dd.read_csv(tmp_path / "*.csv") if suffix == "csv" else dd.read_parquet(tmp_path)
    place = "A partition" if suffix == "csv" else r"wrong\.parquet"
    with pytest.raises(InputError, match=f"{place} has no column '{column}'"):
        PED(20, device="cpu").select(read.drop(columns="label"), read["label"])


def test_a_partitions_columns_are_matched_by_name():
    frame = pd.DataFrame({"a": np.arange(100.0), "b": -np.arange(100.0)})
    parts = [frame[:50], frame[50:][["b", "a"]]]
    mixed = dd.from_map(lambda number: parts[number], [0, 1], meta=frame, enforce_metadata=False)
    table = SplitTable.survey(mixed, None, "cpu", "auto", None).take(np.arange(100))
    np.testing.assert_array_equal(table.values, frame)


def test_criterion_i_names_a_missing_value_that_the_sample_lacks():
    X, y = simulators.twonorm(20_000, 3, random_state=0)
    X[12_001, 2] = np.nan
    with pytest.raises(InputError, match="'x2'"):
        GroupExchange(100, criterion="I", random_state=0).select(da.from_array(X, (5000, 3)), y)


def test_a_column_that_is_zero_throughout_the_sample_is_still_designed_for():
    X, y = np.zeros((20_000, 1)), np.arange(20_000) % 2
    X[[12_000, 12_005]] = 1
    model = gpusub.MultinomialLogit(fit_intercept=False)
    selector = GroupExchange(100, model=model, check_fit=False, random_state=0)
    assert {12_000, 12_005} <= set(selector.select(da.from_array(X, (5000, 1)), y).indices)


def test_labelling_in_steps_keeps_its_pilot():
    X, y = simulators.twonorm(6000, 2, random_state=0)
    selector, parts = GroupExchange(150, random_state=0), da.from_array(X, (3000, 2))
    known, sizes = np.full(len(y), np.nan), []
    while len(rows := selector.next_rows(parts, known)):
        known[rows], sizes = y[rows], [*sizes, len(rows)]
    last = selector.select(parts, known.take, include=np.flatnonzero(np.isfinite(known)))
    assert sizes == [45, 53, 52] and last.fit_check.n_rows >= 45
