"""The Hydra runner, as its users call it."""

import gc
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra.core.global_hydra import GlobalHydra
from matplotlib.figure import Figure
from omegaconf import OmegaConf
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from experiments import provenance, runner
from experiments.__main__ import main
from experiments.figures import draw
from experiments.gains import verdict
from experiments.learners import PaperForest, as_numbers
from experiments.metrics import Prediction, scores
from experiments.outputs import read_cells
from experiments.report import describe, table
from experiments.schema import register
from experiments.typesetting import latex_tables
from experiments.uncertainty import Uncertainty
from gpusub import PED, Guided, Uniform, simulators
from tests.test_datasets import write_publishers_files

ROOT = Path(__file__).parents[1]
DATA_SETS = sorted({path.stem for path in (ROOT / "conf/data").iterdir()} - {"custom", "file"})
SMALL = "data=ringnorm", "data.n_rows=900", "data.test_rows=200", "learner=logit", "n=50"


@pytest.fixture(scope="module", autouse=True)
def rare_collections():
    """Hydra and matplotlib make many objects, and each collection would walk all the libraries."""
    before = gc.get_threshold()
    gc.set_threshold(200_000)
    yield
    gc.set_threshold(*before)


@pytest.fixture(scope="module")
def data_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_publishers_files(folder)
    X, y = simulators.twonorm(900, 3, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=np.where(X[:, 0] > 1, "a", None), label=y)
    (folder / "regression").mkdir()
    counts = np.random.default_rng(0).poisson(np.exp(1 + X[:, 0] / 2))
    for path in (ROOT / "conf/data").iterdir():
        if "regression/" in path.read_text():
            numeric = frame.drop(columns="kind").assign(label=counts)
            numeric.to_parquet(folder / f"regression/{path.stem}.parquet")
        elif "known_as" in path.read_text() and not path.stem.startswith(("covertype", "harth")):
            frame.to_parquet(folder / f"{path.stem}.parquet")
    names = {"x0": "age", "x1": "education_num", "x2": "hours_per_week"}
    frame.rename(columns=names).assign(sex=["f", "m"] * 450).to_parquet(folder / "adult.parquet")
    (folder / "susy.parquet").unlink()
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch, data_folder):
    """Run in this process, and return the results."""
    monkeypatch.setenv("GPUSUB_DATA", str(data_folder))
    register()

    def run(*words):
        # Drawing outlasts a small run, so only the experiments and a user's file are drawn.
        is_drawn = "toy=true" in words and words[0].startswith(("experiment=", "data=file"))
        monkeypatch.setattr("experiments.job.draw", draw if is_drawn else lambda *_: Figure((1, 1)))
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
    # The next test runs every data set, so one of them is enough here.
    listed = list(OmegaConf.load(ROOT / f"conf/experiment/{name}.yaml").get("datasets", []))
    assert set(listed) <= set(DATA_SETS)
    one_set = [f"datasets=[{listed[0]}]"] if listed else []
    results = run(f"experiment={name}", "toy=true", "repeats=1", *one_set)
    assert len(results) > 1 and {"config", "seed", "versions", "device"} <= set(results)
    assert "| --- |" in (tmp_path / "report.md").read_text()
    assert "\\begin{tabular}" in (tmp_path / "tables.tex").read_text()
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    if name.startswith("ge_"):
        assert not results.config.str.contains('"check_fit": true').any()


def test_every_data_set_runs_and_has_a_panel(run):
    names = [name for name in DATA_SETS if name not in ("chest_split", "chest_subjects")]  # signals
    words = f"datasets=[{','.join(names)}]", "selector=uniform", "learner=svm", "n=60"
    results = run(*words, "toy=true", "repeats=1")
    assert list(results.data) == names and (results.accuracy.isna() == results.r2.notna()).all()
    some = results[results.data.isin(["adult", "diamonds"])]
    titles = [axes.get_ylabel() for axes in draw(some, ["accuracy", "r2"], "curves").axes]
    assert titles == ["Accuracy (%)", "R squared"]


