"""Partition-enabled design of subdata (Singh, 2024, arXiv:2404.19127)."""

import math
from typing import Any

import numpy as np

from gpusub.data.coordinates import coordinates_of
from gpusub.data.levels import order_levels
from gpusub.data.table import Table
from gpusub.data.targets import TargetKind
from gpusub.kernels.interface import Coordinates
from gpusub.parameters import number_within, one_of, whole_number
from gpusub.results.subdata import Choice
from gpusub.sampling.draws import draw_uniformly
from gpusub.sampling.twinning import Groups, Twinner
from gpusub.selectors.base import Run, Selector
from gpusub.trees.allocation import allocate
from gpusub.trees.growers import grow_trees, grower_name
from gpusub.trees.strata import Strata, purest_tree, strata_of, total_gini
from gpusub.trees.tree import Tree

_SHALLOWEST_CAP = 3
# A class that expects fewer picks is often missed, so it gets its own stratum from the start.
_FEWEST_EXPECTED_PICKS = 3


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

    def _choose(self, run: Run) -> Choice:
        table = run.table
        with run.stages.run("encode"):
            coordinates = coordinates_of(table, order_levels(table))
        with run.stages.run("grow trees", grower_name(table)):
            trees = self._grow_candidates(run)
        with run.stages.run("score trees"):
            tree = purest_tree(table, trees, run.rng)
            leaves = strata_of(table, tree)

        keeps_classes = self.keep_classes and run.n >= len(table.labels.classes)
        rare = self._likely_missed(leaves, run.n) & keeps_classes
        while True:
            strata = _isolating(table, leaves, rare, run.n)
            picks = allocate(strata.counts, run.n, self.min_rows, self.min_share)
            rows = self._sample(run, coordinates, Groups(strata.of_row, strata.sizes, picks))
            missed = np.bincount(table.on_host(table.labels.values, rows), minlength=len(rare)) == 0
            if not (keeps_classes and missed.any()):
                break
            rare |= missed

        return Choice(
            rows,
            np.repeat(strata.sizes / picks, picks),
            notes=_notes(tree, strata, picks, int(rare.sum())),
            strata=strata.of_row,
            main_features=tree.feature[~tree.is_leaf],
        )

    def _grow_candidates(self, run: Run) -> list[Tree]:
        """Return the trees of Algorithm 1 that have few enough leaves."""
        size = min(len(run.table), self.sample_size or math.isqrt(len(run.table)))
        deepest = int(self.max_depth or max(_SHALLOWEST_CAP, math.floor(math.log2(size))))
        most_leaves = max(1, run.n // self.min_rows)
        # Splitting never raises the total Gini, so of one tree's caps only the deepest can win.
        caps = range(deepest if self.share_trees else min(_SHALLOWEST_CAP, deepest), deepest + 1)
        trees = [t for cap in caps for t in grow_trees(run.table, self.n_trees, size, cap, run.rng)]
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


def _isolating(table: Table, leaves: Strata, rare: np.ndarray, n: int) -> Strata:
    """Give each rare class its own stratum. If n cannot cover the strata then, use the classes."""
    if not rare.any():
        return leaves
    strata = leaves.with_own_strata(table, rare)
    return strata if len(strata.counts) <= n else leaves.with_own_strata(table, np.ones_like(rare))


def _notes(tree: Tree, strata: Strata, picks: np.ndarray, n_rare: int) -> list[str]:
    before = total_gini(strata.counts.sum(axis=0, keepdims=True))[0] / strata.sizes.sum()
    within = total_gini(strata.counts).sum() / strata.sizes.sum()
    notes = [
        f"Strata: {len(picks):,}, from a tree of depth {tree.depth[-1]}, giving {picks.min():,} "
        f"to {picks.max():,} rows each. Gini {before:.3f} overall, {within:.3f} within them."
    ]
    if n_rare:
        notes.append(f"Rare classes kept in strata of their own: {n_rare}.")
    return notes
