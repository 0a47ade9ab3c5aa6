"""Gains over uniform sampling on the same repeats, and whether they are the paper's."""

import json

import numpy as np
import pandas as pd
from scipy import stats


def with_learner_options(results: pd.DataFrame) -> pd.DataFrame:
    learners = results.config.map(lambda config: str(json.loads(config)["learner"]))
    return results.assign(learner_options=learners)


def paired_with_uniform(results: pd.DataFrame) -> pd.DataFrame:
    """Put beside each row that of uniform sampling with the same data and learner, as `*_0`."""
    results = with_learner_options(results)
    pair = ["set", "learner", "learner_options", "size", "seed", "repeat"]
    uniform = results[results.selector == "uniform"].drop_duplicates(pair)
    return results[results.selector != "uniform"].merge(uniform, on=pair, suffixes=("", "_0"))


def verdict(gain: float, error: float, repeats: int, published: float, its_repeats: int) -> str:
    """Compare our mean paired gain, of standard `error`, with a published gain.

    It "differs" if a t-test at 5% tells the two apart. The paper gives no errors, so its repeats
    are taken to vary as ours do. It is "reproduced" if it does not differ, and a second test tells
    it from zero on the paper's side, which uniform sampling cannot pass but by a chance of 2.5%.
    Otherwise it is "undecided".
    """
    if repeats < 2:
        return "undecided"
    margin = stats.t.ppf(0.975, repeats - 1) * error
    if abs(gain - published) > margin * np.sqrt(1 + repeats / its_repeats):
        return "differs"
    return "reproduced" if gain * np.sign(published) > margin else "undecided"
