"""What all figures share. They use no pyplot, so they need no display and change no global state."""

from pathlib import Path

from matplotlib.figure import Figure

from vdb_tf import files, outputs


def new_figure(width: float, height: float) -> Figure:
    """The size is in inches."""
    return Figure((width, height), layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"] if "top" in axes.spines else []].set_visible(False)
    metadata = {"Creator": outputs.FIGURE_MARK} | ({"CreationDate": None} if path.suffix == ".pdf" else {})
    with files.atomic(path) as partial:
        figure.savefig(partial, dpi=150, metadata=metadata)
