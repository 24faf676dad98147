"""The one way to write a result: a folder with result.npz and summary.json."""

import json
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np

import ads
from ads.io.folder import Folder
from ads.io.written import ARRAYS, SUMMARY
from ads.ops.backend import backend_name, devices

VERSION = 1


def write_arrays(folder: Folder, arrays: Mapping[str, np.ndarray], within: str = "") -> None:
    """`within` is a subfolder's name, with its slash."""
    with folder.writing(within + ARRAYS) as partial:
        np.savez(partial, allow_pickle=False, **arrays)


def write_summary(folder: Folder, summary: Mapping[str, Any], within: str = "") -> None:
    """The summary comes last, so a folder that has one is whole. It lists the result's files."""
    files = [name.removeprefix(within) for name in folder.names if name.startswith(within)]
    header = {"format": "result", "version": VERSION, **summary}
    header |= {"files": [*files, SUMMARY], "versions": versions()}
    folder.write(within + SUMMARY, f"{json.dumps(header, indent=2, allow_nan=False)}\n".encode())
    if not within:
        folder.finish()


def costs(result: Any, names: Sequence[str]) -> dict[str, Any]:
    """What every summary.json holds, from any kind of result."""
    ranged = {"value_range": result.value_range} if hasattr(result, "value_range") else {}
    return {
        "settings": result.settings | ranged,
        "network_calls": result.network_calls,
        "compile_seconds": result.compile_seconds,
        "seconds": result.seconds,
        "count": len(names),
        "inputs": list(names),
    }


def versions() -> dict[str, Any]:
    found: dict[str, Any] = {"ads": ads.__version__, "python": platform.python_version()}
    for package in ("numpy", "keras", backend_name(), f"{backend_name()}-cpu"):
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found | {"backend": backend_name(), "devices": devices()}
