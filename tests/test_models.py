import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import cross_val_score

from gpusub import InputError, LinearModel, MixtureOfExperts, MultinomialLogit, simulators
from tests.model_cases import CASES, Mixture, hessian


def features(n_rows, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, 2)) * [1, 2] + [0.5, -1]


@pytest.mark.parametrize("fisher", ["exact", "complete"])
@pytest.mark.parametrize("name", CASES)
def test_information_is_the_expected_hessian(device, name, fisher):
    case, X = CASES[name], features(5)
    truth = np.random.default_rng(1).normal(size=case.size(2)) * 0.4
    model = case.model(fisher=fisher, device=device).assume(X, truth, case.classes)
    expected = -hessian(
        lambda t: case.expected_log_likelihood(t, truth, X, fisher == "complete"), truth
    )
    np.testing.assert_allclose(model.information(X), expected, rtol=2e-3, atol=2e-3)
    np.testing.assert_allclose(
        model.row_information(X).sum(axis=0), model.information(X), atol=1e-9
    )
    np.testing.assert_allclose(
        model.information(X, [0, 3, 0, 0, 0]), 3 * model.row_information(X)[1], atol=1e-9
    )
    predicted = model.predict_proba(X) if case.n_classes else model.predict(X)[:, None]
    np.testing.assert_allclose(predicted, case.mean(truth, X), atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_logit_equals_statsmodels(device, n_classes):
    rng, case, X = np.random.default_rng(0), Mixture(1, n_classes), features(600)
    y = case.draw(rng.normal(size=case.size(2)) * 0.5, X, rng)
    X, counts = X * [1e-4, 1e3], rng.integers(3, size=600)
    ours = MultinomialLogit(weight_type="frequency", device=device).fit(X, y, counts)
    theirs = sm.MNLogit(y.repeat(counts), sm.add_constant(X.repeat(counts, axis=0))).fit(disp=0)
    np.testing.assert_allclose(ours.parameters_, theirs.params.T.ravel(), rtol=1e-5)
    np.testing.assert_allclose(ours.coef_se_, theirs.bse.T[:, 1:], rtol=1e-5)
    assert ours.converged_ and ours.bic_ == pytest.approx(theirs.bic)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_linear_model_equals_statsmodels(device, fit_intercept):
    rng, X = np.random.default_rng(0), features(300)
    y, counts = X @ [2, -1] + rng.normal(size=300) + 5, rng.integers(3, size=300)
    ours = LinearModel(fit_intercept=fit_intercept, weight_type="frequency", device=device).fit(
        X, y, counts
    )
    design = sm.add_constant(X) if fit_intercept else X
    theirs = sm.OLS(y.repeat(counts), design.repeat(counts, axis=0)).fit()
    np.testing.assert_allclose(ours.parameters_, theirs.params)
    np.testing.assert_allclose(ours.standard_errors_, theirs.bse)
    np.testing.assert_allclose(ours.information(X, counts), np.linalg.inv(theirs.cov_params()))
    np.testing.assert_allclose(ours.predict(X), theirs.predict(design))
    assert ours.log_likelihood_ == pytest.approx(theirs.llf)


def test_logit_survives_separation():
    X = features(400)
    y = np.digitize(X[:, 0], [0, 1])
    with pytest.warns(ConvergenceWarning, match="separated"):
        model = MultinomialLogit().fit(X, y)
    assert (
        not model.converged_
        and np.isfinite(model.standard_errors_).all()
        and model.score(X, y) == 1
    )


def test_categories_are_dummy_coded_by_name(device):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": 1.7e9 + rng.normal(size=300), "kind": rng.choice(list("cab"), 300)})
    frame = frame.assign(twice=2 * frame["x"], constant=3.0)
    y = frame["x"] - 1.7e9 + frame["kind"].map({"a": 0, "b": 2, "c": 5})
    model = LinearModel(device=device).fit(frame, y)
    assert model.parameter_names_ == ["intercept", "x", "kind=b", "kind=c", "twice", "constant"]
    np.testing.assert_allclose(model.coef_, [1, 2, 5, 0, 0], atol=1e-6)
    assert np.isnan(model.coef_se_[3:]).all()
    only_b = frame["kind"] == "b"
    np.testing.assert_allclose(model.predict(frame[only_b]), y[only_b], atol=1e-6)
    for other, message in [
        (frame.assign(kind="z"), "'z', a level"),
        (frame[["kind", "x", "twice", "constant"]], "Column 0 of X is 'kind'"),
        (frame.iloc[:, :2], "has 2 features"),
        (frame.assign(x=np.inf, twice=np.nan), "'x', 'twice'"),
        (frame.assign(kind=frame["kind"].mask(only_b)), "Missing or infinite values in 'kind'"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(other)


@pytest.mark.parametrize("name", ["mixture", "gaussian", "clusterwise"])
def test_standard_errors_come_from_the_observed_hessian(name):
    rng, case, X = np.random.default_rng(3), CASES[name], features(3000)
    y = case.draw(rng.normal(size=case.size(2)) * (2 if case.n_classes else 1), X, rng)
    model = case.model(random_state=0, ridge=1e-9 if case.n_classes is None else 1e-3).fit(X, y)

    def log_likelihood(parameters):
        gates, experts = case.parts(parameters, X)
        if case.n_classes:
            return np.log(case.mean(parameters, X)[np.arange(len(y)), y]).sum()
        return logsumexp(norm.logpdf(y[:, None], *experts), b=gates, axis=1).sum()

    assert model.converged_ and model.log_likelihood_ == pytest.approx(
        log_likelihood(model.parameters_)
    )
    expected = -hessian(log_likelihood, model.parameters_)
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    np.testing.assert_allclose(
        np.linalg.inv(model.covariance_) / scale, expected / scale, atol=0.02
    )


def test_the_slides_mixture_is_found_at_any_scale(device):
    n_rows, most_error = (6000, 0.06) if device == "cpu" else (1500, 0.15)
    X, y = simulators.slides_mixture(n_rows, random_state=0)
    scaled = X * [1e-3, 1, 1e4] + [0, 1e6, 0]
    starts = 4 if device == "cpu" else 1
    model = MixtureOfExperts(3, n_starts=starts, random_state=0, device=device).fit(scaled, y)
    truth = simulators.slides_probabilities(X)
    assert model.converged_ and model.coef_.shape == (3, 2, 3) and model.gate_coef_.shape == (2, 3)
    assert np.sqrt(((model.predict_proba(scaled) - truth) ** 2).sum(axis=1).mean()) < most_error


@pytest.mark.parametrize("n_experts", [2, 3, 4, 5])
@pytest.mark.parametrize("n_classes", [3, None])
def test_the_search_does_at_least_as_well_as_the_truth(n_experts, n_classes):
    rng, case = np.random.default_rng(n_experts), Mixture(n_experts, n_classes)
    X, truth = rng.normal(size=(2500, 2)), rng.normal(size=case.size(2)) * 3
    if n_classes is None:
        truth[3 * (n_experts - 1) + 3 :: 4] = -0.5
    y = case.draw(truth, X, rng)
    gates, experts = case.parts(truth, X)
    densities = experts[np.arange(len(y)), :, y] if n_classes else norm.pdf(y[:, None], *experts)
    model = case.model(random_state=0).fit(X, y)
    assert (
        model.converged_ and model.log_likelihood_ > np.log((gates * densities).sum(axis=1)).sum()
    )


def test_bic_finds_the_number_of_experts():
    rng, X = np.random.default_rng(0), features(1500)
    y = 1e3 * CASES["clusterwise"].draw(np.array([0.3, 1, 2, -1, -1, -2, 0, 1, -0.5]), X, rng)
    models = [
        MixtureOfExperts(k, gates="constant", experts="gaussian", random_state=0) for k in (1, 2, 3)
    ]
    assert np.argmin([model.fit(X, y).bic_ for model in models]) == 1
    np.testing.assert_allclose(np.sort(models[1].log_sigma_) - np.log(1e3), [-1, -0.5], atol=0.1)


def test_a_short_fit_says_that_it_did_not_converge():
    X, y = simulators.slides_mixture(1000, random_state=0)
    assert not MixtureOfExperts(3, max_iter=2, solver="em", random_state=0).fit(X, y).converged_


@pytest.mark.parametrize(
    "model",
    [
        LinearModel(),
        MultinomialLogit(),
        MixtureOfExperts(n_starts=1),
        MixtureOfExperts(experts="gaussian", n_starts=1),
    ],
)
def test_scikit_learn_conventions(model):
    X, y = simulators.twonorm(300, 2, random_state=0)
    assert is_classifier(model) == hasattr(model, "predict_proba") != is_regressor(model)
    with pytest.raises(NotFittedError):
        model.predict(X)
    labels = np.array(["a", "b"])[y] if is_classifier(model) else y
    assert cross_val_score(model, X, labels, cv=2, error_score="raise").mean() > 0.7
    fitted = clone(model).fit(X, labels)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))
    with pytest.raises(InputError, match="sample_weight"):
        clone(model).fit(X, labels, -np.ones(300))


def test_too_many_parameters_are_refused():
    frame = pd.DataFrame({"id": np.arange(5000).astype(str)})
    with pytest.raises(InputError, match=r"limit is 2,000\. Column 'id' has 5,000 levels"):
        MultinomialLogit().fit(frame, np.arange(5000) % 2)
