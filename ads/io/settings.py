"""Settings files."""

from pathlib import Path
from typing import Any

import yaml

from ads.errors import InputError, reading, require

MOST_BYTES = 2**20


def read_yaml(path: str | Path) -> dict[str, Any]:
    with reading(path, "YAML"):
        require(Path(path).stat().st_size <= MOST_BYTES, f"{path} is too large to be settings")
        try:
            settings = yaml.safe_load(Path(path).read_bytes())
        except yaml.MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise InputError(f"cannot read {path}{line} as YAML: {error.problem}") from error
    require(isinstance(settings, dict), f"{path} must hold lines of 'name: value'")
    return settings
