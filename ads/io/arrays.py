"""Readers of plain arrays: NumPy and MATLAB."""

import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from ads import limits
from ads.io.source import Source, chosen_key, named_array


def read_npy(path: Path, key: str | None) -> Source:
    with open(path, "rb") as file:
        limits.check_declared_size(path, npy_header(file)[0])
    return Source(path, np.lib.format.open_memmap(path, mode="r"))


def read_npz(path: Path, key: str | None) -> Source:
    key = npz_key(path, key)
    with np.load(path, allow_pickle=False) as arrays:
        return named_array(path, key, arrays[key])


def npz_key(path: Path, key: str | None) -> str:
    with zipfile.ZipFile(path) as archive:
        shapes = {
            n.removesuffix(".npy"): npy_header(archive.open(n))[0] for n in archive.namelist()
        }
    key = chosen_key(path, shapes, key)
    limits.check_declared_size(path, shapes[key])
    return key


def npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    first = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    return read(file)


def read_mat(path: Path, key: str | None) -> Source:
    import h5py
    import pymatreader
    from scipy.io import whosmat

    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            declared = hdf5_shapes(file)
    else:
        declared = {name: shape for name, shape, _ in whosmat(path)}
    for name, shape in declared.items():
        if key is None or key.split(".")[0] == name.split("/")[0]:
            limits.check_declared_size(path, shape)
    found = pymatreader.read_mat(path, variable_names=key and [key.split(".")[0]])
    arrays = _numeric_fields({name: v for name, v in found.items() if not name.startswith("__")})
    key = chosen_key(path, {name: array.shape for name, array in arrays.items()}, key)
    return named_array(path, key, arrays[key])


def hdf5_shapes(file: Any) -> dict[str, tuple[int, ...]]:
    names: list[str] = []
    file.visit(names.append)
    # Groups have no shape, and that of an empty dataset is None.
    shapes = {name: getattr(file[name], "shape", None) for name in names}
    return {name: shape for name, shape in shapes.items() if shape}


def _numeric_fields(struct: dict[str, object], prefix: str = "") -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for name, value in struct.items():
        if isinstance(value, dict):
            arrays |= _numeric_fields(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
            arrays[prefix + name] = value
    return arrays
