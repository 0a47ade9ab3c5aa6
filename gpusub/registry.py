"""The selectors and models by name. The package, the command and the experiments all read this."""

from importlib import import_module
from typing import Any

from gpusub.errors import InputError

SELECTORS = {
    "ped": "gpusub.selectors.ped.PED",
    "guided": "gpusub.selectors.guided.Guided",
    "group-exchange": "gpusub.selectors.group_exchange.GroupExchange",
    "iboss": "gpusub.selectors.iboss.IBOSS",
    "osmac": "gpusub.selectors.osmac.OSMAC",
    "twinning": "gpusub.selectors.twinning.Twinning",
    "uniform": "gpusub.selectors.uniform.Uniform",
}
MODELS = {
    "linear": "gpusub.models.glm.LinearModel",
    "logit": "gpusub.models.glm.MultinomialLogit",
    "glm": "gpusub.models.glm.GLM",
    "mixture": "gpusub.models.mixture.MixtureOfExperts",
}


def class_named(name: str, known: dict[str, str]) -> Any:
    """Find one of ours by its short name, or anyone's by its import path, such as methods.Mine."""
    module, _, attribute = known.get(name.lower().replace("_", "-"), name).rpartition(".")
    try:
        return getattr(import_module(module), attribute)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        cause = f" ({error})" if module else ""
        raise InputError(
            f"must be one of {', '.join(known)}, or a class's import path, not {name!r}{cause}."
        ) from None
