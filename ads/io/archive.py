"""The container of priors, checkpoints and saved acquisitions: arrays and JSON, never code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ads.errors import reading, require
from ads.io.atomic import atomic

VERSIONS = {"prior": 1, "checkpoint": 3, "acquisition": 2, "transition": 1}


def write_archive(
    path: str | Path, kind: str, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]
) -> None:
    text = json.dumps({"format": kind, "version": VERSIONS[kind], **header})
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic(path) as partial:
        partial.write_bytes(safetensors.numpy.save(packed, {"ads": text}))


def read_archive(path: str | Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """A header of an older version keeps its `version`.

    The library checks every declared size against the file's before it allocates.
    """
    with reading(path, f"an ads {kind}"), safetensors.safe_open(path, "numpy") as file:
        header = json.loads((file.metadata() or {}).get("ads", "{}"))
        require(header.pop("format", None) == kind, f"{path} is not an ads {kind}")
        version = header.pop("version")
        known = version in range(1, VERSIONS[kind] + 1)
        require(known, f"{path} has {kind} format {version}; upgrade ads")
        header |= {"version": version} if version < VERSIONS[kind] else {}
        return file.get_tensors(), header


def section(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    start = prefix + "/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}
