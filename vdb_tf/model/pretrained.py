"""timm's ResNets as Keras backbones, from the Hugging Face hub or a local folder. Only safetensors are read."""

import json
import re
from pathlib import Path
from typing import Any

import keras
import numpy as np
import safetensors.numpy
from keras import layers

from vdb_tf.errors import InputError, VdbError
from vdb_tf.runs.declaring import HUB

ARCHITECTURES = ("resnet18", "resnet34", "resnet50", "resnet101", "resnet152")
FILES = ("config.json", "model.safetensors")
SMALLEST_SIDE = 128  # Smaller images are enlarged, since the network halves them five times.


class Pretrained:
    """A network's weights. `backbone` makes a model of them, for pixels from 0 to 255."""

    def __init__(self, source: str) -> None:
        config_path, weights_path = (_file(source, name) for name in FILES)
        try:
            config = json.loads(config_path.read_bytes())
            if (architecture := config.get("architecture")) not in ARCHITECTURES:
                raise ValueError(f"it holds {architecture or config.get('architectures')}")
            self._mean, self._deviation = (np.array(config["pretrained_cfg"][name]) for name in ("mean", "std"))
            self._weights = safetensors.numpy.load_file(weights_path)
        except (ValueError, KeyError, TypeError, AttributeError, safetensors.SafetensorError) as error:
            raise InputError(f"network: expected timm's {', '.join(ARCHITECTURES)} in {source}, but {error}") from error
        self._source = source

    def backbone(self, input_shape: tuple[int, ...] = (None, None, 3)) -> keras.Model:  # type: ignore[assignment]
        """Up to the pooled features. Batch normalisation keeps its statistics, even while the rest is trained."""
        if len(input_shape) != 3:
            raise InputError(f"network: {self._source} expects images, received inputs of shape {input_shape}")
        x = inputs = keras.Input(input_shape)
        if input_shape[2] == 1:
            x = layers.Concatenate()([x] * 3)
        x = layers.Rescaling((1 / 255 / self._deviation).tolist(), (-self._mean / self._deviation).tolist())(x)
        if input_shape[0] and (factor := SMALLEST_SIDE / max(input_shape[:2])) > 1:
            x = layers.Resizing(*(round(factor * side) for side in input_shape[:2]))(x)
        try:
            x = layers.ReLU()(self._convolve(x, "conv1", "bn1", stride=2))
            x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))  # After a ReLU, zeros are as good as −∞.
            for stage, block in sorted(
                {tuple(map(int, m.groups())) for key in self._weights if (m := re.match(r"layer(\d)\.(\d+)\.", key))}
            ):
                x = self._block(x, f"layer{stage}.{block}", stride=2 if stage > 1 and not block else 1)
        except KeyError as error:
            raise InputError(f"network: expected the weight {error} in {self._source}, received none") from error
        return keras.Model(inputs, layers.GlobalAveragePooling2D()(x), name="pretrained")

    def _block(self, x: Any, name: str, stride: int) -> Any:
        """Two convolutions, or three. The stride is that of the first 3 x 3 one."""
        strides, residual = (1, stride, 1) if f"{name}.conv3.weight" in self._weights else (stride, 1), x
        for number, step in enumerate(strides, 1):
            residual = layers.ReLU()(residual) if number > 1 else residual
            residual = self._convolve(residual, f"{name}.conv{number}", f"{name}.bn{number}", step)
        if f"{name}.downsample.0.weight" in self._weights:
            x = self._convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return layers.ReLU()(layers.Add()([residual, x]))

    def _convolve(self, x: Any, name: str, normalisation: str, stride: int) -> Any:
        kernel = self._weights[f"{name}.weight"].transpose(2, 3, 1, 0)
        if stride > 1 and len(kernel) > 1:  # PyTorch pads both sides alike, unlike Keras's "same".
            x = layers.ZeroPadding2D(len(kernel) // 2)(x)
        elif stride > 1:  # The same result. The gradient of a strided 1 x 1 convolution can crash on a CPU.
            x, stride = layers.AveragePooling2D(1, stride)(x), 1
        padding = "valid" if stride > 1 else "same"
        convolution = layers.Conv2D(
            kernel.shape[3], len(kernel), stride, padding, use_bias=False, kernel_initializer="zeros"
        )
        scaling = layers.BatchNormalization(epsilon=1e-5, trainable=False)
        x = scaling(convolution(x))
        convolution.set_weights([kernel])
        parts = ("weight", "bias", "running_mean", "running_var")
        scaling.set_weights([self._weights[f"{normalisation}.{part}"] for part in parts])
        return x


def _file(source: str, name: str) -> Path:
    if not source.startswith(HUB):
        if not (path := Path(source).expanduser() / name).is_file():
            raise InputError(f"network: expected {' and '.join(FILES)} in {source}, received a folder without {name}")
        return path
    import huggingface_hub

    repository, _, revision = source.removeprefix(HUB).partition("@")
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name, revision=revision or None))
    except Exception as error:  # The hub's errors and those of its transport share no base class.
        raise VdbError(
            f"{name} of {source} could not be downloaded ({' '.join(str(error).split())[:200]}). "
            f"Check the name, or give --network a folder that holds {' and '.join(FILES)}"
        ) from error
