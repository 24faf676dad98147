"""From MRI files to a folder of results."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any

import numpy as np

from ads.cli.files.inputs import counted
from ads.cli.files.resuming import Outcome, Runner, joined
from ads.cli.files.run import PICTURES, of_all, save, summed_up
from ads.errors import naming, require
from ads.io.centring import with_echoes
from ads.io.folder import Folder
from ads.io.pieces import Piece
from ads.io.read import read_source, stem
from ads.io.report import NOTHING_LEFT, Report, printable
from ads.io.results import costs, write_summary
from ads.io.source import Source
from ads.io.volumes import as_slices, write_fastmri, write_nifti
from ads.io.written import ARRAYS, SUMMARY
from ads.metrics import summarised
from ads.ops.fourier import to_kspace

VOLUMES = ("magnitude.nii.gz", "std.nii.gz")


@dataclass(frozen=True)
class Layout:
    """What the user said of the files' arrays."""

    kspace: bool | None = None
    coils: int | None = None
    slices: int | None = None

    def coil_maps(self, file: str) -> np.ndarray:
        maps = as_slices(read_source(file), False, self.coils, self.slices).data
        require(1 in maps.shape[:2], f"{file} must hold one slice's coil maps")
        return maps.reshape(-1, *maps.shape[2:])

    def volumes(self, sources: Iterable[Source], report: Report) -> Iterator[Source]:
        """Runs of like single slices, which have no header of their own, become one volume."""
        for _, group in groupby(self._checked(sources, report), _kind):
            first, *rest = alike = list(group)
            yield (
                first
                if not rest
                else replace(
                    first,
                    data=np.concatenate([volume.data for volume in alike]),
                    echo_offsets=np.concatenate([volume.echo_offsets for volume in alike]),
                    names=[printable(volume.path.name) for volume in alike],
                )
            )

    def _checked(self, sources: Iterable[Source], report: Report) -> Iterator[Source]:
        for source in sources:
            volume = None
            with report.leaving_out(source.among_many):
                volume = with_echoes(as_slices(source, self.kspace, self.coils, self.slices))
            if volume:
                for note in volume.notes:
                    report.note(note)
                yield volume


def run_volumes(
    runner: Runner, read: Callable[[], Iterable[Source]], report: Report, **options: Any
) -> Iterator[str]:
    """A line for each volume. Several get a subfolder each, and a summary of them all.

    `read` gives the volumes: once to check them all, and again as each is needed.
    """
    folder, plans, volume = runner.folder, [], None
    for volume in read():
        plans.append((replace(volume, data=np.empty(0)), _parts(runner, volume, options)))
    require(plans, NOTHING_LEFT)
    several, names = len(plans) > 1, [stem(planned.path) for planned, _ in plans]
    name, times = Counter(names).most_common(1)[0]
    require(times == 1, f"two inputs are called {name}; rename one, or run them apart")
    files = [ARRAYS, SUMMARY, *VOLUMES, *(PICTURES if options.get("record") else ())]
    folder.reserve(f"{name}/" * several + file for name in names for file in files)
    folder.reserve(map(_for_fastmri, names))

    def pieces(volumes: Iterable[Any]) -> Iterator[Piece]:
        for volume, (_, parts) in zip(volumes, plans, strict=True):
            stack, own = _stack(volume)
            for part in parts:
                yield runner.piece(
                    stack, part, options | own, volume.echo_offsets[part.start], several
                )

    summaries, scores = {}, []
    total = sum(len(parts) for _, parts in plans)
    with closing(runner.finished(pieces(read() if several else [volume]), total)) as outcomes:
        for name, (planned, parts) in zip(names, plans, strict=True):
            done, within = list(islice(outcomes, len(parts))), f"{name}/" * several
            with report.leaving_out(several), naming(planned.path):
                summaries[name], own = _save(joined(done), planned, folder, report, within)
                scores.append(own)
                told = {"notes": list(planned.notes)} if several else report.described()
                write_summary(folder, summaries[name] | told, within)
                inputs = counted(summaries[name]["count"], "input")
                yield summed_up(inputs, summaries[name], folder.path / within)
    if not summaries:
        folder.finish()
    require(summaries, NOTHING_LEFT)
    if several:
        summary = of_all(summaries, scores, "volumes") | report.described()
        write_summary(folder, summary)
        yield summed_up(counted(len(summaries), "volume"), summary, folder.path)


def _kind(volume: Source) -> object:
    plain = len(volume.data) == 1 and volume.header is None and volume.field_of_view is None
    return (volume.data.shape, volume.kspace) if plain else object()


def _stack(volume: Source) -> tuple[np.ndarray, dict[str, Any]]:
    """The slices as `ads.run` takes them, and the options that say what they are."""
    if volume.kspace or volume.data.shape[1] > 1:
        return volume.data if volume.kspace else to_kspace(volume.data), {"kspace": True}
    return volume.data[:, 0, ..., None], {}


def _parts(runner: Runner, volume: Source, options: dict[str, Any]) -> list[slice]:
    """The slices of a piece share the offset of their echo."""
    assert volume.echo_offsets is not None
    starts = {part.start for part in runner.parts(volume.data, volume.data.shape[2:], options)}
    starts |= set((np.flatnonzero(np.diff(volume.echo_offsets, axis=0).any(1)) + 1).tolist())
    edges = sorted({*starts, len(volume.data)})
    return list(map(slice, edges, edges[1:]))


def _for_fastmri(name: str) -> str:
    return f"reconstructions/{name}.h5"


def _save(
    outcome: Outcome, volume: Source, folder: Folder, report: Report, within: str
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Write all but the summary. Returns that, and the slices' scores."""
    result, name = outcome.result, stem(volume.path)
    assert result.magnitude is not None
    names = volume.names or [f"{printable(name)}[{i}]" for i in range(len(result.mask))]
    scores = save(outcome, folder, names, report, within)
    for file, slices in zip(VOLUMES, (result.magnitude, result.std[..., 0]), strict=True):
        with folder.writing(within + file) as partial:
            write_nifti(partial, slices, volume)
    with folder.writing(_for_fastmri(name)) as partial:
        write_fastmri(partial, result.magnitude, volume)
    facts = {"simulated_kspace": not volume.kspace, "resized": None}
    return summarised(scores) | facts | costs(result, names), scores
