"""Pick the few rows of a huge labelled table that are worth training on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpusub.registry import MODELS, SELECTORS

if TYPE_CHECKING:
    from gpusub import design as design
    from gpusub.comparison.comparing import compare as compare
    from gpusub.data import datasets as datasets
    from gpusub.data import simulators as simulators
    from gpusub.errors import DeviceError as DeviceError
    from gpusub.errors import InputError as InputError
    from gpusub.io.formats import read_file as read_file
    from gpusub.io.options import TextOptions as TextOptions
    from gpusub.models.glm import GLM as GLM
    from gpusub.models.glm import LinearModel as LinearModel
    from gpusub.models.glm import MultinomialLogit as MultinomialLogit
    from gpusub.models.mixture import MixtureOfExperts as MixtureOfExperts
    from gpusub.results.subdata import Choice as Choice
    from gpusub.results.subdata import Subdata as Subdata
    from gpusub.sampling.energy import energy_distance as energy_distance
    from gpusub.selectors.base import Run as Run
    from gpusub.selectors.base import Selector as Selector
    from gpusub.selectors.contract import check_selector as check_selector
    from gpusub.selectors.group_exchange import GroupExchange as GroupExchange
    from gpusub.selectors.guided import Guided as Guided
    from gpusub.selectors.iboss import IBOSS as IBOSS
    from gpusub.selectors.osmac import OSMAC as OSMAC
    from gpusub.selectors.ped import PED as PED
    from gpusub.selectors.twinning import Twinning as Twinning
    from gpusub.selectors.uniform import Uniform as Uniform

# Imported on first use, so that the command starts without scikit-learn and Numba.
_PATHS = [
    *SELECTORS.values(),
    *MODELS.values(),
    "gpusub.comparison.comparing.compare",
    "gpusub.errors.DeviceError",
    "gpusub.errors.InputError",
    "gpusub.io.formats.read_file",
    "gpusub.io.options.TextOptions",
    "gpusub.results.subdata.Choice",
    "gpusub.results.subdata.Subdata",
    "gpusub.sampling.energy.energy_distance",
    "gpusub.selectors.base.Run",
    "gpusub.selectors.base.Selector",
    "gpusub.selectors.contract.check_selector",
]
_HOMES = {name: module for module, _, name in (path.rpartition(".") for path in _PATHS)}
_MODULES = {"datasets": "data.datasets", "design": "design", "simulators": "data.simulators"}
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"gpusub.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'gpusub' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
