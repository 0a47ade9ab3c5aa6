from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from experiments.learners import PaperForest
from gpusub import PED, Guided, InputError, Uniform, simulators
from gpusub.data.table import Table
from gpusub.guidance.teacher import teach


def accuracy(selector, train, test):
    return PaperForest(50).fit(*selector.fit_resample(*train)).score(*test)


def test_the_teacher_does_not_judge_its_own_training_rows(kernels):
    rng = np.random.default_rng(0)
    table = Table.read(rng.normal(size=(3000, 3)), rng.integers(2, size=3000), kernels)
    is_right = teach(table, 20_000, rng).argmax(axis=1) == table.y
    assert float(is_right.mean()) == pytest.approx(0.5, abs=0.035)


def test_it_gains_twice_what_ped_does_on_noisy_labels():
    train, test = (simulators.ringnorm(20_000, 2, random_state=seed) for seed in (0, 1))
    uniform, ped, guided = (
        np.mean([accuracy(make(400, random_state=seed), train, test) for seed in range(3)])
        for make in (Uniform, PED, partial(Guided, scoring="accuracy"))
    )
    assert guided - uniform > 2 * (ped - uniform) > 0


def test_the_default_serves_every_metric_and_a_learner_that_it_was_not_told_about():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50_000, 4))
    y = rng.logistic(size=len(X)) < X[:, 0] + np.abs(X[:, 1]) * X[:, 2] - 5.1
    train, (X_test, y_test) = (X[:30_000], y[:30_000]), (X[30_000:], y[30_000:])
    for learner in (
        PaperForest(50),
        HistGradientBoostingClassifier(max_iter=40, l2_regularization=1),
        LogisticRegression(),
    ):
        uniform, guided = (
            np.array(
                [
                    learner.fit(*make(1500, random_state=s).fit_resample(*train)).predict_proba(
                        X_test
                    )[:, 1]
                    for s in range(2)
                ]
            )
            for make in (Uniform, Guided)
        )
        losses, aucs = (
            [np.mean([metric(y_test, own) for own in runs]) for runs in (uniform, guided)]
            for metric in (log_loss, roc_auc_score)
        )
        assert aucs[1] > aucs[0] - 0.01
        # A linear model is wrong here, so Guided must be told of it to keep its level.
        assert losses[1] < losses[0] + 0.003 or isinstance(learner, LogisticRegression)
        if isinstance(learner, PaperForest):
            assert guided.mean() == pytest.approx(train[1].mean(), rel=0.2)


