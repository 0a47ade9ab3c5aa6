import math
import re
import sys

import pandas as pd
import pytest

from experiments import demo, gpu_report
from experiments.benchmark.__main__ import SUITES, main
from gpusub import simulators
from tests.conftest import emulated_gpu

# For a suite whose figures are not all times: a column, and the range of its values at toy size.
EXPECTED = {
    "twinning": ("ours over the package's", 0.3, 1.3),
    "ped-accuracy": ("PED", 94, 100),
    "solver": ("passes", 10, 200),
    "solver-cvxpy": ("objectives differ by", 0, 1e-5),
    "solver-large": ("certified efficiency", 0.99, 1),
    "solver-duplicates": ("100 rows, repeated", 0.999, 1),
    "slides-pipeline": ("RMSEP", 0.01, 0.5),
    "slides-accuracy": ("all rows", 0, 0.2),
    "rare-event": ("mean prediction over the true rate", 0.5, 1.5),
    "fits": ("log-likelihood less ours", -0.01, 1e-5),
    "covertype": ("accuracy of the paper's forest (%)", 88, 100),
    "large-designs": ("certified efficiency", 0.99, 1),
}


def tables_in(text):
    """Read each Markdown table as rows that map the heads to the cells."""
    for block in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        heads, _, *lines = (
            [cell.strip() for cell in line[1:-1].split("|")] for line in block.splitlines()
        )
        assert lines
        yield from (dict(zip(heads, line, strict=True)) for line in lines)


def check_figures(suite, printed):
    rows = list(tables_in(printed))
    for row in rows:
        figures = [
            float(cell.rstrip("x"))
            for cell in row.values()
            if re.fullmatch(r"(-?[\d.]+(e.\d+)?|nan|inf)x?", cell)
        ]
        assert (figures or "±" in str(row)) and all(map(math.isfinite, figures)), row
    if suite in EXPECTED:
        head, low, high = EXPECTED[suite]
        values = [float(row[head]) for row in rows if row.get(head)]
        assert values and low <= min(values) and max(values) <= high
    return rows


@pytest.fixture
def toy_data(monkeypatch, tmp_path):
    X, y = simulators.twonorm(3000, 3, random_state=0)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_parquet(tmp_path / "covertype.parquet")
    monkeypatch.setenv("GPUSUB_DATA", str(tmp_path))


@pytest.mark.parametrize("suite", SUITES)
def test_each_benchmark_gives_sound_figures_at_toy_size(suite, capsys, toy_data):
    pytest.importorskip("twinning")
    main([suite, "--toy", "--device", "cpu"])
    assert check_figures(suite, capsys.readouterr().out)


@pytest.mark.parametrize("suite", ["covertype", "gpu-large", "gpu-methods", "kernels"])
def test_the_gpu_reports_benchmarks_run_on_the_gpu_path(suite, capsys, toy_data):
    with emulated_gpu(rapids=False):
        main([suite, "--toy", "--device", "cuda"])
    assert len(check_figures(suite, capsys.readouterr().out)) >= 4


def test_the_gpu_report_carries_on_and_keeps_what_each_step_printed(tmp_path):
    def step(title, code):
        return gpu_report.Step(title, 1, [sys.executable, "-c", f"print('{title} began'); {code}"])

    plan = [
        step("a", "exit(1)"),
        gpu_report.Step("b", 1, ["no such tool"]),
        step("c", "import time; time.sleep(999)"),
        step("d", ""),
    ]
    assert not gpu_report.run(plan, tmp_path / "report.md", 4)
    report = (tmp_path / "report.md").read_text()
    assert re.findall(r"^\w: (\w+)", report, re.MULTILINE) == ["FAILED", "not", "out", "passed"]
    assert "c began" in report
    assert {
        own.command[-1] for own in gpu_report.steps() if "experiments.benchmark" in own.command
    } < set(SUITES)


def test_the_demo_saves_its_picture(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(demo, "REPEATS", 2)
    demo.main(str(tmp_path / "demo.png"))
    uniform, ped = (line for line in capsys.readouterr().out.splitlines() if "accuracy" in line)
    assert ped.split()[3] > uniform.split()[3] and (tmp_path / "demo.png").stat().st_size
