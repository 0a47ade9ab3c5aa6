"""Standard errors, GLMs, formulas, the test of fit, and labels on demand."""

import pickle
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, logsumexp, ndtri, softmax
from scipy.stats import poisson

from gpusub import (
    GLM,
    IBOSS,
    OSMAC,
    PED,
    GroupExchange,
    Guided,
    InputError,
    LinearModel,
    MixtureOfExperts,
    MultinomialLogit,
    Twinning,
    Uniform,
    simulators,
)
from tests.model_cases import hessian

FAMILIES = {"poisson": sm.families.Poisson(), "gamma": sm.families.Gamma(sm.families.links.Log())}
TRUTH = np.array([-0.5, 0.6, -0.4])
MODELS = {
    "linear": LinearModel(),
    "logit": MultinomialLogit(),
    "poisson": GLM(),
    "gamma": GLM("gamma"),
}


def drawn(family, n_rows, seed, bend=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    eta = TRUTH[0] + X @ TRUTH[1:] + 3 * bend * np.tanh(np.abs(X[:, 0] * X[:, 1]) / 2)
    draw = {
        "linear": lambda: eta + rng.normal(size=n_rows),
        "logit": lambda: rng.random(n_rows) < expit(eta),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "gamma": lambda: rng.gamma(2, np.exp(eta) / 2),
    }
    return X, draw[family]()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_glm_with_an_offset_equals_statsmodels(device, family):
    X, y = drawn(family, 700, 0)
    frame = pd.DataFrame({"a": X[:, 0], "exposure": X[:, 1] * -0.4 + 7, "b": X[:, 1] ** 2})
    ours = GLM(family, offset="exposure", device=device).fit(frame, y)
    theirs = sm.GLM(
        y, sm.add_constant(frame[["a", "b"]]), FAMILIES[family], offset=frame.exposure
    ).fit(tol=1e-12)
    np.testing.assert_allclose(ours.parameters_, theirs.params, rtol=1e-5)
    np.testing.assert_allclose(ours.standard_errors_, theirs.bse, rtol=1e-5)
    np.testing.assert_allclose(ours.conf_int(0.9), theirs.conf_int(0.1), rtol=1e-4)
    np.testing.assert_allclose(ours.summary().table["P>|z|"], theirs.pvalues, atol=1e-5)
    np.testing.assert_allclose(ours.predict(frame), theirs.fittedvalues, rtol=1e-5)
    np.testing.assert_allclose(
        np.linalg.inv(ours.information(frame)), theirs.cov_params(), rtol=1e-4
    )
    assert ours.log_likelihood_ == pytest.approx(theirs.llf) and ours.errors_ == "model"
    assert list(ours.conf_int().index) == ["intercept", "a", "b"]
    with pytest.raises(InputError, match="holds -"):
        GLM(family).fit(X, y - 1)


def test_overdispersed_counts_get_sandwich_errors():
    X, y = drawn("poisson", 5000, 0)
    ours, theirs = (
        GLM().fit(X, 4 * y),
        sm.GLM(4 * y, sm.add_constant(X), FAMILIES["poisson"]).fit(cov_type="HC0"),
    )
    assert ours.errors_ == "sandwich" and ours.dispersion_ == pytest.approx(4, rel=0.1)
    np.testing.assert_allclose(ours.standard_errors_, theirs.bse, rtol=0.01)


def test_sampling_weights_give_hc3_errors_and_do_not_depend_on_their_scale(device):
    (X, y), weights = drawn("linear", 300, 0), np.random.default_rng(0).uniform(1, 9, 300)
    ours, scaled = (LinearModel(device=device).fit(X, y, own) for own in (weights, weights / 1e4))
    theirs = sm.WLS(y, sm.add_constant(X), weights).fit(cov_type="HC3", use_t=True)
    np.testing.assert_allclose(ours.conf_int(), theirs.conf_int())
    np.testing.assert_allclose(
        [*scaled.standard_errors_, scaled.bic_], [*ours.standard_errors_, ours.bic_]
    )
    assert LinearModel().fit(X, y, np.full(300, 50)).bic_ == pytest.approx(
        LinearModel().fit(X, y).bic_
    )


def test_stratified_errors_follow_the_survey_formula():
    X, y = drawn("linear", 4000, 0)
    subdata = PED(200, max_depth=2, random_state=0).select(X, y)
    model, w, x = (
        subdata.fit(LinearModel(), X, y),
        subdata.weights,
        sm.add_constant(subdata.take(X)),
    )
    bread = np.linalg.inv(x.T @ (w[:, None] * x))
    residuals = (subdata.take(y) - x @ model.parameters_) / (1 - w * ((x @ bread) * x).sum(axis=1))
    scores, meat = x * residuals[:, None], 0
    for number, (N, n) in subdata.strata[["size", "allocation"]].iterrows():
        own = scores[subdata.stratum == number]
        meat += N**2 * (1 - n / N) * np.cov(own.T) / n + N / n * own.T @ own
    np.testing.assert_allclose(model.covariance_, bread @ meat @ bread, rtol=1e-6)


@pytest.mark.parametrize("large", [False, True])
def test_poisson_experts_information_is_the_expected_hessian(device, large):
    X, counts = np.array([[-1.0], [0.3], [1.2]]), np.arange(700)
    truth = np.array([0.2, -0.5, 0.5, 0.4, 5.5 if large else 1.5, -0.3])

    def log_densities(t):
        x = sm.add_constant(X)
        gates, means = (
            softmax(np.pad(x @ t[:2, None], [(0, 0), (1, 0)]), 1),
            np.exp(x @ t[2:].reshape(2, 2).T),
        )
        return logsumexp(poisson.logpmf(counts, means[..., None]), b=gates[..., None], axis=1)

    expected = -hessian(lambda t: (np.exp(log_densities(truth)) * log_densities(t)).sum(), truth)
    model = MixtureOfExperts(experts="poisson", device=device).assume(X, truth)
    np.testing.assert_allclose(model.information(X), expected, rtol=2e-3, atol=2e-3)


def test_poisson_experts_are_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 1))
    y = rng.poisson(np.exp(np.where(rng.random(3000) < 0.4, 2.5 + X[:, 0] / 2, -X[:, 0])))
    model = MixtureOfExperts(gates="constant", experts="poisson", n_starts=2)
    subdata = GroupExchange(600, model=model, random_state=0).select(X, y)
    np.testing.assert_allclose(np.sort(subdata.model.coef_.ravel()), [-1, 0.5], atol=0.1)


