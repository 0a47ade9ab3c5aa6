"""The simulated data of Singh (2024) and of Yang's slides. A sample is X and integer y."""

from typing import Any

import numpy as np
from scipy.special import softmax

from gpusub.parameters import generator_from, one_of

Sample = tuple[np.ndarray, np.ndarray]


def radial(n_rows: int, *, random_state: Any = None) -> Sample:
    """Two standard normals, in classes cut at the 3% and 95% quantiles of the radius."""
    X = generator_from(random_state).standard_normal((n_rows, 2))
    squared_radii = -2 * np.log1p(-np.array([0.03, 0.95]))
    return X, np.searchsorted(squared_radii, (X**2).sum(axis=1))


def twonorm(
    n_rows: int, n_features: int = 20, *, dtype: Any = np.float64, random_state: Any = None
) -> Sample:
    """N(a1, I) against N(-a1, I), with a = 2 / sqrt(p)."""
    rng = generator_from(random_state)
    y = rng.integers(2, size=n_rows)
    X = rng.standard_normal((n_rows, n_features), dtype)
    X += ((1 - 2 * y) * 2 / np.sqrt(n_features)).astype(dtype)[:, None]
    return X, y


def threenorm(
    n_rows: int, n_features: int = 20, *, single_share: float = 0.5, random_state: Any = None
) -> Sample:
    """A fair mix of N(a1, I) and N(-a1, I) against N((a, -a, a, ...), I), with a = 2 / sqrt(p).

    `single_share` is the share of the second class, the single normal.
    """
    rng = generator_from(random_state)
    y = (rng.random(n_rows) < single_share).astype(np.int64)
    alternating = (-1.0) ** np.arange(n_features)
    signs = np.where(y[:, None] == 1, alternating, rng.choice([-1.0, 1.0], (n_rows, 1)))
    return rng.standard_normal((n_rows, n_features)) + signs * 2 / np.sqrt(n_features), y


def ringnorm(n_rows: int, n_features: int = 20, *, random_state: Any = None) -> Sample:
    """N(0, 4I) against N(a1, I), with a = 1 / sqrt(p) as in R's mlbench."""
    rng = generator_from(random_state)
    y = rng.integers(2, size=n_rows)
    noise = rng.standard_normal((n_rows, n_features))
    return np.where(y[:, None] == 0, 2 * noise, noise + 1 / np.sqrt(n_features)), y


def waveform(n_rows: int, *, random_state: Any = None) -> Sample:
    """Noisy mixtures of two of three triangular waves, at 21 points."""
    rng = generator_from(random_state)
    y = rng.integers(3, size=n_rows)
    peaks = np.array([[7, 15], [7, 11], [15, 11]])
    waves = np.maximum(6 - np.abs(np.arange(1, 22) - peaks[:, :, None]), 0)
    mix = rng.random((n_rows, 1))
    return mix * waves[y, 0] + (1 - mix) * waves[y, 1] + rng.standard_normal((n_rows, 21)), y


def equicorrelated(n_rows: int, n_features: int, *, random_state: Any = None) -> np.ndarray:
    """Standard normal features, each pair with correlation 0.5."""
    draws = generator_from(random_state).standard_normal((n_rows, n_features + 1))
    return (draws[:, 1:] + draws[:, :1]) / np.sqrt(2)


def logistic(
    n_rows: int, n_features: int = 7, *, covariates: str = "normal", random_state: Any = None
) -> Sample:
    """Two classes, whose log odds are half the sum of the features (Cheng et al., 2020).

    With S for unit variances and correlations of 0.5, `covariates` is "normal" for N(0, S),
    "shifted" for N(1, S), "mixture" for a fair mix of N(1, S) and N(-1, S), "averaged" for the
    mean of one draw from each of those two, or "t3" for Student's t with scale S / 10.
    """
    rng = generator_from(random_state)
    X = _covariates(n_rows, n_features, covariates, 1.0, 0.1, rng)
    return X, draw_labels(softmax(np.outer(X.sum(axis=1), [0, 0.5]), axis=1), rng)


def three_class_softmax(
    n_rows: int, n_features: int = 3, *, covariates: str = "normal", random_state: Any = None
) -> Sample:
    """Three classes, with log odds of 0, 1 and 2 times the features' sum (Yao et al., 2023).

    `covariates` is as for `logistic`, but "shifted" is N(1.5, S) and "t3" has scale S.
    """
    rng = generator_from(random_state)
    X = _covariates(n_rows, n_features, covariates, 1.5, 1.0, rng)
    return X, draw_labels(softmax(np.outer(X.sum(axis=1), [0, 1, 2]), axis=1), rng)


def _covariates(
    n_rows: int, n_features: int, kind: str, shift: float, t_scale: float, rng: np.random.Generator
) -> np.ndarray:
    one_of("covariates", kind, ("normal", "shifted", "mixture", "averaged", "t3"))
    X = equicorrelated(n_rows, n_features, random_state=rng)
    if kind == "mixture":
        return X + rng.choice([-1, 1], (n_rows, 1))
    if kind == "averaged":
        return X / np.sqrt(2)
    if kind == "t3":
        return X * np.sqrt(3 * t_scale / rng.chisquare(3, (n_rows, 1)))
    return X + shift * (kind == "shifted")


# Yang's gates and experts, as log odds against the last one. Each line starts with its intercept.
_SLIDES_GATES = np.array([[-5, -5, 10, -17], [-5, 6, -11, 18], [0, 0, 0, 0]])
_SLIDES_EXPERTS = np.array(
    [
        [[0, 9, 12, 15], [0, -12, -15, -18], [0, 0, 0, 0]],
        [[0, -15, -18, -21], [0, 18, 21, 24], [0, 0, 0, 0]],
        [[0, 27, 30, 33], [0, -30, -33, -36], [0, 0, 0, 0]],
    ]
)
SLIDES_PARAMETERS = np.vstack(
    [_SLIDES_GATES[1:] - _SLIDES_GATES[0], *(_SLIDES_EXPERTS[:, 1:] - _SLIDES_EXPERTS[:, :1])]
).ravel()
"""The same truth, ordered as `MixtureOfExperts.parameters_`."""


def slides_mixture(n_rows: int, *, random_state: Any = None) -> Sample:
    """Yang's mixture of three multinomial experts, on three features and three classes."""
    rng = generator_from(random_state)
    X = equicorrelated(n_rows, 3, random_state=rng)
    return X, draw_labels(slides_probabilities(X), rng)


def slides_probabilities(X: np.ndarray) -> np.ndarray:
    """Return the true class probabilities of `slides_mixture`."""
    x = np.column_stack([np.ones(len(X)), X])
    experts = softmax(np.einsum("ij,kcj->ikc", x, _SLIDES_EXPERTS), axis=2)
    return np.einsum("ik,ikc->ic", softmax(x @ _SLIDES_GATES.T, axis=1), experts)


def draw_labels(probabilities: np.ndarray, random_state: Any = None) -> np.ndarray:
    """Draw one class per row of probabilities."""
    draws = generator_from(random_state).random((len(probabilities), 1))
    return (draws > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)
