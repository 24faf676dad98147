"""Checking where k-space has its centre, and its image the object, against the data itself."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ads.io.source import Source
from ads.ops.fourier import to_image, to_kspace

AXES = ("rows", "columns")
# A smooth phase moves the echo this far, and the priors have learned that.
TOLERANCE = 1
# The share of the power around an echo, and in the strongest hundredth of k-space's samples.
CONCENTRATED = 0.5


def centred(volume: Source) -> Source:
    """(slices, coils, H, W) k-space with its centre, and its image's, in the middle."""
    data, notes = volume.data, list(volume.notes)
    for axis, name in zip((2, 3), AXES, strict=True):
        size, echo = data.shape[axis], _echo(_profile(data, axis))
        if echo is not None and abs(echo) > 3 * size / 8:
            data = np.fft.fftshift(data, axis)
            notes.append(
                f"{volume.path}: k-space had its centre at the edge; its {name} were shifted"
            )
        # An object lies in the middle of its image. Alternating signs move it to the edge.
        profile = _profile((to_image(plane, (axis - 1,)) for plane in data), axis)
        band = np.abs(np.arange(size) - size // 2)
        middle, edge = profile[band <= size / 16].mean(), profile[band >= size * 7 / 16].mean()
        if edge > profile.mean() and middle < edge / 10:
            turn = np.exp(2j * np.pi * (size // 2) * (np.arange(size) - size // 2) / size)
            data = data * turn.astype(np.complex64).reshape(-1, *[1] * (3 - axis))
            notes.append(f"{volume.path}: the image was wrapped around its {name}, and was centred")
    return replace(volume, data=data, notes=notes)


def with_echoes(volume: Source) -> Source:
    """`volume`, with the (row, column) by which each slice's echo misses the centre of k-space."""
    notes, offsets = list(volume.notes), np.zeros((len(volume.data), 2), int)
    if volume.data.dtype.kind != "c":
        return replace(volume, echo_offsets=offsets)
    planes = (plane if volume.kspace else to_kspace(plane) for plane in volume.data)
    profiles = [[_profile(plane[None], axis) for axis in (2, 3)] for plane in planes]
    for axis, name in enumerate(AXES):
        total = np.zeros(volume.data.shape[2 + axis])
        for index, both in enumerate(profiles):
            offsets[index, axis] = _echo(both[axis]) or 0
            total += np.roll(both[axis], -offsets[index, axis])
        if offsets[:, axis].any():
            farthest = max(offsets[:, axis], key=abs)
            notes.append(
                f"{volume.path}: allowed for the centre of k-space being {abs(farthest)} {name} off"
            )
        elif volume.kspace and total.any() and not _near(total, len(total) // 2) > total.mean() * 2:
            notes.append(
                f"{volume.path}: k-space has no clear centre along its {name}, so the result may "
                "be wrong; check its layout, and that it is no image"
            )
    return replace(volume, echo_offsets=offsets, notes=notes)


def echo_offset(kspace: np.ndarray) -> tuple[int, int]:
    """The rows and columns by which the echo of (slices, coils, H, W) misses the centre."""
    rows, columns = (_echo(_profile(kspace, axis)) or 0 for axis in (2, 3))
    return rows, columns


def looks_like_kspace(data: np.ndarray) -> bool:
    """Whether complex (slices, coils, H, W) data is as peaked as only k-space is."""
    plane = data[len(data) // 2]
    share = _peak_share(plane)
    return plane.shape[1] > 1 and share >= max(CONCENTRATED, 2 * _peak_share(to_kspace(plane)))


def _profile(data: Iterable[np.ndarray], axis: int) -> np.ndarray:
    """The power at each row (2) or column (3) of (slices, coils, H, W)."""
    return np.sum([np.square(np.abs(p), dtype=float).sum((0, 4 - axis)) for p in data], 0)


def _echo(profile: np.ndarray) -> int | None:
    """How far the one sharp peak of a profile is from its middle, if it has such a peak."""
    size, peak = len(profile), int(profile.argmax())
    around = np.roll(profile, size // 2 - peak)
    distance = np.arange(size) - size // 2
    close = np.abs(distance) <= max(2, size // 32)
    if not around[close].sum() > CONCENTRATED * around.sum():
        return None
    # A spike or a second lobe would pull the centroid away from the peak, or lack its shoulders.
    centroid = np.angle(around @ np.exp(2j * np.pi * distance / size)) * size / (2 * np.pi)
    shoulders = around[close].sum() - around[size // 2] > 2 * close.sum() * np.median(around)
    if abs(centroid) > 2 or not shoulders:
        return None
    offset = peak - size // 2
    return round(offset + centroid) if abs(offset) > TOLERANCE else 0


def _near(profile: np.ndarray, place: int) -> float:
    return float(profile[max(place - 2, 0) : place + 3].mean())


def _peak_share(plane: np.ndarray) -> float:
    power = np.sort(np.square(np.abs(plane), dtype=float).sum(0), None)
    return float(power[-max(len(power) // 100, 1) :].sum() / (power.sum() or np.inf))