@pytest.mark.parametrize("bend", [0, 0.5], ids=["true", "wrong"])
@pytest.mark.parametrize("make", [Uniform, PED, OSMAC, GroupExchange, IBOSS])
def test_intervals_cover(make, bend):
    covered = []
    for family, model in MODELS.items():
        target = model.fit(*drawn(family, 200_000, 999, bend)).parameters_ if bend else TRUTH
        options = (
            {"model": model}
            if make in (OSMAC, GroupExchange)
            else {"task": model.task}
            if make is PED
            else {}
        )
        for seed in range(14):
            X, y = drawn(family, 4000, seed, bend)
            lower, upper = (
                make(300, random_state=seed, **options).select(X, y).fit(model, X, y).conf_int().T
            )
            covered.append((lower < target) & (target < upper))
    assert np.mean(covered) > 0.89


@pytest.mark.parametrize("family", MODELS)
def test_a_design_keeps_its_fit_if_the_model_holds_and_is_corrected_if_not(device, family):
    for bend in (0, 0.9 if family == "logit" else 0.5):
        X, y = drawn(family, 6000, 2, bend)
        subdata = GroupExchange(400, model=MODELS[family], random_state=0, device=device).select(
            X, y
        )
        rows = slice(None) if bend else subdata.indices
        assert subdata.fit_check.has_failed == bool(bend) and subdata.model.converged_
        np.testing.assert_allclose(
            subdata.model.parameters_, MODELS[family].fit(X[rows], y[rows]).parameters_, atol=1e-3
        )


