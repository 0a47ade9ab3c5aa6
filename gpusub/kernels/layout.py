"""Present a matrix in any memory order to a kernel in one way."""

from gpusub.kernels.interface import Array


def steps_of(matrix: Array) -> tuple[int, int]:
    """Return the distance in elements from one row to the next, and from one column."""
    row_bytes, column_bytes = matrix.strides
    return row_bytes // matrix.itemsize, column_bytes // matrix.itemsize


def has_plain_steps(matrix: Array) -> bool:
    """Say whether kernels can read the matrix in place."""
    return all(stride >= 0 and stride % matrix.itemsize == 0 for stride in matrix.strides)
