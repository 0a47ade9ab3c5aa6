"""Group Exchange, IBOSS and OSMAC."""

import pickle

import numpy as np
import pandas as pd
import pytest

from gpusub import (
    IBOSS,
    OSMAC,
    GroupExchange,
    InputError,
    LinearModel,
    MixtureOfExperts,
    MultinomialLogit,
    Uniform,
    design,
    simulators,
)
from gpusub.sampling.proportional import draw_systematically, inclusion_probabilities
from tests.model_cases import CASES, Mixture


def logit_data(n_rows, n_classes=3, seed=0):
    rng, case = np.random.default_rng(seed), Mixture(1, n_classes)
    X = simulators.equicorrelated(n_rows, 3, random_state=rng)
    return X, case.draw(np.resize([0, 0.5, 0.7, 0.9, 0.2, -0.5, 0.3, -1], case.size(3)), X, rng)


def rmsep(model, X):
    return np.sqrt(
        ((model.predict_proba(X) - simulators.slides_probabilities(X)) ** 2).sum(1).mean()
    )


def test_on_the_slides_mixture_it_beats_twice_as_many_uniform_rows():
    X, y = simulators.slides_mixture(100_000, random_state=0)
    model = MixtureOfExperts(3, random_state=0, device="cpu")
    subdata = GroupExchange(10_000, model=model, pilot=3000, random_state=0, device="cpu").select(
        X, y
    )
    subdata = pickle.loads(pickle.dumps(subdata))
    assert not hasattr(model, "coef_") and subdata.model is subdata.model
    assert [len(rows) for rows in subdata.rounds.rows] == [3000, 3500, 3500]
    assert subdata.efficiency > 0.999 and not subdata.fit_check.has_failed
    uniform = model.fit(*Uniform(20_000, random_state=0).fit_resample(X, y))
    assert rmsep(subdata.model, X) < min(0.016, rmsep(uniform, X))


@pytest.mark.parametrize("criterion", ["D", "A", "I"])
def test_the_certificate_holds_for_the_last_round(device, criterion):
    X, y = logit_data(1500)
    subdata = GroupExchange(200, criterion=criterion, random_state=0, device=device).select(X, y)
    *before, last = subdata.rounds.rows
    earlier, model = np.isin(np.arange(1500), np.concatenate(before)), subdata.rounds.design_model
    problem = design.Problem(model, X, criterion=criterion, prior=subdata.rounds.ridge_information)
    best = problem.solve(200, lower=earlier, tolerance=1e-8)
    achieved = problem.objective(np.isin(np.arange(1500), subdata.indices))
    assert (
        len(last) == 70 and 0.995 < subdata.efficiency <= np.exp(best.objective - achieved) + 1e-8
    )
    direct = MultinomialLogit().fit(subdata.take(X), subdata.take(y))
    np.testing.assert_allclose(subdata.model.parameters_, direct.parameters_, atol=1e-5)


@pytest.mark.parametrize("name", ["clusterwise", "gaussian", "constant gates"])
def test_other_mixtures(device, name):
    rng, case = np.random.default_rng(0), CASES[name]
    X = rng.normal(size=(700, 1))
    y = case.draw(rng.normal(size=case.size(1)), X, rng)
    model = case.model(n_starts=1, max_moves=1)
    subdata = GroupExchange(200, model=model, rounds=1, random_state=0, device=device).select(X, y)
    assert (
        len(subdata) == 200
        and subdata.efficiency > 0.99
        and subdata.model.predict(X).shape == (700,)
    )


def test_a_linear_design_needs_no_labels(device):
    X = np.random.default_rng(0).permutation(np.linspace(-1, 1, 1000))[:, None]
    subdata = GroupExchange(100, tolerance=1e-9, random_state=0, device=device).select(X)
    assert set(subdata.indices) == set(np.argsort(np.abs(X[:, 0]))[-100:])
    with pytest.raises(InputError, match="no y"):
        _ = subdata.model


def test_rare_dummies_and_collinear_columns(device):
    rng = np.random.default_rng(0)
    kind = np.full(8000, "usual", object)
    kind[[5, 77, 901, 4000, 7999]], kind[6000] = "rare", "single"
    frame = pd.DataFrame(rng.normal(size=(8000, 2)), columns=["a", "b"]).assign(kind=kind)
    frame["sum"] = frame["a"] + frame["b"]
    subdata = GroupExchange(200, model=LinearModel(), random_state=0, device=device).select(frame)
    assert {5, 77, 901, 4000, 6000, 7999} <= set(subdata.indices) and subdata.efficiency > 0.999
    lower, _ = design.efficiency(LinearModel(), frame.drop(columns="sum"), subdata.indices)
    assert lower == pytest.approx(subdata.efficiency, abs=2e-4)
    assert design.efficiency(LinearModel(), frame, np.arange(100, 300)) == (0, 0)


