"""Present results as Markdown: means, standard errors, and the published values beside them."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from experiments.gains import paired_with_uniform, verdict


class Metric(NamedTuple):
    title: str
    factor: float = 1
    digits: int = 4


METRICS = {
    "accuracy": Metric("Accuracy (%)", 100, 2),
    "balanced_accuracy": Metric("Balanced accuracy (%)", 100, 2),
    "auc": Metric("AUC (%)", 100, 2),
    "teacher_accuracy": Metric("Accuracy of Guided's teacher (%)", 100, 2),
    "error": Metric("Error rate"),
    "log_loss": Metric("Log loss"),
    "brier": Metric("Brier score"),
    "rmsep": Metric("RMSEP"),
    "efficiency": Metric("Certified efficiency"),
    "mean_f1": Metric("Mean F1 over classes", 1, 3),
    "f1": Metric("F1 by class", 1, 3),
    "precision": Metric("Precision by class", 1, 3),
    "recall": Metric("Recall by class", 1, 3),
    "seconds": Metric("Seconds to select and fit", 1, 2),
    "select_seconds": Metric("Seconds to select", 1, 2),
    "fit_seconds": Metric("Seconds to fit", 1, 2),
}
BY_CLASS = ("f1", "precision", "recall")


def labelled(results: pd.DataFrame) -> pd.DataFrame:
    """Add what a reader sees: each row's data `set`, `method`, and method with size, or `arm`."""

    def bracketed(options: pd.Series) -> pd.Series:
        return options.where(options == "", " (" + options + ")")

    stand_in = results.stand_in_for.where(
        results.stand_in_for == "", "stand-in for " + results.stand_in_for
    )
    method = results.selector + (" + " + results.learner if results.learner.nunique() > 1 else "")
    method += bracketed(results.method_options)
    sizes = results["size"]
    shows_size = sizes.groupby(method).transform("nunique").gt(1) | sizes.str.endswith("%")
    configs = results.config.map(json.loads)
    sets = results.data + bracketed(results.data_options) + bracketed(stand_in)
    sets += bracketed(_differences(configs.map(itemgetter("data")), [sets]))
    options = configs.map(lambda c: c["learner"] | c["selector"] | {"n": c["n"]})
    method += bracketed(_differences(options, [sets, method, sizes]))
    if "code" in results:  # the first release did not record it
        codes = results.code.map(lambda code: {"code": code})
        method += bracketed(_differences(codes, [sets, method, sizes]))
    return results.assign(
        set=sets, method=method, arm=method.where(~shows_size, method + " " + sizes)
    )


def _differences(options: pd.Series, names: list[pd.Series]) -> pd.Series:
    """Spell out what differs among rows of one name, so that a sweep never pools them."""
    texts = pd.Series("", options.index)
    for _, own in options.groupby(names):
        keys = [key for key in own.iloc[0] if len({str(each.get(key)) for each in own}) > 1]
        keys = [key for key in keys if key != "fingerprint"] or keys
        texts[own.index] = [", ".join(f"{key}={each.get(key)}" for key in keys) for each in own]
    return texts


def describe(results: pd.DataFrame, metrics: list[str], published: Any) -> str:
    results = labelled(results)
    runs = results.groupby(["set", "arm"]).size()
    counts = " or ".join(map(str, sorted(set(runs))))
    sections = [f"Each cell is a mean ± its standard error over {counts} repeats."]
    if published:
        sections[0] += " In brackets are the published value and our difference from it."
    for name in metrics:
        if name in results and results[name].notna().any():
            sections += [f"## {METRICS[name].title}", *_section(results, name, published.get(name))]
    if "accuracy" in metrics and results.selector.nunique() > 1:
        sections += _published_gains(results, published.get("accuracy"))
        sections += [*_gains(results, metrics), "## Which method and size?", *_advice(results)]
    return "\n\n".join(sections)


