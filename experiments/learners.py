"""The learners that subdata is judged by."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier


def paper_forest(n_features: int, random_state: int) -> Any:
    """Return Singh's final forest: 100 trees that try p / 3 features, or all when p < 5."""
    tried = n_features if n_features < 5 else n_features // 3
    return RandomForestClassifier(100, max_features=tried, n_jobs=-1, random_state=random_state)


def as_numbers(frame: Any) -> np.ndarray:
    """Give a forest a frame's columns, with each category as the codes of its sorted levels."""
    columns = [
        column if column.dtype.kind in "biuf" else column.factorize(sort=True)[0]
        for _, column in frame.items()
    ]
    return np.column_stack(columns).astype(np.float32)
