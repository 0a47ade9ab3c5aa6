"""Bring columns near zero and unit size, so that float32 keeps their differences."""

from dataclasses import dataclass

import numpy as np

SCALING_ROWS = 512


@dataclass(frozen=True)
class Scaling:
    """Medians, and powers of two near the typical deviation. Outliers move neither."""

    center: np.ndarray
    scale: np.ndarray
    has_missing: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray) -> "Scaling":
        finite = np.isfinite(sample)
        center = _median_where(sample, finite, 0.0)
        deviation = np.abs(sample - center)
        typical = _median_where(deviation, finite & (deviation > 0), 1.0)
        exponent = np.clip(np.frexp(typical)[1], -1000, 1000)
        return cls(center, np.ldexp(1.0, exponent), ~finite.all(axis=0))


def _median_where(sample: np.ndarray, counts: np.ndarray, default: float) -> np.ndarray:
    ordered = np.sort(np.where(counts, sample, np.inf), axis=0)
    size = counts.sum(axis=0)
    return np.where(size > 0, ordered[size // 2, np.arange(sample.shape[1])], default)
