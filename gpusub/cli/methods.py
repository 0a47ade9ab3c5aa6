"""Build a selector from a method's name and its options on the command line."""

import inspect
import json
from contextlib import suppress
from typing import Annotated, Any

import typer

import gpusub
from gpusub.errors import InputError
from gpusub.printing import did_you_mean

SELECTORS = {
    "ped": "PED",
    "guided": "Guided",
    "group-exchange": "GroupExchange",
    "iboss": "IBOSS",
    "osmac": "OSMAC",
    "twinning": "Twinning",
    "uniform": "Uniform",
}
MODELS = {"linear": "LinearModel", "logit": "MultinomialLogit", "mixture": "MixtureOfExperts"}
_SET_BY_THE_COMMAND = ("n", "random_state", "device", "estimator")


def methods(name: Annotated[str | None, typer.Argument(help="One method.")] = None) -> None:
    """Describe the methods and their options."""
    for method in SELECTORS if name is None else [name]:
        selector = _class_of("--method", method, SELECTORS)(n=1)
        _describe(f"--method {method}", selector, in_full=name is not None)
        if name is not None and hasattr(selector, "model"):
            for model in MODELS:
                _describe(f"--model {model}", _class_of("--model", model, MODELS)(), in_full=True)


def build_selector(method: str, size: str, seed: int, device: str, words: list[str]) -> Any:
    selector = _class_of("--method", method, SELECTORS)(
        n=_size(size), random_state=seed, device=device
    )
    given = _pairs(words)
    if "--model" in given and hasattr(selector, "model"):
        selector.set_params(
            model=_class_of("--model", str(given.pop("--model")), MODELS)(device=device)
        )
    keys = {_flag(key): key for key in _options(selector)}
    for flag, value in given.items():
        if flag not in keys:
            raise InputError(
                f"{flag} is no option of the command or of --method {method}."
                f"{did_you_mean(flag, keys)} See gpusub methods {method}."
            )
        selector.set_params(**{keys[flag]: value})
    selector.check_parameters()
    return selector


def _describe(title: str, estimator: Any, in_full: bool) -> None:
    text = inspect.getdoc(estimator) or ""
    flags = [f"{_flag(key)} {json.dumps(value)}" for key, value in _options(estimator).items()]
    print(f"{title}: {text if in_full else text.splitlines()[0]}")
    print(f"  Options, with their defaults: {', '.join(flags) or 'none'}\n")


def _class_of(option: str, name: str, classes: dict[str, str]) -> Any:
    key = name.lower().replace("_", "-")
    if key not in classes:
        raise InputError(f"{option} must be one of {', '.join(classes)}, not {name!r}.")
    return getattr(gpusub, classes[key])


def _options(estimator: Any) -> dict[str, Any]:
    options = estimator.get_params().items()
    return {k: v for k, v in options if k.removeprefix("model__") not in _SET_BY_THE_COMMAND}


def _flag(key: str) -> str:
    return "--" + key.removeprefix("model__").replace("_", "-")


def _size(text: str) -> int | float:
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        fraction = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        if 0 < fraction <= 1:
            return fraction
    raise InputError(f"-n must be a count (5000), a share (1%) or a fraction (0.01), not {text!r}.")


def _pairs(words: list[str]) -> dict[str, Any]:
    """Read `--name value`, `--name=value`, and a bare `--name` as true."""
    pairs: dict[str, Any] = {}
    flag = None
    for word in words:
        if word.startswith("--"):
            flag, equals, word = word.partition("=")
            flag = flag.replace("_", "-")
            pairs[flag] = True
            if not equals:
                continue
        if flag is None:
            raise InputError(f"Unexpected argument {word!r}. Give the input first, and only one.")
        pairs[flag], flag = _value(word), None
    return pairs


def _value(word: str) -> Any:
    with suppress(ValueError):
        return json.loads(word.lower().replace("none", "null"))
    return word
