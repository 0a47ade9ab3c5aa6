"""The simulated data of Singh (2024) and of Yang's slides. A sample is X and integer y."""

from typing import Any

import numpy as np
from scipy.special import softmax

from gpusub.parameters import generator_from, one_of

Sample = tuple[np.ndarray, np.ndarray]


def radial(n_rows: int, *, random_state: Any = None) -> Sample:
    """Draw two standard normals, in classes cut at the 3% and 95% quantiles of the radius.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    random_state : int, Generator or RandomState, optional
        The seed or source of the draws. With none, each call differs.

    Returns
    -------
    X : ndarray of shape (n_rows, 2)
        The features.
    y : ndarray of shape (n_rows,)
        0 for the inner disc, 1 for the ring, and 2 outside it.

    Raises
    ------
    InputError
        If `random_state` is neither a generator nor a whole number of at least 0.

    References
    ----------
    .. [1] Singh, R. (2024). A model-free subdata selection method for classification.

    Examples
    --------
    >>> from gpusub import simulators
    >>> X, y = simulators.radial(1000, random_state=0)
    >>> X.shape, sorted(set(y.tolist()))
    ((1000, 2), [0, 1, 2])
    """
    X = generator_from(random_state).standard_normal((n_rows, 2))
    squared_radii = -2 * np.log1p(-np.array([0.03, 0.95]))
    return X, np.searchsorted(squared_radii, (X**2).sum(axis=1))


def twonorm(
    n_rows: int, n_features: int = 20, *, dtype: Any = np.float64, random_state: Any = None
) -> Sample:
    """Draw N(a1, I) against N(-a1, I), with a = 2 / sqrt(p) and 1 a vector of ones.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    n_features : int, default=20
        The number of features, p.
    dtype : {numpy.float64, numpy.float32}, default=numpy.float64
        The type of X.
    random_state : int, Generator or RandomState, optional
        The seed or source of the draws. With none, each call differs.

    Returns
    -------
    X : ndarray of shape (n_rows, n_features)
        The features.
    y : ndarray of shape (n_rows,)
        0 for the first normal and 1 for the second, equally likely.

    Raises
    ------
    InputError
        If `random_state` is neither a generator nor a whole number of at least 0.

    References
    ----------
    .. [1] Breiman, L. (1996). Bias, variance, and arcing classifiers.
    .. [2] Leisch, F. and Dimitriadou, E. (2021). mlbench: machine learning benchmark problems. R
       package.

    Examples
    --------
    >>> from gpusub import simulators
    >>> X, y = simulators.twonorm(100, 5, random_state=0)
    >>> X.shape, sorted(set(y.tolist()))
    ((100, 5), [0, 1])
    """
    rng = generator_from(random_state)
    y = rng.integers(2, size=n_rows)
    X = rng.standard_normal((n_rows, n_features), dtype)
    X += ((1 - 2 * y) * 2 / np.sqrt(n_features)).astype(dtype)[:, None]
    return X, y


def threenorm(
    n_rows: int, n_features: int = 20, *, single_share: float = 0.5, random_state: Any = None
) -> Sample:
    """Draw a fair mix of N(a1, I) and N(-a1, I) against N((a, -a, a, ...), I).

    Here a = 2 / sqrt(p), and 1 is a vector of ones.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    n_features : int, default=20
        The number of features, p.
    single_share : float, default=0.5
        The probability of the second class, the single normal.
    random_state : int, Generator or RandomState, optional
        The seed or source of the draws. With none, each call differs.

    Returns
    -------
    X : ndarray of shape (n_rows, n_features)
        The features.
    y : ndarray of shape (n_rows,)
        0 for the mixture and 1 for the single normal.

    Raises
    ------
    InputError
        If `random_state` is neither a generator nor a whole number of at least 0.

    References
    ----------
    .. [1] Breiman, L. (1996). Bias, variance, and arcing classifiers.
    .. [2] Leisch, F. and Dimitriadou, E. (2021). mlbench: machine learning benchmark problems. R
       package.

    Examples
    --------
    >>> from gpusub import simulators
    >>> X, y = simulators.threenorm(10_000, 2, single_share=0.95, random_state=0)
    >>> round(float(y.mean()), 2)
    0.95
    """
    rng = generator_from(random_state)
    y = (rng.random(n_rows) < single_share).astype(np.int64)
    alternating = (-1.0) ** np.arange(n_features)
    signs = np.where(y[:, None] == 1, alternating, rng.choice([-1.0, 1.0], (n_rows, 1)))
    return rng.standard_normal((n_rows, n_features)) + signs * 2 / np.sqrt(n_features), y


