"""Where a repeat's training and test rows come from. These classes are also the data configs."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from experiments.learners import as_numbers
from gpusub import InputError, TextOptions, datasets, read_file, simulators
from gpusub.comparison.learning import Data, agreed_task
from gpusub.io.columns import is_position

TOY_ROWS = 1500
_TRIAL_ROWS = 50
_LOADERS = {
    "covertype": datasets.load_covertype,
    "susy": datasets.load_susy,
    "harth": datasets.load_harth,
}


def located(name: str) -> Any:
    """Import module.name. A name with no module is one of `gpusub.simulators`."""
    try:
        return resolve_name(name) if "." in name else getattr(simulators, name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{name} cannot be imported: {error.__cause__ or error}. Name your own code as "
            "module.name, with its file in the current folder or on PYTHONPATH."
        ) from None


@dataclass(frozen=True)
class Rows:
    """`X` is the table as its owner has it, and `numbers` the same for learners that need those."""

    X: Any
    numbers: np.ndarray
    y: np.ndarray

    def at(self, positions: np.ndarray) -> "Rows":
        numbers = self.numbers[positions]
        X = numbers if self.X is self.numbers else self.X.iloc[positions]
        return Rows(X, numbers, self.y[positions])


@dataclass(frozen=True)
class Split:
    train: Rows
    test: Rows
    truth: np.ndarray | None = None


@dataclass
class Simulated:
    """Fresh rows for each repeat, from a function of `gpusub.simulators` or the user's own."""

    generator: str = "???"
    n_rows: int = 100_000
    test_rows: int = 10_000
    n_features: int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    truth: str | None = None
    task: str = "auto"

    def prepare(self, toy: bool) -> None:
        if min(self.n_rows, self.test_rows) < 2:
            raise InputError("data.n_rows and data.test_rows must be at least 2.")
        if toy:
            self.n_rows, self.test_rows = min(self.n_rows, TOY_ROWS), TOY_ROWS // 3
            self.n_features = self.n_features and min(self.n_features, 10)
        try:
            y = self._split(_TRIAL_ROWS, _TRIAL_ROWS, np.random.default_rng(0)).train.y
        except TypeError as error:
            raise InputError(f"The simulator {self.generator!r} cannot run: {error}") from None
        has_fractions = y.dtype.kind == "f" and (y % 1 != 0).any()
        if agreed_task(self.task, None, None) == "auto":
            self.task = "regression" if has_fractions else "classification"

    @property
    def train_rows(self) -> int:
        return self.n_rows

    @property
    def fingerprint(self) -> str:
        return ""

    def splits(self, rng: np.random.Generator) -> Iterator[Split]:
        yield self._split(self.n_rows, self.test_rows, rng)

    def _split(self, n_rows: int, test_rows: int, rng: np.random.Generator) -> Split:
        if "." in self.generator:
            # Another's function may draw its parameters too, sort its rows, or need a plain seed.
            rows = self._draw(n_rows + test_rows, int(rng.integers(2**31)))
            train, test = map(rows.at, np.split(rng.permutation(len(rows.y)), [n_rows]))
        else:
            train, test = self._draw(n_rows, rng), self._draw(test_rows, rng)
        return Split(train, test, located(self.truth)(test.X) if self.truth else None)

    def _draw(self, n_rows: int, random_state: Any) -> Rows:
        shape = [n_rows] if self.n_features is None else [n_rows, self.n_features]
        drawn = located(self.generator)(*shape, **self.options, random_state=random_state)
        if not isinstance(drawn, tuple) or [len(part) for part in drawn] != [n_rows] * 2:
            raise InputError(f"{self.generator} must return X and y, of as many rows as asked for.")
        X = drawn[0] if isinstance(drawn[0], pd.DataFrame) else np.asarray(drawn[0])
        return Rows(X, X if isinstance(X, np.ndarray) else as_numbers(X), np.asarray(drawn[1]))


