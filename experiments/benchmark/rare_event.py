"""How often a learner that is trained on Guided's rows predicts a rare event."""

from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from experiments.benchmark.harness import Bench, header, needed_file, row
from experiments.learners import PaperForest, boosted_classifier
from gpusub import Guided, Uniform

_MOST_TEST_ROWS = 50_000


def predicted_rate(bench: Bench) -> None:
    """The event is the class of Covertype whose share is nearest to 1.6%."""
    if not (path := needed_file("covertype")):
        return
    frame = pd.read_parquet(path)
    labels = frame.pop("label")
    event = (labels.value_counts(normalize=True) - 0.016).abs().idxmin()
    X, y = frame.to_numpy(np.float32), (labels == event).to_numpy()
    splits, n_trees = (1, 5) if bench.toy else (3, 100)
    forest = PaperForest(n_trees, device=bench.device, random_state=0)
    boosted = boosted_classifier(n_trees)
    print(f"Class {event} has {y.mean():.1%} of the rows. These are means over {splits} splits:\n")
    header("n", "learner", "selector", "mean prediction over the true rate", "log-loss")
    cases = [
        ("forest", forest, "Uniform", Uniform(1)),
        ("forest", forest, "Guided", Guided(1)),
        ("boosted", boosted, "Uniform", Uniform(1)),
        ("boosted", boosted, "Guided", Guided(1)),
        ("boosted", boosted, "Guided, with it as the estimator", Guided(1, boosted)),
    ]
    for share, (name, learner, choice, selector) in product((0.01, 0.05), cases):
        figures = []
        for seed in range(splits):
            train, test = train_test_split(np.arange(len(y)), test_size=0.3, random_state=seed)
            test = test[:_MOST_TEST_ROWS]
            selector.set_params(n=share, random_state=seed, device=bench.device)
            fitted = clone(learner).fit(*selector.fit_resample(X[train], y[train]))
            chances = fitted.predict_proba(X[test])[:, 1]
            figures.append([chances.mean() / y[test].mean(), log_loss(y[test], chances)])
        row(f"{share:.0%}", name, choice, *np.mean(figures, axis=0).tolist())