def test_a_class_that_the_pilot_misses():
    X, y = logit_data(50_000)
    y[np.argsort(X[:, 0])[-40::4]] = 3
    subdata = GroupExchange(1000, pilot=100, random_state=0).select(X, y)
    assert (y[subdata.indices] == 3).sum() >= 8 and subdata.efficiency > 0.999
    assert subdata.model.predict_proba(X).shape == (50_000, 4)


def test_missing_features_are_named():
    X, y = logit_data(100)
    frame = pd.DataFrame(X, columns=list("abc")).assign(b=np.nan, c=np.inf)
    for make in (GroupExchange, IBOSS, OSMAC):
        with pytest.raises(InputError, match="'b', 'c'"):
            make(10).select(frame, y)


def test_linear_iboss_follows_its_definition(device):
    X, left, expected = np.random.default_rng(0).normal(size=(9000, 3)), np.arange(9000), []
    for column in range(3):
        ranked = left[np.argsort(X[left, column])]
        expected, left = [*expected, *ranked[:10], *ranked[-10:]], ranked[10:-10]
    chosen = IBOSS(60, device=device).select(np.column_stack([X, np.ones(9000)])).indices
    np.testing.assert_array_equal(chosen, np.sort(expected))


def test_efficiencies_rank_as_theory_says():
    X, y = logit_data(30_000, 2)
    truth = design.Problem(MultinomialLogit().assume(X, [0, 0.5, 0.7, 0.9], [0, 1]), X)
    selectors = [make(1000, random_state=0) for make in (Uniform, IBOSS, GroupExchange)]
    bounds = [truth.efficiency(selector.select(X, y)) for selector in selectors]
    assert bounds[0].upper < bounds[1].lower <= bounds[1].upper < bounds[2].lower


@pytest.mark.parametrize("criterion", ["optA", "optL"])
def test_osmac_weights_follow_its_formula(device, criterion):
    X, y = logit_data(2000)
    X = X * [1, 3, 0.2] + 1
    subdata = OSMAC(300, pilot=100, criterion=criterion, random_state=0, device=device).select(X, y)
    pilot = np.random.default_rng(0).choice(2000, 100, replace=False)
    model = MultinomialLogit(ridge=0.05).fit(X[pilot], y[pilot])
    residuals, x = (
        (np.eye(3)[y] - model.predict_proba(X))[:, 1:],
        np.column_stack([np.ones(2000), X]),
    )
    gradients = np.einsum("ic,ij->icj", residuals, x).reshape(2000, -1)
    scores = np.linalg.norm(
        gradients @ model.covariance_ if criterion == "optA" else gradients, axis=1
    )
    chances = np.minimum(1, 200 * scores / np.delete(scores, pilot).sum())
    weights = 1 / (0.05 + 0.95 * chances[subdata.indices])
    np.testing.assert_allclose(subdata.weights, 2000 * weights / weights.sum(), rtol=0.02)


def test_systematic_draws_have_their_probabilities(kernels):
    xp, rng = kernels.xp, np.random.default_rng(0)
    chances, _ = inclusion_probabilities(xp, xp.asarray(np.array([0, 1, 2, 3, 4, 9, 100.0])), 4)
    np.testing.assert_allclose(kernels.to_host(chances), [0, 0.2, 0.4, 0.6, 0.8, 1, 1])
    draws = [draw_systematically(kernels, chances, 4, rng) for _ in range(1000)]
    assert all(len(set(draw)) == 4 for draw in draws)
    np.testing.assert_allclose(
        np.bincount(np.concatenate(draws)) / 1000, kernels.to_host(chances), atol=0.05
    )


def test_iboss_on_many_rows_equals_plain_sorting(device):
    X = simulators.equicorrelated(40_000, 3, random_state=0)
    expected = []
    for column in X.T:
        order = np.argsort(column)
        order = order[~np.isin(order, expected)]
        expected += [*order[:10], *order[-10:]]
    with_constant = np.column_stack([X, np.ones(len(X))])
    assert IBOSS(60, device=device).select(with_constant).indices.tolist() == sorted(expected)