def ringnorm(n_rows: int, n_features: int = 20, *, random_state: Any = None) -> Sample:
    """Draw N(0, 4I) against N(a1, I), with a = 1 / sqrt(p) as in R's mlbench.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    n_features : int, default=20
        The number of features, p.
    random_state : int, Generator or RandomState, optional
        The seed or source of the draws. With none, each call differs.

    Returns
    -------
    X : ndarray of shape (n_rows, n_features)
        The features.
    y : ndarray of shape (n_rows,)
        0 for the wide normal and 1 for the narrow one, equally likely.

    Raises
    ------
    InputError
        If `random_state` is neither a generator nor a whole number of at least 0.

    References
    ----------
    .. [1] Breiman, L. (1996). Bias, variance, and arcing classifiers.
    .. [2] Leisch, F. and Dimitriadou, E. (2021). mlbench: machine learning benchmark problems. R
       package.

    Examples
    --------
    >>> from gpusub import simulators
    >>> X, y = simulators.ringnorm(100, 2, random_state=0)
    >>> X.shape, sorted(set(y.tolist()))
    ((100, 2), [0, 1])
    """
    rng = generator_from(random_state)
    y = rng.integers(2, size=n_rows)
    noise = rng.standard_normal((n_rows, n_features))
    return np.where(y[:, None] == 0, 2 * noise, noise + 1 / np.sqrt(n_features)), y


def waveform(n_rows: int, *, random_state: Any = None) -> Sample:
    """Draw noisy mixtures of two of three triangular waves, at 21 points.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    random_state : int, Generator or RandomState, optional
        The seed or source of the draws. With none, each call differs.

    Returns
    -------
    X : ndarray of shape (n_rows, 21)
        The features.
    y : ndarray of shape (n_rows,)
        0, 1 or 2, equally likely, for the pair of waves.

    Raises
    ------
    InputError
        If `random_state` is neither a generator nor a whole number of at least 0.

    References
    ----------
    .. [1] Breiman, L. (1996). Bias, variance, and arcing classifiers.
    .. [2] Leisch, F. and Dimitriadou, E. (2021). mlbench: machine learning benchmark problems. R
       package.

    Examples
    --------
    >>> from gpusub import simulators
    >>> X, y = simulators.waveform(100, random_state=0)
    >>> X.shape, sorted(set(y.tolist()))
    ((100, 21), [0, 1, 2])
    """
    rng = generator_from(random_state)
    y = rng.integers(3, size=n_rows)
    peaks = np.array([[7, 15], [7, 11], [15, 11]])
    waves = np.maximum(6 - np.abs(np.arange(1, 22) - peaks[:, :, None]), 0)
    mix = rng.random((n_rows, 1))
    return mix * waves[y, 0] + (1 - mix) * waves[y, 1] + rng.standard_normal((n_rows, 21)), y


def equicorrelated(n_rows: int, n_features: int, *, random_state: Any = None) -> np.ndarray:
    """Draw standard normal features, each pair with correlation 0.5.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    n_features : int
        The number of features, p.
    random_state : int, Generator or RandomState, optional
        The seed or source of the draws. With none, each call differs.

    Returns
    -------
    ndarray of shape (n_rows, n_features)
        The features.

    Raises
    ------
    InputError
        If `random_state` is neither a generator nor a whole number of at least 0.

    Examples
    --------
    >>> import numpy as np
    >>> from gpusub import simulators
    >>> X = simulators.equicorrelated(10_000, 2, random_state=0)
    >>> round(float(np.corrcoef(X.T)[0, 1]), 1)
    0.5
    """
    draws = generator_from(random_state).standard_normal((n_rows, n_features + 1))
    return (draws[:, 1:] + draws[:, :1]) / np.sqrt(2)


def logistic(
    n_rows: int, n_features: int = 7, *, covariates: str = "normal", random_state: Any = None
) -> Sample:
    """Draw two classes, whose log odds are half the sum of the features.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    n_features : int, default=7
        The number of features, p.
    covariates : {"normal", "shifted", "mixture", "averaged", "t3"}, default="normal"
        The law of the features. With S for unit variances and correlations of 0.5, "normal" is N(0,
        S), "shifted" is N(1, S), "mixture" is a fair mix of N(1, S) and N(-1, S), "averaged" is the
        mean of one draw from each of those two, and "t3" is Student's t on 3 degrees of freedom
        with scale S / 10.
    random_state : int, Generator or RandomState, optional
        The seed or source of the draws. With none, each call differs.

    Returns
    -------
    X : ndarray of shape (n_rows, n_features)
        The features.
    y : ndarray of shape (n_rows,)
        0 or 1.

    Raises
    ------
    InputError
        If `covariates` is none of these, or `random_state` is not a seed or a generator.

    References
    ----------
    .. [1] Cheng, Q., Wang, H. and Yang, M. (2020). Information-based optimal subdata selection for
       big data logistic regression. Journal of Statistical Planning and Inference, 209, 112-122.

    Examples
    --------
    >>> from gpusub import simulators
    >>> X, y = simulators.logistic(100, covariates="t3", random_state=0)
    >>> X.shape, sorted(set(y.tolist()))
    ((100, 7), [0, 1])
    """
    rng = generator_from(random_state)
    X = _covariates(n_rows, n_features, covariates, 1.0, 0.1, rng)
    return X, draw_labels(softmax(np.outer(X.sum(axis=1), [0, 0.5]), axis=1), rng)


