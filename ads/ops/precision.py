"""Everything is float32, whatever Keras was told. Only a network's convolutions may round more."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

CONVOLUTION_TYPE = ContextVar("convolution type", default="float32")


@contextmanager
def convolving_in(dtype: str) -> Iterator[None]:
    """It holds for what is run or traced inside."""
    token = CONVOLUTION_TYPE.set(dtype)
    try:
        yield
    finally:
        CONVOLUTION_TYPE.reset(token)


@contextmanager
def keras_in_float32() -> Iterator[None]:
    """Sets aside a global `floatx` that the user's own models need."""
    import keras

    theirs = keras.config.floatx()
    keras.config.set_floatx("float32")
    try:
        yield
    finally:
        if theirs != "float32":  # so that of two threads, the one that changed it restores it
            keras.config.set_floatx(theirs)
