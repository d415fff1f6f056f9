"""Which split stands for unseen data wherever a run's scores are shown."""

from collections.abc import Container


def held_out_split(scores: Container[str]) -> str:
    """Validation, if a history or metrics has it, so that no choice rests on the test set."""
    return "validation" if "validation_rate_bits" in scores else "test"
