"""A stack of symbols on constriction's ANS coder, with probabilities that are exactly ours."""

import constriction
import numpy as np

from vdb_tf.errors import InputError

# constriction gives each of n symbols one count, and shares the other 2²⁴ − n in proportion to what it is passed.
# Our counts less one sum to just that, so it has nothing to round, and the words are those of textbook rANS.
_CATEGORICAL = constriction.stream.model.Categorical(perfect=False)


class Stack:
    """`counts` has a row for each symbol, of positive whole numbers that sum to 2²⁴.

    Pushing and popping undo each other, in either order: popping draws symbols with the stack's bits as noise.
    """

    def __init__(self, content: bytes = b"") -> None:
        if len(content) % 4 or content.endswith(bytes(4)):
            raise InputError("the file is damaged: expected whole 32-bit words, of which the last is not zero")
        self._coder = constriction.stream.stack.AnsCoder(np.frombuffer(content, "<u4").astype(np.uint32))

    def push(self, symbols: np.ndarray, counts: np.ndarray) -> None:
        self._coder.encode_reverse(symbols.astype(np.int32), _CATEGORICAL, _spare(counts))

    def pop(self, counts: np.ndarray) -> np.ndarray:
        return self._coder.decode(_CATEGORICAL, _spare(counts))

    def __bytes__(self) -> bytes:
        """Little-endian 32-bit words, from the bottom up."""
        return self._coder.get_compressed().astype("<u4").tobytes()


def _spare(counts: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(counts - 1, np.float64)
