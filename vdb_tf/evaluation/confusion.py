"""Which classes a classifier mistakes for which."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def by_class(labels: np.ndarray, predicted: np.ndarray, class_names: Sequence[str]) -> dict[str, Any]:
    """The confusion matrix, with a row for each true class, and each class's recall: None if it has no examples."""
    confusion = np.zeros((len(class_names),) * 2, np.int64)
    np.add.at(confusion, (labels, predicted), 1)
    rights, totals = confusion.diagonal().tolist(), confusion.sum(axis=1).tolist()
    recall = [right / total if total else None for right, total in zip(rights, totals, strict=True)]
    return {
        "class_names": list(class_names),
        "recall": dict(zip(class_names, recall, strict=True)),
        "confusion_matrix": confusion.tolist(),
    }
