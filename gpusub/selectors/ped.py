"""Partition-enabled design of subdata (Singh, 2024): partition, allocate, twin."""

import math
from functools import partial
from typing import Any

import numpy as np

from gpusub.data.coordinates import coordinates_of
from gpusub.data.draws import draw_rows, row_uniforms
from gpusub.data.levels import order_levels
from gpusub.data.table import Rows, Table
from gpusub.data.targets import Labels
from gpusub.kernels.interface import Coordinates
from gpusub.parameters import number_within, one_of, whole_number
from gpusub.results.inference import Weighted
from gpusub.results.pictures import RowsPicture
from gpusub.results.subdata import Choice
from gpusub.sampling.thinning import SPARE_ROWS, rare_class_budget, rows_in_budget
from gpusub.sampling.twinning import MOST_POOL_PER_PICK, Groups, Twinner
from gpusub.selectors.base import Run, Selector
from gpusub.selectors.twinning import WALKED
from gpusub.trees.allocation import apportion, feasible_bounds
from gpusub.trees.growers import Growth, grow_trees, grower_name
from gpusub.trees.strata import Strata, node_sums
from gpusub.trees.tree import Tree, forest_of

MOST_SCORED_ROWS = 5_000_000
_SHALLOWEST_CAP = 3
_MIN_SHARE = {"classification": 0.25, "regression": 0.6}
# A regression tree would give each extreme value a leaf of its own.
_MIN_LEAF = {"classification": 1, "regression": 5}
# A class that expects this many picks is missed less than once in 10^5 selections.
_SAFE_PICKS = 12
_AMPLE_SAMPLE = 4000
_PAPER_TREES = 10
_LARGER_SAMPLE = 6
_FEWEST_POOL_PER_PICK = 8


