"""MRI volumes: from any source to slices, and from reconstructions back to files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ads import limits
from ads.errors import InputError, naming, require
from ads.io.atomic import atomic
from ads.io.axes import Axes, frames_unclear, is_matlab
from ads.io.centring import centred, looks_like_kspace
from ads.io.medical import nifti_slices
from ads.io.source import Source, check_axis, stacked_last
from ads.io.video import as_grey
from ads.ops.fourier import to_image, to_kspace
from ads.ops.units import extremes


def as_slices(
    source: Source,
    kspace: bool | None = None,
    coil_axis: int | None = None,
    slice_axis: int | None = None,
) -> Source:
    """`source` with data (slices, coils, H, W). K-space is centred, and not oversampled.

    `kspace` is what the user said, if anything.
    """
    data, axes, path, notes = source.data, source.axes, source.path, list(source.notes)
    require(not kspace or source.kspace is not False, f"{path} holds images; drop --kspace")
    require(
        kspace is not False or not (axes and source.kspace),
        f"{path} holds k-space; drop --no-kspace",
    )
    kspace = source.kspace if kspace is None else kspace
    require(
        not kspace or data.dtype.kind == "c", f"{path} is real; save k-space as complex numbers"
    )
    Axes(slice_axis).check_named(source)
    unnamed = axes is None and coil_axis is slice_axis is None
    if unnamed and source.kspace and path.suffix.lower() == ".h5" and data.ndim in (3, 4):
        slice_axis, coil_axis = 0, 1 if data.ndim == 4 else None
        if max(data.shape[:-2]) > 1:
            notes.append(
                f"{path} was read as fastMRI has it, (slices, [coils,] H, W); if it is otherwise, "
                "give --slice-axis or --coil-axis"
            )
    if axes is None:
        data = _arranged(source, bool(kspace), coil_axis, slice_axis)
    elif axes == "nhwc":
        grey = data.shape[3] == 1 or (source.is_colour and data.shape[3] == 3)
        require(grey, f"{path} has {data.shape[3]} channels, and MRI has one; save one")
        data = as_grey(data)[:, None, ..., 0]
    elif axes == "nhw":
        data = data[:, None]
    with naming(path):
        limits.check_signal_shape((*data.shape[2:], data.shape[1]))
        extremes(data)  # refuses NaN
    volume = replace(source, data=data, axes="nkhw", kspace=bool(kspace), notes=notes)
    require(
        not (kspace is None and data.dtype.kind == "c" and looks_like_kspace(data)),
        f"{path} looks like k-space; give --kspace, or --no-kspace if it is an image",
    )
    volume = centred(volume) if kspace else volume
    if source.field_of_view and source.field_of_view[0] < data.shape[2]:
        data = np.stack([cropped_readout(plane, source.field_of_view[0]) for plane in volume.data])
        return replace(volume, data=data)
    return volume


def _arranged(source: Source, kspace: bool, coils: int | None, slices: int | None) -> np.ndarray:
    data, shape = source.data, source.data.shape
    check_axis("--coil-axis", coils, shape)
    check_axis("--slice-axis", slices, shape)
    named = [axis % data.ndim for axis in (slices, coils) if axis is not None]
    require(len(set(named)) == len(named), "--coil-axis and --slice-axis must differ")
    rest = [axis for axis in range(data.ndim) if axis not in named and shape[axis] > 1]
    # MATLAB keeps the plane in its first axes, and NumPy in its last.
    sizes = [shape[axis] for axis in rest]
    last = is_matlab(source.path) and (len(rest) != 3 or frames_unclear(source.path, sizes, None))
    spare = rest[2:] if last else rest[:-2]
    plane = [shape[axis] for axis in rest if axis not in spare]
    plausible = len(spare) == 1 and not stacked_last([shape[spare[0]], *plane])
    if plausible and not last and len(rest) == 3 and not named:
        plausible = not frames_unclear(source.path, sizes, data.squeeze())
    if plausible and slices is None and (coils is not None or not kspace):
        slices = spare[0]
    elif spare or len(rest) < 2:
        raise InputError(
            f"{source.path} has shape {shape}: say which axis holds the coils with --coil-axis N, "
            "and which the slices with --slice-axis N"
        )
    lead = [axis for axis in (slices, coils) if axis is not None]
    counts = [1 if axis is None else shape[axis] for axis in (slices, coils)]
    return np.moveaxis(data, lead, range(len(lead))).reshape(*counts, *plane)


def cropped_readout(kspace: np.ndarray, rows: int) -> np.ndarray:
    """Of (coils, H, W). Each column is transformed by itself, and learns nothing of another."""
    _, before, columns = kspace.shape
    cropped = to_kspace(centre_crop(to_image(kspace, (-2,)), (rows, columns)), (-2,))
    # What a partial echo never acquired must stay zero, or it would pass for a measurement.
    nearest = before // 2 + (np.arange(rows) - rows // 2) * before // rows
    return (cropped * np.asarray(kspace.any((0, 2)))[nearest, None]).astype(np.complex64)


def centre_crop(planes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    top, left = (
        max(have - want, 0) // 2 for have, want in zip(planes.shape[-2:], shape, strict=True)
    )
    return planes[..., top : top + shape[0], left : left + shape[1]]


def write_nifti(path: Path, slices: np.ndarray, source: Source) -> None:
    """(N, H, W) slices, placed as the source was if that was NIfTI too."""
    import nibabel

    slices, header = _framed(slices, source), source.header
    if header is None:
        row, column, thickness = source.spacing or (1, 1, 1)
        header = nibabel.Nifti1Header()
        header.set_data_shape(slices.shape[::-1])
        header.set_zooms((column, row, thickness))
        header.set_sform(np.diag([column, row, thickness, 1.0]), "aligned")
    volume, affine = np.empty(header.get_data_shape(), np.float32, "F"), header.get_best_affine()
    nifti_slices(volume, header)[:] = slices
    kind = nibabel.Nifti2Image if isinstance(header, nibabel.Nifti2Header) else nibabel.Nifti1Image
    with atomic(path) as partial:
        nibabel.save(kind(volume, affine, header, dtype=np.float32), partial)


def write_fastmri(path: Path, slices: np.ndarray, source: Source) -> None:
    """The layout that `fastmri.evaluate` reads."""
    import h5py

    with atomic(path) as partial, h5py.File(partial, "w") as file:
        file["reconstruction"] = _framed(slices, source)


def _framed(slices: np.ndarray, source: Source) -> np.ndarray:
    return centre_crop(slices, source.field_of_view) if source.field_of_view else slices