def survey(n_rows=5000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 90, n_rows, np.int8),
            "hours": rng.integers(60, size=n_rows, dtype=np.int8),
        }
    )
    frame = frame.assign(
        sex=rng.choice(["f", "m"], n_rows), region=np.sort(rng.integers(3, size=n_rows))
    )
    return frame, rng.poisson(np.exp(np.sin(frame.age / 15) + (frame.sex == "m") * frame.age / 99))


def test_a_formula_equals_statsmodels_and_means_the_same_on_new_rows():
    frame, y = survey()
    ours = GLM(formula="age * sex + age:hours + C(region)").fit(frame, y)
    wide = frame.astype({"age": int, "hours": int}).assign(y=y)
    theirs = smf.glm(
        "y ~ age * sex + age:hours + C(region)", wide, family=FAMILIES["poisson"]
    ).fit()
    names = [name.replace("intercept", "Intercept") for name in ours.parameter_names_]
    np.testing.assert_allclose(ours.parameters_, theirs.params[names], rtol=1e-4)
    spline = pickle.loads(
        pickle.dumps(LinearModel(formula="0 + C(region) + bs(age, df=4)").fit(frame, y))
    )
    np.testing.assert_allclose(spline.predict(frame[-5:]), spline.predict(frame)[-5:])
    assert "intercept" not in spline.parameter_names_
    for formula, message in [
        ("agee", "agee"),
        ("y ~ age", "response"),
        ("age +* sex", "cannot be used"),
    ]:
        with pytest.raises(InputError, match=message):
            GLM(formula=formula).fit(frame, y)
    with pytest.raises(InputError, match="cannot be used"):
        ours.predict(frame.assign(sex="x"))


@pytest.mark.parametrize("make", [GroupExchange, OSMAC])
def test_a_formula_and_an_offset_mean_the_same_on_every_partition(make, monkeypatch):
    monkeypatch.setattr("gpusub.selectors.group_exchange.FEWEST_CANDIDATES", 1000)
    frame, y = survey()
    frame["exposure"] = frame.hours / 30
    model, split = (
        GLM(formula="bs(age, df=5) + age:sex + C(region)", offset="exposure"),
        dd.from_pandas(frame.assign(y=y), 4),
    )
    X, labels = split.drop(columns="y"), split.y
    fitted = make(600, model=model, random_state=0).select(X, labels).fit(model, X, labels)
    full = model.fit(frame, y)
    assert fitted.parameter_names_ == full.parameter_names_
    assert np.nanmax(np.abs(fitted.parameters_ - full.parameters_) / fitted.standard_errors_) < 3


def test_a_table_shows_names_as_text():
    X, y = drawn("linear", 50, 0)
    summary = LinearModel().fit(pd.DataFrame(X, columns=["<b>", "\x1b[2J"]), y).summary()
    assert (
        "<b>" not in summary._repr_html_()
        and "\x1b" not in str(summary)
        and "std err" in str(summary)
    )


@pytest.mark.parametrize(
    "selector", [Guided(50, rounds=1), PED.paper(50), Twinning(50, exact=True)]
)
def test_rows_of_unknown_probability_refuse_inference(selector):
    X, y = drawn("logit", 500, 0)
    with pytest.raises(InputError, match="no valid standard errors"):
        selector.select(X, y).fit(MultinomialLogit(), X, y)


class Laboratory:
    def __init__(self, y, fails_after=np.inf):
        self.y, self.fails_after, self.rounds = y, fails_after, []

    def __call__(self, rows):
        self.rounds.append([])
        for row in rows:
            if len(self.asked) >= self.fails_after:
                raise OSError("the instrument broke")
            self.rounds[-1].append(row)
            yield self.y[row]

    @property
    def asked(self):
        return sorted(row for rows in self.rounds for row in rows)


@pytest.mark.parametrize("family", ["logit", "linear"])
@pytest.mark.parametrize("make", [GroupExchange, IBOSS, Twinning, Uniform])
def test_labels_are_asked_for_once_and_only_for_chosen_rows(device, make, family):
    X, y = drawn(family, 3000, 0)
    laboratory = Laboratory(y)
    subdata = make(300, random_state=0, device=device).select(X, laboratory)
    lower, upper = subdata.fit(MODELS[family], X, laboratory).conf_int(0.9999).T
    assert laboratory.asked == subdata.indices.tolist() and len(laboratory.rounds) <= 3
    np.testing.assert_array_equal(subdata.labels, subdata.take(y))
    assert (lower < TRUTH).all() and (upper > TRUTH).all()


