import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from experiments.learners import PaperForest
from gpusub import PED, Guided, InputError, Uniform, simulators
from gpusub.data.table import Table
from gpusub.guidance.teacher import Teacher


def accuracy(selector, train, test):
    return PaperForest(50).fit(*selector.fit_resample(*train)).score(*test)


def test_the_teacher_does_not_judge_its_own_training_rows(kernels):
    rng = np.random.default_rng(0)
    table = Table.read(rng.normal(size=(3000, 3)), rng.integers(2, size=3000), kernels)
    assert Teacher.fit(table, rng).verdicts().accuracy == pytest.approx(0.5, abs=0.035)


def test_it_gains_twice_what_ped_does_on_noisy_labels():
    train, test = (simulators.ringnorm(20_000, 2, random_state=seed) for seed in (0, 1))
    uniform, ped, guided = (
        np.mean([accuracy(make(400, random_state=seed), train, test) for seed in range(3)])
        for make in (Uniform, PED, Guided)
    )
    assert guided - uniform > 2 * (ped - uniform) > 0


def test_a_weak_teacher_gives_way_on_clean_labels_only(monkeypatch):
    monkeypatch.setattr("gpusub.guidance.teacher._ROWS_PER_TREE", 200)
    rng = np.random.default_rng(0)
    X = rng.random((12_000, 2))
    clean = (X[:, 1] > 0.5 + 0.3 * np.sin(60 * X[:, 0])).astype(int)
    noisy = (X[:, 0] > 0.5) ^ (rng.random(len(X)) < 0.2)
    assert "gave way" in Guided(1500, random_state=0).select(X, clean).summary()
    subdata = Guided(300, random_state=0).select(X, noisy)
    assert "vetoed" in subdata.summary() and "prediction, not inference" in subdata.summary()
    assert np.mean(subdata.take(noisy) != (subdata.take(X)[:, 0] > 0.5)) < 0.1
    assert subdata.weights is None and subdata.teacher_accuracy == pytest.approx(0.8, abs=0.02)


def test_classes_that_the_teacher_never_predicts_are_kept(device):
    X, y = simulators.twonorm(3000, 2, random_state=0)
    y[:40], y[40] = 2, 3
    assert set(Guided(30, random_state=0, device=device).select(X, y).take(y)) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(class_weight={"a": 1, "b": 2, "c": 1}),
        SVC(decision_function_shape="ovo"),
        RidgeClassifier(),
        ExtraTreesClassifier(10),
        OutputCodeClassifier(SVC(), code_size=4),
    ],
)
def test_any_classifier_is_a_student(estimator):
    X, codes = simulators.waveform(2500, random_state=0)
    y = np.array(list("abc"))[codes]
    first, again = (Guided(150, estimator, random_state=0).select(X, y) for _ in range(2))
    np.testing.assert_array_equal(first.indices, again.indices)
    assert "refused" not in first.summary() and not hasattr(estimator, "classes_")
    assert SVC().fit(first.take(X), first.take(y)).score(X, y) > 0.78


def test_a_pipeline_gets_the_callers_frame_and_a_bare_estimator_numbers(device):
    X, y = simulators.twonorm(1500, 2, random_state=0)
    frame = pd.DataFrame({"x": X[:, 0], "side": np.where(X[:, 1] > 0, "up", "down")})
    by_name = make_column_transformer((OneHotEncoder(), ["side"]), remainder="passthrough")
    pipeline = make_pipeline(by_name, LogisticRegression())
    assert (
        "refused"
        not in Guided(60, pipeline, random_state=0, device=device).select(frame, y).summary()
    )
    frame.loc[700, "x"] = np.nan
    assert "refused" in Guided(60, SVC(), random_state=0, device=device).select(frame, y).summary()


def test_an_estimator_may_refuse_the_first_few_rows_but_not_all():
    X, y = simulators.twonorm(2000, 10, random_state=0)
    subdata = Guided(100, QuadraticDiscriminantAnalysis(), random_state=0).select(X, y)
    assert "The estimator failed" in subdata.summary() and "refused" not in subdata.summary()
    assert QuadraticDiscriminantAnalysis().fit(*map(subdata.take, (X, y))).score(X, y) > 0.9
    with pytest.raises(InputError, match=r"cannot be fitted.*'C' parameter"):
        Guided(100, SVC(C=-1)).select(X, y)
    assert (
        len(Guided(30, SVC(), random_state=0).select(X, pd.Series(y / 2, dtype="category"))) == 30
    )


@pytest.mark.parametrize("estimator", [SVC, LinearRegression(), "svm"])
def test_an_estimator_must_be_a_classifier(estimator):
    with pytest.raises(InputError, match="must be a scikit-learn classifier"):
        Guided(5, estimator).select(np.eye(9), np.arange(9) % 2)


def test_cuml_grows_the_forests(rapids):
    train, test = (simulators.twonorm(1200, 2, random_state=seed) for seed in (0, 1))
    subdata = Guided(50, rounds=2, random_state=0, device="cuda").select(*train)
    assert "cuML" in subdata.stages["teacher"].ran_on
    assert PaperForest(20).fit(*map(subdata.take, train)).score(*test) > 0.93


def test_covertype(real_data):
    X = pd.read_parquet(real_data / "covertype.parquet")
    y, found = X.pop("label"), []
    for seed in range(3):
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
        rows = Guided(0.01, random_state=seed).fit_resample(X_train, y_train)
        found.append(PaperForest().fit(*rows).score(X_test, y_test))
    assert np.mean(found) >= 0.825
