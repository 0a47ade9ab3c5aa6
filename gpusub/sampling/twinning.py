"""Twinning (Vakayil and Joseph, 2022) within groups of rows, exact or in blocks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gpusub.data.coordinates import points_of
from gpusub.data.table import Table
from gpusub.kernels import Array
from gpusub.kernels.interface import Blocks, Coordinates, bounds_of
from gpusub.sampling.blocks import halve_blocks, inverse_deviations
from gpusub.sampling.draws import draw_positions, grouped_order, row_uniforms

POOL_PER_PICK = 64
"""Blocked twinning looks at about this many rows per pick. The noise that thinning to them
adds is at most 1/64 of uniform sampling's variance, and it bounds the work per pick."""


@dataclass(frozen=True)
class Groups:
    """Each row's group, on the device, with each group's size and the rows that it owes."""

    of_row: Array
    sizes: np.ndarray
    picks: np.ndarray


@dataclass(frozen=True)
class Twinner:
    """Twins the groups of one table. Each method returns row positions, group by group."""

    table: Table
    coordinates: Coordinates
    rng: np.random.Generator
    report: Callable[[float], None]

    def blocked(self, groups: Groups, block_size: int) -> np.ndarray:
        """Thin each group, halve it into blocks of at most `block_size` picks, and walk those."""
        kernels, picked = self.table.kernels, []
        for rows, points, order, blocks, scales in self._batches(*self._pool(groups), np.float32):
            order, blocks = halve_blocks(kernels, points, order, blocks, scales, block_size)
            starts = self.rng.integers(blocks.sizes)
            picked.append(rows[kernels.walk(points, order, blocks, scales, starts, blocks.sizes)])
        return kernels.to_host(kernels.xp.concatenate(picked))

    def exact(self, groups: Groups, start: int | None = None) -> np.ndarray:
        """Walk each whole group, removing r rows per pick.

        Where no whole r gives the picks that are owed, steps of floor and ceil N_l / n_l mix.
        """
        ratios = -(-groups.sizes // groups.picks)
        is_whole = -(-groups.sizes // ratios) == groups.picks
        return self._walk_whole(
            groups, np.where(is_whole, ratios * groups.picks, groups.sizes), start
        )

    def trimmed(self, groups: Groups) -> np.ndarray:
        """Walk with r = floor(N_l / n_l), then drop the surplus at random, as Singh does."""
        ratios = groups.sizes // groups.picks
        walked = Groups(groups.of_row, groups.sizes, -(-groups.sizes // ratios))
        picked = self._walk_whole(walked, ratios * walked.picks, None)
        return picked[draw_positions(walked.picks, groups.picks, self.rng)]

    def _walk_whole(self, groups: Groups, spans: np.ndarray, start: int | None) -> np.ndarray:
        kernels, picked = self.table.kernels, []
        everything = kernels.xp.arange(len(self.table))
        for rows, points, order, blocks, scales in self._batches(everything, groups, np.float64):
            own, spans = np.split(spans, [len(blocks.picks)])
            starts = self.rng.integers(blocks.sizes) if start is None else np.array([start])
            picked.append(rows[kernels.walk(points, order, blocks, scales, starts, own)])
        return kernels.to_host(kernels.xp.concatenate(picked))

    def _pool(self, groups: Groups) -> tuple[Array, Groups]:
        """Thin the groups, and deal any that still overfills a batch into random pieces."""
        kernels, xp = self.table.kernels, self.table.kernels.xp
        wanted = np.minimum(groups.sizes, POOL_PER_PICK * groups.picks)
        n_pieces = -(-wanted // self._batch_rows)
        if (wanted == groups.sizes).all() and (n_pieces == 1).all():
            return xp.arange(len(self.table)), groups

        # Stretched so that the draws below one are kept.
        stretch = xp.asarray((groups.sizes / wanted).astype(np.float32))[groups.of_row]
        draws = row_uniforms(kernels, len(self.table), self.rng) * stretch
        rows = xp.flatnonzero(draws < 1)
        pieces = groups.of_row[rows]
        first_piece = bounds_of(n_pieces)
        if (n_pieces > 1).any():
            within = (draws[rows] * xp.asarray(n_pieces)[pieces]).astype(np.int64)
            pieces = xp.asarray(first_piece)[pieces] + within
        sizes = kernels.to_host(xp.bincount(pieces, minlength=int(first_piece[-1])))

        group = np.repeat(np.arange(len(n_pieces)), n_pieces)
        before = bounds_of(sizes)[first_piece]
        share = (np.cumsum(sizes) - before[group]) / np.diff(before)[group]
        owed = bounds_of(groups.picks)[group] + np.rint(share * groups.picks[group])
        return rows, Groups(pieces, sizes, np.diff(owed, prepend=0).astype(np.int64))

    @property
    def _batch_rows(self) -> int:
        return max(16 * POOL_PER_PICK, self.table.kernels.batch_cells // self.coordinates.width)

    def _batches(
        self, rows: Array, groups: Groups, dtype: type
    ) -> Iterator[tuple[Array, Array, Array, Blocks, Array]]:
        """Yield runs of groups: their rows, points, order by group, blocks and scales.

        The points stay in row order, so the table is read forwards in either memory order.
        """
        table, kernels, xp = self.table, self.table.kernels, self.table.kernels.xp
        bounds = bounds_of(groups.sizes)
        _, firsts, batch = np.unique(
            (bounds[:-1] + groups.sizes // 2) // self._batch_rows, True, True
        )
        of_row = groups.of_row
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
