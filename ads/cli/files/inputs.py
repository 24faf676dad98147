"""A command's input files, as a prior takes them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from ads import limits
from ads.acquire.inputs import as_stack, signal_shape
from ads.errors import naming, require
from ads.fields import convert
from ads.io.axes import Axes
from ads.io.report import NOTHING_LEFT, Report
from ads.io.source import Source
from ads.io.stacks import image_names, images_of, stack_sources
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
    if prior.any_picture and not shape:
        images, *others = read_pictures(prior, sources, axes, report)
        require(not others, "the pictures differ in size or type; give alike ones, or --size H W")
        return images
    size = convert("shape", shape or prior.shape[:2], tuple[int, ...])
    require(len(size) == 2, f"shape must be (height, width), not {size}")
    limits.check_signal_shape((*size, 1))
    expected = expected_by(prior)
    sizes: dict[tuple[int, ...], None] = {}  # a set that keeps its order

    def checked(images: np.ndarray) -> np.ndarray:
        stack = as_stack(images, prior)[0]
        sizes[stack.shape[1:3]] = None
        return stack

    axes = Axes(axes.frames, axes.channels, expected)
    stack, names = stack_sources(sources, checked, lambda _: size, expected[2], axes, report)
    return Images(stack, names, list(sizes))


def read_pictures(
    prior: Prior, sources: Iterable[Source], axes: Axes, report: Report
) -> list[Images]:
    """For a prior of any picture: a stack for each size and type that the files have."""
    axes = Axes(axes.frames, axes.channels, expected_by(prior))
    alike: dict[Any, list[tuple[np.ndarray, list[str]]]] = defaultdict(list)
    for source in sources:
        with report.leaving_out(source.among_many), naming(source.path):
            part = as_stack(images_of(source, axes, None, report), prior)[0]
            limits.check_signal_shape((*part.shape[1:3], 1))
            alike[part.shape[1:], part.dtype].append((part, image_names(source, len(part))))
    require(alike, NOTHING_LEFT)
    stacks = []
    for files in alike.values():
        parts, names = zip(*files, strict=True)
        stack = np.concatenate(parts) if parts[1:] else parts[0]
        stacks.append(Images(stack, list(chain(*names)), [stack.shape[1:3]]))
    return stacks


def expected_by(prior: Prior) -> tuple[int, int, int | None]:
    return (*prior.shape[:2], None) if prior.any_picture else signal_shape(prior)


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
