import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import ads
from ads.catalogue import installed_priors, locate_prior
from ads.networks import build_network
from ads.ops.backend import jit, to_device, to_numpy
from ads.ops.random import Draws, key_of
from ads.training import augment, fit
from ads.training.hints import draw_masks
from ads.training.recipe import make_recipe

SMALL = {"widths": (8, 16), "batch": 16, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def bars():
    """Colour images, each with one upright bar."""
    rng = np.random.default_rng(0)
    images = np.zeros((120, 8, 12, 3), "u1")
    for image, left in zip(images, rng.integers(9, size=120), strict=True):
        image[:, left : left + 4] = rng.integers(100, 256, 3)
    return images


@pytest.mark.parametrize("network", ["compact", "ddim", "mixture"])
def test_training_learns_and_the_file_gives_the_same_prior(bars, tmp_path, network):
    file = tmp_path / "prior.safetensors"
    prior = ads.train(
        bars, file, network=network, steps=250, calibrate=2 * (network == "mixture"), **SMALL
    )
    options = {"budget": 20, "steps": 12, "iterations": 2}
    result = ads.run(prior, bars[:4], **options)
    assert np.abs(result.mean - bars[:4]).mean() < 0.4 * np.abs(bars - bars.mean(0)).mean()
    np.testing.assert_allclose(
        ads.run(ads.load_prior(file), bars[:4], **options).mean, result.mean, atol=1
    )
    assert list(tmp_path.iterdir()) == [file]


def test_resuming_gives_the_weights_of_an_unbroken_run(bars, tmp_path, monkeypatch):
    settings = SMALL | {"steps": 12, "hints": (), "calibrate": 0}
    whole = ads.train(bars, **settings)
    save = fit._save

    def save_then_die(*arguments):
        save(*arguments)
        if arguments[-1].steps == 6:
            raise KeyboardInterrupt

    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(fit, "_save", save_then_die)
    with pytest.raises(KeyboardInterrupt):
        ads.train(bars, tmp_path / "p", **settings)
    with pytest.raises(ads.InputError, match="other data or settings"):
        ads.train(bars[::-1], tmp_path / "p", **settings)
    assert ads.train(bars, tmp_path / "p", **settings).fingerprint == whole.fingerprint


def test_the_command_resumes_after_a_kill_and_keeps_its_time_budget(bars, tmp_path, cli):
    np.save("bars.npy", bars)
    Path("recipe.yaml").write_bytes(
        b"\xef\xbb\xbfwidths: [8, '16']\r\nlearning_rate: 1e-2\r\ncalibrate: 0\r\n"
    )
    words = ["train", "bars.npy", "--out", "p.safetensors", "--recipe", "recipe.yaml"]
    process = subprocess.Popen([sys.executable, "-m", "ads", *words], stderr=subprocess.DEVNULL)
    while not Path("p.safetensors.checkpoint").exists():
        assert process.poll() is None
        time.sleep(0.1)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert cli(*words, "--minutes", 0.02)[0] == 0
    assert (
        ads.load_prior("p.safetensors").provenance["steps"] > 1
        and Path("p.safetensors.png").exists()
    )


def test_one_dimensional_signals(rng):
    waves = np.sin(np.linspace(0, 6, 40) + rng.uniform(0, 7, (200, 1)))
    prior = ads.train(waves, network="mixture", clusters=2, rank=4, calibrate=0)
    result = ads.run(prior, waves[0], budget=5, guidance="moment-matching", iterations=2)
    assert np.abs(result.mean.ravel() - waves[0]).max() < 0.15


def test_the_papers_networks_and_recipe():
    def size(channels, widths):
        return build_network("ddim", channels=channels, widths=widths, depth=2).count_params()

    assert size(1, [32, 64, 128]) == 1_055_169 and size(2, [32, 64, 96, 128]) == 1_953_442
    recipe = make_recipe("paper", {})
    assert (recipe.network, recipe.loss, recipe.learning_rate, recipe.ema) == (
        "ddim",
        "mae",
        1e-4,
        0.999,
    )


def test_training_masks_read_only_measured_values(digits, rng):
    images, variance = digits[..., None] / np.float32(255), np.ones((1, 1), "f")
    kinds = ["pixels", "columns", "boxes:4"]
    draw = jit(lambda images, key: draw_masks(images, kinds, variance, Draws(key)))
    masks = to_numpy(draw(images, key_of(1)))
    scrambled = np.where(masks, images, rng.random(images.shape, "f"))
    np.testing.assert_array_equal(to_numpy(draw(scrambled, key_of(1))), masks)
    assert 0.01 < masks.mean() < 0.4


def test_each_kind_of_hint_gets_its_share_of_a_small_batch():
    kinds, images = ["none", "columns", "columns", "rows"], np.zeros((3, 8, 8, 1), "f")
    draw = jit(lambda key: draw_masks(to_device(images), kinds, np.ones((1, 1), "f"), Draws(key)))
    masks = np.concatenate([to_numpy(draw(key_of(seed)))[..., 0] for seed in range(200)])
    columns, rows = ((np.ptp(masks.mean(axis), axis=1) == 1).mean() for axis in (1, 2))
    assert columns == pytest.approx(2 * rows, rel=0.25) and 0.15 < rows < 0.27


def test_warping_is_scipys(digits):
    image, angle, zoom = ndimage.gaussian_filter(digits[0] / np.float32(255), 1), 0.4, 1.2
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / zoom
    expected = ndimage.affine_transform(image, matrix, (15, 17) - matrix @ (16, 16))
    turned = jit(lambda x, angle: augment.warped(x, angle, (zoom, zoom), (16, 16), (15, 17)))
    found = to_numpy(turned(image[None, ..., None], np.full((1, 1, 1, 1), angle, "f")))
    np.testing.assert_allclose(found[0, ..., 0], expected, atol=0.02)


def test_turns_and_crops_are_of_the_image_and_all_occur():
    images = np.arange(9, dtype="f").reshape(1, 3, 3, 1).repeat(300, 0)

    def drawn(change):
        changed = to_numpy(jit(lambda x, key: change(x, Draws(key)))(images, key_of(0)))
        return {tuple(image.ravel()) for image in changed}

    square = images[0, ..., 0]
    turns = {tuple(np.rot90(x, k).ravel()) for x in (square, square.T) for k in range(4)}
    assert drawn(augment.turn) == turns
    windows = {tuple(square[r : r + 2, c : c + 2].ravel()) for r in (0, 1) for c in (0, 1)}
    assert drawn(lambda x, draws: augment.crop(x, (2, 2), draws)) == windows


@pytest.mark.parametrize("name", ["mri", "sector"])
def test_augmented_training_learns(digits, name):
    prior = ads.train(
        digits, augment=[name], size=16, crop=8, steps=40, calibrate=0, hints=(), **SMALL
    )
    losses = prior.provenance["losses"]
    assert prior.shape[2] == 1 + (name == "mri") and np.mean(losses[-10:]) < np.mean(losses[:10])


def test_several_steps_a_call_and_data_in_turns(bars, monkeypatch):
    settings = SMALL | {"steps": 7, "hints": (), "calibrate": 0, "widths": (4,)}
    monkeypatch.setattr(fit, "RESIDENT_VALUES", 3 * 16 * bars[0].size)
    singly = ads.train(bars, **settings).provenance["losses"]
    monkeypatch.setattr(fit, "ACCELERATOR_STEPS_A_CALL", 3)
    monkeypatch.setattr(fit, "compiles_whole", lambda: True)
    np.testing.assert_allclose(ads.train(bars, **settings).provenance["losses"], singly, rtol=1e-3)


def test_a_checkpoint_notices_any_change_of_the_data(tmp_path, rng, monkeypatch):
    signals, out = rng.integers(256, size=(600, 4, 4, 1), dtype="u1"), tmp_path / "p"
    settings = {"widths": (2,), "steps": 1, "hints": (), "calibrate": 0, "validation": 10}
    monkeypatch.setattr("ads.training.train.save_prior", None)  # as if killed at the very end
    with pytest.raises(TypeError):
        ads.train(signals, out, **settings)
    signals[500, 1, 1] ^= 1
    with pytest.raises(ads.InputError, match="other data"):
        ads.train(signals, out, **settings)


def test_many_channels_train_and_channels_first_are_asked_about(rng):
    cubes, quick = rng.random((20, 6, 6, 7)), {"network": "mixture", "clusters": 1, "rank": 2}
    assert ads.train(cubes, calibrate=0, **quick).shape == (6, 6, 7)
    with pytest.raises(ads.InputError, match="channel_axis"):
        ads.train(cubes[:, :3], **quick)
    assert ads.train(cubes[:, :3], channel_axis=1, calibrate=0, **quick).shape == (6, 7, 3)


@pytest.mark.parametrize("name", installed_priors())
def test_each_prior_is_small_and_has_its_card_and_recipe(name):
    file = installed_priors()[name]
    assert file.stat().st_size <= 5_000_000 and (file.parent / "README.md").exists()
    recipe, stored = (
        make_recipe(max(file.parent.glob("recipe*.yaml"), key=lambda f: len(f.name)), {}),
        ads.load_prior(name).provenance,
    )
    assert (recipe.steps, list(recipe.widths)) == (stored["steps"], stored["recipe"]["widths"])


def rewritten(tmp_path, change):
    with safetensors.safe_open(locate_prior("mnist"), "numpy") as file:
        arrays, header = file.get_tensors(), json.loads(file.metadata()["ads"])
    change(arrays, header)
    safetensors.numpy.save_file(arrays, tmp_path / "p.safetensors", {"ads": json.dumps(header)})
    return tmp_path / "p.safetensors"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda arrays, header: arrays.pop("weights/stem/bias"), "missing or surplus"),
        (lambda arrays, header: arrays.update({"weights/more": np.ones(1)}), "missing or surplus"),
        (lambda arrays, header: arrays["weights/stem/bias"].fill(np.nan), "not finite"),
        (lambda arrays, header: header.update(version=2), "upgrade"),
        (lambda arrays, header: header.update(shape=[10**5, 10**5, 1]), "limits"),
        (lambda arrays, header: header["network"].update(widths=[2048] * 8), "limit"),
    ],
)
def test_a_damaged_prior_is_refused(tmp_path, change, cause):
    with pytest.raises(ads.InputError, match=cause):
        ads.load_prior(rewritten(tmp_path, change))


@given(
    st.sampled_from(
        ["shape", "network", "value_range", "levels", "version", "data_type", "calibration"]
    ),
    st.none() | st.text(max_size=3) | st.floats() | st.lists(st.integers(-2, 0), min_size=3),
)
def test_a_nonsensical_header_is_refused(tmp_path_factory, key, value):
    file = rewritten(tmp_path_factory.mktemp("p"), lambda _, header: header.update({key: [value]}))
    with pytest.raises(ads.InputError):
        ads.load_prior(file)


def test_fine_tuning_on_dim_bytes_keeps_the_range(mnist, digits):
    tuned = ads.train(digits // 3, start=mnist, steps=1, batch=2, calibrate=0)
    assert tuple(tuned.value_range) == (0, 255)


def test_fine_tuning_that_began_in_the_datas_range_resumes_in_it(mnist, digits, tmp_path):
    out, options = tmp_path / "p", {"start": mnist, "steps": 2, "batch": 2, "calibrate": 0}
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("ads.training.train._in_range_of", lambda prior, data, checkpoint: data)
        patch.setattr("ads.training.train.save_prior", None)  # as if killed at the very end
        ads.train(digits // 3, out, **options)
    assert tuple(ads.train(digits // 3, out, **options).value_range) == (0, 85)