def test_a_function_that_fails_loses_no_label():
    X, y = drawn("logit", 3000, 0)
    laboratory, selector = Laboratory(y, fails_after=120), GroupExchange(300, random_state=0)
    with pytest.raises(OSError, match="instrument") as caught:
        selector.select(X, laboratory)
    assert (
        caught.value.labels == {row: y[row] for row in laboratory.asked}
        and len(laboratory.asked) == 120
    )
    laboratory.fails_after = np.inf
    assert (
        selector.select(X, laboratory, include=caught.value.labels).indices.tolist()
        == laboratory.asked
    )
    for make in (PED, Guided, OSMAC):
        with pytest.raises(InputError, match="cannot be a function"):
            make(9).select(X, laboratory)


def test_classes_that_the_pilot_misses_may_turn_up_later():
    X, _ = drawn("logit", 5000, 0)
    y = np.where(X[:, 0] > 2.9, "rarest", np.where(X[:, 0] + X[:, 1] / 9 > 1.9, "rare", "usual"))
    y[::50] = np.roll(y, 1)[::50]
    subdata = GroupExchange(
        200, pilot=5, rounds=4, criterion="A", check_fit=False, random_state=0
    ).select(X, lambda rows: y[rows])
    with pytest.warns(Warning):
        assert list(subdata.model.classes_) == sorted(set(subdata.labels))


def test_with_labels_on_demand_a_wrong_model_falls_back_on_the_pilot():
    X, y = drawn("linear", 20_000, 0, bend=0.5)
    subdata = GroupExchange(1000, pilot=100, random_state=0).select(X, lambda rows: y[rows])
    pilot = subdata.rounds.rows[0]
    assert subdata.fit_check.n_rows == len(pilot) == 100
    assert subdata.fit_check.remedy == "pilot"
    np.testing.assert_allclose(
        subdata.model.parameters_, LinearModel().fit(X[pilot], y[pilot]).parameters_
    )


def test_labelling_in_steps_follows_the_rounds():
    X, y = drawn("logit", 3000, 0)
    known, selector, sizes = pd.Series([None] * 3000), GroupExchange(300, random_state=0), []
    while len(rows := selector.next_rows(X, known)):
        assert known[rows].isna().all()
        known[rows], sizes = np.where(y[rows], "yes", "no"), [*sizes, len(rows)]
    at_once = selector.select(X, lambda rows: np.where(y[rows], "yes", "no"))
    assert sizes == [90, 105, 105] and known[at_once.indices].notna().mean() > 0.9


@pytest.mark.parametrize("make", [PED, GroupExchange])
def test_a_fit_leaves_out_the_keys_that_the_selection_did(make):
    X, y = simulators.twonorm(5000, 2, random_state=0)
    order = np.argsort(y, kind="stable")
    X, y = pd.DataFrame(X[order] / 2, columns=["a", "b"]).assign(id=np.arange(5000)), y[order]
    fitted = make(400, random_state=0).select(X, y).fit(MultinomialLogit(), X, y)
    assert fitted.converged_ and fitted.parameters_[-1] == 0
    assert "keys" in str(fitted.summary()) and not getattr(fitted.fit_check_, "has_failed", False)


def test_intervals_cover_under_a_bias_that_the_fit_check_often_misses():
    model, covered, failed = MODELS["logit"], [], []
    target = model.fit(*drawn("logit", 400_000, 0, 0.3)).parameters_.copy()
    for seed in range(1, 61):
        X, y = drawn("logit", 6000, seed, 0.3)
        fitted = GroupExchange(400, model=model, random_state=seed).select(X, y).model
        low, high = fitted.conf_int().T
        covered.append((low < target) & (target < high))
        failed.append(fitted.fit_check_.has_failed)
    assert 0.2 < np.mean(failed) < 0.95 and np.mean(covered) >= 0.92


