"""Grow trees on small samples, with cuML on a GPU that has it, and otherwise with scikit-learn."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpusub.data.table import Table
from gpusub.data.targets import Response
from gpusub.kernels import Array, Kernels, kernels_for
from gpusub.kernels.cpu.threads import map_threads
from gpusub.kernels.interface import COORDINATE_LIMIT, bounds_of
from gpusub.kernels.rapids import can_use, import_rapids
from gpusub.trees.tree import Tree

_CUML_BINS = 256
# cuML's histograms take this much for each node of a batch, bin and class: 10 columns of 8 bytes,
# on 4 streams. It aborts the process if it cannot have them.
_CUML_BYTES_PER_BIN = 10 * 8 * 4
_CUML_MOST_BYTES = 1 << 28
_SEEDS = 2**31
_THREADED_CELLS = 1500


def grower_name(kernels: Kernels) -> str:
    return "cuML" if can_use("cuml", kernels) else "scikit-learn"


def tried_features(n_features: int) -> int:
    """Return the features per split of Singh's final forest: p / 3, or all when p < 5."""
    return n_features if n_features < 5 else n_features // 3


@dataclass(frozen=True)
class Growth:
    """Limits on trees. None means no cap on the depth, and every feature tried at a split."""

    max_depth: int | None = None
    max_features: int | None = None
    min_leaf: int = 1


def grow_trees(
    table: Table, samples: list[Array], growth: Growth, rng: np.random.Generator
) -> list[Tree]:
    """Grow one tree per sample of rows, splitting by the target's impurity."""
    xp = table.kernels.xp
    rows = xp.concatenate([xp.asarray(sample) for sample in samples])
    y = table.y[rows]
    if isinstance(table.target, Response):
        y = table.target.standardised(y).astype(np.float32)
    grow = _grow_with_cuml if can_use("cuml", table.kernels) else _grow_with_sklearn
    trees = grow(table, table.values[rows], y, list(map(len, samples)), growth, rng)
    return [tree.unscaled(table.scaling.center, table.scaling.scale) for tree in trees]


def for_growing(table: Table, kernels: Kernels, values: Array) -> Array:
    """Return some of the table's values as scaled, finite float32, with its keys blanked.

    A missing value becomes lower than all others, since the router sends those left.
    """
    xp, scaling = kernels.xp, table.scaling
    with np.errstate(over="ignore"):
        scaled = values - xp.asarray(scaling.center)
        scaled /= xp.asarray(scaling.scale)
    features = xp.clip(scaled, -COORDINATE_LIMIT, COORDINATE_LIMIT, out=scaled).astype(np.float32)
    for key in table.features.keys:
        features[:, key] = 0
    if bool((missing := xp.isnan(features)).any()):
        features[missing] = 0
        for column in np.flatnonzero(
            kernels.to_host(xp.ones(len(missing), np.float32) @ missing.astype(np.float32))
        ).tolist():
            own = features[:, column]
            features[:, column] = xp.where(missing[:, column], -4 * (xp.abs(own).max() + 1), own)
    return features


def cuml_forest(
    n_classes: int | None, n_features: int, n_rows: int, tried: int | None, **options: Any
) -> Any:
    """Make a cuML forest that tries this many features, in bounded memory. None: regression."""
    ensemble, bins = import_rapids("cuml.ensemble"), max(2, min(_CUML_BINS, n_rows))
    batch = min(4096, max(1, _CUML_MOST_BYTES // (_CUML_BYTES_PER_BIN * bins * (n_classes or 2))))
    kernels_for("cuda").make_room(4 * _CUML_MOST_BYTES + 64 * n_rows)
    kind = ensemble.RandomForestClassifier if n_classes else ensemble.RandomForestRegressor
    # cuML rounds its share of the features down.
    share = min(1.0, ((tried or n_features) + 0.5) / n_features)
    return kind(max_features=share, n_bins=bins, max_batch_size=batch, **options)


def _grow_with_sklearn(
    table: Table,
    values: Array,
    y: Array,
    sizes: list[int],
    growth: Growth,
    rng: np.random.Generator,
) -> list[Tree]:
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    # Fetched here, since a new thread would not use the caller's GPU and stream.
    cuts, host, _ = bounds_of(np.array(sizes))[1:-1], kernels_for("cpu"), table.scaling
    rows, targets = (np.split(host.to_device(array), cuts) for array in (values, y))
    seeds = rng.integers(_SEEDS, size=len(sizes))
    # On codes 0 and 1 the variance is half the Gini impurity, and scikit-learn finds it sooner.
    by_variance = isinstance(table.target, Response) or len(table.labels.classes) == 2
    kind = DecisionTreeRegressor if by_variance else DecisionTreeClassifier

    def grow(index: int) -> Tree:
        grower = kind(
            max_depth=growth.max_depth,
            max_features=growth.max_features,
            min_samples_leaf=growth.min_leaf,
            random_state=int(seeds[index]),
        )
        features = for_growing(table, host, rows[index])
        with config_context(skip_parameter_validation=True):
            return Tree.from_sklearn(grower.fit(features, targets[index], check_input=False))

    with warnings.catch_warnings():
        # A small sample of many classes looks to scikit-learn like a regression.
        warnings.filterwarnings("ignore", "The number of unique classes")
        # A tiny tree's time is Python's, which threads would only contend for.
        each = map if rows[0].size < _THREADED_CELLS else map_threads
        return list(each(grow, range(len(sizes))))


def _grow_with_cuml(
    table: Table,
    values: Array,
    y: Array,
    sizes: list[int],
    growth: Growth,
    rng: np.random.Generator,
) -> list[Tree]:
    """cuML cannot give each tree its own rows, so each draws one sample's worth from all."""
    forest = cuml_forest(
        None if isinstance(table.target, Response) else len(table.labels.classes),
        values.shape[1],
        len(values),
        growth.max_features,
        n_estimators=len(sizes),
        max_depth=growth.max_depth,
        min_samples_leaf=growth.min_leaf,
        bootstrap=True,
        max_samples=1 / len(sizes),
        random_state=int(rng.integers(_SEEDS)),
    )
    model = forest.fit(for_growing(table, table.kernels, values), y).as_treelite()
    return [_past_rounding(Tree.from_treelite(model, index)) for index in range(len(sizes))]


def _past_rounding(tree: Tree) -> Tree:
    """Raise each threshold over all numbers that round to it. cuML splits on data values."""
    above = np.nextafter(tree.threshold.astype(np.float32), np.float32(np.inf))
    return replace(tree, threshold=(tree.threshold + above) / 2)
