"""Doubles for the few parts of cuDF and cuML that gpusub calls.

`tests/test_rapids.py` holds them to the real packages.
"""

import numpy as np
import pandas as pd
import pyarrow as pa

from tests.standins import module
from tests.standins.strict_cupy import asarray

fitted = []
"""Every forest that was fitted."""


class Series:
    """An Arrow column with cuDF's NumPy-like dtypes, which stay the same when it has nulls."""

    def __init__(self, data):
        self._column = data

    def __len__(self):
        return len(self._column)

    def __array__(self, *arguments, **options):
        raise TypeError("a cuDF column was converted to NumPy implicitly")

    @property
    def shape(self):
        return (len(self),)

    @property
    def dtype(self):
        return self._column[:0].to_pandas().dtype

    @property
    def null_count(self):
        return self._column.null_count

    def astype(self, dtype):
        return Series(self._column.cast(pa.from_numpy_dtype(np.dtype(dtype))))

    def to_arrow(self):
        return self._column

    def to_cupy(self, dtype=None, copy=False, na_value=None):
        if self.null_count and na_value is None:
            raise ValueError("Column must have no nulls.")
        return asarray(self._column.to_numpy(zero_copy_only=False), dtype)

    def factorize(self, sort=False, use_na_sentinel=True):
        codes, levels = pd.factorize(self._column.to_pandas(), sort, use_na_sentinel)
        return asarray(codes), Series(pa.array(levels))

    def take(self, indices):
        return Series(self._column.take(indices))


class DataFrame:
    def __init__(self, data):
        self._table = data

    @classmethod
    def from_arrow(cls, table):
        return cls(table)

    def __len__(self):
        return len(self._table)

    def __getitem__(self, name):
        return Series(self._table[name])

    @property
    def shape(self):
        return self._table.shape

    @property
    def columns(self):
        return pd.Index(self._table.column_names)

    def to_arrow(self):
        return self._table

    def take(self, indices):
        return DataFrame(self._table.take(indices))


DataFrame.index = Series.index = property(lambda self: pd.RangeIndex(len(self)))


class RandomForestClassifier:
    """Grows scikit-learn trees and exports them as cuML would: float32, split on data values."""

    def __init__(
        self,
        *,
        n_estimators,
        max_features,
        random_state,
        max_depth=None,
        min_samples_leaf=1,
        bootstrap=True,
        max_samples=1.0,
        n_bins=128,
    ):
        for count in (n_estimators, max_depth or 1, min_samples_leaf, n_bins, random_state):
            assert type(count) is int and 0 <= count < 2**32
        assert max_depth != 0 and n_bins <= 1024
        for share in (max_samples, max_features):
            assert type(share) is float and 0 < share <= 1
        self.options = {k: v for k, v in locals().items() if k not in ("self", "count", "share")}

    def fit(self, X, y, sample_weight=None):
        from sklearn.ensemble import RandomForestClassifier as HostForest

        self._rows = asarray(X)._data
        assert self._rows.dtype.kind == "f" and np.isfinite(self._rows).all()
        options = {k: v for k, v in self.options.items() if k != "n_bins"}
        options["max_samples"] = max(1, round(options["max_samples"] * len(X)))
        self._forest = HostForest(**options).fit(self._rows, asarray(y)._data, sample_weight)
        fitted.append(self)
        return self

    def predict_proba(self, X):
        return self._forest.predict_proba(X)

    def as_treelite(self):
        from treelite import model_builder as tl

        trees, classes = self._forest.estimators_, max(2, self._forest.n_classes_)
        builder = tl.ModelBuilder(
            threshold_type="float32",
            leaf_output_type="float32",
            metadata=tl.Metadata(
                self._rows.shape[1], "kMultiClf", True, 1, [classes], (1, classes)
            ),
            tree_annotation=tl.TreeAnnotation(len(trees), [0] * len(trees), [-1] * len(trees)),
            postprocessor=tl.PostProcessorFunc("identity_multiclass"),
            base_scores=[0.0] * classes,
        )
        for tree in trees:
            builder.start_tree()
            for node in range(tree.tree_.node_count):
                builder.start_node(node)
                self._export(builder, tree.tree_, node, classes)
                builder.end_node()
            builder.end_tree()
        return builder.commit()

    def _export(self, builder, nodes, node, classes):
        if nodes.children_left[node] < 0:
            shares = nodes.value[node, 0]
            builder.leaf(np.pad(shares, (0, classes - len(shares))).tolist())
            return
        column = self._rows[:, nodes.feature[node]]
        builder.numerical_test(
            int(nodes.feature[node]),
            float(column[column <= nodes.threshold[node]].max()),
            default_left=True,
            opname="<=",
            left_child_key=int(nodes.children_left[node]),
            right_child_key=int(nodes.children_right[node]),
        )


def modules():
    ensemble = module("cuml.ensemble", RandomForestClassifier=RandomForestClassifier)
    return {
        "cudf": module("cudf", DataFrame=DataFrame, Series=Series),
        "cuml": module("cuml", ensemble=ensemble),
        "cuml.ensemble": ensemble,
    }