def test_a_weak_true_logit_of_a_rare_event_passes_the_check_and_beats_uniform():
    truth, failed, covered, errors = np.array([-4, 0.1, -0.1, 0.3, 0.05, -0.3]), [], [], []
    for seed in range(50):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(20_000, 5))
        y = truth[0] + X @ truth[1:] + rng.logistic(size=len(X)) > 0
        fitted = GroupExchange(1000, random_state=seed).select(X, y).model
        low, high = fitted.conf_int().T
        failed.append(fitted.fit_check_.has_failed)
        covered.append((low < truth) & (truth < high))
        uniform = MultinomialLogit().fit(X[:1000], y[:1000])
        errors.append([((fit.parameters_ - truth) ** 2).sum() for fit in (fitted, uniform)])
    assert sum(failed) <= 3 and np.mean(covered) >= 0.93
    assert np.less(*np.mean(errors, axis=0))


@pytest.mark.parametrize("form", ["subdata", "same seed", "other seed"])
def test_a_grown_design_with_costly_labels_still_sees_a_wrong_model(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 2))
    y = X[:, 0] + X[:, 0] ** 3 / 2 + rng.normal(size=5000)
    first = GroupExchange(600, random_state=0).select(X, y.take)
    include = first if form == "subdata" else dict(zip(first.indices, first.labels, strict=True))
    seed = int(form != "same seed")
    grown = GroupExchange(900, random_state=seed).select(X, y.take, include=include)
    assert grown.fit_check.has_failed and grown.fit_check.n_rows >= 250
    assert grown.model.coef_[0] == pytest.approx(2.5, abs=3 * grown.model.standard_errors_[1])


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_labels_that_name_their_rows_may_come_in_any_order(form):
    X, y = drawn("linear", 500, 0)
    subdata = Uniform(20, random_state=0).select(
        X, lambda rows: form({i: y[i] for i in rows[::-1]})
    )
    np.testing.assert_array_equal(subdata.labels, y[subdata.indices])


def test_a_fit_refuses_rows_that_were_reordered():
    X, y = drawn("linear", 500, 0)
    X, y = pd.DataFrame(X), pd.Series(y)
    subdata, order = Uniform(50, random_state=0).select(X, y), y.sort_values().index
    with pytest.raises(InputError, match="reordered"):
        subdata.fit(LinearModel(), X.loc[order], y.loc[order])


