"""What can be measured: a transform of the signal, and its candidates."""

import numpy as np

from ads.errors import lookup, require
from ads.sensing.cells import Cells
from ads.sensing.kspace import KSpace, MultiCoil
from ads.sensing.sensor import Direct, Measured, Sensor

__all__ = ["Cells", "Direct", "KSpace", "Measured", "MultiCoil", "Sensor", "make_sensor"]

KSPACE_CELLS = {
    "kspace-lines": "columns",
    "kspace-columns": "columns",
    "kspace-rows": "rows",
    "kspace-points": "pixels",
}


def make_sensor(
    measure: str, shape: tuple[int, int], coils: int = 1, coil_maps: np.ndarray | None = None
) -> Sensor:
    """The sensor that `measure` names. `coil_maps` is (coils, H, W)."""
    known = dict.fromkeys(["pixels", "rows", "columns", "boxes", *KSPACE_CELLS])
    lookup(known, str(measure).partition(":")[0], "measure")
    if measure not in KSPACE_CELLS:
        require(coils == 1 and coil_maps is None, "coils need a k-space measure: use kspace-lines")
        return Direct(Cells.named(measure, shape))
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
