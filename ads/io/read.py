"""The one way to read an input: a file, `file:key`, a folder or a zip of pictures."""

import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ads.errors import InputError, reading, require
from ads.io import arrays, medical, raw
from ads.io.source import Source
from ads.io.video import VIDEOS, read_video

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm", ".ppm")
READERS: dict[str, Callable[[Path, str | None], Source]] = {
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".mat": arrays.read_mat,
    ".nii": medical.read_nifti,
    ".nii.gz": medical.read_nifti,
    **dict.fromkeys(medical.DICOMS, medical.read_dicom),
    ".h5": raw.read_hdf5,
    ".hdf5": raw.read_hdf5,
    ".mrd": raw.read_hdf5,
    ".cfl": raw.read_cfl,
    **dict.fromkeys(PICTURES, arrays.read_picture),
    **dict.fromkeys(VIDEOS, read_video),
}


def read_sources(inputs: Sequence[str | Path], variable: str | None = None) -> Iterator[Source]:
    """Each file's array, one at a time. In a folder, files of other kinds are passed over."""
    places = [located(str(given), variable) for given in inputs]
    paths = [path for path, _ in places]
    if len(paths) > 1 and all(path.is_file() and _is_dicom(path) for path in paths):
        yield medical.read_dicom_series(paths, paths[0])
        return
    for path, key in places:
        if path.is_dir():
            yield from map(_one_of_many, _read_folder(path, key))
        elif path.suffix.lower() == ".zip":
            yield from _read_zip(path)
        else:
            yield _one_of_many(_read_file(path, key)) if paths[1:] else _read_file(path, key)


def read_source(given: str | Path, variable: str | None = None) -> Source:
    sources = list(read_sources([given], variable))
    require(len(sources) == 1, f"{given} must be one file")
    return sources[0]


def ending(path: Path) -> str:
    return next((end for end in READERS if path.name.lower().endswith(end)), "")


def kind_of(path: Path) -> str:
    return "" if path.is_dir() else ending(path) or (".dcm" if _is_dicom(path) else "")


def stem(path: Path) -> str:
    return path.name[: len(path.name) - len(ending(path))]


def _one_of_many(source: Source) -> Source:
    """Among other files, an array that is shaped like an image is one image."""
    data = source.data
    if (
        source.axes is None
        and (data.ndim == 2 or (data.ndim == 3 and data.shape[2] in (1, 3)))
        and data.dtype.kind != "c"
    ):
        return replace(source, data=np.atleast_3d(data)[None], axes="nhwc")
    return source


def located(given: str, variable: str | None) -> tuple[Path, str | None]:
    path, (before, _, key) = Path(given).expanduser(), given.rpartition(":")
    if not path.exists() and ending(Path(before)):
        path, variable = Path(before).expanduser(), key
    pair = path.with_suffix(".cfl") if path.suffix == ".hdr" else Path(f"{path}.cfl")
    if (path.suffix == ".hdr" or not path.exists()) and pair.exists():
        path = pair  # BART's users name a pair by its stem
    require(path.exists(), f"{path} does not exist; check the path")
    return path, variable


def _read_file(path: Path, key: str | None) -> Source:
    kind = kind_of(path)
    if not kind:
        raise InputError(f"{path} is of no known kind; give one of {' '.join(READERS)}")
    with reading(path, f"a {kind} file"):
        source = READERS[kind](path, key)
    require(source.data.dtype.kind in "biufc", f"{path} does not hold an array of numbers")
    require(source.data.size, f"{path} holds an empty array")
    return source


def _read_folder(folder: Path, key: str | None) -> Iterator[Source]:
    files = [f for f in folder.rglob("*") if f.is_file() and _visible(f.relative_to(folder))]
    dicom = [file for file in files if _is_dicom(file)]
    others = sorted({f for f in files if ending(f) not in ("", *VIDEOS)} - set(dicom), key=_natural)
    require(dicom or others, f"{folder} holds no image or array files")
    if dicom:
        yield medical.read_dicom_series(dicom, folder)
    yield from (_read_file(file, key) for file in others)


def _read_zip(path: Path) -> Iterator[Source]:
    with reading(path, "a zip of pictures"), zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if ending(Path(n)) in PICTURES and _visible(Path(n))]
        require(names, f"{path} holds no pictures")
        for name in sorted(names, key=_natural):
            with reading(path / name, "a picture"), archive.open(name) as file:
                yield arrays.decode_picture(path / name, file)


def _is_dicom(path: Path) -> bool:
    """Scanners often write DICOM with no ending, beside an index that holds no pixels."""
    if ending(path) not in ("", *medical.DICOMS) or path.name.upper() == "DICOMDIR":
        return False
    from pydicom.misc import is_dicom

    return is_dicom(path)


def _visible(path: Path) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _natural(path: str | Path) -> list[int | str]:
    """Sorts 2.png before 10.png."""
    parts = re.split(r"(\d+)", str(path))
    return [int(part) if i % 2 else part.lower() for i, part in enumerate(parts)]
