"""Each kernel, on each device, against an independent version."""

import sys

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from gpusub.kernels import kernels_for
from gpusub.kernels.interface import (
    IS_MISSING,
    NUMBER,
    TARGET,
    Blocks,
    Coordinates,
    bounds_of,
    cell_draws,
)
from gpusub.trees.tree import Tree, forest_of
from tests import references

LAYOUTS = {
    "C": lambda xp, X: xp.asarray(np.ascontiguousarray(X)),
    "F": lambda xp, X: xp.asfortranarray(xp.asarray(X)),
    "view": lambda xp, X: xp.asarray(X.repeat(2, axis=0).repeat(3, axis=1))[::2, ::3],
}


def fitted_forest(n_features, trees=4):
    rng = np.random.default_rng(n_features)
    X = rng.normal(size=(700, n_features)).astype(np.float32)
    y = np.digitize(X[:, 0] + X[:, -1] + rng.normal(size=700), [-1, 1])
    model = RandomForestClassifier(trees, max_depth=6, random_state=0).fit(X[:300], y[:300])
    return X, y, model, [Tree.from_sklearn(tree) for tree in model.estimators_]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_features", [1, 70, 900])
def test_routing_equals_sklearn_apply(kernels, layout, dtype, n_features):
    X, _, model, trees = fitted_forest(n_features)
    values = LAYOUTS[layout](kernels.xp, X.astype(dtype))
    leaves = kernels.to_host(kernels.route(values, None, forest_of(trees)))
    sources = np.concatenate([tree.source for tree in trees])
    np.testing.assert_array_equal(sources[leaves], model.apply(X))


def test_routing_is_exact_beside_thresholds_and_sends_missing_left(kernels):
    forest = forest_of(fitted_forest(1)[3])
    near = forest.threshold[np.isfinite(forest.threshold)].astype(np.float32)
    odd = np.array([np.nan, np.inf, -np.inf], np.float32)
    X = np.concatenate([near, np.nextafter(near, 9), np.nextafter(near, -9), odd])[:, None]
    leaves = kernels.to_host(kernels.route(kernels.xp.asarray(X), None, forest))
    np.testing.assert_array_equal(leaves, references.route(X, forest))
    np.testing.assert_array_equal(leaves[-3], leaves[-1])


def test_a_deep_forest_votes_as_scikit_learn_does(kernels):
    rng, xp = np.random.default_rng(0), kernels.xp
    X, y = rng.normal(size=(4000, 3)).astype(np.float32), rng.integers(3, size=4000)
    model = RandomForestClassifier(9, random_state=0).fit(X, y)
    trees = [Tree.from_sklearn(tree) for tree in model.estimators_]
    shares = [e.tree_.value[t.source, 0] for e, t in zip(model.estimators_, trees, strict=True)]
    leaves = kernels.route(xp.asarray(X[:1500]), None, forest_of(trees))
    sums = kernels.sum_leaves(leaves, xp.asarray(np.concatenate(shares), np.float32))
    np.testing.assert_allclose(kernels.to_host(sums) / 9, model.predict_proba(X[:1500]), atol=1e-6)


