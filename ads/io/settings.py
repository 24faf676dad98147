"""Settings files."""

from pathlib import Path
from typing import Any

import yaml

from ads.errors import reading, require

MOST_BYTES = 2**20


def read_yaml(path: str | Path) -> dict[str, Any]:
    with reading(path, "YAML"):
        require(Path(path).stat().st_size <= MOST_BYTES, f"{path} is too large to be settings")
        settings = yaml.safe_load(Path(path).read_bytes())
    require(isinstance(settings, dict), f"{path} must hold lines of 'name: value'")
    return settings