def curved_logit(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    return X, X[:, 0] - 0.4 * X[:, 0] ** 2 + X[:, 1] / 2 + rng.logistic(size=n_rows) > 0


@pytest.mark.parametrize(
    ("draw", "model", "repeats", "least"),
    [
        (curved_logit, MODELS["logit"], 150, 0.93),
        (partial(drawn, "linear", bend=0.3), MODELS["linear"], 40, 0.9),
        # The manual's limit: a slight misfit, which is like none of the terms that are tested.
        (partial(drawn, "logit", bend=0.3), MODELS["logit"], 40, 0.8),
    ],
    ids=["curve", "linear", "slight"],
)
def test_intervals_from_labels_on_demand_cover_under_a_wrong_model(draw, model, repeats, least):
    target, covered = model.fit(*draw(400_000, 0)).parameters_.copy(), []
    for seed in range(1, 1 + repeats):
        X, y = draw(5000, seed)
        fitted = GroupExchange(500, model=model, random_state=seed).select(X, y.take).model
        low, high = fitted.conf_int().T
        covered.append((low < target) & (target < high))
    assert np.mean(covered) >= least


def test_labels_on_demand_turn_uniform_once_the_model_fails_in_steps_too():
    X, y = drawn("linear", 20_000, 0, bend=1.0)
    selector, known = (
        GroupExchange(600, model=LinearModel(), random_state=0),
        np.full(len(y), np.nan),
    )
    at_once = selector.select(X, y.take)
    while len(rows := selector.next_rows(X, known)):
        known[rows] = y[rows]
    in_steps = selector.select(X, known.take, include=np.flatnonzero(np.isfinite(known)))
    assert at_once.fit_check.n_rows == in_steps.fit_check.n_rows == 600
    assert at_once.efficiency is None and "are uniform" in at_once.summary()
    np.testing.assert_allclose(in_steps.model.parameters_, at_once.model.parameters_)


def test_a_failed_design_whose_pilot_is_lost_says_that_it_is_biased():
    X, y = drawn("linear", 20_000, 0, bend=1.0)
    first = GroupExchange(600, check_fit=False, random_state=0).select(X, y.take)
    again = GroupExchange(600, random_state=1).select(X, y.take, include=first.indices)
    with pytest.warns(UserWarning, match="biased"):
        assert "keep the seed" in str(again.model.summary())


@pytest.mark.parametrize("make", [Uniform, Twinning])
def test_a_sample_that_is_labelled_in_steps_keeps_its_weights(make):
    X, y = drawn("linear", 2000, 0)
    selector = make(100, random_state=0)
    at_once = selector.select(X, y.take)
    resumed = selector.select(X, y.take, include=at_once.indices[:60])
    np.testing.assert_array_equal(resumed.indices, at_once.indices)
    np.testing.assert_allclose(
        *(own.fit(LinearModel(), X).standard_errors_ for own in (resumed, at_once))
    )


def test_the_test_for_omitted_terms_is_statsmodels_score_test():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    x = (x - x.mean()) / x.std()
    y = (rng.random(3000) < expit(x + 0.3 * np.abs(x))).astype(int)
    peer = sm.GLM(y, sm.add_constant(x), sm.families.Binomial()).fit()
    least = min(peer.score_test(term[:, None])[1][0] for term in (x**2, np.abs(x), np.tanh(x)))
    check = GroupExchange(3000, random_state=0).select(x[:, None], y.take, include=range(3000))
    # Ours is corrected for 3 terms, and takes the larger of two variances.
    assert 0.9 < ndtri(check.fit_check.p_value / 6) / ndtri(least / 2) < 1.001


def test_a_pilot_that_is_nearly_separated_still_guides_the_design():
    X, y = simulators.twonorm(20_000, 20, random_state=0)
    full, sizes = MultinomialLogit().fit(X, y), []
    for make in (partial(GroupExchange, check_fit=False), Uniform):
        rows = make(500, random_state=0).select(X, y).take(X)
        sizes.append(np.linalg.slogdet(full.information(rows))[1] / 21)
    assert np.exp(sizes[0] - sizes[1]) > 4


def test_small_slopes_of_a_precise_response_are_not_shrunk():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    y = rng.gamma(400, np.exp(0.05 * X.sum(axis=1)) / 400)
    subdata = GroupExchange(200, model=GLM("gamma"), random_state=0).select(X, y)
    np.testing.assert_allclose(subdata.rounds.design_model.coef_, 0.05, atol=0.01)


def test_alpha_is_not_mistaken_for_the_confidence_level():
    fitted = LinearModel().fit(*drawn("linear", 100, 0))
    np.testing.assert_allclose(fitted.conf_int(alpha=0.1), fitted.conf_int(0.9))
    with pytest.raises(InputError, match=r"level=0\.95"):
        fitted.conf_int(0.05)


@pytest.mark.parametrize("offset", ["log_time", np.zeros(50)], ids=["name", "values"])
def test_a_bad_offset_is_not_blamed_on_the_formula(offset):
    X = pd.DataFrame({"a": np.arange(50) / 9, "logtime": 0.0})
    with pytest.raises(InputError, match=r"^offset must name a column"):
        GLM("poisson", formula="a", offset=offset).fit(X, np.arange(50) % 3)


@pytest.mark.parametrize("bend", [0, 1])
def test_omitted_terms_are_found_among_many_classes_and_dummies(device, bend):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=3000), "kind": rng.choice(list("uvw"), 3000)})
    utilities = np.stack([0 * X.a, X.a, (X.kind == "v") - bend * X.a**2])
    y = (utilities + rng.gumbel(size=utilities.shape)).argmax(axis=0)
    subdata = GroupExchange(500, random_state=0, device=device).select(X, y.take)
    assert subdata.fit_check.has_failed == bool(bend)
