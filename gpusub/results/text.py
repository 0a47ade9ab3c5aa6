"""The table of a summary that sets the chosen rows' target beside that of all rows."""

import numpy as np

from gpusub.data.targets import Labels, Response, Target
from gpusub.printing import short_name

_MOST_LINES = 12


def target_lines(target: Target, y: np.ndarray, weights: np.ndarray | None) -> list[str]:
    if isinstance(target, Response):
        return _response_lines(target, y, weights)
    return _class_lines(target, np.bincount(y, minlength=len(target.classes)))


def _class_lines(labels: Labels, chosen: np.ndarray) -> list[str]:
    shown = np.sort(np.argsort(-labels.counts, kind="stable")[:_MOST_LINES])
    names = [short_name(labels.classes[index]) for index in shown]
    width = max(len("class"), *map(len, names))
    lines = [f"{'class':<{width}} {'rows':>13} {'share':>7} {'chosen':>11} {'share':>7}"]
    for name, before, after in zip(names, labels.counts[shown], chosen[shown], strict=True):
        lines.append(
            f"{name:<{width}} {before:>13,} {before / labels.n_rows:>7.2%}"
            f" {after:>11,} {after / chosen.sum():>7.2%}"
        )
    if hidden := len(labels.classes) - len(shown):
        kept = np.count_nonzero(np.delete(chosen, shown))
        lines.append(f"and {hidden} smaller classes, of which {kept} were kept")
    return lines


def _response_lines(response: Response, y: np.ndarray, weights: np.ndarray | None) -> list[str]:
    moments = {"all rows": (response.mean, response.sd), "chosen": (y.mean(), y.std())}
    if weights is not None:
        mean = np.average(y, weights=weights)
        moments["weighted"] = mean, np.average((y - mean) ** 2, weights=weights) ** 0.5
    rows = [f"{name:<9}{mean:>13.6g}{sd:>13.6g}" for name, (mean, sd) in moments.items()]
    return [f"{'y':<9}{'mean':>13}{'sd':>13}", *rows]