def three_class_softmax(
    n_rows: int, n_features: int = 3, *, covariates: str = "normal", random_state: Any = None
) -> Sample:
    """Draw three classes, with log odds of 0, 1 and 2 times the sum of the features.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    n_features : int, default=3
        The number of features, p.
    covariates : {"normal", "shifted", "mixture", "averaged", "t3"}, default="normal"
        As for `logistic`, but "shifted" is N(1.5, S) and "t3" has scale S.
    random_state : int, Generator or RandomState, optional
        The seed or source of the draws. With none, each call differs.

    Returns
    -------
    X : ndarray of shape (n_rows, n_features)
        The features.
    y : ndarray of shape (n_rows,)
        0, 1 or 2.

    Raises
    ------
    InputError
        If `covariates` is none of these, or `random_state` is not a seed or a generator.

    References
    ----------
    .. [1] Yao, Y., Zou, J. and Wang, H. (2023). Optimal Poisson subsampling for softmax regression.
       Journal of Systems Science and Complexity, 36, 1609-1625.

    Examples
    --------
    >>> from gpusub import simulators
    >>> X, y = simulators.three_class_softmax(100, random_state=0)
    >>> X.shape, sorted(set(y.tolist()))
    ((100, 3), [0, 1, 2])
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
    """Draw from Yang's mixture of three multinomial experts, on three equicorrelated features.

    Parameters
    ----------
    n_rows : int
        The number of rows.
    random_state : int, Generator or RandomState, optional
        The seed or source of the draws. With none, each call differs.

    Returns
    -------
    X : ndarray of shape (n_rows, 3)
        The features.
    y : ndarray of shape (n_rows,)
        0, 1 or 2, drawn with `slides_probabilities`.

    Raises
    ------
    InputError
        If `random_state` is neither a generator nor a whole number of at least 0.

    References
    ----------
    .. [1] Yang, M. Optimal subdata selection for large-scale multi-class logistic regression.
       Slides, University of Illinois at Chicago.

    Examples
    --------
    >>> from gpusub import simulators
    >>> X, y = simulators.slides_mixture(1000, random_state=0)
    >>> X.shape, sorted(set(y.tolist()))
    ((1000, 3), [0, 1, 2])
    """
    rng = generator_from(random_state)
    X = equicorrelated(n_rows, 3, random_state=rng)
    return X, draw_labels(slides_probabilities(X), rng)


def slides_probabilities(X: np.ndarray) -> np.ndarray:
    """Return the true class probabilities of `slides_mixture`.

    Parameters
    ----------
    X : ndarray of shape (n_rows, 3)
        The features.

    Returns
    -------
    ndarray of shape (n_rows, 3)
        Each row's probability of each class.

    References
    ----------
    .. [1] Yang, M. Optimal subdata selection for large-scale multi-class logistic regression.
       Slides, University of Illinois at Chicago.

    Examples
    --------
    >>> import numpy as np
    >>> from gpusub import simulators
    >>> simulators.slides_probabilities(np.zeros((1, 3))).round(3).tolist()
    [[0.333, 0.333, 0.333]]
    """
    x = np.column_stack([np.ones(len(X)), X])
    experts = softmax(np.einsum("ij,kcj->ikc", x, _SLIDES_EXPERTS), axis=2)
    return np.einsum("ik,ikc->ic", softmax(x @ _SLIDES_GATES.T, axis=1), experts)


def draw_labels(probabilities: np.ndarray, random_state: Any = None) -> np.ndarray:
    """Draw one class per row of probabilities.

    Parameters
    ----------
    probabilities : ndarray of shape (n_rows, n_classes)
        Rows that sum to 1.
    random_state : int, Generator or RandomState, optional
        The seed or source of the draws. With none, each call differs.

    Returns
    -------
    ndarray of shape (n_rows,)
        The classes, counted from 0.

    Raises
    ------
    InputError
        If `random_state` is neither a generator nor a whole number of at least 0.

    Examples
    --------
    >>> import numpy as np
    >>> from gpusub import simulators
    >>> simulators.draw_labels(np.array([[0.0, 1.0], [1.0, 0.0]]), random_state=0).tolist()
    [1, 0]
    """
    draws = generator_from(random_state).random((len(probabilities), 1))
    return (draws > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)
