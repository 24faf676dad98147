"""A small ConvLSTM that predicts a clip's next frame from the estimates so far."""

from keras import ops

from ads.networks.compact import depth_to_space, space_to_depth
from ads.networks.layers import Conv, Network, pad_to_multiple
from ads.ops.backend import Tensor

FOLD = (4, 4)


class ConvLSTM(Network):
    """It sees each estimate and how far that `moved` from the one before."""

    def __init__(self, channels: int, width: int = 24, seed: int = 0) -> None:
        super().__init__({"kind": "convlstm", "channels": channels, "width": width}, seed)
        folded, self.width = channels * FOLD[0] * FOLD[1], width
        self.stem = Conv("stem", 2 * folded, width, (3, 3), self.rng)
        self.gates = Conv("gates", 2 * width, 4 * width, (3, 3), self.rng)
        self.mix = Conv("mix", 2 * width, 2 * width, (1, 1), self.rng, gain=1.4)
        self.head = Conv("head", 2 * width, folded, (3, 3), self.rng, gain=0)
        self.built = True

    def blank(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape of the memory for (N, H, W, C) frames."""
        return shape[0], -(-shape[1] // FOLD[0]), -(-shape[2] // FOLD[1]), 2 * self.width

    def call(self, frame: Tensor, moved: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The change that the next frame will bring, and the new memory."""
        seen = pad_to_multiple(ops.concatenate([frame, 8 * moved], -1), FOLD)
        features = self.stem(space_to_depth(seen, FOLD))
        hidden, cell = ops.split(memory, 2, axis=-1)
        gates = ops.cast(self.gates(ops.concatenate([features, hidden], -1)), "float32")
        keep, take, show, new = ops.split(gates, 4, -1)
        cell = ops.sigmoid(keep + 1) * cell + ops.sigmoid(take) * ops.tanh(new)
        hidden = ops.sigmoid(show) * ops.tanh(cell)
        change = self.head(ops.silu(self.mix(ops.concatenate([features, hidden], -1))))
        change = depth_to_space(change, FOLD)[:, : frame.shape[1], : frame.shape[2]]
        return ops.cast(change, "float32") / 8, ops.concatenate([hidden, cell], -1)
