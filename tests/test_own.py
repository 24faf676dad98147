"""Users' own data, settings and models."""

import json
import re
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import layers, ops
from PIL import Image

import ads
from ads.io import stacks
from ads.io.read import read_sources
from ads.ops.backend import jit, to_numpy
from tests.conftest import gaussian_prior

AUTHORS = """diffusion_sampler:
  run_dir: mnist
  image_shape: [32, 32, 1]
  num_steps: 10
  num_samples_to_take: 3
  sampling_window: [2, 8]
  batch_size: 2
  selection_strategy: column_variance
  sigma: 0.0001
  data_domain: image
  hard_consistency: true
  initial_measurement: true
  guidance_method: dps
  guidance_kwargs:
    omega: 0.5
  batch_design: null
  initial_step: 0
  plotting_interval: 10
"""


def test_the_authors_settings_however_they_are_typed(cli, mnist, digits):
    Path("clean.yaml").write_text(AUTHORS)
    typed = AUTHORS.replace("0.0001", "1e-4").replace(": 10\n", ': "10"\n').replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        Path("typed.yaml").write_bytes(typed.encode(encoding))
        assert ads.read_settings("typed.yaml") == ads.read_settings("clean.yaml")
    np.save("in.npy", digits[0])
    assert cli("run", "in.npy", "--preset", "typed.yaml", "--out", "out", "--no-plots")[0] == 0
    same = {"steps": 10, "particles": 2, "window": (0.2, 0.8), "weight": 0.5, "project": True}
    expected = ads.run(
        mnist, digits[0], "columns", 3, policy="variance", preset="paper", initial=1, **same
    )
    np.testing.assert_array_equal(np.load("out/result.npz")["mean"][0], expected.mean)
    Path("typo.yaml").write_text(AUTHORS.replace("num_steps", "num_step"))
    assert (
        "'num_step'; did you mean 'num_steps'" in cli("run", "in.npy", "--preset", "typo.yaml")[1]
    )


def test_our_settings_file_yields_to_the_command_line(cli, digits):
    np.save("in.npy", digits[0])
    Path("s.yaml").write_text(
        "prior: mnist\nmeasure: rows\nbudget: 25%\nsteps: 9\nparticles: '2'\n"
    )
    assert (
        cli("run", "in.npy", "--preset", "s.yaml", "--steps", 4, "--out", "o", "--no-plots")[0] == 0
    )
    used = json.loads(Path("o/summary.json").read_text())["settings"]
    assert [used[name] for name in ("measure", "budget", "steps", "particles")] == ["rows", 8, 4, 2]


def test_from_a_folder_to_a_report(cli, rng):
    Path("my data").mkdir()
    for i, (row, column) in enumerate(rng.integers(0, 6, (240, 2))):
        square = np.zeros((12, 12), "u1")
        square[row : row + 6, column : column + 6] = 255
        Image.fromarray(square).save(f"my data/carré {i}.PNG")
    prior = "<b>&.safetensors"
    train = "--network", "mixture", "--set", "clusters=36", "--set", "calibrate=0", "--no-plots"
    assert cli("train", "my data", "--out", prior, *train)[0] == 0
    compare = "--prior", prior, "--budgets", 6, "10%", "--steps", 16, "--out", "out"
    assert cli("compare", "my data", *compare)[0] == 0
    page, summary = (
        Path("out/report.html").read_text(),
        json.loads(Path("out/summary.json").read_text()),
    )
    assert "&lt;b&gt;&amp;" in page and "<b>" not in page and "not trained on" in page
    assert set(re.findall(r'(?:src|href)="([^:"]*)', page)) == {"data"}
    assert summary["count"] == 12 and summary["metrics"][1]["gain"] > 0
    # The exported mask gives the error that the report states for it.
    files = [f"my data/{name}" for name in summary["inputs"]]
    again = "--prior", prior, "--mask", "out/best-mask-14.png", "--steps", 16, "--no-plots"
    assert cli("run", *files, *again, "--out", "again")[0] == 0
    found = np.load("again/result.npz")["mae"].mean()
    assert found == pytest.approx(summary["metrics"][1]["fixed_mae"], rel=0.02)


