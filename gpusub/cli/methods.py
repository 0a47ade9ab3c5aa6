"""Build a selector from a method's name and its options on the command line."""

import inspect
import json
import re
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

from gpusub.errors import InputError
from gpusub.printing import did_you_mean
from gpusub.registry import MODELS, SELECTORS, class_named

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
    from gpusub.parameters import size_from_text

    selector = _class_of("--method", method, SELECTORS)(n=size_from_text(size))
    selector.set_params(
        **{
            k: v
            for k, v in {"random_state": seed, "device": device}.items()
            if k in selector.get_params()
        }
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
    shown = (
        re.split(r"\n+(?:Attributes|References|Examples)\n-+", text)[0]
        if in_full
        else text.partition("\n")[0]
    )
    print(f"{title}: {shown}")
    print(f"  Options, with their defaults: {', '.join(flags) or 'none'}\n")


def _class_of(option: str, name: str, known: dict[str, str]) -> Any:
    if "." in name and "" not in sys.path:
        sys.path.append("")  # the user's own file, as `python -m` would find it
    try:
        return class_named(name, known)
    except InputError as error:
        raise InputError(f"{option} {error}") from None


def _options(estimator: Any) -> dict[str, Any]:
    options = estimator.get_params().items()
    return {k: v for k, v in options if k.removeprefix("model__") not in _SET_BY_THE_COMMAND}


def _flag(key: str) -> str:
    return "--" + key.removeprefix("model__").replace("_", "-")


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