@pytest.mark.parametrize("rows", [None, np.arange(3, 700, 7)])
def test_class_counts(kernels, rows):
    X, y, _, trees = fitted_forest(5)
    xp, forest, used = kernels.xp, forest_of(trees), slice(None) if rows is None else rows
    expected = np.zeros((len(forest.left), 3), np.int64)
    np.add.at(expected, (references.route(X[used], forest), y[used, None]), 1)
    on_device = None if rows is None else xp.asarray(rows)
    counts = kernels.count_classes(xp.asarray(X), on_device, xp.asarray(y, np.int32), 3, forest)
    np.testing.assert_array_equal(kernels.to_host(counts), expected)
    addends, expected = np.random.default_rng(0).integers(-(2**50), 2**50, (700, 3)), 0 * expected
    np.add.at(expected, references.route(X[used], forest), addends[used, None])
    sums = kernels.sum_at_leaves(xp.asarray(X), on_device, xp.asarray(addends), forest)
    np.testing.assert_array_equal(kernels.to_host(sums), expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_gather_points(kernels, layout):
    rng, xp = np.random.default_rng(0), kernels.xp
    X = np.column_stack([1.7e9 + rng.normal(size=900), rng.integers(3, size=900)])
    X[::5, 0], X[3, 0] = np.nan, np.inf
    rows, target = np.arange(0, 900, 3), rng.integers(2, size=300).astype(float)
    lookup = np.array([5.0, 6, 7, -1, 1])
    coordinates = Coordinates(
        column=np.array([0, 0, 1, TARGET, TARGET], np.int32),
        lookup_start=np.array([NUMBER, IS_MISSING, 0, 3, NUMBER], np.int32),
        center=np.array([1.7e9, 0, 0, 0, 1]),
        inverse_scale=np.array([0.5, 1, 1, 1, 2]),
        lookup=lookup,
    )
    values = LAYOUTS[layout](xp, X)
    points = kernels.gather_points(
        values, xp.asarray(rows), xp.asarray(target), coordinates, np.float32
    )
    first, codes = X[rows].T
    known = np.isfinite(first)
    expected = [
        np.where(known, (first - 1.7e9) / 2, 0),
        ~known,
        5 + codes,
        2 * target - 1,
        2 * target - 2,
    ]
    expected = np.column_stack([*expected, np.zeros((300, 3))]).astype(np.float32)
    np.testing.assert_array_equal(kernels.to_host(points), expected)


def test_moments(kernels):
    rng, xp = np.random.default_rng(0), kernels.xp
    points, order = rng.normal(size=(1600, 8)), rng.permutation(1600)
    bounds = np.array([0, 1, 1400, 1600])
    sums = kernels.to_host(kernels.sum_moments(xp.asarray(points), xp.asarray(order), bounds))
    for run, origin in enumerate(bounds[:-1]):
        offsets = points[order[bounds[run] : bounds[run + 1]]] - points[order[origin]]
        np.testing.assert_allclose(sums[run], [offsets.sum(axis=0), (offsets**2).sum(axis=0)])


def test_split_blocks(kernels):
    rng, xp = np.random.default_rng(0), kernels.xp
    points, order = rng.normal(size=(900, 8)).astype(np.float32), rng.permutation(900)
    bounds, cuts = np.array([0, 500, 600, 900]), np.array([123, 0, 299])
    directions = rng.normal(size=(3, 8)).astype(np.float32)
    arguments = xp.asarray(points), xp.asarray(order), bounds, cuts, xp.asarray(directions)
    result = kernels.to_host(kernels.split_blocks(*arguments))
    np.testing.assert_array_equal(result[500:600], order[500:600])
    for run in (0, 2):
        start, stop = bounds[run : run + 2]
        ranked = order[start:stop][np.argsort(points[order[start:stop]] @ directions[run])]
        assert set(result[start : start + cuts[run]]) == set(ranked[: cuts[run]])
        assert set(result[start:stop]) == set(ranked)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("tied", [False, True])
def test_walk(kernels, dtype, tied, monkeypatch):
    if kernels.device == "cuda":
        # So that the largest block is walked by the whole grid.
        monkeypatch.setattr(sys.modules["gpusub.kernels.cuda.walk"], "MOST_BLOCK_POINTS", 500)
    rng, xp = np.random.default_rng(1), kernels.xp
    sizes = np.array([700, 1, 9, 40, 33, 5, 6, 7, 8, 300])
    picks = np.array([11, 1, 9, 27, 4, 1, 2, 3, 4, 2])
    spans = np.where(sizes == 33, 40, sizes)
    shape = sizes.sum(), 8
    points = (rng.integers(2, size=shape) if tied else rng.normal(size=shape)).astype(dtype)
    scales = np.array([[1, 2, 0, 0.5, 1, 0, 1, 4], [0] * 8], dtype)
    order, starts = rng.permutation(len(points)), rng.integers(sizes)
    blocks = Blocks(bounds_of(sizes), (sizes == 300).astype(np.int64), picks)
    result = kernels.walk(
        xp.asarray(points), xp.asarray(order), blocks, xp.asarray(scales), starts, spans
    )
    expected = [
        members[references.walk(points[members] * scales[metric], *rest)]
        for members, metric, *rest in zip(
            np.split(order, blocks.bounds[1:-1]), blocks.metric, starts, picks, spans, strict=True
        )
    ]
    np.testing.assert_array_equal(kernels.to_host(result), np.concatenate(expected))


@pytest.mark.parametrize("picks", [25, 333])
def test_a_walk_through_a_tree_breaks_ties_by_position(picks):
    points = np.pad(np.random.default_rng(0).integers(9, size=(3000, 2)), [(0, 0), (0, 2)]) * 1.0
    blocks, scales = (
        Blocks(np.array([0, 3000]), np.array([0]), np.array([picks])),
        np.array([[1.0, 1, 0, 0]]),
    )
    result = kernels_for("cpu").walk(
        points, np.arange(3000), blocks, scales, np.array([7]), np.array([3000])
    )
    np.testing.assert_array_equal(result, references.walk(points, 7, picks, 3000))


def test_thin_cells(kernels):
    rng, xp = np.random.default_rng(2), kernels.xp
    sizes = np.array([64, 1, 1, 2, 33, 33, 20, 300, 7, 5, 32])
    kept = np.array([32, 1, 0, 1, 16, 17, 17, 150, 7, 4, 16])
    points, order = (
        rng.normal(size=(sizes.sum(), 8)).astype(np.float32),
        rng.permutation(sizes.sum()),
    )
    scales = np.array([[1, 2, 0, 0.5, 1, 0, 1, 4]], np.float32)
    cells = Blocks(bounds_of(sizes), 0 * sizes, kept)
    result = kernels.thin_cells(xp.asarray(points), xp.asarray(order), cells, xp.asarray(scales), 5)
    expected = [
        members[references.thin(points[members] * scales[0], *rest)]
        for members, *rest in zip(
            np.split(order, cells.bounds[1:-1]), kept, *cell_draws(cells, 5).T, strict=True
        )
    ]
    np.testing.assert_array_equal(kernels.to_host(result), np.concatenate(expected))


@pytest.mark.parametrize(("columns", "entries", "rows"), [(4, 1, 1), (12, 3, 700), (8, 2, 17_000)])
def test_information_scores_and_sums(kernels, columns, entries, rows):
    rng, xp = np.random.default_rng(0), kernels.xp
    z, w, weights = (rng.normal(size=shape) for shape in [(columns, rows), (entries, rows), rows])
    forms = rng.normal(size=(entries, columns, columns))
    forms += forms.transpose(0, 2, 1)
    scores = kernels.to_host(kernels.score_rows(xp.asarray(z), xp.asarray(w), forms))
    np.testing.assert_allclose(scores, np.einsum("si,ji,sjk,ki->i", w, z, forms, z), atol=1e-10)
    sums = kernels.sum_information(xp.asarray(z), xp.asarray(w), xp.asarray(weights))
    np.testing.assert_allclose(
        kernels.to_host(sums), np.einsum("i,si,ji,ki->sjk", weights, w, z, z), atol=1e-9
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (3, 0), (700, 5), (300, 14)])
def test_whitening_is_a_centred_product(kernels, dtype, order, rows, columns):
    rng = np.random.default_rng(0)
    x = np.asarray(rng.normal(1000, size=(2 * rows, columns)), dtype, order=order)
    mean, whitening = rng.normal(1000, size=columns), np.tril(rng.normal(size=(16, columns)), 2)
    expected, given = whitening @ (x[rows:] - mean).T, kernels.to_device(x)
    kept = kernels.whiten(given[rows:], mean, whitening, False)
    kernels.whiten(given[:rows], mean, whitening, True)
    passing = kernels.whiten(given[rows:], mean, whitening, True)
    np.testing.assert_allclose(kernels.to_host(passing), expected, atol=1e-12)
    kernels.whiten(given[:rows], mean, whitening, True)
    np.testing.assert_allclose(kernels.to_host(kept), expected, atol=1e-12)


@pytest.mark.gpu
def test_offsets_past_32_bits():
    from gpusub import PED
    from gpusub.kernels.probe import gpu_fault

    if gpu_fault():
        pytest.skip(gpu_fault())
    import cupy

    if cupy.cuda.Device().mem_info[0] < 24 << 30:
        pytest.skip("needs 24 GB of free GPU memory")
    X = cupy.zeros((45_000_000, 100), np.float32)
    y = cupy.zeros(len(X), np.int32)
    X[44_000_000:, 99] = y[44_000_000:] = 1
    subdata = PED(1000, device="cuda", random_state=0).select(X, y)
    assert subdata.strata["size"].tolist() == [44_000_000, 1_000_000]
    assert subdata.weights[subdata.indices >= 44_000_000].sum() == pytest.approx(1_000_000)
