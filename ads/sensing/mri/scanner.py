"""A scanner from its description, and the scans that it recorded."""

from typing import Any

import numpy as np

from ads import limits
from ads.errors import require
from ads.fields import convert
from ads.sensing.cells import Cells
from ads.sensing.mri.coils import MultiCoil
from ads.sensing.mri.kspace import KSpace

KSPACE_CELLS = {
    "kspace-lines": "columns",
    "kspace-columns": "columns",
    "kspace-rows": "rows",
    "kspace-points": "pixels",
}


def make_scanner(
    measure: str, shape: tuple[int, int], coils: int = 1, coil_maps: np.ndarray | None = None
) -> KSpace:
    """`coil_maps` is (coils, H, W)."""
    coils = convert("coils", coils, int)
    limits.check_signal_shape((*shape, coils))
    cells = Cells.named(KSPACE_CELLS[measure], shape)
    if coil_maps is None:
        return KSpace(cells) if coils == 1 else MultiCoil(cells, coils)
    maps = np.asarray(coil_maps)
    require(
        maps.shape[1:] == shape and coils in (1, len(maps)),
        f"the coil maps are {maps.shape}; they must be (coils, {shape[0]}, {shape[1]})",
    )
    require(np.isfinite(maps).all() and maps.any(), "the coil maps must be finite and not all zero")
    return MultiCoil(cells, len(maps), np.moveaxis(maps, 0, -1))


def as_scans(kspace: np.ndarray) -> tuple[np.ndarray, bool]:
    """(N, H, W, coils) slices, and whether `kspace` was a single one."""
    require(kspace.dtype.kind == "c", "k-space must be complex; join its real and imaginary parts")
    require(2 <= kspace.ndim <= 4, "k-space must be (H, W), (N, H, W) or (N, coils, H, W)")
    if kspace.ndim == 4:
        return np.moveaxis(kspace, 1, -1), False
    return kspace.reshape(-1, *kspace.shape[-2:], 1), kspace.ndim == 2


def alike_scans(kspace: np.ndarray) -> list[tuple[dict[str, Any], np.ndarray]]:
    """Group (N, H, W, coils) slices by the samples acquired; files zero the rest.

    Each group is the options that describe it, and its members.
    """
    groups: dict[bytes, tuple[dict[str, Any], list[int]]] = {}
    for index, plane in enumerate(kspace):
        filled = (plane != 0).any(-1)
        lines = filled.any(0) & filled.any(1)[:, None]
        if not filled.any():
            lines[:] = True  # an empty slice was measured, and found empty
        elif filled.sum() < 0.9 * lines.sum():  # too many holes to be samples that rounded to zero
            lines = filled
        described = {"available": lines, "coils": kspace.shape[3]}
        groups.setdefault(lines.tobytes(), (described, []))[1].append(index)
    return [(described, np.array(members)) for described, members in groups.values()]


def measure_of(mask: np.ndarray) -> str:
    """The largest candidates that an (H, W) mask of k-space is made of."""
    if (mask == mask[:1]).all():
        return "kspace-lines"
    return "kspace-rows" if (mask == mask[:, :1]).all() else "kspace-points"
