"""The U-Net of the Keras DDIM example, which the paper uses."""

from collections.abc import Sequence
from itertools import count

import keras
import numpy as np
from keras import ops

from ads.networks.layers import Conv, Network, pad_to_multiple
from ads.ops.backend import Tensor
from ads.ops.diffusion import tweedie


class DDIMUNet(Network):
    """Predicts the noise e in x_t = a x + sigma e, and from it x.

    Layers are numbered as Keras numbers them in that example's checkpoints. With `checkerboard`
    the weights expect images times a +-1 checkerboard, as the authors' MRI networks do; with
    `centre` and `spread`, images that are standardised channel by channel.
    """

    def __init__(
        self,
        channels: int,
        widths: Sequence[int] = (32, 64, 128),
        depth: int = 2,
        embedding: int = 32,
        max_frequency: float = 1000.0,
        checkerboard: bool = False,
        centre: Sequence[float] = (0.0,),
        spread: Sequence[float] = (1.0,),
        seed: int = 0,
    ) -> None:
        shape = {"channels": channels, "widths": list(widths), "depth": depth}
        noise = {"embedding": embedding, "max_frequency": max_frequency}
        data = {"checkerboard": checkerboard, "centre": list(centre), "spread": list(spread)}
        super().__init__({"kind": "ddim", **shape, **noise, **data}, seed)
        self.checkerboard = checkerboard
        self.centre, self.spread = np.array(centre, "f"), np.array(spread, "f")
        self.speeds = (2 * np.pi * np.geomspace(1, max_frequency, embedding // 2)).astype("float32")
        convs, norms = count(), count()

        def conv(inputs: int, outputs: int, size: int, gain: float = 1.0) -> Conv:
            return Conv(f"conv_{next(convs)}", inputs, outputs, (size, size), self.rng, gain)

        def block(inputs: int, width: int) -> list[keras.Layer]:
            name = f"norm_{next(norms)}"
            norm = keras.layers.BatchNormalization(
                center=False, scale=False, name=name, dtype="float32"
            )
            norm.build((None, None, None, inputs))
            layers = [norm, conv(inputs, width, 3), conv(width, width, 3)]
            return layers if inputs == width else [*layers, conv(inputs, width, 1)]

        def stage(inputs: int, width: int, skip: int = 0) -> list[list[keras.Layer]]:
            return [block((width if i else inputs) + skip, width) for i in range(depth)]

        entering = [widths[0] + embedding, *widths]
        self.stem = conv(channels, widths[0], 1)
        self.down = [stage(a, b) for a, b in zip(entering, widths[:-1], strict=False)]
        self.bottom = stage(entering[-2], widths[-1])
        self.up = [stage(a, b, b) for a, b in zip(widths[::-1], widths[-2::-1], strict=False)]
        self.head = conv(widths[0], channels, 1, gain=0)
        self.built = True

    def call(
        self,
        noisy: Tensor,
        level: Tensor,
        values: Tensor = None,
        trust: Tensor = None,
        training: bool = False,
    ) -> tuple[Tensor, None]:
        """E[x | u] for u = x + s e. noisy: (N, H, W, C). level: (N, 1, 1, 1)."""
        # The network takes one level, so channels of unequal spread share their mean level.
        standard = ops.divide(ops.subtract(noisy, self.centre), self.spread)
        relative = level / float(self.spread.mean())
        signal_rate = ops.rsqrt(1 + relative**2)
        signs = 1.0
        if self.checkerboard:
            signs = ops.cast(1 - np.indices(noisy.shape[1:3]).sum(0)[..., None] % 2 * 2, "float32")
        x = signal_rate * standard * signs
        noise = signs * self.predict_noise(x, (signal_rate * relative) ** 2, training)
        return tweedie(noisy, noise, level), None

    def predict_noise(self, x: Tensor, noise_variance: Tensor, training: bool) -> Tensor:
        def through(block: list[keras.Layer], x: Tensor) -> Tensor:
            norm, first, second, *shortcut = block
            change = second(ops.silu(first(norm(x, training=training))))
            return ops.add(change, shortcut[0](x) if shortcut else x)

        height, width = x.shape[1:3]
        x = self.stem(pad_to_multiple(x, (2 ** len(self.down),) * 2))
        angles = ops.multiply(noise_variance, self.speeds)
        embedding = ops.concatenate([ops.sin(angles), ops.cos(angles)], -1)
        x, skips = ops.concatenate([x, ops.add(ops.zeros_like(x[..., :1]), embedding)], -1), []
        for stage in self.down:
            for block in stage:
                x = through(block, x)
                skips.append(x)
            x = ops.average_pool(x, 2, 2, data_format="channels_last")
        for block in self.bottom:
            x = through(block, x)
        for stage in self.up:
            x = ops.image.resize(x, skips[-1].shape[1:3], "bilinear", data_format="channels_last")
            for block in stage:
                x = through(block, ops.concatenate([x, skips.pop()], -1))
        return ops.cast(self.head(x), "float32")[:, :height, :width]
