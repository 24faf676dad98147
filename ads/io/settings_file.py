"""Settings files: our own, and the inference files of the ADS authors' program."""

from contextlib import suppress
from dataclasses import dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from ads.catalogue import installed_priors, locate_prior
from ads.errors import InputError, lookup, require
from ads.fields import converted
from ads.io.atomic import write_text
from ads.io.settings import read_yaml
from ads.sampling.settings import Settings

VERSION = 1
SAMPLER_KEYS = {field.name for field in fields(Settings)}


@dataclass(frozen=True)
class Keys(Settings):
    """What a file may hold beside the sampler's settings."""

    version: int = VERSION
    preset: str | None = None
    prior: str | None = None
    measure: str | None = None
    budget: str | None = None
    policy: str | None = None
    noise: str | None = None
    initial: tuple[int, ...] | None = None
    shape: tuple[int, ...] | None = None
    value_range: tuple[float, ...] | None = None
    seed: int | None = None


@dataclass(frozen=True)
class AuthorsKeys:
    run_dir: str | None
    image_shape: tuple[int, ...] | None
    num_steps: int | None
    num_samples_to_take: int | None
    sampling_window: tuple[int, ...] | None
    batch_size: int | None
    selection_strategy: str | None
    sigma: float | None
    data_domain: str | None
    hard_consistency: bool | None
    initial_measurement: bool | None
    guidance_method: str | None
    omega: float | None
    gamma: float | None


KEYS = [field.name for field in fields(Keys)]
AUTHORS_UNUSED = ("batch_design", "initial_step", "plotting_interval")
AUTHORS_MEASURES = {
    "image": {"pixel": "pixels", "column": "columns", "row": "rows", "box": "boxes:4"},
    "kspace": {"pixel": "kspace-points", "column": "kspace-lines", "row": "kspace-rows"},
}
AUTHORS_POLICIES = ("entropy", "variance", "random", "equispaced")


def read_settings(path: str | Path) -> dict[str, Any]:
    """The keywords of `ads.run` that a YAML file gives. Its `prior` is the prior's name or path."""
    given = read_yaml(path)
    try:
        if "diffusion_sampler" in given:
            # Their files also configure their program. Only what is, or nearly is, ours counts.
            ours = {k: v for k, v in given.items() if get_close_matches(str(k), KEYS, cutoff=0.8)}
            given = _from_authors(given["diffusion_sampler"]) | ours
        for name in ("budget", "noise"):  # each is a number, or else words
            if isinstance(given.get(name), int | float):
                given[name] = str(given[name])
        options = {k: v for k, v in converted(Keys, given).items() if v is not None}
        version = options.pop("version", VERSION)
        require(version == VERSION, f"it has settings format {version}; upgrade ads")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    with suppress(KeyError, ValueError):
        options["noise"] = float(options["noise"])
    if len(options.get("initial", ())) == 1 and not isinstance(given["initial"], list):
        options["initial"] = options["initial"][0]
    if options.get("prior") and options["prior"] not in installed_priors():
        with suppress(InputError, OSError):  # it is then looked for as the command line's would be
            locate_prior(beside := Path(path).parent / options["prior"])
            options["prior"] = str(beside)
    return options


def write_settings(path: str | Path, settings: dict[str, Any], comment: str) -> None:
    lines = [f"# {line}\n" for line in comment.splitlines()]
    text = yaml.safe_dump(
        {"version": VERSION, **settings}, default_flow_style=None, sort_keys=False
    )
    write_text(path, "".join(lines) + text)


def is_settings_file(preset: object) -> bool:
    named = isinstance(preset, str) and (
        preset.lower().endswith((".yaml", ".yml")) or "/" in preset
    )
    return named or isinstance(preset, Path)


def with_file(preset: Any, changes: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A preset and its changes, where the preset may be a file of sampler settings."""
    if not is_settings_file(preset):
        return preset, changes
    options = read_settings(preset)
    others = sorted(set(options) - SAMPLER_KEYS - {"preset"})
    require(
        not others,
        f"{preset} also sets {', '.join(others)}; only 'ads run' and ads.read_settings take those",
    )
    return options.pop("preset", "fast"), options | {
        k: v for k, v in changes.items() if v is not None
    }


def _from_authors(section: Any) -> dict[str, Any]:
    require(isinstance(section, dict), "diffusion_sampler must hold lines of 'name: value'")
    guidance = section.get("guidance_kwargs") or {}
    require(isinstance(guidance, dict), "guidance_kwargs must hold lines of 'name: value'")
    known = dict.fromkeys([*AuthorsKeys.__annotations__, *AUTHORS_UNUSED, "guidance_kwargs"])
    for key in section:
        lookup(known, key, "setting")
    used = {k: v for k, v in section.items() if k not in (*AUTHORS_UNUSED, "guidance_kwargs")}
    theirs = converted(AuthorsKeys, used | guidance)
    cell, _, policy = (theirs.get("selection_strategy") or "pixel_entropy").partition("_")
    lookup(dict.fromkeys(AUTHORS_POLICIES), policy, "rule in selection_strategy")
    measures = lookup(AUTHORS_MEASURES, theirs.get("data_domain") or "image", "data_domain")
    steps, window = theirs.get("num_steps"), theirs.get("sampling_window")
    require(steps or not window, "sampling_window needs num_steps")
    ours = {
        "preset": "paper",
        "prior": theirs.get("run_dir"),
        "shape": (theirs.get("image_shape") or ())[:2] or None,
        "measure": lookup(measures, cell, "candidate in selection_strategy"),
        "policy": policy,
        "budget": theirs.get("num_samples_to_take"),
        # Without this flag, the preset's own opening applies: for k-space, their line 63.
        "initial": 1
        if theirs.get("initial_measurement") and "kspace" not in measures[cell]
        else None,
        "steps": steps,
        "window": window and [step / theirs["num_steps"] for step in window],
        "particles": theirs.get("batch_size"),
        # Their files give sigma and gamma whether or not anything reads them.
        "policy_sigma": theirs.get("sigma") if policy == "entropy" else None,
        "project": theirs.get("hard_consistency"),
        "guidance": theirs.get("guidance_method"),
        "weight": theirs.get("omega"),
        "glue": theirs.get("gamma") if theirs.get("guidance_method") == "psld" else None,
    }
    return {name: value for name, value in ours.items() if value is not None}
