import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gpusub import InputError, Twinning, Uniform, energy_distance


@pytest.mark.parametrize(("shape", "ratio"), [((600, 2), 20), ((503, 7), 10), ((90, 30), 2), ((5000, 3), 50)])
def test_the_exact_walk_equals_the_package(device, shape, ratio):
    package = pytest.importorskip("twinning")
    X = np.random.default_rng(0).normal(size=shape) * np.arange(1, shape[1] + 1) + 100
    X[:, 1] = 7 if shape[1] > 2 else X[:, 1]
    expected = package.twin(X, ratio, u1=5)
    subdata = Twinning(len(expected), exact=True, start=5, device=device).select(X)
    np.testing.assert_array_equal(subdata.indices, np.sort(expected))


def test_the_label_counts_as_indicators():
    package = pytest.importorskip("twinning")
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 3)), rng.integers(3, size=20_000)
    expected = package.twin(np.column_stack([X, np.eye(3)[y]]), 50, u1=0)
    subdata = Twinning(400, exact=True, start=0, device="cpu").select(X, y)
    np.testing.assert_array_equal(subdata.indices, np.sort(expected))


def test_energy_distance_equals_its_definition(device):
    X = np.random.default_rng(0).normal(size=(2100, 3)) * [1, 10, 100]
    Z, rows = (X - X.mean(axis=0)) / X.std(axis=0), np.arange(0, 2100, 30)
    expected = 2 * cdist(Z, Z[rows]).mean() - cdist(Z[rows], Z[rows]).mean() - cdist(Z, Z).mean()
    assert energy_distance(X, rows, device=device) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("batch_cells", [1 << 23, 4096])
def test_blocks_are_far_closer_than_uniform(kernels, monkeypatch, batch_cells):
    monkeypatch.setattr(kernels, "batch_cells", batch_cells)
    X = np.random.default_rng(0).normal(size=(4000, 2))
    blocked = Twinning(100, block_size=16, random_state=0, device=kernels.device).select(X)
    uniform = [Uniform(100, random_state=seed, device="cpu").select(X) for seed in range(4)]
    distances = [energy_distance(X, subdata, device="cpu") for subdata in [blocked, *uniform]]
    assert len(set(blocked.indices)) == 100 and distances[0] < np.mean(distances[1:]) / 2


def test_thinning_is_blind_to_periodic_rows():
    y = np.arange(300_000) % 2
    for seed in range(3):
        subdata = Twinning(100, random_state=seed, device="cpu").select(np.ones((len(y), 1)), y)
        assert abs(y[subdata.indices].sum() - 50) <= 3


def test_start_needs_the_exact_walk():
    with pytest.raises(InputError, match="exact=True"):
        Twinning(2, start=0).select(np.eye(4))
