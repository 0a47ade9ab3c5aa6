"""The Hydra runner, as its users call it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra.core.global_hydra import GlobalHydra
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from experiments import runner
from experiments.__main__ import main
from experiments.learners import PaperForest
from experiments.metrics import Prediction, scores
from experiments.schema import register
from gpusub import PED, simulators
from tests.test_datasets import write_publishers_files

ROOT = Path(__file__).parents[1]
SMALL = "data=ringnorm", "data.n_rows=900", "data.test_rows=200", "learner=logit", "n=50"


@pytest.fixture(scope="module")
def data_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_publishers_files(folder)
    X, y = simulators.twonorm(900, 3, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=np.where(X[:, 0] > 1, "a", None), label=y)
    for path in (ROOT / "conf/data").iterdir():
        if "known_as" in path.read_text() and not path.stem.startswith(("covertype", "harth")):
            frame.to_parquet(folder / f"{path.stem}.parquet")
    (folder / "susy.parquet").unlink()
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch, data_folder):
    """Run in this process, and return the results."""
    monkeypatch.setenv("GPUSUB_DATA", str(data_folder))
    register()

    def run(*words):
        settings = [
            f"output_dir={tmp_path}",
            "device=cpu",
            "hydra/job_logging=none",
            "hydra/hydra_logging=none",
        ]
        monkeypatch.setattr(sys, "argv", ["experiments", *words, *settings])
        GlobalHydra.instance().clear()
        main()
        return pd.read_parquet(tmp_path / "results.parquet")

    return run


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "conf/experiment").iterdir()))
def test_every_experiment_runs_at_toy_size(run, tmp_path, name):
    results = run(f"experiment={name}", "toy=true", "repeats=1")
    assert len(results) > 1 and {"config", "seed", "versions", "device"} <= set(results)
    assert "| --- |" in (tmp_path / "report.md").read_text()
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_every_selector_runs_and_the_papers_options_are_ped_paper(run):
    names = sorted(p.stem for p in (ROOT / "conf/selector").iterdir())
    results = run(*SMALL, "toy=true", "repeats=1", f"selectors=[{','.join(names)}]")
    assert list(results.selector) == names and results.data_seed.nunique() == 1
    options = json.loads(results.set_index("selector").config["ped_paper"])["selector"]
    expected = PED.paper(None, n_trees=5).get_params()
    assert all(options[key] == expected[key] for key in options.keys() & expected.keys())


def test_published_values_stand_beside_ours(run, tmp_path):
    results = run(
        "experiment=ped_table1", "datasets=[twonorm]", "selectors=[uniform]", "n=1%", "repeats=2"
    )
    mean = 100 * results.accuracy.mean()
    assert f"(97.1, {mean - 97.1:+.2f})" in (tmp_path / "report.md").read_text()
    run("experiment=ped_table1", *SMALL, "n=1%", "selector=uniform", "repeats=1")
    assert "(71.2," not in (tmp_path / "report.md").read_text()


def test_a_killed_sweep_resumes_and_a_changed_one_starts_afresh(run, monkeypatch):
    ran, real = [], runner._run

    def counting(cell, splits):
        ran.append(cell.repeat)
        if len(ran) == 3:
            raise KeyboardInterrupt
        return real(cell, splits)

    monkeypatch.setattr(runner, "_run", counting)
    with pytest.raises(KeyboardInterrupt):
        run(*SMALL, "selector=ped", "repeats=4")
    assert list(run(*SMALL, "selector=ped", "repeats=4").repeat) == [0, 1, 2, 3]
    assert ran == [0, 1, 2, 2, 3]
    for change in ("selector.min_rows=2", "learner.ridge=1", "data.n_features=3", "seed=1"):
        ran[:] = [0] * 3
        run(*SMALL, "selector=ped", "repeats=1", change)
        assert len(ran) == 4, change


def test_a_users_file_gets_advice_and_is_read_again_when_it_changes(run, tmp_path):
    X, y = simulators.twonorm(600, 2, random_state=0)
    path = tmp_path / "<b>|$x^{$.csv"
    words = (
        "data=file",
        f"data.path='{path}'",
        "data.target=Class",
        "toy=true",
        "n=0.2",
        "repeats=1",
    )
    frame = pd.DataFrame(X).add_prefix("x").assign(Class=np.where(y, "yes", "no"))
    frame.to_csv(path, sep=";", index=False)
    assert run(*words).accuracy.min() > 0.9
    report = (tmp_path / "report.md").read_text()
    assert "Which method and size?" in report and "<b>" not in report
    frame.assign(Class=np.roll(frame.Class, 1)).to_csv(path, index=False)
    assert run(*words).accuracy.max() < 0.7


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("data=radial repeets=3", "repeets"),
        ("data=radial repeats=many", "many"),
        ("data=radial selector=ped selector.n_tres=3", "n_tres"),
        ("data=radial selector=ped selector.n_trees=0", "n_trees must"),
        ("data=radial selectors=[uniform,pde]", "selector/pde"),
        ("data=radial selector=[uniform,ped]", "takes one name"),
        ("data=radial n=200000", "more than the 100,000"),
        ("data=radial metrics=[acuracy]", "No metric"),
        ("data=radial data.n_features=3", "cannot run"),
        ("data=file data.path=nowhere.csv", "nowhere.csv: no such file"),
        ("data=susy data.folder=nowhere", "holds no SUSY.csv"),
        ("data=bank data.drop=[nope]", "no column 'nope'"),
        ("data=bank data.path=own.csv", "only with data=file"),
        ("data=radial learner=forest learner.n_trees=0", "learner forest"),
        ("repeats=1", "Name an experiment"),
    ],
)
def test_a_mistake_is_one_message_before_any_work(run, tmp_path, capsys, words, message):
    with pytest.raises(SystemExit):
        run(*words.split())
    printed = capsys.readouterr().err
    assert message in printed and "Traceback" not in printed
    assert not (tmp_path / "cells").exists()


@pytest.mark.parametrize("launcher", ["basic", "joblib", "submitit_local"])
def test_a_multirun_joins_its_jobs(tmp_path, launcher):
    words = (
        "-m",
        *SMALL,
        "selectors=[uniform]",
        "repeats=2",
        "seed=0,1",
        f"hydra/launcher={launcher}",
    )
    command = [sys.executable, "-m", "experiments", *words, f"output_dir={tmp_path}"]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    assert list(pd.read_parquet(tmp_path / "results.parquet").seed) == [0, 0, 1, 1]


@pytest.mark.parametrize("choice", ["-m data=radial,twonorm", "datasets=[radial,twonorm]"])
def test_an_option_applies_to_every_swept_or_listed_choice(run, choice):
    results = run(
        *choice.split(), "data.n_rows=700", "selector=uniform", "learner=logit", "n=50", "repeats=1"
    )
    assert list(results.data) == ["radial", "twonorm"] and list(results.n_rows) == [700, 700]


def test_a_sweep_never_pools_different_configs(run, tmp_path, data_folder):
    path = f"data.path={data_folder / 'bank.parquet'}"
    run(
        "-m",
        "data=file",
        path,
        "data.drop=[],[x0]",
        "least_n=20,50",
        "selector=uniform",
        "learner=svm",
        "n=0.01",
        "repeats=2",
    )
    report = (tmp_path / "report.md").read_text()
    assert "over 2 repeats" in report and "x0" in report and "n=50" in report


def test_metrics_equal_scikit_learns():
    X, y = simulators.waveform(900, random_state=0)
    model = LogisticRegression().fit(X[:60].round(), y[:60])
    ours = scores(
        [Prediction.of(model, X[part], y[part], None) for part in np.split(np.arange(900), 3)]
    )
    shares, predicted = model.predict_proba(X), model.predict(X)
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "auc": metrics.roc_auc_score(y, shares, multi_class="ovr"),
        "log_loss": metrics.log_loss(y, shares),
        "brier": ((shares - np.eye(3)[y]) ** 2).sum(axis=1).mean(),
        "f1": metrics.f1_score(y, predicted, average=None),
        "precision": metrics.precision_score(y, predicted, average=None),
    }
    for name, value in expected.items():
        np.testing.assert_allclose(ours[name], value, err_msg=name)


def test_the_forest_is_cumls_on_a_gpu(rapids):
    X, y = simulators.twonorm(600, 7, random_state=0)
    X[0, 0] = np.nan
    forest = PaperForest(10, device="cuda").fit(X, 5 * y - 2)
    assert "sklearn" not in type(forest.forest_).__module__ and forest.score(X, 5 * y - 2) > 0.9
