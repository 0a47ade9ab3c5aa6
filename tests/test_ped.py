import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from experiments.learners import PaperForest
from gpusub import PED, Uniform, simulators
from gpusub.data.table import Table
from gpusub.kernels import kernels_for
from gpusub.selectors import ped
from gpusub.trees import strata
from gpusub.trees.growers import Growth, grow_trees
from gpusub.trees.tree import Tree, forest_of
from tests import references


def accuracy(selector, X, y, X_test, y_test):
    return PaperForest().fit(*selector.fit_resample(X, y)).score(X_test, y_test)


def test_a_large_pure_stratum_is_not_starved():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(60_000, 9))
    y = np.where(X[:, 0] == 0, 2, X[:, 1:6].sum(axis=1) + rng.normal(size=len(X)) > 7.5)
    data = X[:50_000], y[:50_000], X[50_000:], y[50_000:]

    def mean_accuracy(make):
        return np.mean([accuracy(make(500, random_state=s, device="cpu"), *data) for s in range(3)])

    uniform = mean_accuracy(Uniform)
    assert mean_accuracy(PED) > uniform - 0.01
    assert mean_accuracy(PED.paper) < uniform - 0.05


@pytest.mark.parametrize("sampling", ["blocked", "exact", "trimmed", "uniform"])
def test_weights_sum_to_the_rows_and_estimate_class_counts(device, sampling):
    X, y = simulators.radial(3000, random_state=0)
    y[7], y[[100, 2000]] = 3, 4
    subdata = PED(150, sampling=sampling, random_state=0, device=device).select(X, y)
    estimates = np.bincount(y[subdata.indices], subdata.weights)
    assert len(set(subdata.indices)) == 150 and subdata.weights.sum() == pytest.approx(3000)
    np.testing.assert_allclose(estimates[3:], [1, 2])
    np.testing.assert_allclose(estimates[:3], np.bincount(y)[:3], atol=130)


def test_the_papers_options_run_on_every_device(device):
    X, y = simulators.threenorm(2000, 2, random_state=0)
    subdata = PED.paper(100, random_state=0, device=device).select(X, y)
    assert len(set(subdata.indices)) == 100 and subdata.weights.sum() == pytest.approx(2000)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_grown_trees_split_by_gini(n_classes):
    X, y = simulators.waveform(3000, random_state=0)
    X, y = X.astype(np.float32), y % n_classes
    table, rng = Table.read(X, y, kernels_for("cpu")), np.random.default_rng(0)
    samples = [np.arange(2000), np.arange(500, 3000)]
    for rows, tree in zip(samples, grow_trees(table, samples, Growth(4), rng), strict=True):
        oracle = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X[rows], y[rows]).tree_
        expected = (oracle.impurity * oracle.n_node_samples)[oracle.children_left < 0].sum()
        counts = strata.node_sums(forest_of([tree]), table, rows)
        assert table.target.total_impurity(counts).sum() == pytest.approx(expected)


def test_a_cut_tree_is_the_shallower_tree():
    X, y = simulators.ringnorm(4000, 1, random_state=0)
    grown = {
        depth: Tree.from_sklearn(DecisionTreeClassifier(max_depth=depth).fit(X, y))
        for depth in range(1, 9)
    }
    for most in (2, 3, 7, 16, 40, 1000):
        expected = [tree for tree in grown.values() if tree.n_leaves <= most][-1]
        leaves = [references.route(X, forest_of([t])) for t in (grown[8].cut_to(most), expected)]
        np.testing.assert_array_equal(*leaves)
    assert grown[8].cut_to(1).n_leaves == 1


@pytest.mark.parametrize("most_scored", [5_000_000, 1000])
def test_the_purest_tree_wins(kernels, monkeypatch, most_scored):
    monkeypatch.setattr(ped, "MOST_SCORED_ROWS", most_scored)
    X, y = simulators.radial(4000, random_state=0)
    trees = [Tree.from_sklearn(DecisionTreeClassifier(max_depth=d).fit(X, y)) for d in (2, 8, 1)]
    table = Table.read(X, y, kernels)
    tree, counts = ped.purest_tree(table, table, trees, np.random.default_rng(0))
    assert tree is trees[1] and counts.sum(axis=0).tolist() == np.bincount(y).tolist()


@pytest.mark.parametrize("n_levels", [6, 300])
def test_level_names_do_not_matter(device, n_levels):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_levels, size=9000)
    y = rng.random(9000) < rng.random(n_levels)[codes]
    noise = rng.normal(size=9000)

    def chosen(names):
        frame = pd.DataFrame({"level": pd.Categorical(names[codes]), "noise": noise})
        return PED(60, random_state=0, device=device).select(frame, y).indices

    names = np.array([f"level {index}" for index in range(n_levels)])
    np.testing.assert_array_equal(chosen(names), chosen(rng.permutation(names)))


@pytest.mark.parametrize("feature", ["unix time", "tiny", "missing", "outlier", "levels"])
def test_trees_find_the_signal_in_awkward_columns(feature):
    rng = np.random.default_rng(0)
    y, noise = rng.integers(2, size=20_000), rng.random(20_000)
    column = {
        "unix time": 1.8e9 + 2 * y + noise,
        "tiny": 1e-30 * (2 * y + noise),
        "missing": np.where(y, np.nan, noise > 0.5),
        "outlier": np.where(noise < 1e-3, -1e300 + 2e300 * y, 2 * y + noise),
        "levels": (2 * rng.integers(20, size=len(y)) + y).astype(str),
    }[feature]
    subdata = PED(200, random_state=0, device="cpu").select(pd.DataFrame({"x": column}), y)
    assert np.average(subdata.strata["impurity"], weights=subdata.strata["size"]) < 0.03


def test_an_identifier_column_does_not_leak_the_labels():
    y = np.random.default_rng(0).integers(2, size=5000)
    frame = pd.DataFrame({"id": [f"row {row}" for row in range(5000)]})
    assert PED(100, random_state=0, device="cpu").select(frame, y).strata["impurity"].min() > 0.499


def test_the_partition_is_the_one_that_select_weights(device):
    X, y = simulators.waveform(3000, random_state=0)
    selector = PED(300, random_state=0, device=device)
    leaves, subdata = selector.partition(X, y), selector.select(X, y)
    stood_for = np.bincount(leaves[subdata.indices], subdata.weights)
    np.testing.assert_allclose(stood_for, np.bincount(leaves))
    np.testing.assert_array_equal(leaves, selector.set_params(device="cpu").partition(X, y))


def test_covertype_matches_the_paper(real_data):
    X = pd.read_parquet(real_data / "covertype.parquet")
    y, scores = X.pop("label"), []
    for seed in range(10):
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
        scores.append(accuracy(PED(0.01, random_state=seed), X_train, y_train, X_test, y_test))
    assert np.mean(scores) >= 0.786