def test_a_large_folder_moves_to_the_disk_unchanged(tmp_path, rng, monkeypatch):
    for i in range(6):
        Image.fromarray(rng.integers(256, size=(20 + i, 24, 3), dtype="u1")).save(
            tmp_path / f"{i}.png"
        )

    def stacked():
        return stacks.stack_sources(read_sources([tmp_path]), lambda x: x, lambda _: (8, 8))[0]

    held = stacked()
    monkeypatch.setattr(stacks, "MOST_HELD", 4000)
    assert isinstance(stacked(), np.memmap) and np.array_equal(stacked(), held)


def against_diffusers(source, unet, scheduler, rng):
    import torch

    prior, time = ads.load_prior(source), 400
    kept = float(scheduler.alphas_cumprod[time])
    x = rng.standard_normal((1, *prior.shape), "f")
    with torch.no_grad():
        sample = torch.tensor(x).permute(0, 3, 1, 2)
        step = scheduler.step(unet(sample, time).sample, time, sample)
    found = jit(prior.denoise, prior.variables)(x / kept**0.5, np.float32((1 / kept - 1) ** 0.5))
    np.testing.assert_allclose(
        to_numpy(found), step.pred_original_sample.permute(0, 2, 3, 1), atol=2e-3
    )
    return prior


def test_a_diffusers_folder(tmp_path, rng):
    import diffusers

    blocks = {
        "down_block_types": ("DownBlock2D", "AttnDownBlock2D"),
        "up_block_types": ("AttnUpBlock2D", "UpBlock2D"),
    }
    unet = diffusers.UNet2DModel(
        8, 1, 1, block_out_channels=(8, 16), layers_per_block=1, norm_num_groups=4, **blocks
    )
    kinds = {"beta_schedule": "squaredcos_cap_v2", "prediction_type": "v_prediction"}
    scheduler = diffusers.DDPMScheduler(clip_sample=False, **kinds)
    diffusers.DDPMPipeline(unet, scheduler).save_pretrained(tmp_path)
    against_diffusers(tmp_path, unet, scheduler, rng)


def test_a_diffusers_model_by_name(rng):
    import diffusers

    from ads.io.diffusers import download

    name = "google/ddpm-cifar10-32"
    try:
        folder = download(name)
    except ads.InputError as error:
        pytest.skip(f"needs the hub: {error}")
    scheduler = diffusers.DDPMScheduler.from_pretrained(folder, clip_sample=False)
    prior = against_diffusers(name, diffusers.UNet2DModel.from_pretrained(folder), scheduler, rng)
    spectrum = prior.statistics.spectrum.mean(-1)
    assert prior.name == name and spectrum[0, 1] > 100 * spectrum[16, 16]


def test_weights_of_the_keras_example(tmp_path, rng):
    """The example's layers and file layout, built with Keras's own layers."""

    def block(x, width):
        rest = x if x.shape[3] == width else layers.Conv2D(width, 1)(x)
        x = layers.BatchNormalization(center=False, scale=False)(x)
        x = layers.Conv2D(width, 3, padding="same", activation="swish")(x)
        return layers.Add()([layers.Conv2D(width, 3, padding="same")(x), rest])

    image, variance = keras.Input((8, 8, 3)), keras.Input((1, 1, 1))
    speeds = (2 * np.pi * np.geomspace(1, 1000, 4)).astype("f")
    waves = layers.Lambda(lambda v: ops.concatenate([ops.sin(v * speeds), ops.cos(v * speeds)], 3))
    x = layers.Concatenate()([layers.Conv2D(4, 1)(image), layers.UpSampling2D(8)(waves(variance))])
    skip = block(x, 4)
    x = layers.UpSampling2D(2, interpolation="bilinear")(block(layers.AveragePooling2D(2)(skip), 6))
    output = layers.Conv2D(3, 1)(block(layers.Concatenate()([x, skip]), 4))
    model = keras.Model()
    model.normalizer, model.ema_network = (
        layers.Normalization(),
        keras.Model([image, variance], output),
    )
    model.normalizer.adapt(np.array([[[[0.2, 0.3, 0.1]]], [[[0.6, 0.7, 0.5]]]]))
    model.built = True
    model.save_weights(tmp_path / "diffusion_model.weights.h5")

    prior = ads.load_prior(tmp_path / "diffusion_model.weights.h5", size=8)
    x, mean = rng.standard_normal((2, 8, 8, 3), "f"), np.array([0.4, 0.5, 0.3], "f")
    noise = to_numpy(model.ema_network([x, np.full((2, 1, 1, 1), 0.36, "f")]))
    noisy, expected = (2 * (mean + 0.2 * v / 0.8) - 1 for v in (x, x - 0.6 * noise))
    found = jit(prior.denoise, prior.variables)(noisy, np.float32(0.4 * 0.6 / 0.8))
    np.testing.assert_allclose(to_numpy(found), expected, atol=2e-3)


