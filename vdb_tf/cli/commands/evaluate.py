"""Scores a trained run on a test split: the information terms, code lengths and the units in use.

A classifier also gets its accuracy, calibration and each class's recall.
With no other flags, the scores are those in the run's metrics.json. The run folder is only read.
"""

from typing import Any

from absl import flags as absl_flags

from vdb_tf.cli import options, summary
from vdb_tf.cli.console import out, print_table
from vdb_tf.cli.startup import start_tensorflow

WIDEST_MATRIX = 20


def define_flags(flags: absl_flags.FlagValues) -> None:
    options.define(flags, "checkpoint_dir")
    for name in ("dataset", "eval_samples"):
        options.define(flags, name, more="By default, the run's.")
    options.define(flags, "ood_dataset")
    options.define(flags, "coverage", more="By default, those of 0.9 are scored.")
    absl_flags.DEFINE_integer("seed", None, "Sets the noise. By default, the run's.", flag_values=flags)
    options.define(flags, "batch_size", 250, more="It changes no score.")
    options.define(flags, "data_dir")
    options.define(flags, "output_dir", more="If given, it gets evaluation.json and figures.")


def run(flags: absl_flags.FlagValues) -> None:
    checkpoint_dir = options.required(flags, "checkpoint_dir")
    start_tensorflow()
    from vdb_tf.evaluation.information import summary_lines
    from vdb_tf.tasks import evaluate

    passed = ("dataset", "ood_dataset", "data_dir", "eval_samples", "seed", "batch_size", "output_dir", "coverage")
    scores = evaluate(checkpoint_dir, **{name: flags[name].value for name in passed})
    out.print(f"{checkpoint_dir} on {scores['test_examples']:,} test examples of {scores['dataset']}")
    summary.print_scores(scores)
    if lines := summary_lines(scores):
        out.print("", *lines, sep="\n")
    if "coverage" in scores:
        _print_coverage(scores)
    if "recall" in scores:
        _print_classes(scores)
    if flags.ood_dataset:
        _print_detection(scores)
    if flags.output_dir:
        out.print(f"\nWrote evaluation.json and its figures in {flags.output_dir}")


def _print_coverage(scores: dict[str, Any]) -> None:
    if "test_set_size" in scores:
        kind, size = "sets", f"have {scores['test_set_size']:.2f} classes"
    else:
        kind, size = "intervals", f"are {scores['test_interval_width']:.4g} wide"
    held = f"hold the truth for {scores['test_coverage']:.1%} of the examples"
    out.print(f"\nWith --coverage={scores['coverage']:g}, the {kind} {held}, and {size} on average.")


def _print_classes(scores: dict[str, Any]) -> None:
    names = scores["class_names"]
    if len(names) <= WIDEST_MATRIX:
        out.print("\nRecall, and the confusion matrix: a row for each true class, a column for each predicted one\n")
        columns = names
    else:
        out.print("\nRecall. The confusion matrix is too wide to print; --output_dir gets it.\n")
        columns = []
    rows = [
        [name, summary.number(scores["recall"][name], ".1%"), str(sum(counts)), *map(str, counts[: len(columns)])]
        for name, counts in zip(names, scores["confusion_matrix"], strict=True)
    ]
    print_table(["Class", "Recall", "Examples", *columns], rows)


def _print_detection(scores: dict[str, Any]) -> None:
    out.print(f"\nDetecting {scores['ood_examples']:,} foreign inputs from {scores['ood_dataset']}\n")
    rows = [
        [
            f"{signal.capitalize()} (bits)",
            *(summary.number(scores[f"{split}_{signal}_bits"], ".3f") for split in ("test", "ood")),
            summary.number(scores[f"ood_{signal}_auroc"], ".3f"),
        ]
        for signal in ("rate", "entropy")
    ]
    print_table(["", "Mean, own", "Mean, foreign", "AUROC"], rows)
    out.print("\nAUROC is the chance that a foreign input has the higher value. Below 0.5, low values give it away.")
