"""Readers of raw MRI data: fastMRI, ISMRMRD and BART. Rows are the readout."""

from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ads import limits
from ads.errors import require
from ads.io.arrays import hdf5_shapes
from ads.io.source import Source, chosen_key, named_array

BART_COILS = 3
# The ISMRMRD flags, less their ACQ_IS_, of readouts that are no part of the image.
NOT_IMAGING = (
    "NOISE_MEASUREMENT",
    "NAVIGATION_DATA",
    "PHASECORR_DATA",
    "HPFEEDBACK_DATA",
    "DUMMYSCAN_DATA",
    "RTFEEDBACK_DATA",
    "SURFACECOILCORRECTIONSCAN_DATA",
    "PHASE_STABILIZATION_REFERENCE",
    "PHASE_STABILIZATION",
)


def read_hdf5(path: Path, key: str | None) -> Source:
    import h5py

    key = key and key.strip("/")
    with h5py.File(path) as file:
        if key in (None, "kspace") and "kspace" in file and "ismrmrd_header" in file:
            return _read_fastmri(path, file)
        items = file.items()
        groups = [name for name, item in items if isinstance(item, h5py.Group) and "xml" in item]
        if key not in groups and (key or not groups):
            return _read_array(path, file, key)
    require(key or len(groups) == 1, f"{path} holds scans {groups}; choose one with --variable")
    return _read_ismrmrd(path, key or groups[0])


def _read_array(path: Path, file: Any, key: str | None) -> Source:
    shapes = hdf5_shapes(file)
    key = chosen_key(path, shapes, key)
    limits.check_declared_size(path, shapes[key])
    data = file[key][()]
    paired = data.dtype.names == ("real", "imag")  # as MATLAB and ISMRMRD store complex numbers
    return named_array(path, key, data["real"] + 1j * data["imag"] if paired else data)