@dataclass
class Stored:
    """A file at `path`, or else the set `known_as` in `folder`, split anew for each repeat.

    `split` is "random", "last" to test on the last rows, or "subjects" to leave out each value of
    the column `subject` in turn. `window` turns signals into windows of that many rows. The class
    `positive`, if given, is set against the rest. Columns that only identify rows are left out.
    """

    path: str | None = None
    target: str = "label"
    drop: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    text: dict[str, Any] = field(default_factory=dict)
    known_as: str | None = None
    folder: str | None = None
    stand_in_for: str | None = None
    classes: list[int] | None = None
    positive: Any = None
    task: str = "auto"
    window: int | None = None
    split: str = "random"
    test_share: float = 0.3

    def prepare(self, toy: bool) -> None:
        if self.split not in ("random", "last", "subjects") or not 0 < self.test_share < 1:
            raise InputError(
                "data.split must be random, last or subjects, and data.test_share between 0 and 1."
            )
        features, target = self._read_path() if self.known_as is None else self._read_known()
        if self.positive is not None:
            is_positive = target.to_numpy() == self.positive
            if not is_positive.any():
                raise InputError(f"data.positive: the target has no class {self.positive!r}.")
            target = pa.chunked_array([is_positive.astype(np.int8)])
        task = "classification" if self.known_as and self.task == "auto" else self.task
        data = Data.read(features, target, agreed_task(task, None, None))
        self.task, self.notes = data.task, data.notes
        kept = [column for column in range(features.num_columns) if column not in data.keys]
        frame, y = features.select(kept).to_pandas(), target.to_numpy()
        if toy and len(y) > TOY_ROWS:
            some = np.sort(np.random.default_rng(0).choice(len(y), TOY_ROWS, replace=False))
            frame, y = frame.iloc[some], y[some]
        if self.split == "subjects" and "subject" not in frame:
            raise InputError("data.split=subjects needs a column named subject.")
        is_grouped = self.split == "subjects" or (self.known_as and "subject" in frame)
        self._subjects = frame.pop("subject").to_numpy() if is_grouped else np.zeros(len(y))
        self.rows = Rows(frame, as_numbers(frame), y)

    @property
    def train_rows(self) -> int:
        """The fewest rows that any split trains on."""
        return min(int((~held).sum()) for held in self._held_out(np.random.default_rng(0)))

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the file's values do."""
        rows = pd.util.hash_pandas_object(self.rows.X, index=False).to_numpy()
        hashes = [rows, *map(pd.util.hash_array, (self.rows.y, self._subjects))]
        return hashlib.sha256(np.stack(hashes).tobytes()).hexdigest()[:12]

    def splits(self, rng: np.random.Generator) -> Iterator[Split]:
        for held in self._held_out(rng):
            yield Split(self.rows.at(np.flatnonzero(~held)), self.rows.at(np.flatnonzero(held)))

    def _held_out(self, rng: np.random.Generator) -> list[np.ndarray]:
        if self.split == "subjects":
            return [self._subjects == subject for subject in np.unique(self._subjects)]
        count = len(self._subjects)
        order = rng.permutation(count) if self.split == "random" else np.arange(count)
        return [order >= count - max(1, round(self.test_share * count))]

    def _read_path(self) -> tuple[pa.Table, Any]:
        if self.path is None:
            raise InputError("data=file needs data.path=FILE and data.target=COLUMN.")
        try:
            text = TextOptions(**self.text)
        except TypeError as error:
            raise InputError(f"data.text: {error}") from None
        file = read_file(
            self.path, self.target, drop=self.drop, categorical=self.categorical, text=text
        )
        return file.features, file.target

    def _read_known(self) -> tuple[pa.Table, Any]:
        if self.path or self.categorical or self.text:
            raise InputError("data.path, categorical and text go only with data=file.")
        converted = Path(self.folder or "", f"{self.known_as}.parquet")
        loader: Callable[[str | None], pa.Table] | None = _LOADERS.get(str(self.known_as))
        if self.folder and converted.exists():
            table = parquet.read_table(converted)
        elif loader:
            table = loader(self.folder)
        else:
            raise InputError(f"{converted}: no such file. Set GPUSUB_DATA to the folder with it.")
        if self.window:
            table = datasets.signal_windows(table, self.window)
        if self.classes:
            table = table.filter(np.isin(table["label"].to_numpy(), self.classes))
        names = table.column_names
        target = names[int(self.target)] if is_position(self.target, len(names)) else self.target
        if unknown := {target, *self.drop} - set(names):
            raise InputError(f"{self.known_as} has no column {unknown.pop()!r}.")
        return table.drop_columns([target, *self.drop]), table[target]
