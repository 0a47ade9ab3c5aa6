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

_SET_BY_THE_COMMAND = ("n", "random_state", "device", "estimator", "model")
_FEW_CLASSES = 5


def methods(name: Annotated[str | None, typer.Argument(help="One method.")] = None) -> None:
    """Describe the methods and their options."""
    for method in SELECTORS if name is None else [name]:
        selector = _class_of("--method", method, SELECTORS)(n=1)
        _describe(f"--method {method}", selector, in_full=name is not None)
        if name is not None and "model" in selector.get_params():
            for model in MODELS:
                _describe(f"--model {model}", _class_of("--model", model, MODELS)(), in_full=True)


def build(
    method: str, size: str, seed: int, device: str, words: list[str], estimator: str | None
) -> tuple[Any, Any]:
    """Return the selector, and the model if any option names one or asks for a formula.

    A method that takes a model gets it. For another method, it serves the coefficient table.
    """
    from gpusub.parameters import size_from_text

    selector = _class_of("--method", method, SELECTORS)(n=size_from_text(size, "-n"))
    known, given, model = selector.get_params(), _pairs(words), None
    selector.set_params(
        **{k: v for k, v in {"random_state": seed, "device": device}.items() if k in known}
    )
    name = given.pop(
        "--model", "glm" if "--family" in given else "linear" if "--formula" in given else None
    )
    if name in ("poisson", "gamma"):
        name, given["--family"] = "glm", name
    if name is not None:
        model = _class_of("--model", str(name), MODELS)(device=device)
    owners = {_flag(key): (own, key) for own in (model, selector) if own for key in _options(own)}
    for flag, value in given.items():
        if flag not in owners:
            raise InputError(
                f"{flag} is no option of the command or of --method {method}."
                f"{did_you_mean(flag, owners)} See gpusub methods {method}."
            )
        owner, key = owners[flag]
        owner.set_params(**{key: value})
    if model is not None:
        model.check_parameters()
        if "random_state" in model.get_params() and "model" not in known:
            model.set_params(random_state=seed)
        selector.set_params(**{"model": model} if "model" in known else {})
    selector.check_parameters()
    if estimator is not None:
        if "estimator" not in known:
            raise InputError(f"--method {method} fits no learner, so it takes no --estimator.")
        selector.set_params(estimator=learner_named(estimator))
    return selector, model


def learner_named(path: str) -> Any:
    make = _class_of("--estimator", path, {"svm": "sklearn.svm.SVC"})
    try:
        return make()
    except TypeError as error:
        raise InputError(f"--estimator {path} cannot be made without options: {error}") from None


def usual_model_for(target: Any) -> str:
    """Name the model for a target that is plainly classes or plainly numbers."""
    import pyarrow as pa

    from gpusub.data.target_reading import read_target
    from gpusub.data.targets import Labels
    from gpusub.kernels import kernels_for

    if isinstance(target, pa.ChunkedArray) and len(known := target.drop_null()):
        found, _ = read_target(known, len(known), "auto", kernels_for("cpu"))
        if not isinstance(found, Labels):
            return "linear"
        if not found.could_be_numbers or len(found.classes) <= _FEW_CLASSES:
            return "logit"
    raise InputError(f"Say which model to fit: --model {', '.join(MODELS)}, poisson or gamma.")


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
    return {
        k: v for k, v in estimator.get_params(deep=False).items() if k not in _SET_BY_THE_COMMAND
    }


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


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
