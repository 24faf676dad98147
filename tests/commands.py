"""What the tests of commands share."""

import json
from functools import cache
from pathlib import Path

import pytest

from ads.io import loading

QUICK = "--prior", "mnist", "--budget", 8, "--steps", 2, "--no-plots"
MRI = "--prior", "brain-mri", "--budget", 16, "--steps", 4, "--no-plots"
LOAD, LOAD_ONCE = loading.load_prior, cache(loading.load_prior)


@pytest.fixture(autouse=True)
def priors_loaded_once(monkeypatch):
    """Each command would otherwise compile its programs again."""

    def load(source):
        return (LOAD_ONCE if source in ("mnist", "brain-mri", "general") else LOAD)(source)

    monkeypatch.setattr(loading, "load_prior", load)


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def listing(folder="out"):
    return {f.relative_to(folder).as_posix() for f in Path(folder).rglob("*") if f.is_file()}
