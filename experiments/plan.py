"""Turn a config into cells, refusing a mistake before any work starts."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from importlib.metadata import packages_distributions, version
from itertools import product
from pathlib import Path
from typing import Any

import hydra
import numpy as np
from hydra.core.hydra_config import HydraConfig
from hydra.errors import InstantiationException
from omegaconf import OmegaConf

import gpusub
from experiments.schema import Config
from gpusub import InputError

_RUNNER_KEYS = ("n", "sees_labels", "use_weights", "only_with")
_TOY_OPTIONS = {"n_trees": 5, "n_starts": 1, "max_moves": 1, "max_iter": 20}
_TOY_SIZES = 60, 300


@dataclass(frozen=True)
class Preset:
    """One file of a config group, and what the command line `changed` in it."""

    name: str
    options: Any
    changed: str = ""

    def build(self, **settings: Any) -> Any:
        """Make the estimator, with those of `settings` that it takes."""
        options = {key: value for key, value in self.options.items() if key not in _RUNNER_KEYS}
        size = {"n": 1} if "sees_labels" in self.options else {}
        try:
            estimator = hydra.utils.instantiate(options | size, _convert_="all")
        except InstantiationException as error:
            raise InputError(f"{self.name}: {error.__cause__ or error}") from None
        known = estimator.get_params(deep=False)
        return estimator.set_params(**{k: v for k, v in settings.items() if k in known})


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
            "data": asdict(source) | {"fingerprint": source.fingerprint},
            "selector": self.selector.options,
            "learner": self.learner.options,
            "n": self.size,
        }
        return {
            "data": Path(path).stem if path else self.data.name,
            "selector": self.selector.name,
            "learner": self.learner.name,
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
        }

    @property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.record).encode()).hexdigest()[:24]


@cache
def versions() -> str:
    installed = packages_distributions()
    modules = ("numpy", "scipy", "sklearn", "numba", "cupy", "cuml")
    names = ["gpusub", *(name for module in modules for name in installed.get(module, []))]
    return json.dumps({name: version(name) for name in names})


def working_device(device: str) -> str:
    return gpusub.Uniform(1, device=device).select(np.eye(2)).device


def plan(config: Config) -> list[Cell]:
    """List the cells by data set and repeat, so that each repeat's data is made once."""
    device, cells = working_device(config.device), []
    selectors, learners = _presets(config, "selector"), _presets(config, "learner")
    for preset in selectors + learners:
        if preset.options["_target_"]:
            getattr(preset.build(), "check_parameters", lambda: None)()
    for preset in learners:
        _try_learner(preset, device)
    for data in _presets(config, "data"):
        data.options.prepare(config.toy)
        arms = [
            (selector, learner, size, name)
            for selector, learner in product(selectors, learners)
            if selector.name in (learner.options.get("only_with") or [selector.name])
            for size, name in _sizes(config, selector, data)
        ]
        for repeat, (selector, learner, size, name) in product(range(config.repeats), arms):
            if selector.name not in config.slow or repeat < config.slow_repeats:
                cell = Cell(data, selector, learner, size, name, repeat, config.seed, device)
                cells.append(cell)
    if not cells:
        raise InputError("There is nothing to run. Check repeats, most_n and the lists of names.")
    return cells


def _try_learner(preset: Preset, device: str) -> None:
    """scikit-learn checks options only in a fit."""
    if not hasattr(learner := preset.build(device=device), "check_parameters"):
        try:
            learner.fit(*gpusub.simulators.twonorm(40, 2, random_state=0))
        except ValueError as error:
            raise InputError(f"learner {preset.name}: {error}") from None


def _presets(config: Config, group: str) -> list[Preset]:
    """Return the group's one choice on the command line, or else the experiment's list."""
    names = getattr(config, "datasets" if group == "data" else f"{group}s")
    overrides, choice = (
        HydraConfig.get().overrides.task,
        HydraConfig.get().runtime.choices.get(group, "listed"),
    )
    if any(word.startswith(f"{group}=[") for word in overrides):
        raise InputError(f"{group} takes one name. Use datasets=, selectors= or learners=[a,b].")
    own = [word for word in overrides if word.lstrip("+").startswith(f"{group}.")]
    changed = ", ".join(word.partition(".")[2] for word in own)
    if choice != "listed":
        presets = [Preset(choice, getattr(config, group), changed)]
    elif names:
        presets = [
            Preset(name, _composed(group, name, own), changed) for name in dict.fromkeys(names)
        ]
    else:
        raise InputError("Name an experiment or a data set: experiment=ped_table1, or data=radial.")
    if config.toy and group != "data":
        for preset in presets:
            preset.options.update({k: v for k, v in _TOY_OPTIONS.items() if k in preset.options})
    return presets


def _composed(group: str, name: str, overrides: list[str]) -> Any:
    return OmegaConf.to_object(hydra.compose(overrides=[f"+{group}={name}", *overrides])[group])


def _sizes(config: Config, selector: Preset, data: Preset) -> list[tuple[Any, str]]:
    n_rows, most = data.options.train_rows, config.most_n or np.inf
    if selector.options["_target_"] is None:
        return [(None, "all")] if n_rows <= most else []
    given, sizes = selector.options["n"] or config.n, dict[int, tuple[Any, str]]()
    for size in given if isinstance(given, list) else [given]:
        size = _parsed(size)
        name = f"{100 * size:g}%" if isinstance(size, float) else str(size)
        count = round(size * n_rows) if isinstance(size, float) else size
        if config.toy:
            size = count = min(int(np.clip(count, *_TOY_SIZES)), n_rows)
        elif isinstance(size, float) and count < config.least_n:
            size = count = min(config.least_n, n_rows)
        if count > n_rows:
            raise InputError(f"n={name} is more than the {n_rows:,} training rows of {data.name}.")
        if count <= most:
            sizes.setdefault(count, (size, name))
    return list(sizes.values())


def _parsed(size: Any) -> int | float:
    if isinstance(size, str) and size.endswith("%") and size[:-1].replace(".", "", 1).isdecimal():
        size = float(size[:-1]) / 100
    if (type(size) is int and size > 0) or (type(size) is float and 0 < size <= 1):
        return size
    raise InputError(f"n must be counts (1000), fractions (0.01) or shares (1%), not {size!r}.")
