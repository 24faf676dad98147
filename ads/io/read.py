"""The one way to read an input: a file, `file:key`, a folder or a zip of pictures."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ads.errors import InputError, reading, require
from ads.io import arrays, medical, pictures, raw
from ads.io.pictures import PICTURES
from ads.io.report import Report
from ads.io.source import Source, check_opaque
from ads.io.tables import TABLES, read_table
from ads.io.video import VIDEOS, read_video
from ads.io.written import is_plot, written_files

READERS: dict[str, Callable[[Path, str | None], Source]] = {
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".mat": arrays.read_mat,
    **dict.fromkeys(TABLES, read_table),
    ".nii": medical.read_nifti,
    ".nii.gz": medical.read_nifti,
    **dict.fromkeys(medical.DICOMS, medical.read_dicom),
    ".h5": raw.read_hdf5,
    ".hdf5": raw.read_hdf5,
    ".mrd": raw.read_hdf5,
    ".cfl": raw.read_cfl,
    **dict.fromkeys(PICTURES, pictures.read_picture),
    **dict.fromkeys(VIDEOS, read_video),
}
OWN = "written by ads"
Reader = Callable[[], Source]


def read_sources(
    inputs: Sequence[str | Path],
    variable: str | None = None,
    report: Report | None = None,
    transparent: bool = False,
) -> Iterator[Source]:
    """Each file's array, one at a time. Only masks may be `transparent`."""
    report = report or Report()
    places = [located(str(given), variable) for given in inputs]
    return _sources(places, report, transparent)


def read_source(
    given: str | Path, variable: str | None = None, report: Report | None = None
) -> Source:
    sources = list(read_sources([given], variable, report))
    require(len(sources) == 1, f"{given} must be one file")
    return sources[0]


def ending(path: Path) -> str:
    return next((end for end in READERS if path.name.lower().endswith(end)), "")


def kind_of(path: Path) -> str:
    return "" if path.is_dir() else ending(path) or (".dcm" if _is_dicom(path) else "")


def stem(path: Path) -> str:
    name = path.resolve().name if path.is_dir() else path.name
    return name[: len(name) - len(ending(path))]


def named_file(given: str, variable: str | None = None) -> tuple[Path, str | None]:
    """The path and the array's name that `given` means. The path may not exist."""
    path, (before, _, key) = Path(given).expanduser(), given.rpartition(":")
    if not path.exists() and ending(Path(before)):
        path, variable = Path(before).expanduser(), key
    pair = path.with_suffix(".cfl") if path.suffix == ".hdr" else Path(f"{path}.cfl")
    if (path.suffix == ".hdr" or not path.exists()) and pair.exists():
        path = pair  # BART's users name a pair by its stem
    return path, variable


def located(given: str, variable: str | None) -> tuple[Path, str | None]:
    path, variable = named_file(given, variable)
    require(path.exists(), f"{path} does not exist; check the path")
    return path, variable


def _sources(
    places: list[tuple[Path, str | None]], report: Report, transparent: bool
) -> Iterator[Source]:
    many = len(places) > 1 or places[0][0].is_dir() or _is_zip(places[0][0])
    for read in _readers(places, report):
        source = None
        with report.leaving_out(many):
            found = read()
            require(found.data.dtype.kind in "biufc", f"{found.path} holds no array of numbers")
            require(found.data.size, f"{found.path} holds an empty array")
            check_opaque(found.path, None if transparent else found.opacity)
            source = replace(found, among_many=many)
        if source:
            for note in source.notes:
                report.note(note)
            yield source


def _readers(places: list[tuple[Path, str | None]], report: Report) -> Iterator[Reader]:
    paths = [path for path, _ in places]
    if len(paths) > 1 and all(path.is_file() and _is_dicom(path) for path in paths):
        yield partial(medical.read_dicom_series, paths, paths[0], report)
        return
    for path, key in places:
        if path.is_dir():
            yield from _in_folder(path, key, report)
        elif _is_zip(path):
            yield from _in_zip(path, report)
        elif paths[1:] and is_plot(path):  # as a shell's *.png brings them
            report.note(f"passed over {path}, a plot {OWN}")
        else:
            yield partial(_read_file, path, key)


def _read_file(path: Path, key: str | None) -> Source:
    kind = kind_of(path)
    if not kind:
        raise InputError(f"{path} is of no known kind; give one of {' '.join(READERS)}")
    with reading(path, f"a {kind} file"):
        return READERS[kind](path, key)


def _in_folder(folder: Path, key: str | None, report: Report) -> Iterator[Reader]:
    found = [f for f in folder.rglob("*") if _visible(f.relative_to(folder))]
    links = [f for f in found if f.is_symlink() and not f.is_file()]
    written = {f for place in (folder, *filter(Path.is_dir, found)) for f in written_files(place)}
    files = [f for f in found if f.is_file()]
    own = {f for f in files if f in written or is_plot(f)}
    dicom = [f for f in files if f not in own and _is_dicom(f)]
    others = {f for f in files if ending(f) not in ("", *VIDEOS)} - own - set(dicom)
    # Beside other data, a table lists labels.
    tables = {f for f in others if ending(f) in TABLES}
    others -= tables if dicom or others != tables else set()
    headers = {f.with_suffix(".hdr") for f in others if ending(f) == ".cfl"}
    passed = set(files) - others - set(dicom) - headers
    kinds = [OWN if f in own else _kind(f) for f in passed] + ["link"] * len(links)
    _count_aloud(folder, kinds, dicom or others, report)
    if dicom:
        yield partial(medical.read_dicom_series, dicom, folder, report)
    yield from (partial(_read_file, file, key) for file in sorted(others, key=_natural))


def _in_zip(path: Path, report: Report) -> Iterator[Reader]:
    def member(name: str) -> Source:
        with reading(path / name, "a picture"), archive.open(name) as file:
            return pictures.decode_picture(path / name, file)

    with reading(path, "a zip of pictures"):
        archive = zipfile.ZipFile(path)
    with archive:
        files = [n for n in archive.namelist() if _visible(Path(n)) and not n.endswith("/")]
        names = {n for n in files if ending(Path(n)) in PICTURES and not is_plot(path / n)}
        _count_aloud(path, [_kind(Path(n)) for n in files if n not in names], names, report)
        yield from (partial(member, name) for name in sorted(names, key=_natural))


def _count_aloud(place: Path, passed: list[str], kept: object, report: Report) -> None:
    kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(Counter(passed).items()))
    counted = f"passed over {len(passed)} file{'s' * (len(passed) > 1)} ({kinds})"
    require(kept, f"{place} holds no image or array files" + f"; {counted}" * bool(passed))
    if passed:
        report.note(f"{place}: {counted}")


def _kind(path: Path) -> str:
    return path.suffix.lower() or "with no ending"


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _is_dicom(path: Path) -> bool:
    """Scanners often write DICOM with no ending, beside an index that holds no pixels."""
    if ending(path) not in ("", *medical.DICOMS) or path.name.upper() == "DICOMDIR":
        return False
    from pydicom.misc import is_dicom

    return bool(ending(path)) or is_dicom(path)


def _visible(path: Path) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _natural(path: str | Path) -> tuple[list[int | str], str]:
    """Sorts 2.png before 10.png."""
    parts = re.split(r"(\d+)", str(path))
    return [int(part) if i % 2 else part.lower() for i, part in enumerate(parts)], str(path)
