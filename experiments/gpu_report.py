"""python -m experiments.gpu_report [FOLDER]: everything that needs a GPU, in under 8 minutes.

It installs nothing and needs no network. Each step has its share of the time, and what one leaves
goes to the later ones. The output reaches FOLDER/gpu-report.md as it comes.
"""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

SECONDS = 465


class Step(NamedTuple):
    title: str
    share: float
    command: list[str]


def steps() -> list[Step]:
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-m",
        "gpu",
        "--tb=short",
        "--continue-on-collection-errors",
    ]
    benchmark = [sys.executable, "-m", "experiments.benchmark", "--device", "cuda"]
    sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
    kernel_tests = [*pytest, "tests/test_kernels.py", "-k", "not 32_bits"]
    return [
        Step("The installation", 3, [sys.executable, "-m", "gpusub", "check"]),
        Step("Covertype", 2, [*benchmark, "covertype"]),
        Step("The GPU tests", 6, [*pytest, "tests"]),
        Step("The sanitizer: memory", 2, [sanitizer, "--error-exitcode=1", *kernel_tests]),
        Step(
            "The sanitizer: races",
            2,
            [sanitizer, "--error-exitcode=1", "--tool=racecheck", *kernel_tests],
        ),
        Step("The large cases", 5, [*benchmark, "gpu-large"]),
        Step("The kernels beside their floors", 2, [*benchmark, "kernels"]),
        Step("Every selector and fit beside the CPU", 3, [*benchmark, "gpu-methods"]),
    ]


def run(plan: list[Step], report: Path, seconds: float) -> bool:
    """Run every step, whatever became of the others. Returns whether all of them passed."""
    report.parent.mkdir(parents=True, exist_ok=True)
    report.write_text("# GPU report\n", "utf-8")
    end, outcomes = monotonic() + seconds, []
    for number, step in enumerate(plan):
        started = monotonic()
        allowed = (end - started) * step.share / sum(later.share for later in plan[number:])
        with report.open("a", encoding="utf-8") as output:
            print(f"\n## {step.title}\n\n```", file=output, flush=True)
            outcomes.append(_outcome(step.command, allowed, output.fileno()))
            line = f"{step.title}: {outcomes[-1]}, in {monotonic() - started:.0f} s."
            print(f"```\n\n{line}", file=output)
        print(line, flush=True)
    return set(outcomes) == {"passed"}


def _outcome(command: list[str], seconds: float, output: int) -> str:
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    try:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=environment, start_new_session=True
        )
    except OSError as error:
        return f"not run ({error})"
    try:
        return "FAILED" if process.wait(seconds) else "passed"
    except subprocess.TimeoutExpired:
        return "out of time"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


if __name__ == "__main__":
    path = Path(sys.argv[1] if sys.argv[1:] else "outputs", "gpu-report.md")
    has_passed = run(steps(), path, SECONDS)
    print(f"Wrote {path}")
    sys.exit(not has_passed)
