"""How much the GPU path asks of the device, counted under the stand-in. Each download is a wait."""

import sys

import numpy as np
import pandas as pd
import pytest

import gpusub
from gpusub import GroupExchange, MixtureOfExperts, MultinomialLogit, simulators
from gpusub.cli import app, check_cases
from gpusub.kernels import kernels_for, probe
from tests.conftest import emulated_gpu
from tests.standins.ledger import ledger
from tests.test_contract import SELECTORS


@pytest.fixture
def cupy():
    with emulated_gpu(rapids=False):
        yield sys.modules["cupy"]


def counted(cupy, call, *arrays):
    on_device = list(map(cupy.asarray, arrays))
    ledger.reset()
    call(*on_device)
    print(
        ledger.operations,
        "operations,",
        len(ledger.downloads),
        "downloads of",
        sum(ledger.downloads),
    )
    return ledger.operations, len(ledger.downloads)


@pytest.mark.parametrize(
    ("selector", "most_operations", "most_downloads"),
    [
        (gpusub.Uniform(1000), 30, 12),
        (gpusub.Twinning(1000), 330, 14),
        (gpusub.PED(1000), 200, 20),
        (gpusub.IBOSS(1000), 200, 20),
        (gpusub.OSMAC(1000), 220, 30),
        (GroupExchange(1000), 300, 40),
        (GroupExchange(1000, model=MixtureOfExperts(3)), 700, 42),
        (gpusub.Guided(1000), 2000, 60),
    ],
    ids=repr,
)
def test_a_selection_asks_little_of_the_device(cupy, selector, most_operations, most_downloads):
    selector.set_params(random_state=0, device="cuda")
    data = simulators.slides_mixture(
        8000 if isinstance(selector, gpusub.Guided) else 40_000, random_state=0
    )
    if isinstance(selector, GroupExchange) and selector.model is None:
        data = simulators.twonorm(40_000, 4, random_state=0)  # where its logit is true
    operations, downloads = counted(cupy, selector.select, *data)
    assert 0 < operations <= most_operations and 0 < downloads <= most_downloads


def test_correcting_a_wrong_model_asks_little_more(cupy):
    X, y = simulators.twonorm(40_000, 4, random_state=0)
    selector = GroupExchange(1000, random_state=0, device="cuda")
    operations, downloads = counted(cupy, selector.fit, np.exp(X), y)
    assert selector.subdata_.fit_check.passes and operations <= 700 and downloads <= 55


@pytest.mark.parametrize(("n_rows", "n_experts"), [(40_000, 3), (1_000_000, 2)])
def test_a_mixture_fit_asks_little_of_the_device(cupy, n_rows, n_experts):
    X, y = simulators.slides_mixture(n_rows, random_state=0)
    data = (X, y) if n_experts == 3 else (X[:, :1], (X[:, 0] ** 2 > X[:, 1] + 1))
    model = MixtureOfExperts(n_experts, n_starts=1, random_state=0, device="cuda")
    operations, downloads = counted(cupy, model.fit, *data)
    assert model.converged_ and operations <= 2000 and downloads <= 35


@pytest.mark.parametrize("make", SELECTORS)
def test_downloads_do_not_grow_with_the_rows(cupy, make, monkeypatch):
    monkeypatch.setattr("gpusub.selectors.guided.FEWEST_CANDIDATES", 2000)
    options = (
        {"sample_size": 200}
        if make is gpusub.PED
        else {"rounds": 2}
        if make is gpusub.Guided
        else {}
    )
    totals = []
    for n_rows in (50_000, 250_000):
        # Fewer designed rows would at times be separated, which costs a correction.
        n = 600 if make is GroupExchange else 60
        selector = make(n, random_state=0, device="cuda", **options)
        counted(cupy, selector.select, *simulators.twonorm(n_rows, 2, random_state=0))
        totals.append(sum(ledger.downloads))
    assert totals[1] < 1.15 * totals[0]


def test_a_host_table_is_not_pinned_and_uniform_leaves_it_there(cupy):
    X, y = simulators.twonorm(60_000, 4, random_state=0)
    ledger.reset()
    gpusub.Uniform(20, device="cuda").select(X, y)
    assert ledger.uploads == 0
    gpusub.PED(20, device="cuda").select(X, y)
    assert ledger.uploads and ledger.largest_pinned < X.nbytes / 20


