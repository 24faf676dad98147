"""Readers of medical images: NIfTI and DICOM."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ads import limits
from ads.errors import reading, require
from ads.io.source import Source
from ads.io.video import Frames

DICOMS = (".dcm", ".ima")


def read_nifti(path: Path, key: str | None) -> Source:
    """Slices along the third axis, turned so that the second axis points up."""
    import nibabel

    image: Any = nibabel.load(path)
    limits.check_declared_size(path, image.shape)
    volume = np.asarray(image.dataobj)
    slices = np.rot90(volume.reshape(*volume.shape[:2], -1), axes=(0, 1))
    return Source(path, np.moveaxis(slices, -1, 0), "nhw", kspace=False, header=image.header)


def read_dicom(path: Path, key: str | None) -> Source:
    return read_dicom_series([path], path)


def read_dicom_series(files: Sequence[Path], name: Path) -> Source:
    """One series, in the order of its slices' positions, whatever its files are called."""
    import pydicom

    datasets = []
    for file in files:
        with reading(file, "DICOM"):
            datasets.append(pydicom.dcmread(file))
    series = {dataset.get("SeriesInstanceUID") for dataset in datasets}
    require(len(series) == 1, f"{name} holds {len(series)} DICOM series; give one series' files")
    datasets.sort(key=_position)
    frames = []
    for dataset in datasets:
        with reading(dataset.filename, "DICOM"):
            shape = (dataset.Rows, dataset.Columns, dataset.SamplesPerPixel)
            limits.check_declared_size(name, (*shape, int(dataset.get("NumberOfFrames") or 1)))
            frames.append(_shown(dataset.pixel_array, dataset))
    first = datasets[0]
    gap = _position(datasets[1])[0] - _position(first)[0] if len(datasets) > 1 else 0
    row, column = first.get("PixelSpacing") or (1, 1)
    spacing = float(row), float(column), float(gap or first.get("SliceThickness") or 1)
    return Source(name, np.concatenate(frames), "nhwc", kspace=False, spacing=spacing)


def dicom_frames(path: Path) -> Frames:
    import pydicom

    dataset = pydicom.dcmread(path, stop_before_pixels=True)
    limits.check_signal_shape((dataset.Rows, dataset.Columns, dataset.SamplesPerPixel))
    pause = float(dataset.get("FrameTime") or 0)
    for pixels in pydicom.pixels.iter_pixels(path):
        yield _shown(pixels, dataset)[0], 1000 / pause if pause else None


def _shown(stored: np.ndarray, dataset: Any) -> np.ndarray:
    """(N, H, W, C) values, from those that the file stores. Brighter is always greater."""
    from pydicom.pixels import apply_color_lut, apply_modality_lut

    if dataset.PhotometricInterpretation == "MONOCHROME1" and "RescaleSlope" not in dataset:
        stored = ~stored if dataset.PixelRepresentation else 2**dataset.BitsStored - 1 - stored
    pixels, channels = apply_modality_lut(stored, dataset), dataset.SamplesPerPixel
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels, channels = apply_color_lut(pixels, dataset), 3
    return pixels.reshape(-1, dataset.Rows, dataset.Columns, channels)


def _position(dataset: Any) -> tuple[float, int]:
    axes = np.reshape(dataset.get("ImageOrientationPatient") or np.zeros(6), (2, 3)).astype(float)
    corner = np.array(dataset.get("ImagePositionPatient") or np.zeros(3), float)
    return float(np.cross(*axes) @ corner), int(dataset.get("InstanceNumber") or 0)
