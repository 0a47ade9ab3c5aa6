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
