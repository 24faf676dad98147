"""The one way to read an input: a file, `file:key`, a folder or a zip of pictures."""

import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ads.errors import InputError, reading, require
from ads.io import arrays, medical, raw
from ads.io.source import Source

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm", ".ppm")
READERS: dict[str, Callable[[Path, str | None], Source]] = {
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".mat": arrays.read_mat,
    ".nii": medical.read_nifti,
    ".nii.gz": medical.read_nifti,
    ".dcm": medical.read_dicom,
    ".ima": medical.read_dicom,
    ".h5": raw.read_hdf5,
    ".hdf5": raw.read_hdf5,
    ".mrd": raw.read_hdf5,
    ".cfl": raw.read_cfl,
    **dict.fromkeys(PICTURES, arrays.read_picture),
}


def read_sources(inputs: Sequence[str | Path], variable: str | None = None) -> Iterator[Source]:
    """Each file's array, one at a time. In a folder, files of other kinds are passed over."""
    for given in inputs:
        path, key = _located(str(given), variable)
        if path.is_dir():
            yield from _read_folder(path, key)
        elif path.suffix.lower() == ".zip":
            yield from _read_zip(path)
        else:
            yield _read_file(path, key)


def read_source(given: str | Path) -> Source:
    sources = list(read_sources([given]))
    require(len(sources) == 1, f"{given} must be one file")
    return sources[0]


def ending(path: Path) -> str:
    return next((end for end in READERS if path.name.lower().endswith(end)), "")


def stem(path: Path) -> str:
    return path.name[: len(path.name) - len(ending(path))]


def _located(given: str, variable: str | None) -> tuple[Path, str | None]:
    path, (before, _, key) = Path(given).expanduser(), given.rpartition(":")
    if not path.exists() and ending(Path(before)):
        path, variable = Path(before).expanduser(), key
    pair = path.with_suffix(".cfl") if path.suffix == ".hdr" else Path(f"{path}.cfl")
    if (path.suffix == ".hdr" or not path.exists()) and pair.exists():
        path = pair  # BART's users name a pair by its stem
    require(path.exists(), f"{path} does not exist; check the path")
    return path, variable


def _read_file(path: Path, key: str | None) -> Source:
    kind = ending(path) or (".dcm" if _is_dicom(path) else "")
    if not kind:
        raise InputError(f"{path} is of no known kind; give one of {' '.join(READERS)}")
    with reading(path, f"a {kind} file"):
        source = READERS[kind](path, key)
    require(source.data.dtype.kind in "biufc", f"{path} does not hold an array of numbers")
    require(source.data.size, f"{path} holds an empty array")
    return source


def _read_folder(folder: Path, key: str | None) -> Iterator[Source]:
    files = [f for f in folder.rglob("*") if f.is_file() and _visible(f.relative_to(folder))]
    dicom = [f for f in files if not ending(f) or ending(f) in (".dcm", ".ima") if _is_dicom(f)]
    others = sorted({f for f in files if ending(f)} - set(dicom), key=_natural)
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
                yield arrays.read_picture(path / name, None, file)


def _is_dicom(path: Path) -> bool:
    """Scanners often write DICOM with no ending, beside an index that holds no pixels."""
    from pydicom.misc import is_dicom

    return path.name.upper() != "DICOMDIR" and is_dicom(path)


def _visible(path: Path) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _natural(path: str | Path) -> list[int | str]:
    """Sorts 2.png before 10.png."""
    parts = re.split(r"(\d+)", str(path))
    return [int(part) if i % 2 else part.lower() for i, part in enumerate(parts)]
