"""Ill-conditioned columns, against exact arithmetic and against a QR factorisation."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.linalg import solve_triangular
from sklearn.exceptions import ConvergenceWarning

from gpusub import GLM, GroupExchange, LinearModel, MixtureOfExperts, MultinomialLogit, design


def exact_solution(design, y):
    A = np.array([[Fraction(value) for value in row] for row in np.column_stack([design, y])])
    system = A[:, :-1].T @ A
    for k in range(len(system)):
        system[k] /= system[k, k]
        system[np.arange(len(system)) != k] -= np.outer(np.delete(system[:, k], k), system[k])
    return system[:, -1].astype(float)


def problems():
    rng, longley = np.random.default_rng(0), sm.datasets.longley.load_pandas()
    steps, spread = np.arange(21.0), rng.uniform(-8.8, -3.1, 82)
    quintic, tenth = (
        x[:, None] ** np.arange(1, degree + 1) for x, degree in ((steps, 5), (spread, 10))
    )
    return {
        "Longley": (longley.exog.to_numpy(), longley.endog.to_numpy()),
        "Wampler's quintic": (quintic, 1 + quintic.sum(axis=1)),
        "with large residuals": (quintic, 1 + quintic.sum(axis=1) + 2e5 * (-1) ** steps),
        "a tenth degree, like Filip's": (
            tenth,
            0.85 + np.tanh(spread + 6) / 15 + rng.normal(size=82) / 300,
        ),
    }


@pytest.mark.parametrize("name", problems())
def test_as_many_digits_are_right_as_with_qr(device, name, monkeypatch):
    monkeypatch.setattr("gpusub.kernels.FEWEST_GPU_ROWS", 0)
    X, y = problems()[name]
    truth, (Q, R) = exact_solution(sm.add_constant(X), y), np.linalg.qr(sm.add_constant(X))
    ours, by_qr = LinearModel(device=device).fit(X, y).parameters_, solve_triangular(R, Q.T @ y)
    errors = [np.abs(found / truth - 1).max() for found in (ours, by_qr)]
    print(name, -np.log10(errors))
    assert errors[0] < 10 * errors[1] + 1e-13


def near_twins(gap):
    rng = np.random.default_rng(0)
    first, difference = 2e9 + 1e8 * rng.random(3000), gap * rng.normal(size=3000)
    return np.column_stack([first, first + difference]), difference / gap


@pytest.mark.parametrize("gap", [100, 0.01])
def test_columns_that_differ_little_but_truly_are_kept(gap):
    X, signal = near_twins(gap)
    assert LinearModel().fit(X, signal).score(X, signal) > 0.999
    labels = signal + np.random.default_rng(1).logistic(size=len(X)) > 0
    assert MultinomialLogit().fit(X, labels).coef_[0, 1] * gap == pytest.approx(1, abs=0.15)
    subdata = GroupExchange(100, random_state=0).select(X)
    plain = np.column_stack([X[:, 0] / 1e8, (X[:, 1] - X[:, 0]) / gap])
    assert (
        0.99 < subdata.efficiency <= design.efficiency(LinearModel(), plain, subdata).upper + 1e-6
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_redundant_column_is_named(dtype):
    a, b, y = np.random.default_rng(0).normal(size=(3, 500)).astype(dtype)
    frame = pd.DataFrame(
        {"a": a + dtype(50), "b": b, "sum": a + dtype(50) + b / dtype(3), "last": y * y}
    )
    with pytest.warns(UserWarning, match=r"left at zero: 'sum'\.$"):
        model = LinearModel().fit(frame, y)
    expected = LinearModel().fit(frame.drop(columns="sum"), y)
    np.testing.assert_allclose(np.delete(model.coef_, 2), expected.coef_, rtol=1e-6)


@pytest.mark.parametrize("huge", [1e6, 1e9, -1e12])
@pytest.mark.parametrize("n_rows", [2000, 20_000])
def test_one_huge_value_leaves_the_coefficients(huge, n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 2))
    y = X @ [1, -1] + rng.logistic(size=n_rows) > 0
    clean = MultinomialLogit().fit(X[1:], y[1:])
    X[0, 0], y[0] = huge, huge > 0
    for model in (MultinomialLogit().fit(X, y), MixtureOfExperts(1, random_state=0).fit(X, y)):
        assert model.converged_
        np.testing.assert_allclose(model.parameters_, clean.parameters_, atol=1e-3)


def test_converged_is_true_only_at_an_optimum():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    y = X @ [1, -1] + rng.logistic(size=2000) > 0
    best = MultinomialLogit().fit(X[1:], y[1:]).log_likelihood_
    X[0, 0], y[0] = 1e40, True
    with pytest.warns(ConvergenceWarning):
        assert not MultinomialLogit(max_iter=1).fit(X[1:], y[1:]).converged_
    model = MultinomialLogit().fit(X, y)
    assert model.converged_ == (model.log_likelihood_ > best - 1e-3)


@pytest.mark.parametrize("ridge", [0, 1e-6])
@pytest.mark.parametrize("make", [MultinomialLogit, GLM])
def test_separation_is_said_and_names_its_column(make, ridge):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=600), "rare": np.arange(600) < 15})
    y = rng.integers(2, size=600)
    assert make(ridge=ridge).fit(frame, y).converged_
    with pytest.warns(ConvergenceWarning, match=r"separated.*rare") as caught:
        model = make(ridge=ridge).fit(frame, y * ~frame.rare)
    assert not model.converged_ and "x'" not in str(caught[0].message)


def test_a_steep_logit_is_not_called_separated():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 1))
    assert MultinomialLogit().fit(X, 200 * X[:, 0] + rng.logistic(size=20_000) > 0).converged_