def test_group_exchange_keeps_one_cache_and_only_in_free_memory(cupy, monkeypatch):
    from tests.standins.strict_cupy import machine

    X, y = simulators.slides_mixture(100_000, random_state=0)
    monkeypatch.setattr(kernels_for("cuda"), "block_cells", 1 << 16)
    cache, peaks = 7 * 8 * len(X), []
    for free in (1 << 36, cache // 10):
        monkeypatch.setattr(machine, "free_bytes", free)
        before = ledger.held
        counted(
            cupy,
            GroupExchange(200, rounds=3, check_fit=False, random_state=0, device="cuda").select,
            X,
            y,
        )
        peaks.append(ledger.peak - before)
    assert 0.9 * cache < peaks[0] - peaks[1] < 1.1 * cache


def test_an_array_on_another_gpu_is_copied_over(cupy):
    from tests.standins.strict_cupy import using_gpu

    X, y = simulators.twonorm(500, 2, random_state=0)
    with using_gpu(1):
        elsewhere = cupy.asarray(X), cupy.asarray(y)
    selector = gpusub.PED(20, random_state=0, device="cuda")
    chosen, _ = selector.fit_resample(*elsewhere)
    np.testing.assert_array_equal(chosen.get(), selector.fit_resample(X, y)[0])


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_every_argument_may_be_a_device_array(cupy, device):
    X, y = simulators.twonorm(300, 2, random_state=0)
    rows, weights = np.arange(0, 300, 9), np.linspace(1, 2, 300)

    def results(to):
        models = [
            gpusub.LinearModel(),
            MultinomialLogit(),
            gpusub.GLM(),
            MixtureOfExperts(n_starts=1, random_state=0),
        ]
        scores = [
            m.set_params(device=device)
            .fit(to(X), to(y), to(weights))
            .score(to(X), to(y), to(weights))
            for m in models
        ]
        model = MultinomialLogit(device=device).assume(to(X), to(np.ones(3)), to(np.arange(2)))
        problem = gpusub.design.Problem(
            model, to(X), combinations=to(np.eye(3)), prior=to(np.eye(3))
        )
        return [
            *scores,
            gpusub.energy_distance(to(X), to(rows), device=device),
            *gpusub.design.efficiency(model, to(X), to(rows)),
            problem.solve(20, upper=to(weights)).objective,
            *gpusub.Uniform(50, random_state=0, device=device)
            .select(to(X), include=to(rows))
            .indices,
        ]

    np.testing.assert_allclose(results(cupy.asarray), results(np.asarray))


def test_many_levels_and_wide_labels_stay_within_cupys_bins(cupy):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"town": (np.arange(60_000) % 30_000).astype(str), "x": rng.random(60_000)}
    )
    y = (np.arange(60_000) % 100 - 50) * 21_000 + 1424
    assert (
        len(
            gpusub.PED(200, sampling="uniform", task="classification", device="cuda").select(
                frame, y
            )
        )
        == 200
    )


def test_long_tables_are_reduced_by_the_whole_gpu(cupy):
    X = np.column_stack([np.random.default_rng(0).normal(size=(150_000, 2)), np.ones(150_000)])
    assert len(gpusub.IBOSS(8, device="cuda").select(X)) == 8
    X[5, 1] = np.nan
    with pytest.raises(gpusub.InputError, match="'x1'"):
        gpusub.IBOSS(8, device="cuda").select(X)


def test_a_gpu_without_cublas_is_not_taken(cupy, monkeypatch):
    def refuse(*operands):
        raise ImportError("libcublas.so.13: cannot open shared object file")

    monkeypatch.setattr(cupy.ndarray, "__matmul__", refuse)
    probe.gpu_fault.cache_clear()
    assert kernels_for("auto").device == "cpu" and "libcublas" in probe.gpu_fault()


def test_check_says_why_there_is_no_gpu_and_checks_the_cpu(capsys):
    if probe.gpu_fault() is None:
        pytest.skip("a GPU is present")
    assert not app(["check"], standalone_mode=False)
    printed = capsys.readouterr().out
    assert probe.gpu_fault() in printed and printed.count("  ok") == len(check_cases.cases())


def test_check_passes_on_the_gpu_path(rapids, monkeypatch, capsys):
    if rapids == "doubles":
        monkeypatch.setattr(check_cases, "N_ROWS", 5000)
        monkeypatch.setattr("gpusub.kernels.FEWEST_GPU_ROWS", 3000)
    assert not app(["check"], standalone_mode=False)
    assert "cuDF reads the table and cuML grows" in capsys.readouterr().out


def test_check_reports_a_disagreement(cupy, monkeypatch, capsys):
    kernels, cases = kernels_for("cuda"), check_cases.cases()
    right = kernels.sum_information
    monkeypatch.setattr(kernels, "sum_information", lambda *arguments: 1.5 * right(*arguments))
    monkeypatch.setattr(
        check_cases, "cases", lambda: {name: cases[name] for name in ("Uniform", "LinearModel")}
    )
    assert app(["check"], standalone_mode=False) == 1
    report = capsys.readouterr().out.partition("bug report")[2]
    assert "emulated GPU" in report and "LinearModel: [" in report and "Uniform: [" not in report
