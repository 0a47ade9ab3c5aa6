"""Find the data sets, selectors and learners that a command names, each with its options."""

import inspect
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import InstantiationException
from omegaconf import MISSING, OmegaConf

from experiments.schema import SELECTOR_USE, Config
from experiments.sources import Simulated, Stored, located
from gpusub import InputError

_RUNNER_KEYS = (*SELECTOR_USE, "only_with", "for_numbers")
_TOY_OPTIONS = {
    "n_trees": 5,
    "n_starts": 1,
    "max_moves": 1,
    "max_iter": 20,
    "rounds": 2,
    "n_jobs": 1,
}
# The option that names a group's class or function.
_CODE_KEYS = {"data": "generator", "selector": "_target_", "learner": "_target_"}


@dataclass(frozen=True)
class Preset:
    """One file of a config group, and the command line's overrides that apply to it."""

    group: str
    name: str
    options: Any
    overrides: list[str]

    @cached_property
    def values(self) -> dict[str, Any]:
        return asdict(self.options) if self.group == "data" else self.options

    @property
    def label(self) -> str:
        """The name in the results. A `custom` choice goes by its class or function."""
        is_custom = self.name == "custom"
        return self.values[_CODE_KEYS[self.group]].rpartition(".")[2] if is_custom else self.name

    @property
    def changed(self) -> str:
        shown = [word for word in self.overrides if self.name != "custom" or not _names_code(word)]
        return ", ".join(word.partition(".")[2] for word in shown)

    @cached_property
    def callables(self) -> list[Any]:
        """Every class and function that the options name."""
        if isinstance(self.options, Simulated):
            names = [self.options.generator, self.options.truth]
        else:
            names = list(_targets(self.values))
        return [located(name) for name in names if name]

    def build(self, **settings: Any) -> Any:
        """Make the estimator, with those of `settings` that it takes and its options leave open."""
        options = {key: value for key, value in self.options.items() if key not in _RUNNER_KEYS}
        if settings.get("task") == "regression" and "for_numbers" in self.options:
            options["_target_"] = self.options["for_numbers"]
        size = {"n": 1} if self.group == "selector" else {}
        try:
            estimator = hydra.utils.instantiate(options | size, _convert_="all")
        except InstantiationException as error:
            raise InputError(f"{self.name}: {error.__cause__ or error}") from None
        if not hasattr(estimator, "get_params"):
            raise InputError(f"{options['_target_']} must give a scikit-learn style estimator.")
        known = estimator.get_params()
        chosen = {k: v for k, v in settings.items() if k in known and k not in options}
        unseeded = [key for key in known if key.endswith("__random_state") and known[key] is None]
        return estimator.set_params(
            **chosen, **dict.fromkeys(unseeded, settings.get("random_state"))
        )


def presets_of(config: Config, group: str) -> list[Preset]:
    """Return the group's one choice on the command line, or else the experiment's list."""
    job = HydraConfig.get()
    if any(word.startswith(f"{group}=[") for word in job.overrides.task):
        raise InputError(f"{group} takes one name. Use datasets=, selectors= or learners=[a,b].")
    overrides = [word for word in job.overrides.task if word.lstrip("+").startswith(f"{group}.")]
    if (choice := job.runtime.choices.get(group, "listed")) != "listed":
        if group != "data" and choice != "custom" and any(map(_names_code, overrides)):
            raise InputError(
                f"{group}._target_ goes with {group}=custom. To compare it with {choice}, use "
                f"{group}s=[{choice},custom]."
            )
        return [_preset(config, group, choice, getattr(config, group), overrides)]

    names = getattr(config, "datasets" if group == "data" else f"{group}s")
    if not names:
        raise InputError("Name an experiment or a data set: experiment=ped_table1, or data=radial.")
    presets = []
    for name in dict.fromkeys(names):
        own = _applying(group, name, overrides)
        options = OmegaConf.to_object(_composed(group, name, own))
        presets.append(_preset(config, group, name, options, own))
    for word in overrides:
        if not any(word in preset.overrides for preset in presets):
            raise InputError(f"{word} is an option of none of {', '.join(names)}.")
    return presets


def _preset(config: Config, group: str, name: str, options: Any, overrides: list[str]) -> Preset:
    if group == "data":
        if not isinstance(options, Simulated | Stored):
            raise InputError(f"data/{name}.yaml must begin with defaults: [custom, _self_].")
        return Preset(group, name, options, overrides)
    if "_target_" not in options:
        raise InputError(f"{group}/{name}.yaml must name its class, as _target_: module.Class.")
    if group == "selector" and options["_target_"]:
        options = SELECTOR_USE | options
    if "check_fit" in options and not config.check_fit:
        options = options | {"check_fit": False}
    if config.toy:
        options = options | {k: v for k, v in _TOY_OPTIONS.items() if k in options}
    return Preset(group, name, options, overrides)


def _applying(group: str, name: str, overrides: list[str]) -> list[str]:
    """Keep the overrides of options that this entry has, in its file or in its code."""
    naming = list(filter(_names_code, overrides)) if name == "custom" else []
    options: Any = OmegaConf.to_container(_composed(group, name, naming))
    known = set(options) - {_CODE_KEYS[group], "options"}
    if (code := options.get(_CODE_KEYS[group])) not in (None, MISSING):
        known.update(SELECTOR_USE if group == "selector" else ["only_with"])
        prefix = "options." if group == "data" else ""
        for parameter in inspect.signature(located(code)).parameters.values():
            if parameter.kind is parameter.VAR_KEYWORD:
                return [word for word in overrides if word in naming or not _names_code(word)]
            known.add(prefix + parameter.name)
    return [
        word
        for word in overrides
        if word in naming or any(f"{_key(word)}.".startswith(f"{key}.") for key in known)
    ]


def _composed(group: str, name: str, overrides: list[str]) -> Any:
    forced = [f"++{word.lstrip('+')}" if word[0] == "+" else word for word in overrides]
    folders = tuple(source.path for source in HydraConfig.get().runtime.config_sources)
    return _composed_once(folders, f"+{group}={name}", *forced)[group]


@cache
def _composed_once(folders: tuple[str, ...], *overrides: str) -> Any:
    """Composing takes a tenth of a second, and a sweep's jobs ask for the same files."""
    return hydra.compose(overrides=list(overrides))


def _key(override: str) -> str:
    """Turn +selector.power=2 into power."""
    return override.partition("=")[0].partition(".")[2]


def _names_code(override: str) -> bool:
    return _key(override) in _CODE_KEYS.values()


def _targets(options: Any) -> Iterator[str]:
    """Walk options within options, such as a pipeline's steps."""
    if isinstance(options, dict):
        yield from (options.get(key, "") for key in ("_target_", "for_numbers"))
        options = list(options.values())
    for inner in options if isinstance(options, list) else []:
        yield from _targets(inner)
