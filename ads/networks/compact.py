"""A U-Net that spends few operations a pixel."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from ads.networks.layers import Conv, Network, pad_to_multiple
from ads.ops.backend import Tensor, reshape

EMBEDDING = 64
FREQUENCIES = np.geomspace(0.25, 3, 8).astype("float32")
POINT = (1, 1)


class CompactUNet(Network):
    """A denoiser with the preconditioning of Karras et al. (2022), at half resolution.

    A `conditional` network also takes measured pixels, so that it learns E[x | u, y] itself,
    and gives the variance that is left around that estimate. `centre` and `spread` are the
    data's mean and standard deviation; `line` is for signals one pixel high.
    """

    kind = "compact"

    def __init__(
        self,
        channels: int,
        widths: Sequence[int] = (32, 64, 128),
        depth: int = 1,
        centre: float = 0.0,
        spread: float = 0.5,
        conditional: bool = False,
        line: bool = False,
        seed: int = 0,
    ) -> None:
        shape = {"channels": channels, "widths": list(widths), "depth": depth, "line": line}
        data = {"centre": centre, "spread": spread, "conditional": conditional}
        super().__init__({"kind": self.kind, **shape, **data}, seed)
        self.centre, self.spread, self.conditional = centre, spread, conditional
        self.fold, kernel = ((1, 4), (1, 5)) if line else ((2, 2), (3, 3))
        folded, rng = self.fold[0] * self.fold[1], self.rng
        inputs, outputs = self.planes(channels)

        def blocks(name: str, width: int, count: int) -> list[list[Conv]]:
            return [
                [
                    Conv(f"{name}_{i}_level", EMBEDDING, 2 * width, POINT, rng, gain=0),
                    Conv(f"{name}_{i}_first", width, width, kernel, rng, gain=1.4),
                    Conv(f"{name}_{i}_second", width, width, kernel, rng, gain=0.3),
                ]
                for i in range(count)
            ]

        stages = list(enumerate(zip(widths, widths[1:], strict=False)))
        self.embed = Conv("embed", 2 * len(FREQUENCIES), EMBEDDING, POINT, rng, gain=1.4)
        self.stem = Conv("stem", inputs * folded, widths[0], POINT if line else kernel, rng)
        self.down = [blocks(f"down_{i}", a, depth) for i, (a, _) in stages]
        self.shrink = [Conv(f"shrink_{i}", a, b, self.fold, rng, 1, True) for i, (a, b) in stages]
        self.bottom = blocks("bottom", widths[-1], depth + 1)
        self.grow = [Conv(f"grow_{i}", b, a * folded, POINT, rng, 0.5) for i, (a, b) in stages]
        self.up = [blocks(f"up_{i}", a, depth) for i, (a, _) in stages]
        self.head = Conv("head", widths[0], outputs * folded, POINT if line else kernel, rng, 0)
        self.built = True

    def planes(self, channels: int) -> tuple[int, int]:
        """How many channels enter and leave `unet`."""
        return (2 * channels + 1, 2 * channels) if self.conditional else (channels, channels)

    def call(
        self, noisy: Tensor, level: Tensor, values: Tensor = None, trust: Tensor = None
    ) -> tuple[Tensor, Tensor]:
        """E[x | u, y] and the variance around it (None unless conditional).

        noisy, values: (N, H, W, C). level: (N, 1, 1, 1). trust: (N, H, W, 1), the measurement's
        share of each pixel's precision: 0 where unmeasured, 1 where known exactly.
        """
        u, variance = noisy - self.centre, level**2
        features = u * ops.rsqrt(variance + self.spread**2)
        if self.conditional:
            if trust is None:
                values, trust = noisy, ops.zeros_like(noisy[..., :1])
            y = values - self.centre
            known = [trust * y / self.spread, 2 * trust]
            features = ops.concatenate([(1 - trust) * features, *known], -1)
            u, variance = u + trust * (y - u), variance * ops.relu(1 - trust)
        keep = self.spread**2 / (variance + self.spread**2)
        output = self.unet(features, level)
        channels = noisy.shape[-1]
        mean = self.centre + keep * u + ops.sqrt(keep * variance) * output[..., :channels]
        if not self.conditional:
            return mean, None
        return mean, keep * variance * ops.softplus(2 * output[..., channels:])

    def unet(self, x: Tensor, level: Tensor) -> Tensor:
        height, width = x.shape[1:3]
        angles = ops.multiply(ops.log(level), FREQUENCIES)
        embedding = ops.silu(self.embed(ops.concatenate([ops.sin(angles), ops.cos(angles)], -1)))

        def through(blocks: list[list[Conv]], x: Tensor) -> Tensor:
            for modulate, first, second in blocks:
                both, width = modulate(embedding), x.shape[-1]
                scale, shift = both[..., :width], both[..., width:]
                x = x + second(ops.silu(first(x) * (1 + scale) + shift))
            return x

        halvings = len(self.down) + 1
        x = pad_to_multiple(x, (self.fold[0] ** halvings, self.fold[1] ** halvings))
        x, skips = self.stem(space_to_depth(x, self.fold)), []
        for blocks, shrink in zip(self.down, self.shrink, strict=True):
            skips.append(through(blocks, x))
            x = shrink(skips[-1])
        x = through(self.bottom, x)
        for blocks, grow in zip(self.up[::-1], self.grow[::-1], strict=True):
            x = through(blocks, depth_to_space(grow(x), self.fold) + skips.pop())
        return depth_to_space(ops.cast(self.head(x), "float32"), self.fold)[:, :height, :width]


def space_to_depth(x: Tensor, fold: tuple[int, int]) -> Tensor:
    (_, height, width, channels), (a, b) = x.shape, fold
    x = reshape(x, (-1, height // a, a, width // b, b * channels))
    x = ops.transpose(x, (0, 1, 3, 2, 4))
    return reshape(x, (-1, height // a, width // b, a * b * channels))


def depth_to_space(x: Tensor, fold: tuple[int, int]) -> Tensor:
    (_, height, width, channels), (a, b) = x.shape, fold
    x = ops.transpose(reshape(x, (-1, height, width, a, channels // a)), (0, 1, 3, 2, 4))
    return reshape(x, (-1, height * a, width * b, channels // (a * b)))
