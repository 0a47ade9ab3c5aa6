"""Partition-enabled design of subdata (Singh, 2024, arXiv:2404.19127)."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gpusub.data.coordinates import coordinates_of
from gpusub.data.levels import order_levels
from gpusub.data.table import Table
from gpusub.data.targets import TargetKind
from gpusub.kernels.interface import Coordinates
from gpusub.parameters import number_within, one_of, whole_number
from gpusub.results.subdata import Choice
from gpusub.sampling.draws import draw_rows, draw_uniformly
from gpusub.sampling.thinning import SPARE_ROWS, rows_in_budget, thinned
from gpusub.sampling.twinning import POOL_PER_PICK, Groups, Twinner
from gpusub.selectors.base import Run, Selector
from gpusub.trees.allocation import allocate
from gpusub.trees.growers import Growth, grow_trees, grower_name
from gpusub.trees.strata import MOST_SCORED_ROWS, Strata, purest_tree, total_gini
from gpusub.trees.tree import Tree

_SHALLOWEST_CAP = 3
# A class that expects fewer picks is often missed, so it gets its own stratum from the start.
_FEWEST_EXPECTED_PICKS = 3
_FEWEST_PER_PICK = 8


class PED(Selector):
    """Partition the rows with a small tree, and take more of them where the classes mix.

    Stratum l, with N_l rows and Gini impurity G_l, gives n_l rows in proportion to
    sqrt(N_l G_l). Each has the weight N_l / n_l. `PED.paper` sets the paper's exact algorithm.

    Parameters
    ----------
    n : a row count, or a fraction of the rows.
    sample_size : rows that each tree is grown on (t_s). None means sqrt(N).
    max_depth : the deepest cap on the trees (t_d). None means log2(sample_size), at least 3.
    n_trees : trees per depth cap (t_n).
    min_rows : the fewest rows from a stratum (t_h). A tree may have n / min_rows leaves.
    min_share : the part of its proportional share that every stratum gets. The paper's zero
        starves large pure strata, which can lose 20 points to uniform sampling.
    sampling : how rows are chosen within strata. "blocked" and "exact" are twinning in blocks or
        in one walk, "trimmed" is the paper's exact walk with a random cut to n_l, and "uniform"
        is a simple random sample.
    block_size : the most picks per block in blocked twinning.
    share_trees : let one deep tree serve every depth cap, instead of growing trees for each.
    keep_classes : keep a row of every class when n allows, by giving rare ones their own strata.
    random_state : a seed, a NumPy generator, or None for fresh randomness.
    device : "auto", "cuda" or "cpu".
    """

    def __init__(
        self,
        n: int | float,
        *,
        sample_size: int | None = None,
        max_depth: int | None = None,
        n_trees: int = 10,
        min_rows: int = 5,
        min_share: float = 0.25,
        sampling: str = "blocked",
        block_size: int = 32,
        share_trees: bool = True,
        keep_classes: bool = True,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        self.n = n
        self.sample_size = sample_size
        self.max_depth = max_depth
        self.n_trees = n_trees
        self.min_rows = min_rows
        self.min_share = min_share
        self.sampling = sampling
        self.block_size = block_size
        self.share_trees = share_trees
        self.keep_classes = keep_classes
        self.random_state = random_state
        self.device = device

    @classmethod
    def paper(cls, n: int | float, **options: Any) -> "PED":
        """Return the paper's Algorithms 1 and 2, with none of our departures."""
        exact: dict[str, Any] = {
            "min_share": 0.0,
            "sampling": "trimmed",
            "share_trees": False,
            "keep_classes": False,
        }
        return cls(n, **(exact | options))

    def target_kind(self) -> TargetKind:
        return "classes"

    def check_parameters(self) -> None:
        for name in ("n_trees", "min_rows", "block_size"):
            whole_number(name, getattr(self, name))
        for name in ("sample_size", "max_depth"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name))
        for name in ("share_trees", "keep_classes"):
            one_of(name, getattr(self, name), (True, False))
        number_within("min_share", self.min_share, 0, 1)
        one_of("sampling", self.sampling, ("blocked", "exact", "trimmed", "uniform"))

    def scales_out(self) -> bool:
        return self.sampling in ("blocked", "uniform")

    def partition(self, X: Any, y: Any) -> np.ndarray:
        """Return each row's leaf in the tree that `select` uses with the same seed."""
        with self._running(X, y) as run:
            table, _, tree, counts = self._partition(run)
            leaves = Strata.of(tree, counts)
            return np.concatenate(
                [*table.map(lambda part: part.kernels.to_host(leaves.of_rows(part)))]
            )

    def _choose(self, run: Run) -> Choice:
        table, coordinates, tree, counts = self._partition(run)
        keeps_classes = self.keep_classes and run.n >= len(table.labels.classes)
        rare = self._likely_missed(Strata.of(tree, counts), run.n) & keeps_classes
        while True:
            strata = Strata.of(tree, counts, rare)
            if len(strata.counts) > run.n:
                strata = Strata.of(tree, counts, np.ones_like(rare))
            picks = allocate(strata.counts, run.n, self.min_rows, self.min_share)
            with run.stages.run("stratify"):
                pool, groups = _pool(table, strata, picks, run.rng)
            rows = self._sample(replace(run, table=pool), coordinates, groups)
            missed = np.bincount(pool.on_host(pool.labels.values, rows), minlength=len(rare)) == 0
            if not (keeps_classes and missed.any()):
                break
            rare |= missed

        return Choice(
            rows,
            np.repeat(strata.sizes / picks, picks),
            notes=_notes(strata, picks, int(rare.sum())),
            source=pool,
            strata=groups.of_row,
            main_features=tree.feature[~tree.is_leaf],
        )

    def _partition(self, run: Run) -> tuple[Table, Coordinates, Tree, np.ndarray]:
        """Return the table with its levels in order, its coordinates, and Algorithm 1's result."""
        table = sample = run.table
        size = min(len(table), self.sample_size or math.isqrt(len(table)))
        with run.stages.run("encode"):
            if table.is_split:
                wanted = max(self.n_trees * size, min(MOST_SCORED_ROWS, rows_in_budget(table)))
                sample = thinned(table, wanted / len(table), run.rng)
            levels = order_levels(sample)
            coordinates = coordinates_of(sample, levels)
            table = table.recoded(levels.codes) if table.is_split else table
        with run.stages.run("grow trees", grower_name(table)):
            trees = self._grow_candidates(replace(run, table=sample), min(size, len(sample)))
        with run.stages.run("score trees"):
            return table, coordinates, *purest_tree(table, sample, trees, run.rng)

    def _grow_candidates(self, run: Run, size: int) -> list[Tree]:
        """Return the trees of Algorithm 1 that have few enough leaves."""
        deepest = int(self.max_depth or max(_SHALLOWEST_CAP, math.floor(math.log2(size))))
        most_leaves = max(1, run.n // self.min_rows)
        # Splitting never raises the total Gini, so of one tree's caps only the deepest can win.
        caps = range(deepest if self.share_trees else min(_SHALLOWEST_CAP, deepest), deepest + 1)
        trees = []
        for cap in caps:
            samples = [draw_rows(len(run.table), size, run.rng) for _ in range(self.n_trees)]
            trees += grow_trees(run.table, [samples], Growth(max_depth=cap), run.rng)
        small = [] if self.share_trees else [t for t in trees if t.n_leaves <= most_leaves]
        return small or [tree.cut_to(most_leaves) for tree in trees]

    def _likely_missed(self, strata: Strata, n: int) -> np.ndarray:
        picks = allocate(strata.counts, n, self.min_rows, self.min_share)
        expected = (picks / strata.sizes) @ strata.counts
        # With few picks per class, isolating them all would leave nothing of the tree.
        return expected < min(_FEWEST_EXPECTED_PICKS, n / (4 * len(expected)))

    def _sample(self, run: Run, coordinates: Coordinates, groups: Groups) -> np.ndarray:
        if self.sampling == "uniform":
            with run.stages.run("sample", "NumPy"):
                kernels = run.table.kernels
                return draw_uniformly(kernels, groups.of_row, groups.sizes, groups.picks, run.rng)
        with run.stages.run("twin") as report:
            twinner = Twinner(run.table, coordinates, run.rng, report)
            if self.sampling == "blocked":
                return twinner.blocked(groups, self.block_size)
            return twinner.exact(groups) if self.sampling == "exact" else twinner.trimmed(groups)


def _pool(
    table: Table, strata: Strata, picks: np.ndarray, rng: np.random.Generator
) -> tuple[Table, Groups]:
    """Return rows in memory to choose from: all, or a random part of each stratum if split."""
    if not table.is_split:
        return table, Groups(strata.of_rows(table), strata.sizes, picks)
    per_pick = np.clip(2 * rows_in_budget(table) / picks.sum(), _FEWEST_PER_PICK, POOL_PER_PICK)
    rates = ((per_pick * picks + SPARE_ROWS) / strata.sizes).astype(np.float32)
    pool = thinned(table, lambda part: part.kernels.xp.asarray(rates)[strata.of_rows(part)], rng)
    of_row = strata.of_rows(pool)
    return pool, Groups(of_row, pool.kernels.to_host(pool.kernels.xp.bincount(of_row)), picks)


def _notes(strata: Strata, picks: np.ndarray, n_rare: int) -> list[str]:
    before = total_gini(strata.counts.sum(axis=0, keepdims=True))[0] / strata.sizes.sum()
    within = total_gini(strata.counts).sum() / strata.sizes.sum()
    notes = [
        f"Strata: {len(picks):,}, from a tree of depth {strata.tree.depth[-1]}, giving "
        f"{picks.min():,} to {picks.max():,} rows each. "
        f"Gini {before:.3f} overall, {within:.3f} within them."
    ]
    if n_rare:
        notes.append(f"Rare classes kept in strata of their own: {n_rare}.")
    return notes
