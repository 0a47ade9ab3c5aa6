"""Twinning (Vakayil and Joseph, 2022) within groups of rows: the paper's walk, and a balanced form.

The walk keeps the central row of each neighbourhood, so it seldom keeps a rare value. The balanced
form twins with r = 2, again and again, and lets a coin decide between the twins. Every row of a
group is then kept with the same probability.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpusub.data.coordinates import points_of
from gpusub.data.draws import draw_positions, grouped_order, row_uniforms
from gpusub.data.table import Table
from gpusub.kernels import Array
from gpusub.kernels.interface import MOST_CELL_POINTS, Blocks, Coordinates, bounds_of
from gpusub.sampling.blocks import bisect, inverse_deviations

MOST_POOL_PER_PICK = 48
_LEAST_POOL_PER_PICK = 16
_POOL_CELLS_PER_PICK = 192
# A group that expects this many rows more than it needs falls short once in 10^14.
_SPARE_ROWS = 32
_SMALLEST_CELL = 32
_USUAL_BLOCK = 64
_SMALLEST_RUN = 1024


@dataclass(frozen=True)
class Groups:
    """Rows and their groups, on the device, with each group's size N_l and the n_l that it owes.

    `rows` is None for all the rows of the table.
    """

    rows: Array | None
    of_row: Array
    sizes: np.ndarray
    picks: np.ndarray

    def without(self, table: Table, taken: np.ndarray) -> "Groups":
        """Leave out rows taken before, which count towards the picks, and the finished groups."""
        if not len(taken):
            return self
        xp, have = (
            table.kernels.xp,
            np.bincount(table.on_host(self.of_row, taken), minlength=len(self.sizes)),
        )
        owes = self.picks > have
        is_open = xp.asarray(owes)[self.of_row]
        is_open[xp.asarray(taken)] = False
        rows = xp.flatnonzero(is_open)
        numbers = xp.asarray(np.cumsum(owes) - 1)[self.of_row[rows]]
        return Groups(rows, numbers, (self.sizes - have)[owes], (self.picks - have)[owes])

    def rows_at(self, positions: Array) -> Array:
        return positions if self.rows is None else self.rows[positions]


@dataclass(frozen=True)
class Twinner:
    """Twins the groups of one table. Each method returns row positions, group by group."""

    table: Table
    coordinates: Coordinates
    rng: np.random.Generator
    report: Callable[[float], None]

    def balanced(self, groups: Groups, block_size: int) -> np.ndarray:
        """Thin each group at random, and then halve it by balanced twins until n_l rows are left.

        A halving works within cells of near points. The last halvings have the fewest points and
        matter most, so the cells grow, up to twice `block_size` points.
        """
        kernels, picked = self.table.kernels, [self.table.kernels.xp.zeros(0, np.int64)]
        pool = self._pool(groups, max(1, block_size // _USUAL_BLOCK))
        for rows, points, order, blocks, scales in self._batches(pool, np.float32):
            runs = Blocks(blocks.bounds, blocks.metric, _power_of_two(blocks.sizes / _SMALLEST_RUN))
            order, sizes = bisect(kernels, points, order, runs, scales), blocks.sizes
            while (sizes > blocks.picks).any():
                # The first step goes down to n_l times a power of two, and later ones halve.
                kept = blocks.picks * np.maximum(_power_of_two(sizes / blocks.picks) // 2, 1)
                most = np.clip(
                    2 * block_size * blocks.picks // kept, _SMALLEST_CELL, MOST_CELL_POINTS
                )
                cells = self._cells(sizes, kept, _power_of_two(sizes / most))
                seed = int(self.rng.integers(2**63))
                order, sizes = kernels.thin_cells(points, order, cells, scales, seed), kept
            picked.append(rows[order])
        return kernels.to_host(kernels.xp.concatenate(picked))

    def exact(self, groups: Groups, start: int | None = None) -> np.ndarray:
        """Walk each whole group, removing r rows per pick.

        Where no whole r gives the picks that are owed, steps of floor and ceil N_l / n_l mix.
        """
        ratios = -(-groups.sizes // groups.picks)
        is_whole = -(-groups.sizes // ratios) == groups.picks
        return self._walk(groups, np.where(is_whole, ratios * groups.picks, groups.sizes), start)

    def trimmed(self, groups: Groups) -> np.ndarray:
        """Walk with r = floor(N_l / n_l), then drop the surplus at random, as Singh does."""
        ratios = groups.sizes // groups.picks
        walked = replace(groups, picks=-(-groups.sizes // ratios))
        picked = self._walk(walked, ratios * walked.picks, None)
        return picked[draw_positions(walked.picks, groups.picks, self.rng)]

    def uniform(self, groups: Groups) -> np.ndarray:
        """Draw a simple random sample of each group, with no twinning."""
        kernels = self.table.kernels
        order = grouped_order(kernels, groups.of_row, len(groups.sizes))
        positions = kernels.xp.asarray(draw_positions(groups.sizes, groups.picks, self.rng))
        return kernels.to_host(groups.rows_at(order[positions]))

    def _walk(self, groups: Groups, spans: np.ndarray, start: int | None) -> np.ndarray:
        kernels, picked = self.table.kernels, [self.table.kernels.xp.zeros(0, np.int64)]
        for rows, points, order, blocks, scales in self._batches(groups, np.float64):
            own, spans = np.split(spans, [len(blocks.picks)])
            starts = self.rng.integers(blocks.sizes) if start is None else np.array([start])
            picked.append(rows[kernels.walk(points, order, blocks, scales, starts, own)])
        return kernels.to_host(kernels.xp.concatenate(picked))

    def _cells(self, sizes: np.ndarray, kept: np.ndarray, n_cells: np.ndarray) -> Blocks:
        """Cut group l into `n_cells[l]` equal runs, which together keep `kept[l]` of its points."""
        group = np.repeat(np.arange(len(sizes)), n_cells)
        number_in_group = np.arange(len(group)) - bounds_of(n_cells)[group]
        ends = bounds_of(sizes)[group] + sizes[group] * (number_in_group + 1) // n_cells[group]
        bounds = np.append(0, ends)
        return Blocks(bounds, group, self._shares(np.diff(bounds), group, kept))

    def _shares(self, sizes: np.ndarray, group: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Share each group's total among its consecutive parts, in proportion to their sizes.

        With C_i the group's rows up to part i, of C in all, and u uniform on 0, ..., C - 1, those
        parts get floor((total C_i + u) / C). So each part's share is right on average.
        """
        whole = np.bincount(group, sizes).astype(np.int64)
        so_far = np.cumsum(sizes) - bounds_of(whole)[group]
        given = (totals[group] * so_far + self.rng.integers(whole)[group]) // whole[group]
        return np.diff(bounds_of(totals)[group] + given, prepend=0)

    def _pool(self, groups: Groups, multiple: int) -> Groups:
        """Thin the groups, and deal any that still overfills a batch into random pieces.

        A pool of m rows per pick adds at most 1 / m of uniform sampling's variance. Wide points
        get a smaller pool, since they cost more and leave less to gain. Larger blocks balance
        better, so they get a `multiple` of the pool.
        """
        kernels, xp = self.table.kernels, self.table.kernels.xp
        per_pick = np.clip(
            _POOL_CELLS_PER_PICK // self.coordinates.width, _LEAST_POOL_PER_PICK, MOST_POOL_PER_PICK
        )
        per_pick = min(multiple * per_pick, self._batch_rows // 16)  # so that no piece owes nothing
        wanted = np.minimum(groups.sizes, per_pick * groups.picks + _SPARE_ROWS)
        n_pieces = -(-wanted // self._batch_rows)
        if (wanted == groups.sizes).all() and (n_pieces == 1).all():
            return groups

        # Stretched so that the draws below one are kept.
        stretch = xp.asarray((groups.sizes / wanted).astype(np.float32))[groups.of_row]
        draws = row_uniforms(kernels, len(stretch), self.rng) * stretch
        rows = xp.flatnonzero(draws < 1)
        pieces, first_piece = groups.of_row[rows], bounds_of(n_pieces)
        if (n_pieces > 1).any():
            within = (draws[rows] * xp.asarray(n_pieces)[pieces]).astype(np.int64)
            pieces = xp.asarray(first_piece)[pieces] + within
        sizes = self.table.count_codes(pieces, int(first_piece[-1]))
        group = np.repeat(np.arange(len(n_pieces)), n_pieces)
        return Groups(groups.rows_at(rows), pieces, sizes, self._shares(sizes, group, groups.picks))

    @property
    def _batch_rows(self) -> int:
        return max(
            16 * MOST_POOL_PER_PICK, self.table.kernels.batch_cells // self.coordinates.width
        )

    def _batches(
        self, groups: Groups, dtype: type
    ) -> Iterator[tuple[Array, Array, Array, Blocks, Array]]:
        """Yield runs of groups: their rows, points, order by group, blocks and scales.

        The points stay in row order, so the table is read forwards in either memory order.
        """
        table, kernels, xp = self.table, self.table.kernels, self.table.kernels.xp
        if not len(groups.sizes):
            return
        bounds = bounds_of(groups.sizes)
        _, firsts, batch = np.unique(
            (bounds[:-1] + groups.sizes // 2) // self._batch_rows, True, True
        )
        rows, of_row = groups.rows_at(xp.arange(len(groups.of_row))), groups.of_row
        if len(firsts) > 1:
            by_batch = grouped_order(kernels, xp.asarray(batch)[of_row], len(firsts))
            rows, of_row = rows[by_batch], of_row[by_batch]
        for first, last in zip(firsts, [*firsts[1:], len(batch)], strict=True):
            span = slice(int(bounds[first]), int(bounds[last]))
            own_rows, own_bounds = rows[span], bounds[first : last + 1] - bounds[first]
            points = points_of(table, self.coordinates, own_rows, dtype)
            order = grouped_order(kernels, of_row[span] - int(first), int(last - first))
            blocks = Blocks(own_bounds, np.arange(last - first), groups.picks[first:last])
            scales = inverse_deviations(kernels, points, order, own_bounds)
            yield own_rows, points, order, blocks, scales
            self.report(span.stop / len(rows))


def _power_of_two(at_least: np.ndarray) -> np.ndarray:
    return 2 ** np.ceil(np.log2(np.maximum(at_least, 1))).astype(np.int64)
