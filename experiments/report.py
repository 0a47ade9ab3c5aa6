"""Present results as Markdown: means, standard errors, and the published values beside them."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import pandas as pd

from experiments.gains import paired_with_uniform, verdict, with_learner_options
from gpusub.comparison.advice import advise, curves_of, worth


class Metric(NamedTuple):
    """`better` is 1 for a score, -1 for a loss, and 0 for what does not judge the predictions."""

    title: str
    factor: float = 1
    digits: int = 4
    better: int = 0


METRICS = {
    "accuracy": Metric("Accuracy (%)", 100, 2, 1),
    "balanced_accuracy": Metric("Balanced accuracy (%)", 100, 2, 1),
    "auc": Metric("AUC (%)", 100, 2, 1),
    "teacher_accuracy": Metric("Accuracy of Guided's teacher (%)", 100, 2),
    "error": Metric("Error rate", better=-1),
    "log_loss": Metric("Log loss", better=-1),
    "brier": Metric("Brier score", better=-1),
    "rmsep": Metric("RMSEP", better=-1),
    "r2": Metric("R squared", better=1),
    "rmse": Metric("Root mean squared error", 1, 3, -1),
    "mae": Metric("Mean absolute error", 1, 3, -1),
    "efficiency": Metric("Certified efficiency"),
    "mean_f1": Metric("Mean F1 over classes", 1, 3, 1),
    "positive_f1": Metric("F1 of the positive class", better=1),
    "f1": Metric("F1 by class", 1, 3),
    "precision": Metric("Precision by class", 1, 3),
    "recall": Metric("Recall by class", 1, 3),
    "seconds": Metric("Seconds to select and fit", 1, 2),
    "select_seconds": Metric("Seconds to select", 1, 2),
    "fit_seconds": Metric("Seconds to fit", 1, 2),
}
BY_CLASS = ("f1", "precision", "recall")
_IN_UNITS_OF_Y = ("rmse", "mae")


def measured(results: pd.DataFrame, metrics: list[str]) -> list[str]:
    """Keep the metrics that are one number, and that these results have."""
    return [m for m in metrics if m not in BY_CLASS and m in results and results[m].notna().any()]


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
    sections.append(_use_of_weights(results))
    for name in metrics:
        if name in results and results[name].notna().any():
            sections += [f"## {METRICS[name].title}", *_section(results, name, published.get(name))]
    judging = [name for name in measured(results, metrics) if METRICS[name].better]
    if judging and results.selector.nunique() > 1:
        sections += _published_gains(results, published.get("accuracy"))
        sections += [*_gains(results, judging), *_advice(results, judging)]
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


def _use_of_weights(results: pd.DataFrame) -> str:
    is_weighted = results.config.map(lambda c: bool(json.loads(c)["selector"].get("use_weights")))
    if not is_weighted.any():
        return "Every learner was fitted without weights."
    names = plain(", ".join(results.method[is_weighted].unique()))
    return f"The learner was fitted with the selection's weights for {names}, and for no other."


def _section(results: pd.DataFrame, name: str, published: Any) -> Iterator[str]:
    if name in BY_CLASS:
        results = results.dropna(subset=name).explode(["classes", name])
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
    names = [m for m in metrics if m not in _IN_UNITS_OF_Y]
    rows = []
    for arm, own in paired_with_uniform(results).groupby("arm", sort=False):
        gains = [(METRICS[m].factor * (own[m] - own[f"{m}_0"]), METRICS[m].digits) for m in names]
        rows.append([arm, *(with_error(g.groupby(own.repeat).mean(), d, "+") for g, d in gains)])
    if rows and names:
        yield "## Change from uniform sampling, averaged over the data sets"
        yield table(["", *(METRICS[name].title for name in names)], rows)


def _advice(results: pd.DataFrame, metrics: list[str]) -> Iterator[str]:
    """Judge each data set and learner by its first metric, with the code of `gpusub.compare`."""
    lines, worths = [], []
    results = with_learner_options(results[results["size"] != "all"])
    for (name, *_), own in results.groupby(["set", "learner", "learner_options"], sort=False):
        if not (found := measured(own, metrics)):
            continue
        metric, is_uniform = METRICS[found[0]], own.selector == "uniform"
        repeat = own.groupby(["seed", "repeat"]).ngroup()
        scores = own.assign(selector=own.method, repeat=repeat, score=metric.better * own[found[0]])
        curves, uniform = curves_of(scores), next(iter(own.method[is_uniform]), None)
        # The further sizes of uniform sampling only tell what a choice is worth.
        advice = advise(curves, uniform, (own if is_uniform.all() else own[~is_uniform]).n.max())
        value = f"{metric.title} {metric.better * metric.factor * advice.score:.{metric.digits}f}"
        lines.append(f"- {plain(name)}: {plain(' '.join(advice.sentences(value)))}")
        baseline = curves[curves.selector == uniform]
        for row in curves[curves.selector != uniform].itertuples() if len(baseline) > 1 else []:
            price = worth(baseline.n, baseline.score, row.score)
            worths.append([name, row.selector, f"{row.n:,}", metric.title, price])
    if worths:
        yield "## What each choice is worth in uniform rows"
        yield table(["", "", "n", "judged by", "uniform rows"], worths)
    if lines:
        yield from ["## Which method and size?", "\n".join(lines)]