def table(head: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [list(map(plain, head)), ["---"] * len(head), *([*map(plain, row)] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plain(value: object) -> str:
    """Keep users' names from acting as Markdown, as HTML or on a terminal."""
    text = "".join(c if c.isprintable() else " " for c in str(value))
    return re.sub(r"([\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)


def with_error(values: pd.Series, digits: int, sign: str = "") -> str:
    error = f" ± {values.sem():.{digits}f}" if values.count() > 1 else ""
    return f"{values.mean():{sign}.{digits}f}{error}"


def _section(results: pd.DataFrame, name: str, published: Any) -> Iterator[str]:
    if name in BY_CLASS:
        results = results.explode(["classes", name])
        results["set"] += ", class " + results.classes
    metric, known = METRICS[name], _published_values(published)
    values = results[name].astype(float) * metric.factor
    cells = {}
    for key, own in values.dropna().groupby(
        [results.set[values.notna()], results.arm[values.notna()]], sort=False
    ):
        cells[key] = with_error(own, metric.digits)
        if key in known:
            difference = own.mean() - known[key]
            cells[key] += f" ({known[key]:g}, {difference:+.{metric.digits}f})"
    sets, arms = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    if len(arms) > 3 * len(sets):
        yield table(["", *sets], ([a, *(cells.get((s, a), "") for s in sets)] for a in arms))
    else:
        yield table(["", *arms], ([s, *(cells.get((s, a), "") for a in arms)] for s in sets))


def _published_values(published: Any) -> dict[tuple[str, str], float]:
    rows = published["rows"].items() if published else []
    factor = published.get("factor", 1) if published else 1
    return {
        (name, arm): value * factor
        for name, values in rows
        for arm, value in zip(published["columns"], values, strict=True)
        if value is not None
    }


def _published_gains(results: pd.DataFrame, published: Any) -> Iterator[str]:
    """Set our gain over uniform sampling beside the paper's gain over its own uniform column."""
    known, rows, counts = _published_values(published), [], dict[str, Counter[str]]()
    pairs = paired_with_uniform(results).groupby(["set", "method", "arm", "arm_0"], sort=False)
    for (name, method, arm, uniform), own in pairs:
        if (name, arm) in known and (name, uniform) in known:
            gains = 100 * (own.accuracy - own.accuracy_0)
            theirs = known[name, arm] - known[name, uniform]
            word = verdict(gains.mean(), gains.sem(), len(own), theirs, published.get("repeats", 1))
            rows.append([name, arm, with_error(gains, 2, "+"), f"{theirs:+.2f}", word])
            counts.setdefault(method, Counter())[word] += 1
    if rows:
        yield "## Gain over uniform sampling, beside the published gain"
        yield (
            "Gains are in points of accuracy, on the same repeats. By t-tests at 5%, a gain "
            "differs if it can be told from the published one. It is reproduced if it can be told "
            "from zero and not from the published one. Otherwise it is undecided."
        )
        yield table(["", "", "ours", "published", "verdict"], rows)
        words = ["reproduced", "undecided", "differs"]
        yield table(["", *words], ([m, *(count[w] for w in words)] for m, count in counts.items()))


def _gains(results: pd.DataFrame, metrics: list[str]) -> Iterator[str]:
    """Compare with uniform sampling on the same repeats, averaged over the data sets."""
    names = [m for m in metrics if m in ("accuracy", "balanced_accuracy", "auc", "brier")]
    rows = []
    for arm, own in paired_with_uniform(results).groupby("arm", sort=False):
        gains = [(METRICS[m].factor * (own[m] - own[f"{m}_0"]), METRICS[m].digits) for m in names]
        rows.append([arm, *(with_error(g.groupby(own.repeat).mean(), d, "+") for g, d in gains)])
    if rows:
        yield "## Change from uniform sampling, averaged over the data sets"
        yield table(["", *(METRICS[name].title for name in names)], rows)


def _advice(results: pd.DataFrame) -> Iterator[str]:
    lines = []
    for name, own in results[results["size"] != "all"].groupby("set", sort=False):
        arms = own.groupby(["method", "size"]).agg(
            n=("n", "first"), mean=("accuracy", "mean"), error=("accuracy", "sem")
        )
        best = arms.loc[arms["mean"].idxmax()]
        near = arms[arms["mean"] >= best["mean"] - np.nan_to_num(best.error)]
        pick = near.sort_values(["n", "mean"], ascending=[True, False]).iloc[0]
        lines.append(
            f"- {plain(name)}: {plain(pick.name[0])}, n = {pick.n:,.0f} ({pick['mean']:.2%})"
        )
    yield "The fewest rows whose accuracy is within one standard error of the best subdata's:"
    yield "\n".join(lines)
