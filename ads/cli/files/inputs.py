"""A command's input files, as a prior takes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ads import limits
from ads.acquire.inputs import as_stack, signal_shape
from ads.errors import require
from ads.fields import convert
from ads.io.axes import Axes
from ads.io.report import Report
from ads.io.source import Source
from ads.io.stacks import stack_sources
from ads.priors.base import Prior

MOST_SIZES = 3


@dataclass(frozen=True)
class Images:
    """An (N, H, W, C) stack, each image's name, and the (H, W) sizes that the files had."""

    stack: np.ndarray
    names: list[str]
    sizes: list[tuple[int, ...]]


def read_images(
    prior: Prior,
    sources: Iterable[Source],
    axes: Axes,
    report: Report,
    shape: Sequence[int] | None = None,
) -> Images:
    """`shape` is the size that the work is done at, if that is not the prior's."""
    size = convert("shape", shape or prior.shape[:2], tuple[int, ...])
    require(len(size) == 2, f"shape must be (height, width), not {size}")
    limits.check_signal_shape((*size, 1))
    expected = signal_shape(prior)
    sizes: dict[tuple[int, ...], None] = {}  # a set that keeps its order

    def checked(images: np.ndarray) -> np.ndarray:
        stack = as_stack(images, prior)[0]
        sizes[stack.shape[1:3]] = None
        return stack

    axes = Axes(axes.frames, axes.channels, expected)
    stack, names = stack_sources(sources, checked, lambda _: size, expected[2], axes, report)
    return Images(stack, names, list(sizes))


def resizing(sizes: Iterable[Sequence[int]], size: Sequence[int]) -> tuple[dict[str, Any], str]:
    """What the summary and the printed line say of inputs of `sizes`, worked on at `size`."""
    others = [list(own) for own in sizes if tuple(own) != tuple(size)]
    if not others:
        return {"resized": None}, ""
    *listed, wanted = ("x".join(map(str, each)) for each in [*others[:MOST_SIZES], size])
    origin = ", ".join(listed) + " and others" * (len(others) > MOST_SIZES)
    return {"resized": {"from": others, "to": list(size)}}, f", resized from {origin} to {wanted},"


def counted(count: int, what: str) -> str:
    return f"{count:,} {what}{'s' * (count != 1)}"
