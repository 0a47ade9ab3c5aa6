from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.benchmark.design_cases import FOUR_MODELS, design_case
from gpusub import InputError, LinearModel, design
from tests.model_cases import CASES, jacobian


def small_problem(name, n_rows, seed=0, device="cpu"):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2)) * [1, 2] + [0.5, 0]
    if name == "linear":
        return LinearModel(device=device).assume(X, np.zeros(3)), X
    case = CASES[name]
    return case.model(device=device).assume(X, rng.normal(size=case.size(2)) * 0.7, case.classes), X


def phi(matrix, power, K):
    variances = np.linalg.eigvalsh(K @ np.linalg.inv(matrix) @ K.T)
    return np.log(variances).mean() if power == 0 else np.log((variances**power).sum()) / power


@pytest.mark.parametrize("method", ["group", "one_row"])
@pytest.mark.parametrize("criterion", ["D", "A"])
@pytest.mark.parametrize("name", ["linear", "logit", "clusterwise"])
def test_objective_equals_cvxpy(name, criterion, method):
    cvxpy = pytest.importorskip("cvxpy")
    model, X = small_problem(name, 80)
    rng, rows = np.random.default_rng(0), model.row_information(X)
    size, lower, upper = len(rows[0]), 0.2 * (rng.random(80) < 0.1), rng.uniform(0.5, 2, 80)
    prior, K = 0.1 * np.eye(size), np.eye(size) if criterion == "D" else rng.normal(size=(2, size))
    u = cvxpy.Variable(80)
    matrix = prior + cvxpy.reshape(rows.reshape(80, -1).T @ u, (size, size), order="C")
    goal = -cvxpy.log_det(matrix) if criterion == "D" else cvxpy.matrix_frac(K.T, matrix)
    limits = [u >= lower, u <= upper, cvxpy.sum(u) == 20]
    best = cvxpy.Problem(cvxpy.Minimize(goal), limits).solve("SCS", eps=1e-9)

    problem = design.Problem(model, X, criterion=criterion, combinations=K, prior=prior)
    ours = problem.solve(20, lower=lower, upper=upper, tolerance=1e-8, method=method)
    assert ours.objective == pytest.approx(
        best / size if criterion == "D" else np.log(best), abs=1e-6
    )
    assert ours.gap <= 1e-8 and ours.weights.sum() == pytest.approx(20)
    assert (ours.weights >= lower).all() and (ours.weights <= upper + 1e-12).all()
    assert problem.objective(ours.weights) == pytest.approx(ours.objective)


@pytest.mark.parametrize("power", [0, 0.5, 1, 4])
@pytest.mark.parametrize("n_combinations", [2, None])
def test_any_power_meets_the_equivalence_theorem(device, power, n_combinations):
    model, X = small_problem("binary", 60, device=device)
    K = np.random.default_rng(0).normal(size=(2, 3)) if n_combinations else None
    problem, rows = (
        design.Problem(model, X, criterion=power, combinations=K),
        model.row_information(X),
    )
    fast, slow = (problem.solve(12, tolerance=1e-7, method=m) for m in ("group", "one_row"))

    def objective(weights):
        return phi(np.tensordot(weights, rows, 1), power, np.eye(3) if K is None else K)

    assert fast.objective == pytest.approx(objective(fast.weights), abs=1e-9)
    assert fast.objective == pytest.approx(slow.objective, abs=2e-7)
    np.testing.assert_allclose(
        fast.scores, -jacobian(objective, fast.weights), rtol=1e-4, atol=1e-9
    )
    assert (fast.weights[fast.scores > 1.01 * fast.threshold] > 0.999).all()
    assert (fast.weights[fast.scores < 0.99 * fast.threshold] < 0.001).all()


@pytest.mark.parametrize("name", CASES)
def test_criterion_i_is_the_mean_variance_of_predictions(name):
    model, X = small_problem(name, 200)
    slopes = jacobian(lambda t: CASES[name].mean(t, X), model.parameters_).reshape(
        -1, 200 * (CASES[name].n_classes or 1)
    )
    variance = np.trace(np.linalg.solve(model.information(X), slopes @ slopes.T)) / 200
    assert design.Problem(model, X, criterion="I").objective(1.0) == pytest.approx(
        np.log(variance), abs=1e-5
    )


@given(
    st.integers(0, 9999),
    st.sampled_from(["linear", "binary"]),
    st.sampled_from([0, 1, 3]),
    st.integers(3, 7),
)
def test_the_certificate_never_exceeds_the_true_efficiency(seed, name, power, n):
    model, X = small_problem(name, 11, seed)
    X[: seed % 4] = X[-1]
    prior, rows = np.eye(3) * (seed % 2) * 0.1, model.row_information(X)
    values = {}
    for subset in combinations(range(11), n):
        matrix = prior + rows[list(subset)].sum(axis=0)
        values[subset] = phi(matrix, power, np.eye(3)) if np.linalg.cond(matrix) < 1e13 else np.inf
    best, problem = min(values.values()), design.Problem(model, X, criterion=power, prior=prior)

    chosen, certified = problem.best_rows(n)
    assert 0 < certified <= np.exp(best - values[tuple(chosen)]) + 1e-9
    other = list(values)[seed % len(values)]
    lower, upper = problem.efficiency(list(other))
    assert lower - 1e-6 <= np.exp(best - values[other]) <= upper + 1e-6


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize("name", FOUR_MODELS)
def test_rounding_keeps_three_nines(name, copies):
    model, X = design_case(name, 20_000 // copies)
    rows, certified = design.Problem(model, np.tile(X, (copies, 1)), device="cpu").best_rows(1000)
    assert len(set(rows)) == 1000 and certified >= 0.999


def test_a_grid_of_ties_keeps_three_nines(device):
    X = np.random.default_rng(0).integers(-1, 2, size=(20_000, 5))
    assert design.Problem(LinearModel(), X, device=device).best_rows(1000)[1] >= 0.999


def test_the_best_weighing_design_is_found():
    X = np.array(list(product([-1, 0, 1], repeat=4)))
    rows, certified = design.Problem(LinearModel(fit_intercept=False), X).best_rows(4)
    np.testing.assert_array_equal(X[rows].T @ X[rows], 4 * np.eye(4))
    assert certified > 0.999


def test_blocks_that_are_not_kept_give_the_same_design(kernels, monkeypatch):
    model, X = small_problem("logit", 1500, device=kernels.device)
    whole = design.Problem(model, X).solve(100)
    monkeypatch.setattr(kernels, "block_cells", 1)
    monkeypatch.setattr(kernels, "cache_cells", lambda: 6000)
    assert design.Problem(model, X).solve(100).objective == pytest.approx(whole.objective, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "solving", "message"),
    [
        ({"criterion": "E"}, {}, "criterion"),
        ({"criterion": -1}, {}, "criterion"),
        ({"combinations": [[1, 0]]}, {}, "3 parameters"),
        ({"combinations": [[1, 0, 0], [2, 0, 0]]}, {}, "independent"),
        ({"criterion": "I", "combinations": [1, 0, 0]}, {}, "no combinations"),
        ({"prior": -np.eye(3)}, {}, "positive"),
        ({}, {"upper": 0.1}, "upper"),
        ({}, {"lower": 0.5}, "lower"),
        ({}, {"upper": 10.0 * (np.arange(30) < 2)}, "singular"),
    ],
)
def test_bad_problems_are_named(options, solving, message):
    with pytest.raises(InputError, match=message):
        design.Problem(*small_problem("linear", 30), **options).solve(10, **solving)
