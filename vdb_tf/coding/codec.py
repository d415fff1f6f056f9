"""From an array of images to the bytes of a file, and back."""

import hashlib

import numpy as np

from vdb_tf.coding import chain
from vdb_tf.coding.chain import OnProgress
from vdb_tf.coding.container import DIGEST_BYTES, Container
from vdb_tf.coding.integer_model import IntegerModel
from vdb_tf.errors import InputError
from vdb_tf.model import Autoencoder


def quietly(done: int, total: int) -> None:
    """Reports no progress."""


def compress(model: Autoencoder, images: np.ndarray, on_progress: OnProgress = quietly) -> bytes:
    """Codes uint8 images of the model's shape. A single channel, or a single image, may come without its axis."""
    exact, images = IntegerModel(model), np.asarray(images)
    Container.check_size(images.shape)
    payload = chain.encode(exact, model.checked(images), on_progress)
    if len(payload) >= images.size:  # Noise, say. A payload of just this length is the pixels themselves.
        payload = images.tobytes()
    return Container(images.shape, exact.digest[:DIGEST_BYTES], digest_of(images), payload).pack()


def decompress(model: Autoencoder, content: bytes, on_progress: OnProgress = quietly) -> np.ndarray:
    """The array that `compress` was given, in the same shape. Anything else is an error."""
    file, exact = Container.unpack(content), IntegerModel(model)
    file.check_model(exact.digest)
    images = np.zeros(file.shape, np.uint8)
    if len(file.payload) == model.checked(images).size:
        images.flat[:] = np.frombuffer(file.payload, np.uint8)
    else:
        chain.decode(exact, file.payload, model.checked(images), on_progress)
    if digest_of(images) != file.content_digest:
        raise InputError("the file is damaged: the decoded images don't match its checksum")
    return images


def digest_of(images: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(images).data).digest()[:DIGEST_BYTES]
