from pathlib import Path

import numpy as np
import pytest

import ads
from ads.tasks.radar.fmcw import simulate, sweep
from ads.tasks.radar.spectra import cfar, range_doppler
from experiments.radar import nmse, real_frames


def test_a_sweep_crosses_the_band_at_its_slope():
    chirp = sweep(256, np.array([100.0]), 80)
    assert np.flatnonzero(np.abs(chirp) > 0.9).tolist() == list(range(61, 140))
    frequency = np.angle(chirp[62:140] * np.conj(chirp[61:139])) / (2 * np.pi)
    np.testing.assert_allclose(frequency, (np.arange(61.5, 139) - 100) / 80, atol=1e-9)


def test_cfar_finds_the_targets_and_keeps_its_rate(rng):
    scene, places = simulate(snr=10, targets=3)
    found = cfar(range_doppler(scene.clean))
    assert found[*np.round(places * (128, 256)).astype(int).T].all()
    assert cfar(rng.exponential(size=(500, 500)), 1e-2).mean() == pytest.approx(1e-2, rel=0.1)


@pytest.mark.parametrize("kind", ["uncorrelated", "semi-correlated"])
@pytest.mark.parametrize("samples", [128, 1024])
def test_it_beats_zeroing_exactly_the_disturbed_samples(kind, samples):
    scene, _ = simulate(8, samples, 0, 20, kind, 2, seed=5)
    result = ads.remove_interference(scene.received)
    zeroed = np.where(np.abs(scene.interference) > 1e-6, 0, scene.clean)
    assert nmse(result.signal, scene.clean) < nmse(zeroed, scene.clean) - 2
    np.testing.assert_allclose(result.signal + result.noise, scene.received, atol=1e-4)


def test_the_published_form_lowers_the_error():
    scene, _ = simulate(8, 128, 0, 20, seed=5)
    result = ads.remove_interference(scene.received, preset="paper")
    assert nmse(result.signal, scene.clean) < nmse(scene.received, scene.clean) - 10


def test_scale_layout_and_batch_change_nothing():
    chirps = simulate(8, 128)[0].received.astype(complex)
    expected = ads.remove_interference(chirps).signal
    for scale in (1e-150, 1e150):
        found = ads.remove_interference(scale * chirps.reshape(2, 4, 128)).signal / scale
        np.testing.assert_allclose(found.reshape(8, 128), expected, atol=0.02)
    pairs = ads.remove_interference(np.stack([chirps.real, chirps.imag], -1)[::-1]).signal
    np.testing.assert_allclose((pairs @ [1, 1j])[::-1], expected, atol=0.02)


def test_real_samples():
    scene, _ = simulate(8, 128, 0, 20)
    found = ads.remove_interference((100 * scene.received.real).astype("i2")).signal
    assert found.dtype == np.float32 and nmse(found / 100, scene.clean.real) < -3


def test_chirps_without_interference_come_back():
    quiet = [simulate(8, 128, snr, seed=snr + 50)[0].clean for snr in (-20, 0, 20, 40)]
    quiet.append(np.pad(quiet[2], [(0, 0), (0, 128)]))
    for frame in [*quiet, np.zeros((8, 128), complex), np.full((8, 128), 3 + 1j)]:
        found = ads.remove_interference(frame).signal
        assert (np.sum(np.abs(found - frame) ** 2, 1) <= 1e-3 * np.sum(np.abs(frame) ** 2, 1)).all()


def test_real_frames_come_back(shared):
    for frame in real_frames():
        assert max(map(nmse, ads.remove_interference(frame[:8]).signal, frame[:8])) < -30


def test_the_command_and_its_errors(cli):
    scene, _ = simulate(4, 128)
    np.save("cube.npy", np.stack([scene.clean, scene.received]))
    assert cli("radar", "cube.npy", "--out", "out")[0] == 0
    result = np.load("out/result.npz")
    assert result["signal"].shape == (2, 4, 128) and Path("out/result.png").exists()
    assert result["interfered"].tolist() == [[False] * 4, [True] * 4]
    for array, cause in ((scene.clean.T, "last axis"), (scene.clean * np.nan, "NaN")):
        np.save("bad.npy", array)
        status, message = cli("radar", "bad.npy")
        assert status == 2 and cause in message


def test_stated_noise_is_in_the_inputs_units():
    received = simulate(4, 128)[0].received
    small, large = (ads.remove_interference(received * k, noise=0.7 * k).noise for k in (1, 1024))
    assert np.abs(small).mean() > 1
    assert np.abs(ads.remove_interference(received, noise=700).noise).mean() < 0.1
    np.testing.assert_allclose(large / 1024, small, atol=1e-2)


def test_lost_packets_are_no_interference_and_hide_none():
    clean, hit = simulate(24, 256, snr=20)[0].clean, simulate(24, 256, inr=20)[0]
    kept = np.ones(clean.shape, bool)
    for packet in (1, 4, 7, 10, 13):
        kept.ravel()[364 * packet : 364 * (packet + 1)] = False
    kept[20, 100:140] = False
    result = ads.remove_interference(np.stack([clean, hit.received]) * kept)
    assert not result.noise[0].any() and not result.noise[1][~kept].any()
    holed = kept & ~kept.all(1, keepdims=True) & (kept.sum(1, keepdims=True) >= 64)
    left = np.abs(result.signal[1] - hit.clean)[holed] ** 2
    assert left.sum() < 0.1 * np.sum(np.abs(hit.interference[holed]) ** 2)
