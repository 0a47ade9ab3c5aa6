"""The class table of a summary."""

from dataclasses import dataclass

import numpy as np

from gpusub.printing import short_name

_MOST_LINES = 12


@dataclass(frozen=True)
class ClassCounts:
    classes: np.ndarray
    before: np.ndarray
    after: np.ndarray


def class_lines(counts: ClassCounts) -> list[str]:
    shown = np.sort(np.argsort(-counts.before, kind="stable")[:_MOST_LINES])
    names = [short_name(counts.classes[index]) for index in shown]
    width = max(len("class"), *map(len, names))
    lines = [f"{'class':<{width}} {'rows':>13} {'share':>7} {'chosen':>11} {'share':>7}"]
    for name, before, after in zip(names, counts.before[shown], counts.after[shown], strict=True):
        lines.append(
            f"{name:<{width}} {before:>13,} {before / counts.before.sum():>7.2%}"
            f" {after:>11,} {after / counts.after.sum():>7.2%}"
        )
    if hidden := len(counts.classes) - len(shown):
        kept = np.count_nonzero(np.delete(counts.after, shown))
        lines.append(f"and {hidden} smaller classes, of which {kept} were kept")
    return lines
