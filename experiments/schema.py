"""The structured configs that check everything in `conf/` and on the command line."""

import inspect
from dataclasses import asdict, dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

import gpusub
from experiments.sources import Simulated, Stored

_SELECTORS = ("PED", "Guided", "GroupExchange", "IBOSS", "OSMAC", "Twinning", "Uniform")
_MODELS = ("MultinomialLogit", "MixtureOfExperts")
SET_BY_THE_RUNNER = ("random_state", "device", "model", "estimator")


@dataclass
class Config:
    """Every option. `conf/config.yaml` holds the defaults, and explains them."""

    name: str = MISSING
    title: str = MISSING
    data: Any = None
    selector: Any = None
    learner: Any = None
    datasets: list[str] = MISSING
    selectors: list[str] = MISSING
    learners: list[str] = MISSING
    n: Any = MISSING
    least_n: int = MISSING
    most_n: int | None = MISSING
    repeats: int = MISSING
    slow: list[str] = MISSING
    slow_repeats: int = MISSING
    seed: int = MISSING
    device: str = MISSING
    toy: bool = MISSING
    output_dir: str = MISSING
    metrics: list[str] = MISSING
    plot: str = MISSING
    notes: list[str] = field(default_factory=list)
    published: dict[str, Any] = field(default_factory=dict)
    study: Any = None


def register() -> None:
    store = ConfigStore.instance()
    store.store("checked", Config)
    store.store("simulated", Simulated, group="options")
    store.store("stored", Stored, group="options")
    use = {"n": None, "sees_labels": True, "use_weights": False}
    for name in _SELECTORS:
        store.store(name, _options_of(name) | use, group="options")
    for name in _MODELS:
        store.store(name, _options_of(name) | {"only_with": None}, group="options")

    # Hydra checks a sweep's options before it makes any choice, so "listed" must know them all.
    simulator_options = dict.fromkeys(["single_share", "covariates", "dtype"])
    known: dict[str, dict[str, Any]] = {
        "data": asdict(Simulated()) | asdict(Stored()) | {"options": simulator_options},
        "selector": {k: None for name in _SELECTORS for k in _options_of(name) | use},
        "learner": dict.fromkeys(["n_trees", "C", "gamma", "only_with"])
        | {key: None for name in _MODELS for key in _options_of(name)},
    }
    known["data"]["generator"] = None
    for group, options in known.items():
        store.store("listed", options, group=group)


def _options_of(name: str) -> dict[str, Any]:
    """List a class's options from its signature, so that its defaults are written once."""
    parameters = inspect.signature(getattr(gpusub, name)).parameters.values()
    options = {p.name: p.default for p in parameters if p.name not in SET_BY_THE_RUNNER}
    return {"_target_": f"gpusub.{name}"} | options
