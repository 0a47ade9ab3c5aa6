"""Build a selector from a method's name and its options on the command line."""

import inspect
import json
from contextlib import suppress
from typing import Annotated, Any

import typer

import gpusub
from gpusub.errors import InputError
from gpusub.printing import did_you_mean

SELECTORS = {"ped": "PED", "twinning": "Twinning", "uniform": "Uniform"}
_SET_BY_THE_COMMAND = ("n", "random_state", "device")


def methods(name: Annotated[str | None, typer.Argument(help="One method.")] = None) -> None:
    """Describe the methods and their options."""
    for method in SELECTORS if name is None else [name]:
        selector = _selector_class(method)(n=1)
        text = inspect.getdoc(selector) or ""
        print(f"--method {method}: {text if name else text.splitlines()[0]}")
        flags = [f"{_flag(key)} {json.dumps(value)}" for key, value in _options(selector).items()]
        print(f"  Options, with their defaults: {', '.join(flags) or 'none'}\n")


def build_selector(method: str, size: str, seed: int, device: str, words: list[str]) -> Any:
    selector = _selector_class(method)(n=_size(size), random_state=seed, device=device)
    for flag, value in _pairs(words).items():
        keys = {_flag(key): key for key in _options(selector)}
        if flag not in keys:
            raise InputError(
                f"{flag} is no option of the command or of --method {method}."
                f"{did_you_mean(flag, keys)} See gpusub methods {method}."
            )
        selector.set_params(**{keys[flag]: value})
    selector.check_parameters()
    return selector


def _selector_class(method: str) -> Any:
    key = method.lower().replace("_", "-")
    if key not in SELECTORS:
        raise InputError(f"--method must be one of {', '.join(SELECTORS)}, not {method!r}.")
    return getattr(gpusub, SELECTORS[key])


def _options(selector: Any) -> dict[str, Any]:
    return {k: v for k, v in selector.get_params().items() if k not in _SET_BY_THE_COMMAND}


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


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