def test_counts_are_numbers_for_every_learner_and_selector(run, tmp_path):
    lists = "learners=[forest,boosted,svm]", "selectors=[uniform,ped,osmac]"
    few = "learner.n_trees=20", "learner.n_jobs=1"
    results = run("data=randhie", *lists, "n=300", "repeats=1", *few)
    assert len(results) == 9 and results.r2.min() > 0.3 and "accuracy" not in results
    report = (tmp_path / "report.md").read_text()
    assert "(R squared 0." in report and "weights for osmac + forest" in report


def test_the_advice_goes_by_the_first_metric():
    row = pd.read_parquet(ROOT / "tests/stored/version1/results.parquet").iloc[[1] * 6]
    uniform = row.assign(
        repeat=[0, 1, 2] * 2, n=[100] * 3 + [400] * 3, data_options="", accuracy=0.8
    )
    uniform = uniform.assign(size=uniform.n.astype(str), log_loss=[0.6] * 3 + [0.4] * 3)
    ped = uniform.assign(selector="ped", accuracy=0.7, log_loss=uniform.log_loss - 0.1)
    results = pd.concat([ped, uniform], ignore_index=True)
    by_loss = describe(results, ["log_loss", "accuracy"], {})
    assert "Use ped with n = 400" in by_loss and "| 100 | Log loss | about 200 |" in by_loss
    by_accuracy = describe(results, ["accuracy", "log_loss"], {})
    assert "Use uniform with n = 100" in by_accuracy and "Nothing beats uniform" in by_accuracy
    assert "fitted without weights" in by_accuracy


def test_latex_tables_keep_names_as_text():
    rows = [["[a_b] | 5% & $x^2$ \\input{f} #~", "-1.5 ± 0.2"], ["ped_paper 1%", ""]]
    lines = latex_tables(f"# R&D\n\n{table(['', '<b>'], rows)}").splitlines()
    assert r"\caption{R\&D}" in lines and r" & \textless{}b\textgreater{} \\" in lines
    assert r"PED as published 1\% &  \\" in lines
    assert (
        r"{[}a\_b{]} \textbar{} 5\% \& \$x\textasciicircum{}2\$ \textbackslash{}input\{f\} "
        r"\#\textasciitilde{} & $-$1.5 $\pm$ 0.2 \\"
    ) in lines


def test_uncertainty_sampling_takes_rows_at_the_boundary():
    X, y = simulators.twonorm(5000, 2, random_state=0)
    sub = Uncertainty(200, LogisticRegression(), rounds=5, random_state=0).select(X, y)
    distance = np.abs(X.sum(axis=1))
    assert len(sub) == 200 and np.median(sub.take(distance)) < np.median(distance) / 3


def test_the_coverage_study_sees_a_wrong_model_and_true_intervals(run):
    real = [f"study.real.{name}=null" for name in ("adult", "covertype", "randhie")]
    sizes = "study.n_rows=3000", "study.n=300", "study.families=[linear]", "repeats=10"
    results = run("experiment=coverage", "selectors=[uniform,iboss]", *sizes, *real)
    failed = results[results.selector == "iboss"].groupby("case").check_failed.mean()
    assert failed["linear, true model"] < 0.3 and failed["linear, wrong model"] > 0.7
    assert 0.85 < results.target.between(results.low, results.high).mean() < 1


