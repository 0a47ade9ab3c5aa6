"""Doubles for the few parts of cuDF and cuML that gpusub calls.

`tests/test_rapids.py` holds them to the real packages.
"""

import glob
import warnings
from importlib.machinery import ModuleSpec

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tests.standins.ledger import ledger
from tests.standins.strict_cupy import DeviceArray, asarray, machine, set_allocator

fitted = []
"""Every forest that was fitted."""
reads = []
"""The arguments of every `read_parquet`."""


def rmm_cupy_allocator(size):
    raise NotImplementedError("only its identity matters")


def _as_cudf_holds(column):
    """Refuse what cuDF refuses, and join chunks of categories as wrongly as it does."""
    kind = column.type
    is_offset = pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-"))
    if pa.types.is_float16(kind) or pa.types.is_decimal256(kind) or is_offset:
        raise NotImplementedError(f"cuDF does not support {kind}")
    if pa.types.is_dictionary(kind):
        levels = pa.chunked_array([chunk.dictionary for chunk in column.chunks]).unique()
        codes = pa.concat_arrays([chunk.indices for chunk in column.chunks])
        return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, levels)])
    return column.cast(pa.timestamp("s")) if pa.types.is_date(kind) else column


def _on_device(table):
    """Stand for the device memory that cuDF's columns take."""
    return DeviceArray(np.empty(table.nbytes, np.uint8))


class Series:
    """An Arrow column with cuDF's NumPy-like dtypes, which stay the same when it has nulls."""

    def __init__(self, data):
        self._column = data

    def to_pandas(self):
        return self._column.to_pandas()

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
        return Series(self._column.cast(pa.from_numpy_dtype(np.dtype(dtype)), safe=False))

    def to_arrow(self):
        return self._column

    def to_cupy(self, dtype=None, copy=False, na_value=None):
        if self.null_count and na_value is None:
            raise ValueError("Column must have no nulls.")
        if self.null_count and self.dtype.kind in "biu" and np.isnan(na_value):
            raise TypeError("cuDF fills the gaps before it casts, and an integer cannot be NaN")
        return DeviceArray(np.array(self._column.to_numpy(zero_copy_only=False), dtype))

    def factorize(self, sort=False, use_na_sentinel=True):
        codes, levels = pd.factorize(self._column.to_pandas(), sort, use_na_sentinel)
        return DeviceArray(codes), Series(pa.array(levels))

    def take(self, indices):
        return Series(self._column.take(indices))


class DataFrame:
    def __init__(self, data):
        self._table, self._memory = data, _on_device(data)

    @classmethod
    def from_arrow(cls, table):
        return cls(pa.table(list(map(_as_cudf_holds, table.columns)), names=table.column_names))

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

    def to_pandas(self):
        return self._table.to_pandas()

    def take(self, indices):
        return DataFrame(self._table.take(indices))


DataFrame.index = Series.index = property(lambda self: pd.RangeIndex(len(self)))


def read_parquet(filepath_or_buffer, **options):
    """Read as cuDF does: paths are patterns, text is never a category, and the types must agree."""
    reads.append((filepath_or_buffer, options))
    assert options["dataset_kwargs"] == {"partitioning": None}, "cuDF would add the folders' keys"
    assert not any("." in name for name in options["columns"]), "cuDF would look for a struct"
    paths = [found for pattern in filepath_or_buffer for found in glob.glob(pattern)]
    assert len(paths) == len(filepath_or_buffer), "a path was taken for a pattern"
    tables = []
    for path, groups in zip(paths, options["row_groups"], strict=True):
        table = pq.ParquetFile(path).read_row_groups(groups, options["columns"])
        is_text = ["string" in str(kind) for kind in table.schema.types]
        columns = [
            c.cast(pa.string()) if text else c for c, text in zip(table, is_text, strict=True)
        ]
        tables.append(pa.table(columns, names=table.column_names))
    assert all(table.schema == tables[0].schema for table in tables), "cuDF needs equal types"
    return DataFrame.from_arrow(pa.concat_tables(tables))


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
        max_batch_size=4096,
    ):
        for count in (
            n_estimators,
            max_depth or 1,
            min_samples_leaf,
            n_bins,
            max_batch_size,
            random_state,
        ):
            assert type(count) is int and 0 <= count < 2**32
        assert max_depth != 0 and n_bins <= 1024
        for share in (max_samples, max_features):
            assert type(share) is float and 0 < share <= 1
        self.options = {k: v for k, v in locals().items() if k not in ("self", "count", "share")}

    def fit(self, X, y, sample_weight=None):
        from sklearn import ensemble

        self._rows, y = asarray(X)._data, asarray(y)._data
        assert self._rows.dtype.kind == "f" and np.isfinite(self._rows).all()
        self._classes = len(np.unique(y)) if type(self) is RandomForestClassifier else 0
        histograms = self.options["max_batch_size"] * self.options["n_bins"] * 10 * 8 * 4
        if histograms * max(2, self._classes) > machine.free_bytes:
            raise SystemError("cuML could not allocate its histograms, and aborted the process")
        options = {k: v for k, v in self.options.items() if k not in ("n_bins", "max_batch_size")}
        options["max_samples"] = max(1, round(options["max_samples"] * len(X)))
        with warnings.catch_warnings(action="ignore"):
            self._forest = getattr(ensemble, type(self).__name__)(**options).fit(
                self._rows, y, sample_weight
            )
        ledger.operations += 1
        fitted.append(self)
        return self

    def predict_proba(self, X):
        return self._forest.predict_proba(X)

    def as_treelite(self):
        from treelite import model_builder as tl

        trees, classes = self._forest.estimators_, max(2, self._classes)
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


class RandomForestRegressor(RandomForestClassifier):
    """Only its splits are read, so it exports leaves as the classifier does."""

    def predict(self, X):
        return self._forest.predict(X)


class Finder:
    """Imports the doubles, which then replace CuPy's allocator as the real packages do."""

    members = {  # noqa: RUF012
        "cudf": [DataFrame, Series, read_parquet],
        "cuml": [],
        "cuml.ensemble": [RandomForestClassifier, RandomForestRegressor],
    }

    def find_spec(self, name, path=None, target=None):
        return ModuleSpec(name, self, is_package=True) if name in self.members else None

    def create_module(self, spec):
        return None

    def exec_module(self, made):
        vars(made).update({member.__name__: member for member in self.members[made.__name__]})
        set_allocator(rmm_cupy_allocator)