def _read_fastmri(path: Path, file: Any) -> Source:
    limits.check_declared_size(path, file["kspace"].shape)
    kspace = file["kspace"][()]
    kspace = kspace[:, None] if kspace.ndim == 3 else kspace
    header = ElementTree.fromstring(file["ismrmrd_header"][()])
    # The lines sit around the middle of the array, between columns of padding.
    step = "encodingLimits/kspace_encoding_step_1"
    left = kspace.shape[-1] // 2 - int(_field(header, f"{step}/center"))
    right = left + int(_field(header, f"{step}/maximum")) + 1
    padding = np.ones(kspace.shape[-1], bool)
    padding[max(left, 0) : right] = False
    # Padding holds noise at most. A header that puts the strongest line there is wrong.
    if not padding[np.abs(kspace[len(kspace) // 2]).sum((0, 1)).argmax()]:
        kspace[..., padding] = 0
    # fastMRI crops to the matrix, whatever the fields of view say.
    rows, columns = _matrix(header, "reconSpace")
    spacing = _spacing(header, "reconSpace")
    return Source(path, kspace, "nkhw", True, field_of_view=(rows, columns), spacing=spacing)


def _read_ismrmrd(path: Path, group: str) -> Source:
    import ismrmrd

    with ismrmrd.Dataset(path, group, mode="r") as dataset:
        header = ElementTree.fromstring(dataset.read_xml_header())
        readouts = [dataset.read_acquisition(i) for i in range(dataset.number_of_acquisitions())]
    require(_field(header, "trajectory") == "cartesian", f"{path} is not a Cartesian scan")
    readouts = _imaging(path, readouts, header)
    rows, columns = _matrix(header, "encodedSpace")
    middle = int(_field(header, "encodingLimits/kspace_encoding_step_1/center") or columns // 2)
    # Slices are numbered as they were excited, which is often every other one first.
    depths = {r.idx.slice: float(np.dot(r.position, r.slice_dir)) for r in readouts}
    labels = [
        (i.set, i.repetition, i.contrast, i.phase, depths[i.slice], i.slice)
        for i in (readout.idx for readout in readouts)
    ]
    images = {label: i for i, label in enumerate(sorted(set(labels)))}
    shape = (len(images), readouts[0].active_channels, rows, columns)
    limits.check_declared_size(path, shape)
    kspace, averages = np.zeros(shape, np.complex64), np.zeros((len(images), 1, rows, columns), "f")
    for readout, label in zip(readouts, labels, strict=True):
        samples = readout.data[
            :, readout.discard_pre : readout.number_of_samples - readout.discard_post
        ]
        short = samples.shape[1] < rows  # a partial echo
        top = rows // 2 - readout.center_sample + readout.discard_pre if short else 0
        line = readout.idx.kspace_encode_step_1 - middle + columns // 2
        require(
            0 <= line < columns and 0 <= top <= rows - samples.shape[1],
            f"{path} has a line outside its encoded space of {rows} by {columns}; check the "
            "header's matrixSize and center, and the readouts' center_sample",
        )
        place = np.s_[images[label], :, top : top + samples.shape[1], line]
        kspace[place] += samples
        averages[place] += 1
    kspace /= np.maximum(averages, 1)
    spacing = _spacing(header, "encodedSpace")
    return Source(path, kspace, "nkhw", True, field_of_view=_crop(header), spacing=spacing)


def _imaging(path: Path, readouts: list[Any], header: ElementTree.Element) -> list[Any]:
    """The readouts that make the image of the header's first encoding."""
    import ismrmrd

    others = [getattr(ismrmrd, f"ACQ_IS_{kind}") for kind in NOT_IMAGING]
    if _field(header, "parallelImaging/calibrationMode") in ("separate", "external"):
        others.append(ismrmrd.ACQ_IS_PARALLEL_CALIBRATION)  # another scan, with another contrast
    kept = [r for r in readouts if not (r.encoding_space_ref or any(map(r.is_flag_set, others)))]
    require(kept, f"{path} holds no image data")
    require(
        not any(r.idx.kspace_encode_step_2 for r in kept),
        f"{path} is a 3-D scan; reduce it to 2-D Cartesian slices first",
    )
    require(
        not any(r.is_flag_set(ismrmrd.ACQ_IS_REVERSE) for r in kept),
        f"{path} has reversed readouts, as echo-planar and bipolar scans do; turn them round and "
        "correct their phase first",
    )
    return kept


def _field(header: ElementTree.Element, route: str) -> str:
    return header.findtext("/".join(f"{{*}}{tag}" for tag in ["encoding", *route.split("/")]), "")


def _matrix(header: ElementTree.Element, space: str) -> list[int]:
    return [int(_field(header, f"{space}/matrixSize/{axis}")) for axis in "xy"]


def _extent(header: ElementTree.Element, space: str) -> list[float]:
    return [float(_field(header, f"{space}/fieldOfView_mm/{axis}") or 0) for axis in "xyz"]


def _spacing(header: ElementTree.Element, space: str) -> tuple[float, float, float]:
    (rows, columns), (x, y, z) = _matrix(header, space), _extent(header, space)
    return x / rows or 1.0, y / columns or 1.0, z or 1.0


def _crop(header: ElementTree.Element) -> tuple[int, int]:
    """The field of view in encoded pixels. The scanner's own matrix may be interpolated."""
    encoded, wanted = _extent(header, "encodedSpace"), _extent(header, "reconSpace")
    rows, columns = (
        round(size * wanted[axis] / encoded[axis])
        if wanted[axis] and encoded[axis]
        else _matrix(header, "reconSpace")[axis]
        for axis, size in enumerate(_matrix(header, "encodedSpace"))
    )
    return rows, columns


def read_cfl(path: Path, key: str | None) -> Source:
    """BART's pair of files: a line of dimensions, and complex floats in Fortran order."""
    lines = [line.strip() for line in path.with_suffix(".hdr").read_text("utf-8-sig").splitlines()]
    sizes = next((line.split() for line in lines if line and not line.startswith("#")), [])
    require(
        sizes and all(size.isdecimal() and int(size) > 0 for size in sizes),
        f"{path.with_suffix('.hdr')} must give the dimensions as whole numbers above 0",
    )
    shape = (*map(int, sizes), 1, 1, 1)
    limits.check_declared_size(path, shape)
    samples = path.with_suffix(".cfl")
    require(
        samples.stat().st_size == 8 * prod(shape),
        f"{samples} does not have the size that its header gives; check that they belong together",
    )
    plane = [size for size in shape[:BART_COILS] if size > 1]
    require(len(plane) == 2, f"{path} is not 2-D; transform one axis first, into dimension 13")
    data = np.fromfile(samples, "<c8").reshape((*plane, shape[BART_COILS], -1), order="F")
    return Source(path, data.transpose(3, 2, 0, 1), "nkhw")