def test_every_selector_runs_and_the_papers_options_are_ped_paper(run):
    names = sorted(p.stem for p in (ROOT / "conf/selector").iterdir() if p.stem != "custom")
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

    def counting(cell, *others):
        ran.append(cell.repeat)
        if len(ran) == 3:
            raise KeyboardInterrupt
        return real(cell, *others)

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
        ("-m data=radial n=50,0", "n must be a count"),
        ("-m data=radial selector=uniform selector.n=50,5x", "not '5x'"),
        ("data=radial selector=custom", "Set selector._target_="),
        ("datasets=[custom]", "Set data.generator="),
        ("data=radial selector=custom selector._target_=absent.Mine", "No module named 'absent'"),
        ("data=custom data.generator=absent.rows", "absent.rows cannot be imported"),
        ("data=custom data.generator=equicorrelated data.n_features=2", "must return X and y"),
        ("data=radial selector=ped selector._target_=gpusub.Uniform", "selectors=[ped,custom]"),
        ("data=radial learner=custom learner._target_=builtins.dict", "scikit-learn style"),
        ("data=radial selectors=[uniform,ped] +selector.powr=2", "an option of none"),
        ("data=diamonds learner=logit", "a regression task"),
        ("data=diamonds selector=uncertainty", "needs classes"),
        ("data=bank data.positive=7", "no class 7"),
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
def test_a_multirun_joins_its_jobs(run, monkeypatch, launcher):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    sweep = "selectors=[uniform]", "repeats=2", "seed=0,1", f"hydra/launcher={launcher}"
    assert list(run("-m", *SMALL, *sweep).seed) == [0, 0, 1, 1]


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


