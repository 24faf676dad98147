"""Readers of raw MRI data: fastMRI, ISMRMRD and BART. Rows are the readout."""

from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ads import limits
from ads.errors import require
from ads.io.source import Source, chosen_key

BART_COILS = 3


def read_hdf5(path: Path, key: str | None) -> Source:
    import h5py

    with h5py.File(path) as file:
        if key in (None, "kspace") and "kspace" in file and "ismrmrd_header" in file:
            return _read_fastmri(path, file)
        groups = [
            name for name in file if isinstance(file[name], h5py.Group) and "xml" in file[name]
        ]
        if key not in groups and (key or not groups):
            names: list[str] = []
            file.visit(names.append)
            shapes = {n: file[n].shape for n in names if isinstance(file[n], h5py.Dataset)}
            key = chosen_key(path, shapes, key)
            limits.check_declared_size(path, shapes[key])
            return Source(path, file[key][()])
    require(key or len(groups) == 1, f"{path} holds scans {groups}; choose one with --variable")
    return _read_ismrmrd(path, key or groups[0])


def _read_fastmri(path: Path, file: Any) -> Source:
    limits.check_declared_size(path, file["kspace"].shape)
    kspace = file["kspace"][()]
    kspace = kspace[:, None] if kspace.ndim == 3 else kspace
    header = ElementTree.fromstring(file["ismrmrd_header"][()])
    # The lines sit around the middle of the array, between columns of padding.
    step = "encodingLimits/kspace_encoding_step_1"
    left = kspace.shape[-1] // 2 - int(_field(header, f"{step}/center"))
    right = left + int(_field(header, f"{step}/maximum")) + 1
    kspace[..., : max(left, 0)] = kspace[..., right:] = 0
    return _scan(path, kspace, header)


def _read_ismrmrd(path: Path, group: str) -> Source:
    import ismrmrd

    with ismrmrd.Dataset(path, group, mode="r") as dataset:
        header = ElementTree.fromstring(dataset.read_xml_header())
        readouts = [dataset.read_acquisition(i) for i in range(dataset.number_of_acquisitions())]
    require(_field(header, "trajectory") == "cartesian", f"{path} is not a Cartesian scan")
    kinds = ("NOISE_MEASUREMENT", "NAVIGATION_DATA", "PHASECORR_DATA", "DUMMYSCAN_DATA")
    extras = [getattr(ismrmrd, f"ACQ_IS_{kind}") for kind in kinds]
    readouts = [r for r in readouts if not any(map(r.is_flag_set, extras))]
    require(readouts, f"{path} holds no image data")
    require(
        not any(
            r.idx.kspace_encode_step_2 or r.is_flag_set(ismrmrd.ACQ_IS_REVERSE) for r in readouts
        ),
        f"{path} is a 3-D or echo-planar scan; reduce it to 2-D Cartesian slices first",
    )
    rows, columns = (int(_field(header, f"encodedSpace/matrixSize/{axis}")) for axis in "xy")
    middle = int(_field(header, "encodingLimits/kspace_encoding_step_1/center") or columns // 2)
    labels = [
        (r.idx.set, r.idx.repetition, r.idx.contrast, r.idx.phase, r.idx.slice) for r in readouts
    ]
    images = {label: i for i, label in enumerate(sorted(set(labels)))}
    shape = (len(images), readouts[0].active_channels, rows, columns)
    limits.check_declared_size(path, shape)
    kspace, averages = np.zeros(shape, np.complex64), np.zeros((len(images), 1, 1, columns), "f")
    for readout, label in zip(readouts, labels, strict=True):
        samples = readout.data[
            :, readout.discard_pre : readout.number_of_samples - readout.discard_post
        ]
        short = samples.shape[1] < rows  # a partial echo
        top = rows // 2 - readout.center_sample + readout.discard_pre if short else 0
        line = readout.idx.kspace_encode_step_1 - middle + columns // 2
        require(0 <= line < columns and top >= 0, f"{path} has a line outside its encoded space")
        kspace[images[label], :, top : top + samples.shape[1], line] += samples
        averages[images[label], ..., line] += 1
    return _scan(path, kspace / np.maximum(averages, 1), header)


def _field(header: ElementTree.Element, route: str) -> str:
    return header.findtext("/".join(f"{{*}}{tag}" for tag in ["encoding", *route.split("/")]), "")


def _scan(path: Path, kspace: np.ndarray, header: ElementTree.Element) -> Source:
    rows, columns = (int(_field(header, f"reconSpace/matrixSize/{axis}")) for axis in "xy")
    x, y, z = (float(_field(header, f"reconSpace/fieldOfView_mm/{axis}") or 0) for axis in "xyz")
    spacing = x / rows or 1.0, y / columns or 1.0, z or 1.0
    return Source(path, kspace, "nkhw", True, field_of_view=(rows, columns), spacing=spacing)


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
        f"{samples} does not have the size that its header gives; is it whole?",
    )
    plane = [size for size in shape[:BART_COILS] if size > 1]
    require(len(plane) == 2, f"{path} is not 2-D; transform one axis first, into dimension 13")
    data = np.fromfile(samples, "<c8").reshape((*plane, shape[BART_COILS], -1), order="F")
    return Source(path, data.transpose(3, 2, 0, 1), "nkhw")
