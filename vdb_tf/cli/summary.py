"""A classifier's scores, as the commands print them."""

from typing import Any

from vdb_tf.cli.console import out, print_table

_ROWS = {
    "accuracy": ("Accuracy, L = {L}", ".2%"),
    "accuracy_one_sample": ("Accuracy, one sample", ".2%"),
    "calibration_error": ("Calibration error", ".2%"),
    "log_loss_bits": ("Log-loss (bits)", ".4f"),
    "rate_bits": ("Rate, at least I(Z;X) (bits)", ".1f"),
    "j_bits": ("J(Z;Y), L = {L} (bits)", ".4f"),
    "izy_bits": ("VIB bound on I(Z;Y) (bits)", ".4f"),
    "label_entropy_bits": ("H(Y) (bits)", ".4f"),
}


def print_scores(metrics: dict[str, Any]) -> None:
    splits = [split for split in ("train", "validation", "test") if f"{split}_accuracy" in metrics]
    rows = [
        [
            label.format(L=metrics["eval_samples"]),
            *(number(metrics[f"{split}_{name}"], style) for split in splits),
        ]
        for name, (label, style) in _ROWS.items()
    ]
    out.print()
    print_table(["", *splits], rows)


def epoch_line(row: dict[str, Any], epochs: int) -> str:
    return (
        f"Epoch {row['epoch']:>{len(str(epochs))}}/{epochs}  test: accuracy {row['test_accuracy']:.2%}, "
        f"rate {number(row['test_rate_bits'], '.1f')} bits, J {row['test_j_bits']:.3f} bits"
    )


def number(value: float | None, style: str, missing: str = "n/a") -> str:
    return missing if value is None else format(value, style)
