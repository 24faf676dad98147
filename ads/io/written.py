"""Telling the files that ads wrote from the user's own."""

import json
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

SUMMARY, ARRAYS = "summary.json", "result.npz"
UNFINISHED = "unfinished"
# Until there is a summary, this says which command is at work, and lists what it has written.
JOURNAL = f"{UNFINISHED}/journal.json"
FRAMES, BATCHES = "frames-*.npz", "piece-*.npz"
PLOT_MARK = {"Software": "ads"}


def written_files(folder: Path) -> set[Path]:
    """All that commands have left in a folder, finished or not."""
    return finished_files(folder) | unfinished_files(folder)


def finished_files(folder: Path) -> set[Path]:
    summary, journal = stored(folder / SUMMARY, "result"), stored(folder / JOURNAL, "journal")
    names = [*summary.get("files", ()), *journal.get("files", ())]
    if not names:
        names = _unlisted(folder, summary)
    files = {folder / str(name) for name in names}
    return {f for f in files if f.is_file() and f.parent.resolve().is_relative_to(folder.resolve())}


def unfinished_files(folder: Path) -> set[Path]:
    pieces = {file for pattern in (FRAMES, BATCHES) for file in (folder / UNFINISHED).glob(pattern)}
    return pieces | ({folder / JOURNAL} if stored(folder / JOURNAL, "journal") else set())


def stored(path: Path, kind: str) -> dict[str, Any]:
    """The contents of one of our JSON files; nothing, if it is absent or someone else's."""
    with suppress(OSError, ValueError, AttributeError):
        contents = json.loads(path.read_bytes())
        return contents if contents.get("format") == kind else {}
    return {}


def is_plot(path: Path) -> bool:
    if path.suffix != ".png":
        return False
    from PIL import PngImagePlugin

    # A file that is no PNG is for its reader to name.
    with suppress(OSError, SyntaxError, ValueError), PngImagePlugin.PngImageFile(path) as picture:
        if PLOT_MARK.items() <= picture.info.items():
            return True
    return path.name.endswith(".safetensors.png")


def _is_stream(arrays: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(arrays) as archive:
        return {"mean.npy", "order.npy", "psnr.npy"} <= set(archive.namelist())
    return False


def _unlisted(folder: Path, summary: dict[str, Any]) -> list[str]:
    """Summaries of releases up to 0.3.0 list no files, but show which command wrote them."""
    if not summary:
        # An interrupted stream left its arrays alone, and several volumes a subfolder each.
        names = [ARRAYS] * _is_stream(folder / ARRAYS)
        for volume in (folder / "reconstructions").glob("*.h5"):
            own = stored(folder / volume.stem / SUMMARY, "result")
            if "simulated_kspace" in own:
                names += [f"{volume.stem}/{name}" for name in _unlisted(folder / volume.stem, own)]
                names += [f"reconstructions/{volume.name}"]
        return names
    names, metrics = [SUMMARY, ARRAYS], summary.get("metrics", {})
    if isinstance(metrics, list):
        page = folder / "report.html"
        names += [page.name] * (page.is_file() and b"Active sampling report" in page.read_bytes())
        return [*names, *(f"best-mask-{row['budget']}.png" for row in metrics)]
    if "median_ms" in metrics:
        names += [f"reconstruction.{ending}" for ending in ("gif", "mp4", "dcm")]
    elif "budget" in summary.get("settings", {}):
        names += ["acquisition.gif"]
    if "simulated_kspace" in summary:
        first, volumes = summary["inputs"][0], (folder / "reconstructions").glob("*.h5")
        own_volumes = [v for v in volumes if first.startswith((f"{v.stem}[", f"{v.stem}."))]
        names += [
            "magnitude.nii.gz",
            "std.nii.gz",
            *(f"reconstructions/{v.name}" for v in own_volumes),
        ]
    return [*names, "result.png"]
