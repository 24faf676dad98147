"""Finding a prior's file from its name. This loads no backend."""

from pathlib import Path

from ads.errors import InputError

PACKAGE = Path(__file__).parent
SAMPLES = PACKAGE / "samples"
PRIOR_FILE = "prior.safetensors"


def installed_priors() -> dict[str, Path]:
    """A wheel keeps its priors inside the package, and a checkout beside it."""
    models = PACKAGE / "models" if (PACKAGE / "models").is_dir() else PACKAGE.parent / "models"
    return {file.parent.name: file for file in sorted(models.glob(f"*/{PRIOR_FILE}"))}


def locate_prior(source: str | Path) -> Path:
    """The prior file, or the authors' run folder, that `source` means."""
    path, installed = Path(source).expanduser(), installed_priors()
    if isinstance(source, str) and source in installed:
        return installed[source]
    if (path / PRIOR_FILE).is_file():
        return path / PRIOR_FILE
    if path.is_file() or (path / "config.yaml").is_file():
        return path
    raise InputError(
        f"no prior at {str(source)!r}; give a prior file, its folder, "
        f"or one of {', '.join(installed)}"
    )
