"""A checkpoint is one `.npz` file of plain arrays: the trainer's state by name, and the history that led to it."""

import json
import zipfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

from vdb_tf import files
from vdb_tf.errors import InputError
from vdb_tf.model import keras_private
from vdb_tf.model.bottleneck import Bottleneck
from vdb_tf.training.averaging import PolyakAverage

History = list[dict[str, Any]]
State = dict[str, Any]  # Variables, or their values, by name

_FORMAT_1_ORDER = ("step", "backbone", "posterior", "decoder", "optimizer0", "optimizer1", "average")


def state_of(model: Bottleneck, average: PolyakAverage) -> State:
    """Every variable that the next step depends on, under names such as `decoder/1/bias`.

    Within a part, a variable has its position in its name: the names that Keras gives to layers change from run to run.
    """
    layer = model.encoder.layer
    parts: dict[str, keras.Layer] = {
        "backbone": model.encoder.backbone,
        "posterior": layer.dense,
        "decoder": model.decoder,
    }
    parts |= {"prior": layer.prior, "control": layer.control, "head": model.head}
    state = {"step": model.step}
    for part, owner in parts.items():
        known = set(map(id, state.values()))
        own = (variable for variable in owner.variables if id(variable) not in known)
        state |= {f"{part}/{position}/{variable.name}": variable for position, variable in enumerate(own)}
    names = {id(variable): name for name, variable in state.items()}
    for side, (optimizer, weights) in enumerate(model.sides):
        state |= _optimizer_state(f"optimizer{side}", optimizer, {names[id(weight)]: weight for weight in weights})
    return state | {f"average/{names[id(weight)]}": mean for weight, mean in average.pairs}


def _optimizer_state(prefix: str, optimizer: keras.Optimizer, weights: State) -> State:
    adam = getattr(optimizer, "inner_optimizer", optimizer)
    moments = {
        f"{prefix}/{name}/{kind}": moment
        for name, weight in weights.items()
        for kind, moment in zip(("momentum", "velocity"), keras_private.moments_of(adam, weight), strict=True)
    }
    of_adam, of_weights = set(map(id, adam.variables)), set(map(id, moments.values()))
    counters = {
        f"{prefix}/{'' if id(variable) in of_adam else 'loss_scale/'}{variable.name}": variable
        for variable in optimizer.variables
        if id(variable) not in of_weights
    }
    return counters | moments


def save(path: Path, values: State, history: History) -> None:
    with files.atomic(path) as partial:
        np.savez(partial, **values, history=np.bytes_(json.dumps(history)))


def restore(path: Path, state: State) -> History:
    """Assigns the saved values to the variables of those names, and returns the history."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            values = {name: saved[name] for name in saved.files if name != "history"}
            history = json.loads(saved["history"].item())
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}); restore it, or train in a new folder") from error
    if "arr_0" in values:
        values = _from_format_1(values, state)
    shapes = [{name: tuple(value.shape) for name, value in side.items()} for side in (values, state)]
    if different := sorted(shapes[0].items() ^ shapes[1].items()):
        raise InputError(f"{path} doesn't fit this model: they differ in {different[0][0]}")
    for name, variable in state.items():
        variable.assign(values[name])
    return history


def _from_format_1(values: State, state: State) -> State:
    """It has no names, but one order of parts."""
    names = [name for part in _FORMAT_1_ORDER for name in state if name.partition("/")[0] == part]
    return dict(zip(names, values.values(), strict=True)) if len(names) == len(values) else values
