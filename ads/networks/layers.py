"""What the networks share."""

from typing import Any

import keras
import numpy as np
from keras import ops

from ads.errors import require
from ads.ops.backend import Tensor, convolve, to_numpy
from ads.ops.precision import CONVOLUTION_TYPE


class Conv(keras.layers.Layer):
    """A channels-last convolution.

    Its kernel is kept as a matrix, which is what Muon optimises, and is drawn by NumPy, which
    is the same on every backend and compiles nothing.
    """

    def __init__(
        self,
        name: str,
        inputs: int,
        outputs: int,
        size: tuple[int, int],
        rng: np.random.Generator,
        gain: float = 1.0,
        strided: bool = False,
    ) -> None:
        super().__init__(name=name, dtype="float32")
        self.size, self.strided = size, strided
        fan_in = size[0] * size[1] * inputs
        start = rng.standard_normal((fan_in, outputs), np.float32) * np.float32(gain / fan_in**0.5)
        start = np.asfortranarray(start)  # torch then convolves with it uncopied
        self.kernel = self.add_weight(
            shape=start.shape, initializer=lambda *_, **__: start, name="kernel"
        )
        self.bias = self.add_weight(
            shape=(outputs,), initializer=lambda *_, **__: start[0] * 0, name="bias"
        )
        self.built = True

    def __call__(self, x: Tensor) -> Tensor:
        # Keras's checks around `call` cost as much as a small convolution, and none applies here.
        operands, dtype = (x, self.kernel.value, self.bias.value), CONVOLUTION_TYPE.get()
        if dtype != "float32":
            operands = tuple(ops.cast(operand, dtype) for operand in operands)
        return convolve(*operands, self.size, self.strided)


class Network(keras.Model):
    """A denoiser whose settings rebuild it, and whose weights have stable names."""

    conditional = False

    def __init__(self, settings: dict[str, Any], seed: int) -> None:
        super().__init__(name=settings["kind"], dtype="float32")
        # A closure, as Keras would wrap a dictionary attribute in a tracker of its own.
        self.settings = lambda: dict(settings)
        self.rng = np.random.default_rng(seed)

    def named_weights(self) -> dict[str, Any]:
        return {f"{layer.name}/{w.name}": w for layer in self.layers for w in layer.weights}

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: to_numpy(w.value) for name, w in self.named_weights().items()}

    def assign(self, arrays: dict[str, np.ndarray]) -> None:
        weights = self.named_weights()
        odd = sorted(set(weights) ^ set(arrays))
        require(not odd, f"the weights do not fit the network: {odd[:3]} missing or surplus")
        for name, weight in weights.items():
            array = np.asarray(arrays[name], np.float32)
            require(array.shape == tuple(weight.shape), f"weight {name} has the wrong shape")
            require(np.isfinite(array).all(), f"weight {name} is not finite; train it again")
            weight.assign(array)


def pad_to_multiple(x: Tensor, multiple: tuple[int, int]) -> Tensor:
    extra = [-side % m for side, m in zip(x.shape[1:3], multiple, strict=True)]
    return ops.pad(x, [(0, 0), (0, extra[0]), (0, extra[1]), (0, 0)]) if any(extra) else x
