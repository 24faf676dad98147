"""What released versions wrote still opens whole.

Release 0.3.0 wrote the files under stored/, but for checkpoint-1 and acquisition-1, from 0.1.0.
expected.npz holds the planes that it measured, and what it then computed from each file.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors

import ads
from ads.catalogue import SAMPLES
from ads.io.pieces import Piece
from ads.ops.backend import to_device, to_numpy
from ads.tasks.streams.transition import Transition
from experiments.sweep import sweep
from tests.test_acquisition import drive

STORED = Path(__file__).parent / "stored"
EXPECTED = np.load(STORED / "expected.npz")
RAMP = np.linspace(-1, 1, 64, dtype="f").reshape(1, 8, 8, 1)
DIGITS = np.load(SAMPLES / "digits.npy")


def test_a_prior_denoises_as_it_did():
    denoised = ads.load_prior(STORED / "prior-1.safetensors").denoise(*to_device((RAMP, 0.5)))
    np.testing.assert_allclose(to_numpy(denoised), EXPECTED["denoised"], atol=1e-5)


def test_a_transition_model_predicts_as_it_did():
    predicted = Transition.load(STORED / "transition-1.safetensors").step(RAMP, RAMP / 10, None)[0]
    np.testing.assert_allclose(to_numpy(predicted), EXPECTED["predicted"], atol=1e-5)


@pytest.mark.parametrize("name", ["pixels", "paper", "rounds", "coils", "opening"])
def test_an_acquisition_resumes_with_its_values_and_its_request(name):
    scan = ads.Acquisition.load(STORED / f"acquisition-1-{name}.safetensors")
    plane, order, then = (EXPECTED[f"{name}_{part}"] for part in ("plane", "order", "mean"))
    np.testing.assert_array_equal(scan.order, order)
    if f"{name}_asked" in EXPECTED:
        np.testing.assert_array_equal(scan.ask().indices, EXPECTED[f"{name}_asked"])
    # The steps that are left draw other noise, except under `paper`, which draws none.
    apart = np.abs(drive(scan, plane).mean - then).mean() / np.abs(then).max()
    assert apart < (1e-4 if name == "paper" else 0.06)


def test_an_acquisition_under_a_mixture_resumes():
    """The file holds a tiny mixture prior, and four of its eight pixels of this ramp."""
    ramp = np.tile(np.linspace(0.2, 0.8, 6), (6, 1))
    scan = ads.Acquisition.load(STORED / "acquisition-1.safetensors")
    assert len(scan.order) == 4
    np.testing.assert_allclose(drive(scan, ramp).mean[..., 0], ramp, atol=0.05)


@pytest.mark.parametrize(("version", "own"), [(1, {"hints": ()}), (2, {})])
def test_a_checkpoint_resumes(tmp_path, version, own):
    out, file = tmp_path / "prior.safetensors", tmp_path / "prior.safetensors.checkpoint"
    recipe = {"widths": (2,), "size": 8, "steps": 6, "batch": 2, "calibrate": 0} | own
    shutil.copy(STORED / f"checkpoint-{version}.safetensors", file)
    with pytest.raises(ads.InputError, match="other data or settings"):
        ads.train(DIGITS, out, **recipe | {"batch": 4})
    with safetensors.safe_open(file, "numpy") as stored:
        before = json.loads(stored.metadata()["ads"])["progress"]
        kernel = stored.get_tensor("current/0")
    resumed = ads.train(DIGITS, out, **recipe)
    losses = resumed.provenance["losses"]
    assert len(losses) == 6 > before["steps"] and losses[: before["steps"]] == before["losses"]
    np.testing.assert_allclose(to_numpy(resumed.variables[0].value), kernel, atol=0.01)


def test_tuned_settings_are_used():
    prior, file = STORED / "prior-1.safetensors", STORED / "settings-1.yaml"
    settings = ads.run(prior, DIGITS[0], budget=16, preset=file).settings
    assert settings["levels"] == (0.94816, 0.30525, 0.02055) and settings["smoothing"] == 1


def test_a_result_is_kept_or_replaced_by_one_with_all_that_it_held(cli):
    shutil.copytree(STORED / "result-1", "out")
    np.save("in.npy", DIGITS[:2])
    prior = STORED / "prior-1.safetensors"
    words = "run", "in.npy", "--prior", prior, "--budget", 8, "--steps", 2, "--out", "out"
    assert "--overwrite" in cli(*words)[1] and cli(*words, "--overwrite")[0] == 0
    folders = STORED / "result-1", Path("out")
    old, new = (json.loads((folder / "summary.json").read_text()) for folder in folders)
    assert old.keys() <= new.keys() and old["settings"].keys() <= new["settings"].keys()
    old, new = (np.load(folder / "result.npz") for folder in folders)
    assert all((old[k].shape, old[k].dtype) == (new[k].shape, new[k].dtype) for k in old)


def test_a_sweeps_piece_is_not_run_again(tmp_path):
    (tmp_path / "pieces").mkdir()
    shutil.copy(STORED / "piece-1.npz", tmp_path / "pieces")
    (arrays,) = sweep([Piece("piece-1", pytest.fail, (), ["identity", np.arange(2)])], tmp_path)
    assert arrays["values"].tolist() == [0, 1, 2]
