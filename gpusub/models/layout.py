"""Where a model's parameters and its information's entries lie.

Every model here has m predictors, each linear in z, so a row's information is W (x) z z' for an
m by m matrix W. A predictor that is constant uses only z's first entry, which is always one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpusub.models.basis import Basis

Pairs = tuple[np.ndarray, np.ndarray]
"""The entries (a, b), with a <= b, that a packed W holds. The rest are zero."""


@dataclass(frozen=True)
class Layout:
    basis: Basis
    constant: np.ndarray
    has_intercept: bool

    def _free(self, columns: int, width: int) -> np.ndarray:
        free = np.zeros((len(self.constant), width), bool)
        free[~self.constant, 1:columns] = True
        free[:, 0] = self.constant | self.has_intercept
        return free

    @cached_property
    def free(self) -> np.ndarray:
        """Predictors by z's entries: where the internal parameters lie."""
        return self._free(self.basis.size, self.basis.padded_size)

    @cached_property
    def public(self) -> np.ndarray:
        """Predictors by x's entries: where the parameters that users see lie."""
        return self._free(1 + len(self.basis.mean), 1 + len(self.basis.mean))

    @cached_property
    def _square(self) -> tuple[np.ndarray, ...]:
        return np.ix_(self.free.ravel(), self.free.ravel())

    @property
    def size(self) -> int:
        return int(self.free.sum())

    @cached_property
    def to_public(self) -> np.ndarray:
        """Maps internal parameters to public ones. A redundant column's row is zero."""
        return self._per_predictor(self.basis.z_from_x.T)

    @cached_property
    def from_public(self) -> np.ndarray:
        return self._per_predictor(self.basis.x_from_z).T

    def public_information(self, internal: np.ndarray) -> np.ndarray:
        return self.from_public.T @ internal @ self.from_public

    def _per_predictor(self, x_by_z: np.ndarray) -> np.ndarray:
        (row_predictor, rows), (predictor, columns) = np.nonzero(self.public), np.nonzero(self.free)
        return x_by_z[np.ix_(rows, columns)] * (row_predictor[:, None] == predictor)

    def grid(self, parameters: np.ndarray) -> np.ndarray:
        """Spread internal parameters out, so that `grid @ z` gives the predictors."""
        grid = np.zeros(self.free.shape)
        grid[self.free] = parameters
        if self.basis.columns.offset is not None:
            grid[:, self.basis.size] = 1
        return grid

    def assemble(self, sums: np.ndarray, pairs: Pairs) -> np.ndarray:
        """Turn the result of `sum_information` into a matrix over the internal parameters.

        With q entries in z, `sums` is pairs by q by q, and holds sum_i W_i[a, b] z z' for (a, b).
        That is the block (a, b) of sum_i W_i (x) z z', which is laid out here as m by q by m by q.
        """
        whole = np.zeros(self.free.shape * 2)
        whole[pairs[0], :, pairs[1]] = whole[pairs[1], :, pairs[0]] = sums
        return whole.reshape(self.free.size, -1)[self._square]

    def forms(self, matrix: np.ndarray, pairs: Pairs) -> np.ndarray:
        """Fold a symmetric G into the forms for which `score_rows` gives tr(G I_i).

        With G_ab the q by q block for predictors a and b, tr(G I_i) = sum_ab W_i[a, b] z' G_ab z.
        A packed W holds a <= b only, so the form is G_ab + G_ab', or G_aa.
        The forms are pairs by q by q.
        """
        whole = np.zeros((self.free.size, self.free.size))
        whole[self._square] = matrix
        blocks = whole.reshape(self.free.shape * 2)[pairs[0], :, pairs[1]]
        halved = np.where(pairs[0] == pairs[1], 0.5, 1)[:, None, None]
        return (blocks + blocks.transpose(0, 2, 1)) * halved

    def matrices(self, z: np.ndarray, w: np.ndarray, pairs: Pairs) -> np.ndarray:
        """Write out the information of a few rows, from their z and packed W on the host."""
        full = np.zeros((z.shape[1], len(self.free), len(self.free)))
        full[:, pairs[0], pairs[1]] = full[:, pairs[1], pairs[0]] = w.T
        predictor, column = np.nonzero(self.free)
        entries = z[column].T
        return full[:, predictor[:, None], predictor] * entries[:, :, None] * entries[:, None, :]
