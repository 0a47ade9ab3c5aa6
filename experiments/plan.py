"""Turn a config into cells, refusing a mistake before any work starts."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_regressor

import gpusub
from experiments.presets import Preset, presets_of
from experiments.provenance import code_hash, versions
from experiments.report import plain
from experiments.schema import Config
from gpusub import InputError
from gpusub.parameters import size_from_text

_TOY_SIZES = 60, 300


@dataclass(frozen=True)
class Cell:
    """One selection, one fit and its scores. A `size` of None means all rows."""

    data: Preset
    selector: Preset
    learner: Preset
    size: int | float | None
    size_name: str
    repeat: int
    seed: int
    device: str
    code: str
    most_test_rows: int | None

    @cached_property
    def seeds(self) -> list[int]:
        """The seeds of the data and of the methods. All cells of a repeat share them."""
        return np.random.default_rng([self.seed, self.repeat]).integers(2**31, size=2).tolist()

    @cached_property
    def record(self) -> dict[str, Any]:
        """Everything that the result depends on."""
        source = self.data.options
        path = getattr(source, "path", None)
        config = {
            "data": self.data.values | {"fingerprint": source.fingerprint},
            "selector": self.selector.options,
            "learner": self.learner.options,
            "n": self.size,
        }
        if self.most_test_rows:
            config["data"]["most_test_rows"] = self.most_test_rows
        return {
            "data": Path(path).stem if path else self.data.label,
            "selector": self.selector.label,
            "learner": self.learner.label,
            "size": self.size_name,
            "repeat": self.repeat,
            "data_options": "" if path else self.data.changed,
            "method_options": ", ".join(
                filter(None, [self.selector.changed, self.learner.changed])
            ),
            "stand_in_for": getattr(source, "stand_in_for", None) or "",
            "seed": self.seed,
            "data_seed": self.seeds[0],
            "method_seed": self.seeds[1],
            "device": self.device,
            "config": json.dumps(config, sort_keys=True),
            "versions": versions(),
            "code": self.code,
        }

    @property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.record).encode()).hexdigest()[:24]


def working_device(device: str) -> str:
    return gpusub.Uniform(1, device=device).select(np.eye(2)).device


def plan(config: Config) -> list[Cell]:
    """List the cells by data set and repeat, so that each repeat's data is made once."""
    device, cells = working_device(config.device), []
    selectors, learners = presets_of(config, "selector"), presets_of(config, "learner")
    for preset in selectors + learners:
        if preset.options["_target_"]:
            estimator = preset.build()
            if not hasattr(estimator, needed := "select" if preset in selectors else "fit"):
                raise InputError(f"{preset.label} is no {preset.group}: it has no {needed} method.")
            getattr(estimator, "check_parameters", lambda: None)()
    for data in presets_of(config, "data"):
        data.options.prepare(config.toy)
        config.notes += [
            plain(f"{data.name}: {note}") for note in getattr(data.options, "notes", [])
        ]
        for preset in learners:
            _try_learner(preset, data, device)
        for preset in selectors:
            if preset.options["_target_"]:
                getattr(preset.build(task=data.options.task), "check_parameters", lambda: None)()
        arms = [
            (selector, learner, size, name, _code_of(data, selector, learner))
            for selector, learner in product(selectors, learners)
            if selector.name in (learner.options.get("only_with") or [selector.name])
            for size, name in _sizes(config, selector, data)
        ]
        for repeat, (selector, learner, size, name, code) in product(range(config.repeats), arms):
            if selector.name not in config.slow or repeat < config.slow_repeats:
                shared = config.seed, device, code, config.most_test_rows
                cells.append(Cell(data, selector, learner, size, name, repeat, *shared))
    if not cells:
        raise InputError("There is nothing to run. Check repeats, most_n and the lists of names.")
    return cells


def _code_of(*presets: Preset) -> str:
    return code_hash(function for preset in presets for function in preset.callables)


def _try_learner(preset: Preset, data: Preset, device: str) -> None:
    """scikit-learn checks options only in a fit."""
    learner = preset.build(device=device, task=data.options.task)
    is_for_numbers = hasattr(learner, "__sklearn_tags__") and is_regressor(learner)
    if is_for_numbers != (data.options.task == "regression"):
        raise InputError(
            f"{data.name} is a {data.options.task} task, which the learner {preset.label} does not "
            "do. Choose another learner, or set data.task."
        )
    if not hasattr(learner, "check_parameters"):
        try:
            learner.fit(*gpusub.simulators.twonorm(40, 2, random_state=0))
        except ValueError as error:
            raise InputError(f"learner {preset.name}: {error}") from None


def _sizes(config: Config, selector: Preset, data: Preset) -> list[tuple[Any, str]]:
    n_rows, most = data.options.train_rows, config.most_n or np.inf
    if selector.options["_target_"] is None:
        return [(None, "all")] if n_rows <= most else []
    sizes = dict[int, tuple[Any, str]]()
    more = parsed_sizes(config.more_uniform) if selector.name == "uniform" else []
    for size in parsed_sizes(selector.options["n"] or config.n) + more:
        name = f"{100 * size:g}%" if isinstance(size, float) else str(size)
        count = round(size * n_rows) if isinstance(size, float) else size
        if config.toy:
            size = count = min(int(np.clip(count, *_TOY_SIZES)), n_rows)
        elif isinstance(size, float) and count < config.least_n:
            size = count = min(config.least_n, n_rows)
        if count > n_rows and size not in more:
            raise InputError(f"n={name} is more than the {n_rows:,} training rows of {data.name}.")
        if count <= min(most, n_rows):
            sizes.setdefault(count, (size, name))
    return list(sizes.values())


def parsed_sizes(given: Any) -> list[int | float]:
    return [size_from_text(size) for size in (given if isinstance(given, list) else [given])]
