"""The four models that the design solver is measured on."""

from typing import Any

import numpy as np

from gpusub import LinearModel, MixtureOfExperts, MultinomialLogit, simulators

FOUR_MODELS = {"linear": 9, "logit, 3 classes": 3, "logit, 7 classes": 12, "mixture": 3}
"""Each model's number of features, beside its intercept."""


def design_case(name: str, n_rows: int, device: str = "cpu") -> tuple[Any, np.ndarray]:
    """Return a model at known parameters, and equicorrelated normal rows."""
    p, rng = FOUR_MODELS[name], np.random.default_rng(0)
    X = simulators.equicorrelated(n_rows, p, random_state=1)
    if name == "linear":
        return LinearModel(device=device), X
    if name == "mixture":
        return MixtureOfExperts(3, device=device).assume(
            X, simulators.SLIDES_PARAMETERS, range(3)
        ), X
    classes = int(name.split()[1])
    parameters = rng.normal(size=(classes - 1, p + 1)) / np.sqrt(p)
    return MultinomialLogit(device=device).assume(X, parameters, range(classes)), X
