import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ads
from ads.metrics import gcnr, psnr, ssim
from ads.ops.image import resize
from ads.tasks.ultrasound.haze import HazeModel, with_haze
from tests.conftest import ROOT

PRIORS = "--prior", ROOT / "models/echo", "--haze-prior", ROOT / "models/haze"


@pytest.fixture(scope="module")
def haze():
    return ads.load_prior(ROOT / "models/haze")


@pytest.fixture(scope="module")
def hazy(hearts):
    rng, model = np.random.default_rng(0), HazeModel(brightness=(0.6, 0.6))
    frames = [with_haze(frame / 255, model.draw(frame.shape, rng)) for frame in hearts]
    return (255 * np.stack(frames)).round().astype("u1")


def test_gcnr_of_known_overlaps():
    image, first = (
        np.arange(2048.0).reshape(2, -1) % 1024,
        np.array([[True], [False]]).repeat(1024, 1),
    )
    for shift, expected in ((0, 0), (512, 0.5), (2000, 1)):
        assert gcnr(image + shift * first, first, ~first) == pytest.approx(expected, abs=0.01)


def test_haze_goes_and_clean_test_frames_stay(echo, haze, shared):
    clean = np.load(shared / "data/camus/camus_frames.npz")["test"][::60]
    rng = np.random.default_rng(0)
    hazy = np.stack([with_haze(f / 255, HazeModel().draw(f.shape, rng)) for f in clean])
    result = ads.dehaze(echo, haze, np.concatenate([hazy, clean / 255]))
    truth, found = clean[..., None] / 255, result.signal[..., None]
    assert np.mean(psnr(truth, found[:3], 1) - psnr(truth, hazy[..., None], 1)) > 4
    assert ssim(truth, found[3:], 1).min() > 0.95


def test_the_parts_add_up_and_strength_removes_more(echo, haze, hazy, hearts):
    weak, usual = (ads.dehaze(echo, haze, hazy, strength=s, steps=16) for s in (0.05, 1))
    np.testing.assert_allclose(
        255 * with_haze(usual.signal / 255 + 1e-9, usual.noise / 255), hazy, atol=0.01
    )
    assert hazy.mean() > weak.signal.mean() > usual.signal.mean()
    assert np.abs(usual.signal - hearts).mean() < 0.6 * np.abs(1.0 * hazy - hearts).mean()


@pytest.mark.parametrize("native", [False, True])
def test_frames_of_any_size(echo, haze, hazy, native):
    wide = resize(np.hstack(list(hazy))[..., None] / 255, (150, 310))[..., 0]
    result = ads.dehaze(echo, haze, wide, native=native, steps=6)
    assert result.signal.shape == wide.shape and (result.signal <= wide + 1e-5).all()
    assert result.signal.mean() < 0.95 * wide.mean()


def test_the_command_takes_pictures_and_regions(cli, hazy):
    Image.fromarray(hazy[0]).convert("RGB").save("frame.png")
    np.save("frame.npy", hazy[0])
    labels = np.zeros((112, 112), "u1")
    labels[40:60, 50:60], labels[40:60, 35:45] = 1, 2
    Image.fromarray(labels).save("regions.png")
    few = "--steps", 4, "--regions", "regions.png"
    assert cli("dehaze", "frame.png", *PRIORS, *few, "--out", "a")[0] == 0
    assert cli("dehaze", "frame.npy", *PRIORS, *few, "--out", "b", "--no-plots")[0] == 0
    signal = np.load("a/result.npz")["signal"]
    np.testing.assert_array_equal(signal, np.load("b/result.npz")["signal"])
    metrics = json.loads(Path("a/summary.json").read_text())["metrics"]
    assert metrics["gcnr_before"] == pytest.approx(
        gcnr(hazy[0], labels == 1, labels == 2), abs=0.02
    )
    assert signal.shape == (112, 112) and Path("a/result.png").exists()


def test_rf_priors_train_and_part_two_bands(cli, rng):
    def band(cycles, count):
        depth = np.arange(48)[:, None]
        return 900 * np.cos(2 * np.pi * (cycles * depth + rng.random((count, 1, 1)))) * np.ones(20)

    for name, cycles in (("signal", 0.25), ("haze", 0.06)):
        np.save(f"{name}.npy", band(cycles, 100).astype("i2"))
        recipe = "--rf", "--size", 16, "--range", -2000, 2000, "--network", "mixture", "--no-plots"
        assert cli("train", f"{name}.npy", *recipe, "--out", f"{name}.safetensors")[0] == 0
    clean = band(0.25, 1)
    np.save("hazy.npy", hazy := clean + band(0.06, 1))
    priors = "--prior", "signal.safetensors", "--haze-prior", "haze.safetensors"
    assert cli("dehaze", "hazy.npy", *priors, "--range", -2000, 2000, "--out", "out")[0] == 0
    result = np.load("out/result.npz")
    np.testing.assert_allclose(result["signal"] + result["noise"], hazy, atol=0.01)
    assert np.std(result["signal"] - clean) < 0.6 * np.std(hazy - clean)


