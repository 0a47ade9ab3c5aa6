"""What every selector promises, on every device."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import gpusub
from gpusub import (
    IBOSS,
    OSMAC,
    PED,
    DeviceError,
    GroupExchange,
    Guided,
    InputError,
    Twinning,
    Uniform,
    simulators,
)
from gpusub.kernels.probe import gpu_fault

SELECTORS = [PED, Guided, Twinning, Uniform, GroupExchange, IBOSS, OSMAC]
KEEP_CLASSES = [PED, Guided]
X, Y = simulators.threenorm(357, 3, random_state=0)


@pytest.fixture(params=SELECTORS)
def make(request):
    return request.param


def assert_valid(subdata, n, n_rows):
    assert subdata.indices.dtype == np.int64 and len(subdata.indices) == n
    assert (np.diff(subdata.indices) > 0).all()
    assert subdata.indices[0] >= 0 and subdata.indices[-1] < n_rows
    if subdata.weights is not None:
        assert subdata.weights.sum() == pytest.approx(n_rows) and subdata.weights.min() > 0


@pytest.mark.parametrize(
    ("n", "count"), [(1, 1), (2, 2), (0.1, 36), (300, 300), (357, 357), (1.0, 357)]
)
def test_sizes(make, device, n, count):
    subdata = make(n, device=device, random_state=0).select(X, Y)
    assert_valid(subdata, count, len(X))
    assert subdata.device == device


@pytest.mark.parametrize("n", [0, 0.0, -1, 358, 1.5, 1e-9, "1%", True, None, float("nan")])
def test_bad_sizes(make, n):
    with pytest.raises(InputError, match=r"^n"):
        make(n, device="cpu").select(X, Y)


AWKWARD = {
    "repeated": (np.tile(X[:10], (100, 1)), np.tile(Y[:10], 100), 800),
    "identical": (np.ones((200, 3)), np.arange(200) % 2, 30),
    "one class": (X, np.zeros(357, int), 30),
    "sorted": (X[np.argsort(Y)], np.sort(Y), 30),
    "pure strata": (X, X[:, 0] > 0, 100),
    "constant and duplicate columns": (np.column_stack([X, X, np.ones(357)]), Y, 40),
    "fewer rows than classes": (X, np.arange(357) % 9, 4),
    "one row": (X[:1], Y[:1], 1),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables(make, device, case):
    features, labels, n = AWKWARD[case]
    if make in (GroupExchange, OSMAC) and len(set(labels)) == 1:
        with pytest.raises(InputError, match="only one class"):
            make(n, device=device).select(features, labels)
        return
    assert_valid(make(n, device=device, random_state=0).select(features, labels), n, len(labels))


@pytest.mark.parametrize("make", KEEP_CLASSES)
@given(data=st.data())
def test_any_table_gives_n_rows_and_every_class(make, data):
    n_rows = data.draw(st.integers(1, 400))
    n = data.draw(st.integers(1, n_rows) | st.integers(1, min(n_rows, 25)))
    rng = np.random.default_rng(data.draw(st.integers(0, 999)))
    features = rng.normal(size=(n_rows, 3)).round(data.draw(st.integers(-1, 2)))
    features[rng.random(features.shape) < data.draw(st.sampled_from([0, 0.3, 1]))] = np.nan
    labels = rng.geometric(data.draw(st.sampled_from([0.2, 0.6, 0.97])), n_rows)
    subdata = make(n, device="cpu", random_state=0).select(features, labels)
    assert_valid(subdata, n, n_rows)
    # A class that is owed less than a row takes the rest from a small budget.
    owed = n * np.unique(labels, return_counts=True)[1] / n_rows
    if n >= len(owed) and np.maximum(1 - owed, 0).sum() <= min(n / 2, 5):
        assert set(labels[subdata.indices]) == set(labels)


def test_a_seed_fixes_the_rows(make, device):
    first, again, other = (
        make(60, device=device, random_state=seed).select(X, Y).indices for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_thread_count_does_not_change_the_rows():
    script = (
        "import gpusub; X, y = gpusub.simulators.waveform(150_000, random_state=0)\n"
        f"for name in {[selector.__name__ for selector in SELECTORS]}:\n"
        "    subdata = getattr(gpusub, name)(0.02, device='cpu', random_state=0).select(X, y)\n"
        "    print(subdata.indices.tolist())"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            env=os.environ | dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS"], threads),
        )
        for threads in ("1", "5")
    }
    assert len(outputs) == 1


def test_callers_may_share_a_selector_across_threads(make):
    features, labels = simulators.waveform(20_000, random_state=0)
    selector = make(300, device="cpu", random_state=0)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda _: tuple(selector.select(features, labels).indices), range(4))
    assert len(set(results)) == 1


def test_device_arrays_stay_device_arrays(make, kernels):
    selector = make(40, device=kernels.device, random_state=0)
    small, labels = selector.fit_resample(kernels.xp.asarray(X), kernels.xp.asarray(Y))
    assert type(small) is type(labels) is kernels.xp.ndarray
    np.testing.assert_array_equal(kernels.to_host(small), X[selector.sample_indices_])
    np.testing.assert_array_equal(selector.sample_indices_, selector.select(X, Y).indices)


def test_summary_plot_and_pickle(make, device):
    frame = pd.DataFrame(X, columns=["$a_{$", "b\x1b[2J", "c"])
    seen = []
    selector = pickle.loads(pickle.dumps(clone(make(50, device=device, random_state=0))))
    subdata = selector.select(
        frame, np.where(Y, "$x^{$", "_\x1b[31m"), progress=lambda *s: seen.append(s)
    )
    subdata = pickle.loads(pickle.dumps(subdata))
    summary = subdata.summary()
    assert "50 of 357 rows" in summary and device in summary and "\x1b" not in summary
    assert {stage for stage, _ in seen} == set(subdata.stages)
    picture = BytesIO()
    subdata.plot().savefig(picture, dpi=30)
    assert picture.getvalue().startswith(b"\x89PNG")


def test_works_in_an_imbalanced_learn_search(make):
    pipeline = pytest.importorskip("imblearn.pipeline")
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV

    steps = [("subdata", make(50, random_state=0)), ("model", LogisticRegression())]
    search = GridSearchCV(
        pipeline.Pipeline(steps), {"subdata__n": [40, 0.5]}, cv=2, error_score="raise"
    )
    assert search.fit(*simulators.twonorm(400, 3, random_state=0)).best_score_ > 0.9


def test_cuda_without_a_gpu_is_an_error(make):
    if gpu_fault() is None:
        pytest.skip("a GPU is present")
    with pytest.raises(DeviceError, match="needs a working GPU"):
        make(5, device="cuda").select(X, Y)
    assert make(5).select(X, Y).device == "cpu"


@pytest.mark.parametrize(
    "options",
    [
        {"device": "gpu"},
        {"random_state": -1},
        {"n_trees": 0},
        {"max_depth": 2.5},
        {"min_share": 2},
        {"sampling": "x"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        PED(5, **options).select(X, Y)


def test_every_public_name_imports():
    assert all(getattr(gpusub, name) for name in gpusub.__all__)
