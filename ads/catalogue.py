"""Finding a prior's file from its name. This loads no backend."""

import re
from pathlib import Path

from ads.errors import InputError

PACKAGE = Path(__file__).parent
SAMPLES = PACKAGE / "samples"
PRIOR_FILE = "prior.safetensors"
RUN_FILE, PIPELINE_FILE = "config.yaml", "model_index.json"


def installed_priors() -> dict[str, Path]:
    """A wheel keeps its priors inside the package, and a checkout beside it."""
    models = PACKAGE / "models" if (PACKAGE / "models").is_dir() else PACKAGE.parent / "models"
    return {file.parent.name: file for file in sorted(models.glob(f"*/{PRIOR_FILE}"))}


def default_prior(mri: bool = False) -> str:
    return "brain-mri" if mri else "general"


def is_hub_name(source: str | Path) -> bool:
    """Whether `source` reads as owner/model, and could not be a mistyped path."""
    if not isinstance(source, str) or not re.fullmatch(r"[\w-]+/[\w.-]+", source):
        return False
    owner = source.partition("/")[0]
    is_file = source.endswith((".safetensors", ".h5"))
    return not (is_file or owner == "models" or Path(owner).exists())


def locate_prior(source: str | Path) -> Path:
    """The prior file, or another program's folder, that `source` means."""
    path, installed = Path(source).expanduser(), installed_priors()
    if isinstance(source, str) and source in installed:
        return installed[source]
    if (path / PRIOR_FILE).is_file():
        return path / PRIOR_FILE
    if path.is_file() or any((path / name).is_file() for name in (RUN_FILE, PIPELINE_FILE)):
        return path
    raise InputError(
        f"no prior at {str(source)!r}; give a prior file, its folder, "
        f"or one of {', '.join(installed)}"
    )
