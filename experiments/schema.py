"""The structured configs that check everything in `conf/` and on the command line."""

import inspect
from dataclasses import asdict, dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

import gpusub
from experiments.launchers import register_launchers
from experiments.sources import Simulated, Stored
from experiments.uncertainty import Uncertainty
from gpusub.registry import SELECTORS, class_named

_MODELS = ("MultinomialLogit", "MixtureOfExperts")
SET_BY_THE_RUNNER = ("random_state", "device", "model", "estimator", "task")
SELECTOR_USE = {"n": None, "sees_labels": True, "sees_learner": True, "use_weights": False}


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
    more_uniform: Any = MISSING
    least_n: int = MISSING
    most_n: int | None = MISSING
    most_test_rows: int | None = MISSING
    repeats: int = MISSING
    slow: list[str] = MISSING
    slow_repeats: int = MISSING
    seed: int = MISSING
    device: str = MISSING
    check_fit: bool = MISSING
    toy: bool = MISSING
    output_dir: str = MISSING
    metrics: list[str] = MISSING
    plot: str = MISSING
    notes: list[str] = field(default_factory=list)
    published: dict[str, Any] = field(default_factory=dict)
    study: Any = None


def selector_classes() -> dict[str, type]:
    """Return the selectors whose options are checked, and that conf/ names as /options/NAME."""
    ours = [class_named(name, SELECTORS) for name in SELECTORS]
    return {own.__name__: own for own in [*ours, Uncertainty]}


def register() -> None:
    register_launchers()
    store = ConfigStore.instance()
    store.store("checked", Config)
    store.store("simulated", Simulated, group="options")
    store.store("stored", Stored, group="options")
    selectors = {name: _options_of(own) | SELECTOR_USE for name, own in selector_classes().items()}
    models = {name: _options_of(getattr(gpusub, name)) | {"only_with": None} for name in _MODELS}
    for name, options in (selectors | models).items():
        store.store(name, options, group="options")

    # Hydra checks a sweep's options before it makes any choice, so "listed" must know them all.
    simulator_options = dict.fromkeys(["single_share", "covariates", "dtype"])
    known: dict[str, dict[str, Any]] = {
        "data": asdict(Simulated()) | asdict(Stored()) | {"options": simulator_options},
        "selector": {key: None for options in selectors.values() for key in options},
        "learner": dict.fromkeys(["n_trees", "learning_rate", "n_jobs", "C", "gamma"])
        | {key: None for options in models.values() for key in options},
    }
    known["data"]["generator"] = None
    for group, options in known.items():
        store.store("listed", options, group=group)


def _options_of(estimator: type) -> dict[str, Any]:
    """List a class's options from its signature, so that its defaults are written once."""
    parameters = inspect.signature(estimator).parameters.values()
    options = {p.name: p.default for p in parameters if p.name not in SET_BY_THE_RUNNER}
    home = "gpusub" if estimator.__name__ in gpusub.__all__ else estimator.__module__
    return {"_target_": f"{home}.{estimator.__name__}"} | options
