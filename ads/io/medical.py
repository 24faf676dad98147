"""Readers of medical images: NIfTI and DICOM."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np

from ads import limits
from ads.errors import reading, require
from ads.io.report import Report
from ads.io.source import Source, stacked_frames
from ads.io.video import Frames

DICOMS = (".dcm", ".ima")


def read_nifti(path: Path, key: str | None) -> Source:
    import nibabel

    image: Any = nibabel.load(path)
    limits.check_declared_size(path, image.shape)
    slices = nifti_slices(np.asarray(image.dataobj), image.header)
    notes, blank = [], np.isnan(slices)
    if blank.any() and not blank.all():  # analysis programs mark the background so
        slices = np.where(blank, 0, slices)
        notes = [f"{path}: {blank.sum():,} NaN voxels were taken for background, and read as 0"]
    return Source(path, slices, "nhw", kspace=False, header=image.header, notes=notes)


def nifti_slices(volume: np.ndarray, header: Any) -> np.ndarray:
    """Slices along the third axis, a volume at a time, with the head's top or else its front up.

    They are a view of a Fortran-ordered `volume`.
    """
    from nibabel import io_orientation

    # World axes run right, forward and up, so the later of the plane's two is the vertical one.
    axes = io_orientation(header.get_best_affine())
    up = 0 if axes[0, 0] > axes[1, 0] else 1
    slices = volume.reshape((*volume.shape[:2], -1), order="F").transpose(2, up, 1 - up)
    return slices if axes[up, 1] < 0 else slices[:, ::-1]


def read_dicom(path: Path, key: str | None) -> Source:
    return read_dicom_series([path], path, Report())


def read_dicom_series(files: Sequence[Path], name: Path, report: Report) -> Source:
    """One series, in the order of its slices' positions, whatever its files are called."""
    import pydicom

    datasets = []
    for file in files:
        with report.leaving_out(len(files) > 1), reading(file, "DICOM"):
            datasets.append(pydicom.dcmread(file))
    others, datasets = sum(not _is_image(d) for d in datasets), list(filter(_is_image, datasets))
    require(datasets, f"{name} holds no DICOM image")
    if others:
        report.note(f"{name}: passed over {others} DICOM file{'s' * (others > 1)} with no image")
    series = {dataset.get("SeriesInstanceUID") for dataset in datasets} - {None}
    require(len(series) <= 1, f"{name} holds {len(series)} DICOM series; give one series' files")
    placed = []
    for dataset in datasets:
        with report.leaving_out(len(files) > 1), reading(dataset.filename, "DICOM"):
            shape = (dataset.Rows, dataset.Columns, dataset.SamplesPerPixel)
            limits.check_declared_size(name, (*shape, int(dataset.get("NumberOfFrames") or 1)))
            frames = enumerate(_frames(dataset, dataset))
            placed += [(_position(dataset, i), frame) for i, frame in frames]
    placed.sort(key=lambda pair: pair[0])
    with reading(name, "DICOM"):
        spacing = _spacing(datasets[0], [depth for (depth, _), _ in placed])
    data = stacked_frames(name, [frame for _, frame in placed])
    return Source(name, data, "nhwc", kspace=False, spacing=spacing)


def dicom_frames(path: Path) -> Frames:
    import pydicom

    dataset = pydicom.dcmread(path, stop_before_pixels=True)
    require(_is_image(dataset), f"{path} holds no DICOM image")
    limits.check_picture_size(path, dataset.Rows, dataset.Columns)
    # A deflated file can only be read whole.
    holder = pydicom.dcmread(path) if dataset.file_meta.TransferSyntaxUID.is_deflated else path
    yield from zip(_frames(dataset, holder), _rates(dataset), strict=False)


def _rates(dataset: Any) -> Iterator[float | None]:
    # A vector holds the milliseconds before each frame, so it opens with 0.
    pauses = np.ravel(dataset.get("FrameTimeVector") or 0)[1:].tolist()
    pauses = pauses or [dataset.get("FrameTime")]
    stated = dataset.get("CineRate") or dataset.get("RecommendedDisplayFrameRate")
    rates = [1000 / float(pause) if pause else stated and float(stated) for pause in pauses]
    return chain(rates, repeat(rates[-1]))


def _is_image(dataset: Any) -> bool:
    """Scanners export reports beside their images. An image that was cut short is still one."""
    kind = dataset.file_meta.get("MediaStorageSOPClassUID")
    return "Rows" in dataset or not kind or "Image" in kind.name


def _frames(dataset: Any, holder: Any) -> Iterator[np.ndarray]:
    """Each (H, W, C) frame, with white highest, in its rescaled units.

    `holder` has the pixels: it is the dataset, or its file's path.
    """
    from pydicom.pixels import apply_color_lut, apply_modality_lut, get_decoder, iter_pixels

    syntax, colours = dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation
    require(
        get_decoder(syntax).is_available,
        f"{dataset.filename} is compressed as {syntax.name}; install a decoder like python-gdcm",
    )
    for index, pixels in enumerate(iter_pixels(holder)):
        scale = _group(dataset, index, "PixelValueTransformationSequence")
        if colours == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE":
            pixels = ~pixels if dataset.PixelRepresentation else 2**dataset.BitsStored - 1 - pixels
        pixels = apply_modality_lut(pixels, scale)
        if colours == "PALETTE COLOR":
            pixels = apply_color_lut(pixels, dataset)
        yield np.atleast_3d(pixels).astype(pixels.dtype.newbyteorder("="), copy=False)


def _group(dataset: Any, frame: int, name: str) -> Any:
    """Where a frame's attributes are: enhanced files keep them in functional groups."""
    own = dataset.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    groups = [*own, *dataset.get("SharedFunctionalGroupsSequence", [])]
    return next((group.get(name)[0] for group in groups if group.get(name)), dataset)


def _position(dataset: Any, frame: int) -> tuple[float, int]:
    axes = _group(dataset, frame, "PlaneOrientationSequence").get("ImageOrientationPatient")
    corner = _group(dataset, frame, "PlanePositionSequence").get("ImagePositionPatient")
    normal = np.cross(*np.array(axes or [0] * 6, float).reshape(2, 3))
    # Rounded, so that the frames of one slice keep their order in time.
    depth = round(float(normal @ np.array(corner or [0] * 3, float)), 3)
    return depth, int(dataset.get("InstanceNumber") or 0)


def _spacing(dataset: Any, depths: list[float]) -> tuple[float, float, float]:
    measures, gaps = _group(dataset, 0, "PixelMeasuresSequence"), np.diff(np.unique(depths))
    row, column = measures.get("PixelSpacing") or (1, 1)
    gap = np.median(gaps) if gaps.size else measures.get("SliceThickness") or 1
    return float(row), float(column), float(gap)