@pytest.mark.parametrize(
    ("offset", "unit", "sentinel", "every"),
    [
        (0, 1, -999_999_999, 100),
        (0, 1, 1e300, 100),
        (1e12, 1, -1, 100),
        (0, 1, -999_999_999, 1),
        (0, 1e-12, 9999, 100),
        (0, 1e50, np.inf, 100),
    ],
)
def test_a_forest_can_use_a_column_whatever_its_sentinel_or_units(offset, unit, sentinel, every):
    signal = np.random.default_rng(0).uniform(-1, 1, 400)
    column = np.append(offset + unit * signal, np.full(600 // every, sentinel))
    X, y = as_numbers(pd.DataFrame({"x": column})), column > offset + 0.3 * unit
    assert PaperForest(3).fit(X[200:], y[200:]).score(X[:200], y[:200]) > 0.95


def test_a_flag_survives_two_sentinels_and_plain_numbers_are_unchanged():
    frame = pd.DataFrame({"flag": [0, 1, 1e9, 2e9], "age": [20.5, 31, np.nan, 64]})
    np.testing.assert_array_equal(as_numbers(frame), frame)


OWN_CODE = """
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

import gpusub
from own_helper import rule


class Mine(gpusub.Selector):
    '''Rows at even steps along the first feature, after skipping the lowest.'''

    def __init__(self, n, *, skip=0, random_state=None, device="auto"):
        super().__init__(n, random_state=random_state, device=device)
        self.skip = skip

    def check_parameters(self):
        super().check_parameters()
        if self.skip < 0:
            raise gpusub.InputError("skip must not be negative.")

    def choose(self, run):
        order = np.argsort(run.X[:, 0])[self.skip :]
        steps = (np.arange(run.n) + run.rng.random()) * len(order) / run.n
        # The runner records an efficiency, so the tests can see that the option arrived.
        return gpusub.Choice(order[steps.astype(int)], details={"efficiency": self.skip})


class PaperForest(ClassifierMixin, BaseEstimator):
    def __init__(self, flip=False):
        self.flip = flip

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return rule(X[:, 0]) ^ self.flip


def sorted_rows(n_rows, *, cut=0.0, random_state):
    x = np.sort(np.random.RandomState(random_state).normal(size=n_rows))
    return pd.DataFrame({"x": x, "sign": np.where(x > 0, "plus", "minus")}), x > cut
"""
OWN_SELECTOR = "selector._target_=own_methods.Mine"
OWN_LEARNER = "learner=custom", "learner._target_=own_methods.PaperForest"
OWN_DATA = "data=custom", "data.generator=own_methods.sorted_rows", "data.n_rows=300"


def forget_code():
    """Do what starting another process would."""
    provenance._file_hash.cache_clear()
    provenance._our_files.cache_clear()
    for name in ("own_methods", "own_helper"):
        sys.modules.pop(name, None)


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Give a user's folder, which holds their code."""
    folder = tmp_path / "own"
    folder.mkdir()
    (folder / "own_methods.py").write_text(OWN_CODE)
    (folder / "own_helper.py").write_text("def rule(x):\n    return x > 0\n")
    monkeypatch.syspath_prepend(folder)
    yield folder
    forget_code()


def test_a_users_selector_learner_and_data_run_from_the_command_line(run, own):
    selector = "selector=custom", OWN_SELECTOR, "+selector.skip=3"
    (row,) = run(*OWN_DATA, *OWN_LEARNER, *selector, "n=50", "repeats=1").itertuples()
    assert (row.data, row.selector, row.learner) == ("sorted_rows", "Mine", "PaperForest")
    assert (row.n, row.efficiency, row.n_rows, row.accuracy) == (50, 3, 300, 1)


def test_their_options_are_swept_beside_our_methods(run, own, tmp_path):
    selectors = "selectors=[uniform,custom]", OWN_SELECTOR, "+selector.skip=1,2"
    sweep = "+learner.flip=false,true", "+data.options.cut=0.0", "n=50", "repeats=1"
    results = run("-m", *OWN_DATA, *OWN_LEARNER, *selectors, *sweep)
    sizes = [("Mine", 1), ("Mine", 2), ("uniform", 0)]
    expected = [(*size, accuracy) for size in sizes for accuracy in (0, 1)]
    skips = results.efficiency.fillna(0)
    assert sorted(zip(results.selector, skips, results.accuracy, strict=True)) == expected
    # Each is paired with uniform sampling under its own learner's options.
    assert "| Mine (skip=2, flip=True) | +0.00 |" in (tmp_path / "report.md").read_text()


def test_their_config_folder_is_swept_in_other_processes(own):
    for group, text in {
        "selector": "_target_: own_methods.Mine\nskip: 1",
        "learner": "_target_: own_methods.PaperForest",
        "data": "defaults: [custom, _self_]\ngenerator: own_methods.sorted_rows\nn_rows: 300",
    }.items():
        (own / "conf" / group).mkdir(parents=True)
        (own / "conf" / group / "mine.yaml").write_text(text)
    words = (
        "-m --config-dir conf data=mine learner=mine selectors=[uniform,mine] +selector.skip=2,4 "
        "n=50 repeats=1 device=cpu output_dir=out hydra/launcher=submitit_local"
    )
    command = [sys.executable, "-m", "experiments", *words.split()]
    subprocess.run(command, cwd=own, check=True, env=os.environ | {"PYTHONPATH": str(ROOT)})
    results = pd.read_parquet(own / "out/results.parquet")
    assert list(results.efficiency.fillna(0)) == [0, 2, 4] and set(results.accuracy) == {1}


@pytest.mark.parametrize(
    "learner", ["own_methods.PaperForest", "sklearn.ensemble.ExtraTreesClassifier"]
)
def test_guided_takes_a_users_learner_as_its_student(run, own, monkeypatch, learner):
    students = []

    def select(self, X, y):
        students.append(type(self.estimator).__name__)
        return Uniform(self.n).select(X)

    monkeypatch.setattr(Guided, "select", select)
    words = *SMALL[:3], "n=50", "repeats=1", "selector=guided", "toy=true"
    run(*words, "learners=[forest,custom]", f"learner._target_={learner}")
    assert students == ["NoneType", learner.rpartition(".")[2]]


@pytest.mark.parametrize(
    ("edited", "words"),
    [
        ("ours/kernel.cu", []),
        ("own_methods.py", ["selector=custom", OWN_SELECTOR]),
        ("own_methods.py", OWN_DATA),
        ("own_helper.py", OWN_LEARNER),
    ],
)
def test_edited_code_runs_again_and_its_old_cells_stay(
    run, own, tmp_path, monkeypatch, edited, words
):
    (own / "ours").mkdir()
    (own / "ours/kernel.cu").touch()
    monkeypatch.setattr(provenance, "_OUR_FOLDERS", (*provenance._OUR_FOLDERS, own / "ours"))
    named = {word.partition("=")[0]: word for word in ("selector=uniform", *SMALL, *words)}
    counts = []
    for addition in ("", "", "\n\n"):
        (own / edited).write_text((own / edited).read_text() + addition)
        forget_code()
        run(*named.values(), "repeats=1")
        counts.append(len(list(tmp_path.glob("cells/*"))))
    assert counts == [1, 1, 2]
    both = describe(read_cells(tmp_path.glob("cells/*")), ["accuracy"], {})
    assert "over 1 repeats" in both and "code=" in both


def test_the_first_releases_files_open_whole_and_outlive_a_new_run(run, tmp_path):
    """tests/stored/version1 was written by commit 52de969. Never write it again."""
    stored = ROOT / "tests/stored/version1"
    results = pd.read_parquet(stored / "results.parquet")
    cells = read_cells(stored.glob("cells/*")).sort_values(["repeat", "selector"])
    pd.testing.assert_frame_equal(cells.reset_index(drop=True), results)
    for old in (results, cells):
        assert "| 96.00 | 96.50 ± 1.50 |" in describe(old, ["accuracy"], {})
        assert len(draw(old, ["accuracy"], "curves").axes) == 1

    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    new = run(*SMALL, "selector=uniform", "repeats=1")
    pd.testing.assert_series_equal(new.dtypes[results.columns], results.dtypes)
    assert all(
        (tmp_path / "cells" / p.name).read_text() == p.read_text() for p in stored.glob("cells/*")
    )
    assert "96.50 ± 1.50" in describe(read_cells(tmp_path.glob("cells/*")), ["accuracy"], {})


@pytest.mark.parametrize(
    ("gain", "word"), [(0.7, "reproduced"), (0, "differs"), (-0.7, "differs"), (2, "differs")]
)
def test_a_published_gain_is_reproduced_only_by_a_like_paired_gain(gain, word):
    rng = np.random.default_rng(0)
    row = pd.read_parquet(ROOT / "tests/stored/version1/results.parquet").iloc[[1] * 10]
    # The repeats differ far more than the methods, and our level is not the paper's.
    uniform = row.assign(repeat=range(10), accuracy=rng.normal(0.8, 0.03, 10), data_options="")
    noise = np.resize([0.2, -0.2], 10)
    ped = uniform.assign(selector="ped", accuracy=uniform.accuracy + (gain + noise) / 100)
    paper = {"repeats": 50, "columns": ["ped", "uniform"], "rows": {"twonorm": [88.05, 87.35]}}
    report = describe(
        pd.concat([ped, uniform], ignore_index=True), ["accuracy"], {"accuracy": paper}
    )
    assert f"± 0.07 | +0.70 | {word} |" in report


@pytest.mark.parametrize("published", [0.03, 0.3, 0.7, 1.65])
def test_uniform_sampling_does_not_pass_for_the_papers_method(published):
    assert verdict(0, 0, 10, published, 50) == "differs"
    other_draws = pd.DataFrame(np.random.default_rng(0).normal(0, 0.8, (10, 500)))
    gains = zip(other_draws.mean(), other_draws.sem(), strict=True)
    assert np.mean([verdict(*gain, 10, published, 50) == "reproduced" for gain in gains]) < 0.04


def test_a_learner_that_the_selector_does_not_see_is_still_the_one_scored(run):
    hidden = *SMALL, "selector=group_exchange", "selector.sees_learner=false", "repeats=1"
    free, flat = (run(*hidden, f"learner.ridge={ridge}").log_loss[0] for ridge in (0.001, 1e9))
    assert flat == pytest.approx(np.log(2), abs=0.1) and free != flat
