"""Grow depth-capped trees on small samples, with cuML on a GPU that has it, else scikit-learn."""

import warnings
from dataclasses import dataclass, replace
from importlib.util import find_spec

import numpy as np

from gpusub.data.scaling import Scaling
from gpusub.data.table import Table
from gpusub.kernels.cpu.threads import map_threads
from gpusub.kernels.interface import COORDINATE_LIMIT, bounds_of
from gpusub.trees.tree import Tree

_CUML_BINS = 256
_SEEDS = 2**31
_THREADED_CELLS = 1500


def grower_name(table: Table) -> str:
    return "cuML" if table.kernels.device == "cuda" and find_spec("cuml") else "scikit-learn"


@dataclass(frozen=True)
class Growth:
    """Limits on Gini trees. None means no cap on the depth, and every feature tried at a split."""

    max_depth: int | None = None
    max_features: int | None = None
    min_leaf: int = 1


def grow_trees(
    table: Table, groups: list[list[np.ndarray]], growth: Growth, rng: np.random.Generator
) -> list[Tree]:
    """Grow one tree per sample of rows. A tree never sees rows from outside its group's samples."""
    if grower_name(table) == "cuML":
        trees = [tree for own in groups for tree in _grow_with_cuml(table, own, growth, rng)]
    else:
        trees = _grow_with_sklearn(table, [rows for own in groups for rows in own], growth, rng)
    return [tree.unscaled(table.scaling.center, table.scaling.scale) for tree in trees]


def _for_growing(rows: np.ndarray, scaling: Scaling) -> np.ndarray:
    """Return the rows as scaled, finite float32.

    A missing value becomes the lowest of its column, since the router sends those left.
    """
    with np.errstate(over="ignore"):
        scaled = (rows - scaling.center) / scaling.scale
    features = np.clip(scaled, -COORDINATE_LIMIT, COORDINATE_LIMIT).astype(np.float32)
    missing = np.isnan(features)
    if missing.any():
        reach = np.where(missing, 0, np.abs(features)).max(axis=0)
        features = np.where(missing, -4 * (reach + 1), features)
    return features


def _grow_with_sklearn(
    table: Table, samples: list[np.ndarray], growth: Growth, rng: np.random.Generator
) -> list[Tree]:
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    # Fetched here, since a new thread would not use the caller's GPU and stream.
    drawn = np.concatenate(samples)
    cuts = bounds_of(np.array([len(sample) for sample in samples]))[1:-1]
    rows = np.split(table.on_host(table.values, drawn), cuts)
    labels = np.split(table.on_host(table.labels.values, drawn), cuts)
    scaling, seeds = table.scaling, rng.integers(_SEEDS, size=len(samples))
    # On codes 0 and 1 the variance is half the Gini impurity, and scikit-learn finds it sooner.
    kind = DecisionTreeRegressor if len(table.labels.classes) == 2 else DecisionTreeClassifier

    def grow(index: int) -> Tree:
        grower = kind(
            max_depth=growth.max_depth,
            max_features=growth.max_features,
            min_samples_leaf=growth.min_leaf,
            random_state=int(seeds[index]),
        )
        features = _for_growing(rows[index], scaling)
        with config_context(skip_parameter_validation=True):
            return Tree.from_sklearn(grower.fit(features, labels[index], check_input=False))

    with warnings.catch_warnings():
        # A small sample of many classes looks to scikit-learn like a regression.
        warnings.filterwarnings("ignore", "The number of unique classes")
        # A tiny tree's time is Python's, which threads would only contend for.
        each = map if rows[0].size < _THREADED_CELLS else map_threads
        return list(each(grow, range(len(samples))))


def _grow_with_cuml(
    table: Table, samples: list[np.ndarray], growth: Growth, rng: np.random.Generator
) -> list[Tree]:
    from cuml.ensemble import RandomForestClassifier

    # cuML cannot give each tree its own rows, so each draws one sample's worth from all samples.
    rows, xp = np.concatenate(samples), table.kernels.xp
    features = xp.asarray(_for_growing(table.host_rows(rows), table.scaling))
    forest = RandomForestClassifier(
        n_estimators=len(samples),
        max_depth=growth.max_depth,
        # cuML rounds its share of the features down.
        max_features=min(1.0, ((growth.max_features or np.inf) + 0.5) / features.shape[1]),
        min_samples_leaf=growth.min_leaf,
        bootstrap=True,
        max_samples=1 / len(samples),
        n_bins=max(2, min(_CUML_BINS, len(rows))),
        random_state=int(rng.integers(_SEEDS)),
    )
    model = forest.fit(features, table.labels.values[xp.asarray(rows)]).as_treelite()
    return [_past_rounding(Tree.from_treelite(model, index)) for index in range(len(samples))]


def _past_rounding(tree: Tree) -> Tree:
    """Raise each threshold over all numbers that round to it. cuML splits on data values."""
    above = np.nextafter(tree.threshold.astype(np.float32), np.float32(np.inf))
    return replace(tree, threshold=(tree.threshold + above) / 2)
