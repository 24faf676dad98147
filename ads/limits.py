"""Sizes past which input is refused before anything is allocated."""

from math import prod

from ads.errors import require

SIDE = 4096
CHANNELS = 64
SPECTRAL_CHANNELS = 2048
SIGNAL_VALUES = 2**24
PARTICLES = 1024
STEPS = 100_000
PARAMETERS = 200_000_000
FILE_VALUES = 2**32
PARTICLE_VALUES = 2**28
PICTURE_PIXELS = 2**30 // 12  # as Pillow has it
PICTURE_TOO_LARGE = f"is past the limit of {PICTURE_PIXELS:,} pixels; crop or resize it"
TABLE_BYTES = 2**28


def check_signal_shape(shape: tuple[int, ...]) -> None:
    fits = len(shape) == 3 and min(shape) >= 1 and max(shape[:2]) <= SIDE
    require(
        fits and shape[2] <= CHANNELS and prod(shape) <= SIGNAL_VALUES,
        f"a signal of shape {shape} is outside the limits (sides up to {SIDE}, {CHANNELS} "
        f"channels, {SIGNAL_VALUES:,} values); crop or resize it",
    )


def check_picture_size(name: object, height: int, width: int) -> None:
    """For a picture that is yet to be resized."""
    require(height * width <= PICTURE_PIXELS, f"{name} {PICTURE_TOO_LARGE}")


def check_table_size(path: object, size: int) -> None:
    require(size <= TABLE_BYTES, f"{path} is past the limit of {TABLE_BYTES:,} bytes; save as .npy")


def check_particles(count: int, values: int) -> None:
    require(count <= PARTICLES, f"particles must be from 1 to {PARTICLES:,}")
    require(
        count * values <= PARTICLE_VALUES,
        f"the particles would pass the limit of {PARTICLE_VALUES:,} values; use fewer",
    )


def check_declared_size(path: object, shape: tuple[int, ...]) -> None:
    require(
        prod(shape) <= FILE_VALUES,
        f"{path} declares shape {shape}, past the limit of {FILE_VALUES:,} values; split the file",
    )
