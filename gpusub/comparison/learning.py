"""Fit the learner on some rows and score it on others, in a form of the data that it takes."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gpusub.comparison.forests import PaperForest, PaperRegressionForest, as_numbers
from gpusub.comparison.scoring import score, task_of_scoring
from gpusub.data.containers import on_host
from gpusub.data.reading import read_rows, take_rows
from gpusub.data.roles import find_giveaways, find_keys, might_be_measured
from gpusub.data.table import Rows
from gpusub.data.targets import TASKS, Labels
from gpusub.errors import InputError, Setting
from gpusub.guidance.inputs import _without
from gpusub.parameters import one_of
from gpusub.printing import listed
from gpusub.selectors.base import unclear_target


def agreed_task(task: str, estimator: Any, scoring: Any) -> str:
    """Return the task that the options name, or "auto" if none does."""
    one_of("task", task, TASKS)
    tasks = {task, task_of_scoring(scoring)} - {"auto"}
    if estimator is not None:
        is_instance = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
        if not (is_instance and (is_classifier(estimator) or is_regressor(estimator))):
            raise InputError(
                f"estimator must be a scikit-learn classifier or regressor, not {estimator!r}."
            )
        tasks.add("classification" if is_classifier(estimator) else "regression")
    if len(tasks) > 1:
        raise InputError("task, scoring and estimator must all be for classes, or all for numbers.")
    return tasks.pop() if tasks else "auto"


@dataclass(frozen=True)
class Data:
    """The user's X, its encoded `rows`, and the columns that only identify rows."""

    X: Any
    rows: Rows
    keys: list[int]
    notes: list[str]

    @classmethod
    def read(cls, X: Any, y: Any, task: Any) -> "Data":
        if y is None or callable(y):
            raise InputError("A comparison scores predictions, so it needs the whole target y.")
        rows = read_rows(on_host(X), on_host(y), "cpu", task)
        glimpse, names = rows.glimpse(), rows.features.names
        if task == "auto" and might_be_measured(rows, glimpse, is_costly=False):
            choices = Setting("task", "regression"), Setting("task", "classification")
            raise unclear_target(rows, *choices)
        keys = sorted(find_keys(glimpse))
        leaks = [column for column in find_giveaways(glimpse) if column not in keys]
        remarks = {
            "Left out as keys, which only identify rows: {}.": keys,
            "The target can be read off {} alone. Drop it if that is a leak.": leaks,
        }
        notes = [text.format(listed(names[c] for c in own)) for text, own in remarks.items() if own]
        return cls(X, rows, keys, notes)

    @property
    def classes(self) -> np.ndarray | None:
        """The labels as the learner gets them: by name, or as codes if they are dates."""
        if not isinstance(self.rows.target, Labels):
            return None
        names = self.rows.target.classes
        is_plain = names.dtype.kind in "biuf" or isinstance(names[0], str)
        return names if is_plain else np.arange(len(names))

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"


@dataclass
class Learner:
    """The first fit settles the `form` in which the user's estimator gets the rows."""

    data: Data
    estimator: Any
    scoring: Any
    device: str
    form: str | None = None
    notes: list[str] = field(default_factory=list)

    def trial(self, train: np.ndarray, test: np.ndarray, seed: int) -> tuple[float, float]:
        """Return the score on the test rows, and the seconds that the fit took."""
        forms = ["without keys"] * bool(self.data.keys) + ["as given", "numbers"]
        forms = ["numbers"] if self.estimator is None else [self.form] if self.form else forms
        errors = []
        for form in forms:
            try:
                result = self._trial_in(form, train, test, seed)
            except (ValueError, TypeError, AttributeError) as error:
                errors.append(error)
                continue
            if errors and form == "numbers":
                self.notes.append(
                    "The estimator refused X as it is, and got standardised numbers. To train it "
                    "yourself, put it in a pipeline that encodes and imputes the columns."
                )
            self.form = form
            return result
        raise InputError(
            f"The learner cannot be fitted on {len(train):,} rows and scored: {errors[0]}"
        ) from errors[0]

    def _trial_in(
        self, form: str, train: np.ndarray, test: np.ndarray, seed: int
    ) -> tuple[float, float]:
        data, both = self.data, np.union1d(train, test)
        table, classes = data.rows.take(both), data.classes
        y = table.y if classes is None else classes[table.y]
        if form == "numbers":
            X = as_numbers(pd.DataFrame(np.delete(table.values, data.keys, axis=1)))
        else:
            X = take_rows(data.X, both, len(data.rows))
            X = _without(X, data.keys) if form == "without keys" else X
        fitted_on, scored_on = np.searchsorted(both, train), np.searchsorted(both, test)
        # Most learners refuse one class.
        is_one_class = classes is not None and len(np.unique(table.y[fitted_on])) == 1
        learner = DummyClassifier() if is_one_class else self._fresh(form, seed)

        started = perf_counter()
        learner.fit(take_rows(X, fitted_on, len(both)), y[fitted_on])
        seconds = perf_counter() - started
        X_test = take_rows(X, scored_on, len(both))
        if not np.isfinite(value := score(self.scoring, learner, X_test, y[scored_on], classes)):
            raise ValueError(f"the score is {value}. Do the test rows hold only one class?")
        return value, seconds

    def _fresh(self, form: str, seed: int) -> Any:
        if self.estimator is None:
            kind = PaperRegressionForest if self.data.classes is None else PaperForest
            return kind(random_state=seed, device=self.device)
        fresh = clone(self.estimator)
        options = fresh.get_params()
        unseeded = [key for key in options if key.endswith("random_state") and options[key] is None]
        fresh.set_params(**dict.fromkeys(unseeded, seed))
        if form != "numbers":
            return fresh
        return make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), fresh)
