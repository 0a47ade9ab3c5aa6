import numpy as np
import pytest

from experiments import demo
from experiments.benchmark.__main__ import SUITES, main
from gpusub import simulators


@pytest.mark.parametrize("suite", SUITES)
def test_each_benchmark_runs_at_toy_size(suite, capsys, monkeypatch, tmp_path):
    pytest.importorskip("twinning")
    pandas = pytest.importorskip("pandas")
    X, y = simulators.twonorm(3000, 3, random_state=0)
    pandas.DataFrame(X).add_prefix("x").assign(label=y).to_parquet(tmp_path / "covertype.parquet")
    monkeypatch.setenv("GPUSUB_DATA", str(tmp_path))
    main([suite, "--toy", "--device", "cpu"])
    assert capsys.readouterr().out.count("\n|") >= 3


def test_the_demo_saves_its_picture(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(demo, "REPEATS", 2)
    demo.main(str(tmp_path / "demo.png"))
    uniform, ped = (line for line in capsys.readouterr().out.splitlines() if "accuracy" in line)
    assert ped.split()[3] > uniform.split()[3] and (tmp_path / "demo.png").stat().st_size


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