@pytest.fixture(scope="module")
def linear_vae():
    """Four unit Gaussian codes behind 36 pixels, so that the posterior has a closed form."""
    from ads.priors.function import GaussianPrior
    from ads.priors.statistics import Statistics

    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(36, 4)))[0].astype("f")
    codes = GaussianPrior(statistics=Statistics.white((1, 4, 1), 0.25), value_range=(-4, 4))

    def encode(x):
        return ops.reshape(ops.reshape(x, (-1, 36)) @ basis / 0.5, (-1, 1, 4, 1))

    def decode(z):
        return ops.reshape(ops.reshape(z, (-1, 4)) @ basis.T * 0.5, (-1, 6, 6, 1))

    return ads.latent_prior(codes, encode, decode), 0.5 * basis


def test_psld_recovers_a_signal_from_few_pixels(linear_vae, tmp_path):
    prior, basis = linear_vae
    signal = (basis @ [1, -1, 0.5, 1.5]).reshape(6, 6)
    result = ads.run(prior, signal, "pixels", 8)
    assert result.settings["guidance"] == "psld"
    assert np.std(result.mean[..., 0] - signal) < 0.15 * signal.std()
    scan = ads.Acquisition(prior, "pixels", 8)
    while not scan.done:
        scan.tell(signal[scan.ask().mask])
        scan.save(tmp_path / "scan.safetensors")
        scan = ads.Acquisition.load(tmp_path / "scan.safetensors", prior)
    np.testing.assert_allclose(scan.result().mean, result.mean, atol=1e-4)


def test_langevin_draws_the_exact_posterior(linear_vae):
    prior, basis = linear_vae
    signal, mask, noise = basis @ [1, -1, 0.5, 1.5], np.arange(36) < 12, 0.2
    options = {"guidance": "langevin", "levels": [noise] * 600, "steps": 600, "weight": 10}
    options |= {"particles": 512, "temperature": 1, "project": False, "policy": mask}
    samples = ads.run(prior, signal.reshape(6, 6), **options).samples.reshape(512, 36)
    covariance = np.linalg.inv(np.eye(4) + basis[mask].T @ basis[mask] / noise**2)
    mean = basis @ covariance @ basis[mask].T @ signal[mask] / noise**2
    np.testing.assert_allclose(samples.mean(0), mean, atol=0.005)
    np.testing.assert_allclose(samples.var(0), np.diag(basis @ covariance @ basis.T), rtol=0.3)


def test_latent_guidance_needs_a_latent_prior():
    with pytest.raises(ads.InputError, match="latent"):
        ads.run(gaussian_prior((4, 4, 1))[0], np.zeros((4, 4)), budget=2, guidance="psld")


def test_a_large_folder_keeps_the_size_that_was_asked_for(cli, rng, monkeypatch):
    images = rng.integers(256, size=(2, 48, 48), dtype="u1")
    for i, image in enumerate(images):
        Image.fromarray(image).save(f"{i}.png")
    monkeypatch.setattr(stacks, "MOST_HELD", 100)
    few = "--budget", 9, "--steps", 2, "--no-plots", "--out", "out"
    assert cli("run", "0.png", "1.png", "--prior", "mnist", "--size", 48, 48, *few)[0] == 0
    np.testing.assert_array_equal(np.load("out/result.npz")["target"][..., 0], images)