def rare_event(n_rows, seed):
    """A 1.7% event in two small clumps, around which a learner spreads what it sees."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    distance = np.minimum(*(np.linalg.norm(X[:, :3] - at, axis=1) for at in (1, -1.2)))
    return X, rng.logistic(size=n_rows) < 2 - 5.2 * distance


@pytest.mark.parametrize("told", [None, LogisticRegression()], ids=repr)
def test_the_student_predicts_a_rare_event_at_its_true_rate(told):
    train, (X_test, y_test) = rare_event(30_000, 0), rare_event(20_000, 1)
    learner = told or PaperForest(50, random_state=0)
    uniform, guided = (
        [
            learner.fit(*make(random_state=s).fit_resample(*train)).predict_proba(X_test)[:, 1]
            for s in range(3)
        ]
        for make in (partial(Uniform, 1000), partial(Guided, 1000, told))
    )
    assert np.mean(guided) == pytest.approx(train[1].mean(), rel=0.2)
    losses = [np.mean([log_loss(y_test, own) for own in runs]) for runs in (uniform, guided)]
    assert losses[1] < losses[0] + 0.003


def test_leaning_towards_auc_takes_more_of_a_rare_class_and_ranks_it_better():
    train, (X_test, y_test) = rare_event(30_000, 0), rare_event(20_000, 1)
    safe, leaning = (
        Guided(600, scoring=s, random_state=0).select(*train) for s in (None, "roc_auc")
    )
    aucs = [
        roc_auc_score(y_test, forest.predict_proba(X_test)[:, 1])
        for own in (safe, leaning)
        for forest in [PaperForest(50, random_state=0).fit(*map(own.take, train))]
    ]
    assert aucs[1] > aucs[0] and leaning.take(train[1]).sum() > safe.take(train[1]).sum()
    assert "overstates how often" in leaning.summary()


def test_a_learner_too_weak_for_its_hard_rows_gains_in_log_loss_and_accuracy():
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (40_000, 3))
    y = rng.logistic(size=len(X)) < 6 * (X[:, 0] + 2 * np.sin(2 * X[:, 1]) * np.sin(2 * X[:, 2]))
    train, (X_test, y_test) = (X[:25_000], y[:25_000]), (X[25_000:], y[25_000:])
    weak = HistGradientBoostingClassifier(learning_rate=0.4, max_iter=12, max_leaf_nodes=10)
    uniform, safe, bold = (
        [
            weak.fit(*make(random_state=s).fit_resample(*train)).predict_proba(X_test)[:, 1]
            for s in range(2)
        ]
        for make in (
            partial(Uniform, 2500),
            partial(Guided, 2500, weak),
            partial(Guided, 2500, weak, scoring="accuracy"),
        )
    )
    losses = [np.mean([log_loss(y_test, own) for own in runs]) for runs in (uniform, safe)]
    accuracies = [np.mean((np.array(runs) > 0.5) == y_test) for runs in (uniform, bold)]
    assert losses[1] < losses[0] - 0.03 and accuracies[1] > accuracies[0] + 0.03


def test_scoring_leans_towards_its_metric():
    rng = np.random.default_rng(0)
    X = rng.random((12_000, 2))
    y = (X[:, 0] > 0.5) ^ (rng.random(len(X)) < 0.2)
    safe, bold = (
        Guided(300, scoring=scoring, rounds=8, random_state=0).select(X, y)
        for scoring in (None, "accuracy")
    )
    noise = [np.mean(own.take(y) != (own.take(X)[:, 0] > 0.5)) for own in (safe, bold)]
    assert noise[1] < 0.1 < noise[0] and "costs the probabilities" in bold.summary()
    assert safe.weights is None and safe.teacher_accuracy == pytest.approx(0.8, abs=0.02)
    rare = rng.random(len(X)) < X[:, 0] ** 4 / 4
    balanced = Guided(300, scoring="balanced_accuracy", rounds=8, random_state=0).fit_resample(
        X, rare
    )
    assert PaperForest(30).fit(*balanced).predict(X)[rare].mean() > 0.6
    with pytest.raises(InputError, match="all be for classes"):
        Guided(5, LinearRegression(), scoring="accuracy").select(X, y)


def test_a_regressor_is_a_student_and_settles_the_task(device):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = np.rint(20 + 3 * X[:, 0] + 5 * rng.normal(size=2000))
    subdata = Guided(60, LinearRegression(), random_state=0, device=device).select(X, y)
    assert subdata.teacher_r2 == pytest.approx(9 / 34, abs=0.06)
    np.testing.assert_allclose(
        LinearRegression().fit(*map(subdata.take, (X, y))).coef_, [3, 0, 0], atol=0.6
    )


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


@pytest.mark.parametrize("estimator", [SVC, OneHotEncoder(), "svm"])
def test_an_estimator_must_be_a_classifier_or_a_regressor(estimator):
    with pytest.raises(InputError, match="must be a scikit-learn classifier"):
        Guided(5, estimator).select(np.eye(9), np.arange(9) % 2)


def test_cuml_grows_the_forests(rapids):
    train, test = (simulators.twonorm(1200, 2, random_state=seed) for seed in (0, 1))
    runs = [Guided(50, rounds=2, random_state=s, device="cuda").select(*train) for s in range(3)]
    assert "cuML" in runs[0].stages["teacher"].ran_on
    scores = [PaperForest(20).fit(*map(own.take, train)).score(*test) for own in runs]
    assert np.mean(scores) > 0.93


@pytest.mark.parametrize(("scoring", "least"), [(None, 0.82), ("accuracy", 0.847)])
def test_covertype(real_data, scoring, least):
    X = pd.read_parquet(real_data / "covertype.parquet")
    X_train, X_test, y_train, y_test = train_test_split(
        X.drop(columns="label"), X["label"], test_size=0.3, random_state=0
    )
    rows = Guided(0.01, scoring=scoring, random_state=0).fit_resample(X_train, y_train)
    assert PaperForest().fit(*rows).score(X_test, y_test) >= least


def test_class_weights_do_not_starve_the_rare_class():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    y = rng.logistic(size=len(X)) < 1.2 * X[:, 0] + X[:, 1] - 4
    subdata = Guided(400, LogisticRegression(class_weight="balanced"), random_state=0).select(X, y)
    assert subdata.take(y).mean() >= y.mean()