def test_real_iq_keeps_its_phase_and_dicom_clips_open(cli, shared):
    pairs = np.load(shared / "data/ultrasound_rf/carotid_iq.npz")["iq"][:1, :104]
    np.save("iq.npy", pairs)
    assert cli("dehaze", "iq.npy", *PRIORS, "--steps", 4, "--out", "iq")[0] == 0
    result = np.load("iq/result.npz")
    assert result["signal"].shape == pairs.shape
    turned = (result["signal"] @ [1, 1j]) * np.conj(pairs @ [1, 1j])
    assert np.abs(turned.imag).max() < 1e-5 * np.abs(turned).max() and turned.real.min() >= -1e-3
    clip = shared / "data/formats/examples_ybr_color.dcm"
    assert cli("dehaze", clip, *PRIORS, "--steps", 2, "--out", "clip", "--no-plots")[0] == 0
    assert np.load("clip/result.npz")["signal"].shape == (30, 240, 320)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [(np.full((20, 20), np.nan), "NaN"), (np.ones(50), "shape"), (-np.eye(20), "RF")],
)
def test_bad_frames_are_named(echo, haze, frames, cause):
    with pytest.raises(ads.InputError, match=cause):
        ads.dehaze(echo, haze, frames)


def test_unsigned_rf_and_folders_of_complex_frames(cli, echo, haze, hazy, rng):
    rf = (8 * (1.0 + hazy[0]) * np.cos(2 * np.arange(112))[:, None]).astype("i2")
    signed, unsigned = (
        ads.dehaze(echo, haze, x, rf=True, steps=4).noise for x in (rf, (rf + 4096).astype("u2"))
    )
    assert np.corrcoef(signed.ravel(), unsigned.ravel())[0, 1] > 0.95
    Path("frames").mkdir()
    for i in range(2):
        np.save(f"frames/{i}.npy", rf * 1j**i + 0j)
    assert cli("dehaze", "frames", *PRIORS, "--steps", 2, "--out", "out", "--no-plots")[0] == 0
    first, second = np.load("out/result.npz")["signal"]
    np.testing.assert_allclose(1j * first, second, atol=0.01)


def test_inverted_dicom_reads_as_it_is_shown(hazy, tmp_path):
    import pydicom

    from ads.io.read import read_source
    from ads.io.video import write_clip

    write_clip(file := tmp_path / "clip.dcm", 255 - hazy[..., None], 25)
    dataset = pydicom.dcmread(file)
    dataset.PhotometricInterpretation = "MONOCHROME1"
    dataset.save_as(file)
    np.testing.assert_array_equal(read_source(file).data[..., 0], hazy)


def test_a_clean_frame_in_a_scanners_proportions_stays(echo, haze, shared):
    frame = np.load(shared / "data/camus/camus_frames.npz")["test"][0, ..., None]
    wide = resize(frame / 255, (240, 320))
    assert psnr(wide, ads.dehaze(echo, haze, wide).signal, 1) > 35


def test_priors_trained_in_other_units_give_the_same(echo, haze, hazy):
    others = (
        replace(echo, value_range=(-1, 1), data_type="float32"),
        replace(haze, value_range=(-60, 0)),
    )
    usual, found = (ads.dehaze(*p, hazy[0], steps=3).signal for p in ((echo, haze), others))
    np.testing.assert_allclose(found, usual, atol=0.5)


def test_stated_noise_is_in_the_inputs_units(echo, haze, hazy):
    frame = hazy.reshape(-1, 112, 112)[0].astype("f")
    whole, shares = (
        ads.dehaze(echo, haze, frame * k, value_range=(0, 255 * k), noise=20 * k, steps=4).signal
        / k
        for k in (1, 1 / 256)
    )
    np.testing.assert_allclose(shares, whole, atol=0.1)
    noiseless = ads.dehaze(echo, haze, frame, value_range=(0, 255), steps=4).signal
    assert np.abs(whole - noiseless).mean() > 0.5
    with pytest.raises(ads.InputError, match="companded"):
        ads.dehaze(echo, haze, frame - 100, rf=True, noise=1)
