import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from gpusub import simulators


def test_simulators_have_their_known_bayes_accuracies():
    X, y = simulators.twonorm(200_000, 5, random_state=0)
    assert np.mean((X.sum(axis=1) < 0) == y) == pytest.approx(0.977, abs=0.002)
    X, y = simulators.threenorm(200_000, 2, random_state=0)
    mixed, single = np.cosh(np.sqrt(2) * X.sum(axis=1)), np.exp(np.sqrt(2) * (X[:, 0] - X[:, 1]))
    assert np.mean((single > mixed) == y) == pytest.approx(0.896, abs=0.003)
    X, y = simulators.ringnorm(200_000, 2, random_state=0)
    wide, narrow = -(X**2).sum(axis=1) / 8 - np.log(4), -((X - 0.5**0.5) ** 2).sum(axis=1) / 2
    assert np.mean((narrow > wide) == y) == pytest.approx(0.759, abs=0.003)
    shares = np.bincount(simulators.radial(200_000, random_state=0)[1]) / 200_000
    np.testing.assert_allclose(shares, [0.03, 0.92, 0.05], atol=0.002)


@pytest.mark.parametrize("covariates", ["normal", "shifted", "mixture", "averaged", "t3"])
def test_regression_simulators_have_their_coefficients(covariates):
    for simulator, slopes in (
        (simulators.logistic, [0.5]),
        (simulators.three_class_softmax, [1, 2]),
    ):
        X, y = simulator(100_000, covariates=covariates, random_state=0)
        fitted = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(X, y).coef_
        against_first = fitted if len(fitted) == 1 else fitted[1:] - fitted[0]
        np.testing.assert_allclose(against_first.mean(axis=1), slopes, rtol=0.15)


@pytest.mark.parametrize(
    ("covariates", "law"),
    [
        ("shifted", stats.norm(1)),
        ("averaged", stats.norm(0, 0.5**0.5)),
        ("t3", stats.t(3, 0, 0.1**0.5)),
    ],
)
def test_covariates_follow_their_laws(covariates, law):
    X, _ = simulators.logistic(20_000, covariates=covariates, random_state=0)
    assert stats.kstest(X[:, 0], law.cdf).pvalue > 0.001
