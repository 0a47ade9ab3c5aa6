"""python -m experiments.demo [PICTURE]: PED beside uniform sampling on simulated data."""

import sys

import numpy as np

from experiments.learners import PaperForest
from gpusub import PED, Uniform, simulators

REPEATS = 5


def main(picture: str = "demo.png") -> None:
    X, y = simulators.radial(100_000, random_state=0)
    X_test, y_test = simulators.radial(20_000, random_state=1)
    print("Selecting 1% of 100,000 rows in three classes. A first run also compiles the kernels.\n")
    for method in (Uniform, PED):
        scores = []
        for seed in range(REPEATS):
            subdata = method(0.01, random_state=seed).select(X, y)
            forest = PaperForest(random_state=seed).fit(subdata.take(X), subdata.take(y))
            scores.append(forest.score(X_test, y_test))
        print(f"{method.__name__:<8} test accuracy {np.mean(scores):.2%} (mean of {REPEATS} runs)")
    subdata.plot().savefig(picture, dpi=90)
    print(f"\n{subdata.summary()}\n\nSaved the strata and the chosen rows in {picture}")


if __name__ == "__main__":
    main(*sys.argv[1:])