class PED(Selector):
    """Partition the rows with a small tree, and take more of them where the target varies.

    Stratum l, with N_l rows and Gini impurity G_l, gives n_l rows in proportion to sqrt(N_l G_l).
    For a numeric target, the variance takes the place of G_l. Each row has the weight N_l / n_l.
    `PED.paper` sets the paper's exact algorithm.

    The result's `strata` is a pandas DataFrame with each stratum's rule, size, class shares or
    mean, impurity and allocation. Its `stratum` numbers the stratum of each chosen row.

    Parameters
    ----------
    n, random_state, device
        As for `Selector`.
    sample_size : int, optional
        The rows that each tree is grown on (t_s). None means the paper's sqrt(N), or for classes
        with `share_trees` n / 2, but at most 6 sqrt(N) or 4,000, and at least sqrt(N).
    max_depth : int, optional
        The deepest cap on the trees (t_d). None means log2(sample_size), and at least 3.
    n_trees : int, optional
        The trees per depth cap (t_n). None means the paper's 10, or as few as 2 if the default
        samples are large.
    min_rows : int
        The fewest rows from a stratum (t_h). A tree may have n / min_rows leaves.
    min_share : float, optional
        The part of its proportional share that every stratum gets. The paper's zero starves large
        pure strata, which can lose 20 points to uniform sampling. None means 0.25 for classes, and
        0.6 for numbers, where a few extreme values would otherwise draw most of the rows.
    sampling : {"blocked", "exact", "trimmed", "uniform"}
        How rows are chosen within a stratum: by balanced twinning, the exact walk, the paper's
        walk with a random cut to n_l, or a simple random sample. The walks' weights are biased.
    block_size : int
        The most picks that are balanced together.
    share_trees : bool
        Let one deep tree serve every depth cap, instead of growing trees for each.
    keep_classes : bool
        Give rare classes strata of their own. They may take a twentieth of n beyond their share.
    task : {"auto", "classification", "regression"}
        Whether y is classes or numbers.
    keep_keys : bool
        Count a column that only identifies rows as a feature.

    References
    ----------
    Singh (2024). A model-free subdata selection method for classification. arXiv:2404.19127.

    Examples
    --------
    >>> import gpusub
    >>> X, y = gpusub.simulators.radial(10_000, random_state=0)
    >>> sub = gpusub.PED(200, random_state=0).select(X, y)
    >>> int(sub.strata["size"].sum()), int(sub.strata["allocation"].sum())
    (10000, 200)
    """

    needs_target = on_gpu = grows_selections = True

    def __init__(
        self,
        n: int | float,
        *,
        sample_size: int | None = None,
        max_depth: int | None = None,
        n_trees: int | None = None,
        min_rows: int = 5,
        min_share: float | None = None,
        sampling: str = "blocked",
        block_size: int = 32,
        share_trees: bool = True,
        keep_classes: bool = True,
        task: str = "auto",
        keep_keys: bool = False,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        super().__init__(n, random_state=random_state, device=device)
        self.sample_size = sample_size
        self.max_depth = max_depth
        self.n_trees = n_trees
        self.min_rows = min_rows
        self.min_share = min_share
        self.sampling = sampling
        self.block_size = block_size
        self.share_trees = share_trees
        self.keep_classes = keep_classes
        self.task = task
        self.keep_keys = keep_keys

    @classmethod
    def paper(cls, n: int | float, **options: Any) -> "PED":
        """Set the paper's Algorithms 1 and 2, with none of our departures.

        Returns
        -------
        PED
        """
        exact: dict[str, Any] = {
            "min_share": 0.0,
            "sampling": "trimmed",
            "share_trees": False,
            "keep_classes": False,
        }
        return cls(n, **(exact | options))

    def choose(self, run: Run) -> Choice:
        sample, levels, tree, sums = self._partition(run)
        strata, picks = self._allocate(run, tree, sums)
        pool, groups, rows = self._twin(run, coordinates_of(sample, levels), strata, picks)

        rows = rows[np.argsort(pool.positions_of(rows))]
        stratum = pool.on_host(groups.of_row, rows)
        table = partial(strata.as_frame, groups.picks, pool.features, levels.codes)
        is_sampled = self.sampling in ("blocked", "uniform")
        return Choice(
            rows,
            weights=strata.sizes[stratum] / groups.picks[stratum],
            notes=_notes(strata, groups.picks),
            details={"strata": table, "stratum": stratum},
            inference=(Weighted(stratum) if is_sampled else WALKED)
            if not len(run.included)
            else None,
            source=pool,
            picture=RowsPicture.of(pool, rows, groups.of_row, tree.feature[~tree.is_leaf].tolist()),
        )

    # Algorithm 1: partition.

    def _partition(self, run: Run) -> tuple[Table, Any, Tree, np.ndarray]:
        """Return a sample in memory, its levels' order, the best tree, and its nodes' sums."""
        rows = run.rows
        t_s, t_n = self._tree_sizes(rows, run.n)
        with run.stages.run("encode"):
            wanted = max(t_n * t_s, min(MOST_SCORED_ROWS, rows_in_budget(rows)))
            sample = rows.sample(wanted / len(rows), run.rng)
            levels = order_levels(sample, rows)
        with run.stages.run("grow trees", grower_name(rows.kernels)):
            trees = self._grow_trees(sample, min(t_s, len(sample)), t_n, run.n, run.rng)
        with run.stages.run("score trees"):
            return sample, levels, *purest_tree(rows, sample, trees, run.rng)

    def _tree_sizes(self, rows: Rows, n: int) -> tuple[int, int]:
        """Return t_s and t_n. For the same work, a few trees on larger samples give purer strata.

        But a small n cannot fill their many strata, and on noisy labels then loses to uniform rows.
        For a numeric target, more strata would chase its extreme values.
        """
        N, root = len(rows), math.isqrt(len(rows))
        if self.sample_size or not (self.share_trees and isinstance(rows.target, Labels)):
            return min(N, self.sample_size or root), self.n_trees or _PAPER_TREES
        t_s = min(N, max(root, min(n // 2, _LARGER_SAMPLE * root, _AMPLE_SAMPLE)))
        work = min(_PAPER_TREES * root, 2 * _AMPLE_SAMPLE)
        return t_s, self.n_trees or max(2, round(work / t_s))

    def _grow_trees(
        self, table: Table, t_s: int, t_n: int, n: int, rng: np.random.Generator
    ) -> list[Tree]:
        """Grow t_n trees on t_s rows for each depth from 3 to t_d, with at most n / t_h leaves."""
        t_d = int(self.max_depth or max(_SHALLOWEST_CAP, math.floor(math.log2(t_s))))
        most_leaves = max(1, n // self.min_rows)
        # Splitting never raises the total impurity, so of one tree's caps only the deepest can win.
        depths = range(t_d if self.share_trees else min(_SHALLOWEST_CAP, t_d), t_d + 1)
        trees, min_leaf = [], _MIN_LEAF[table.target.task] if table.target else 1
        for depth in depths:
            samples = [draw_rows(len(table), t_s, rng) for _ in range(t_n)]
            trees += grow_trees(table, samples, Growth(depth, None, min_leaf), rng)
        # The paper's limit of n / t_h leaves. If no tree meets it, the trees are cut back.
        small = [] if self.share_trees else [t for t in trees if t.n_leaves <= most_leaves]
        return small or [tree.cut_to(most_leaves) for tree in trees]

    # Algorithm 2, first part: allocate.

    def _allocate(self, run: Run, tree: Tree, sums: np.ndarray) -> tuple[Strata, np.ndarray]:
        """Return the strata and their n_l. Rare classes, which the paper may miss, stand apart."""
        target, n = run.rows.target, run.n
        assert target is not None
        min_share = _MIN_SHARE[target.task] if self.min_share is None else self.min_share
        strata = Strata.of(target, tree, sums)
        picks = allocate(strata.sizes, strata.total_impurity, n, self.min_rows, min_share)
        if not (self.keep_classes and isinstance(target, Labels)):
            return strata, picks
        is_pure = strata.total_impurity == 0
        is_safe = (picks / strata.sizes) @ strata.sums >= _SAFE_PICKS
        is_safe |= strata.sums[is_pure].any(axis=0)
        apart, reserved = rare_class_budget(
            n * target.counts / target.n_rows, ~is_safe, n, self.min_rows
        )
        if not len(apart):
            return strata, picks
        strata = Strata.of(target, tree, sums, apart)
        if len(strata.sizes) > n:
            strata = Strata.of(
                target, tree.cut_to(1), sums.sum(axis=0, keepdims=True), apart[: n - 1]
            )
        kept = np.concatenate([np.zeros(len(strata.leaves)), reserved[: len(strata.apart)]])
        least = np.where(kept > 0, 1, self.min_rows)
        return strata, allocate(strata.sizes, strata.total_impurity, n, least, min_share, kept)

    # Algorithm 2, second part: twin.

    def _twin(
        self, run: Run, coordinates: Coordinates, strata: Strata, picks: np.ndarray
    ) -> tuple[Table, Groups, np.ndarray]:
        """Choose n_l rows of each stratum, by twinning on the features and the target together."""
        with run.stages.run("stratify"):
            per_pick = np.clip(
                2 * rows_in_budget(run.rows) / run.n, _FEWEST_POOL_PER_PICK, MOST_POOL_PER_PICK
            )
            rates = ((per_pick * picks + SPARE_ROWS) / strata.sizes).astype(np.float32)
            pool = run.rows.sample(
                lambda part: part.kernels.xp.asarray(rates)[strata.of_rows(part)], run.rng
            )
            pool, included = run.with_included(pool)
            of_row = strata.of_rows(pool)
            sizes = (
                strata.sizes if len(pool) == len(run.rows) else pool.count_codes(of_row, len(picks))
            )
            if len(included):
                # The strata that have more than their n_l keep them, and the others share the rest.
                have = np.bincount(pool.on_host(of_row, included), minlength=len(picks))
                picks = apportion(picks**2.0, run.n, have, np.maximum(have, picks))
            groups = Groups(None, of_row, sizes, picks)
        with run.stages.run("twin") as report:
            twinner = Twinner(pool, coordinates, run.rng, report)
            # The paper's lines 3 to 7 are `Twinner.trimmed`, in sampling/twinning.py.
            method = (
                partial(twinner.balanced, block_size=self.block_size)
                if self.sampling == "blocked"
                else getattr(twinner, self.sampling)
            )
            return pool, groups, np.concatenate([included, method(groups.without(pool, included))])

    def partition(self, X: Any, y: Any) -> np.ndarray:
        """Run Algorithm 1 alone.

        Returns
        -------
        ndarray of shape (n_rows,)
            Each row's leaf, in the tree that `select` uses with the same seed.
        """
        with self._running(X, y) as (run, *_):
            assert run.rows.target is not None
            leaves = Strata.of(run.rows.target, *self._partition(run)[2:])
            return np.concatenate(
                [*run.rows.map(lambda part: part.kernels.to_host(leaves.of_rows(part)))]
            )

    def check_parameters(self) -> None:
        super().check_parameters()
        for name in ("min_rows", "block_size"):
            whole_number(name, getattr(self, name))
        for name in ("sample_size", "max_depth", "n_trees"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name))
        for name in ("share_trees", "keep_classes"):
            one_of(name, getattr(self, name), (True, False))
        if self.min_share is not None:
            number_within("min_share", self.min_share, 0, 1)
        one_of("sampling", self.sampling, ("blocked", "exact", "trimmed", "uniform"))

    @property
    def on_dask(self) -> bool:
        return self.sampling in ("blocked", "uniform")


def purest_tree(
    rows: Rows, sample: Table, trees: list[Tree], rng: np.random.Generator
) -> tuple[Tree, np.ndarray]:
    """Find the tree of least total impurity, sum_l N_l G_l, on at most 5 million rows.

    Also returns the target's sums over all rows at each of its nodes.
    """
    assert rows.target is not None
    kernels, scored = sample.kernels, None
    if len(sample) > MOST_SCORED_ROWS:
        draws = row_uniforms(kernels, len(sample), rng)
        scored = kernels.xp.flatnonzero(draws < MOST_SCORED_ROWS / len(sample))[:MOST_SCORED_ROWS]
    forest = forest_of(trees)
    sums = node_sums(forest, sample, scored)
    best = np.add.reduceat(rows.target.total_impurity(sums), forest.roots).argmin()
    sums = sums[forest.roots[best] :][: len(trees[best].left)]
    if rows.target.sizes(sums).sum() < len(rows):
        sums = np.asarray(sum(rows.map(partial(node_sums, forest_of([trees[best]])))))
    return trees[best], sums


def allocate(
    sizes: np.ndarray,
    total_impurity: np.ndarray,
    n: int,
    min_rows: Any,
    min_share: float,
    reserved: Any = 0,
) -> np.ndarray:
    """Return the whole n_l that sum to n and minimise sum_l N_l G_l / n_l.

    Without bounds, that is n_l in proportion to sqrt(N_l G_l). Each stratum gets one row, then
    those `reserved`, then `min_share` of its proportional share, then `min_rows` (t_h). The later
    bounds give way where they exceed n. Rows left when all impure strata are full go to the pure
    ones by size. There must be no more strata than n.
    """
    proportional = np.ceil(min_share * n * (sizes / sizes.sum()) - 1e-9)
    lower, upper = feasible_bounds(
        sizes, n, [np.ones_like(sizes), reserved, proportional, min_rows]
    )
    impure_full = np.where(total_impurity > 0, upper, lower)
    if impure_full.sum() >= n:
        return apportion(total_impurity, n, lower, impure_full)
    return apportion(sizes.astype(np.float64) ** 2, n, impure_full, upper)


def _notes(strata: Strata, picks: np.ndarray) -> list[str]:
    n_rows, name = strata.sizes.sum(), strata.target.impurity_name
    overall = strata.target.total_impurity(strata.sums.sum(axis=0, keepdims=True))[0] / n_rows
    notes = [
        f"Strata: {len(picks):,}, from a tree of depth {strata.tree.depth[-1]}, giving "
        f"{picks.min():,} to {picks.max():,} rows each. "
        f"{name} {overall:.3g} overall, {strata.total_impurity.sum() / n_rows:.3g} within them."
    ]
    return notes + [f"Rare classes kept in strata of their own: {len(strata.apart)}."] * bool(
        len(strata.apart)
    )
