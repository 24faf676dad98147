from pathlib import Path

import numpy as np
import pytest

import ads
from ads.io.frames import read_frames
from ads.io.video import write_clip
from ads.metrics import psnr
from ads.tasks.streams.learning import train_transition
from ads.tasks.streams.simulation import simulate
from ads.tasks.streams.transition import Transition
from ads.tasks.streams.warping import warped_clip
from experiments.realtime import held
from tests.conftest import ROOT

STREAM = "--prior", ROOT / "models/echo", "--budget", 14, "--steps", 6


@pytest.fixture(scope="module")
def clips(hearts):
    rng = np.random.default_rng(0)
    warped = [warped_clip(frame[..., None] / 127.5 - 1, 16, rng) for frame in hearts]
    return (127.5 * (np.stack(warped) + 1)).round().astype("u1")


def streamed(prior, clip, **options):
    results = list(simulate(ads.Stream(prior, "columns", 14, **{"steps": 12} | options), clip))
    return results, psnr(clip, np.stack([result.mean for result in results]), 255)


def test_warm_beats_cold_chance_and_the_last_values(echo, clips):
    clip = clips[0]
    results, warm = streamed(echo, clip)
    assert [r.network_calls for r in results] == [24] + [2] * 15
    assert warm.mean() > streamed(echo, clip, policy="random")[1].mean()
    assert warm.mean() > psnr(clip, held(clip[..., 0], results), 255).mean()
    assert warm[:5].mean() > streamed(echo, clip[:5], cold=True)[1].mean()
    for result, frame in zip(results, clip, strict=True):
        assert len(set(result.order)) == 14 and (result.std[result.mask] == 0).all()
        np.testing.assert_allclose(result.mean[result.mask], frame[result.mask], atol=1e-3)


def test_no_line_waits_for_long_and_a_comb_rolls(echo, clips):
    still = clips[0, :1].repeat(40, 0)
    orders = [result.order for result in streamed(echo, still)[0]]
    assert set(np.concatenate(orders[-32:])) == set(range(112))
    combs = [result.order for result in streamed(echo, still[:8], policy="equispaced")[0]]
    assert sorted(np.concatenate(combs)) == list(range(112)) and set(np.diff(combs[3])) == {8}


def test_it_recovers_at_once_after_a_cut(echo, clips):
    other = np.roll(clips[1, :3], 30, 1)
    results, scores = streamed(echo, np.concatenate([clips[0, :5], other]))
    assert [r.network_calls for r in results[4:7]] == [2, 24, 2]
    assert scores[-1] > streamed(echo, other)[1][-1] - 1.5


def test_the_start_is_noised_at_the_first_level_evaluated(rng):
    seen = []

    def identity(noisy, level):
        return noisy

    prior = ads.prior_from_denoiser(
        identity, (64, 64, 1), examples=0.1 * rng.random((8, 64, 64, 1))
    )
    options = {"particles": 1, "steps": 2, "temperature": 1, "project": False}
    stream = ads.Stream(prior, "pixels", 1, warm_level=0.02, levels=(0.01, 0.01), **options)
    for _ in range(2):
        request = stream.ask()
        last = seen[-1].mean(0) if seen else np.zeros((64, 64, 1), "f")
        seen.append(stream.tell(np.clip(last[request.mask], -1, 1)).samples)
    assert np.median(np.abs(seen[1] - seen[0])) / 0.6745 == pytest.approx(0.02, rel=0.05)


def test_a_failed_tell_changes_nothing(echo, clips):
    stream = ads.Stream(echo, budget=14, steps=12)
    with pytest.raises(ads.InputError, match="out of turn"):
        stream.tell(0)
    for frame in clips[0, :2]:
        values = frame[stream.ask().mask]
        for bad in (values[1:], values * np.nan):
            with pytest.raises(ads.InputError):
                stream.tell(bad)
        result = stream.tell(values)
    np.testing.assert_array_equal(result.mean, streamed(echo, clips[0, :2])[0][1].mean)


@pytest.mark.parametrize("ending", [".gif", ".mp4", ".dcm"])
def test_clips_come_back_in_their_format(cli, clips, ending):
    write_clip(Path(f"in{ending}"), clips[0, :5], 20)
    frames, rates = zip(*read_frames(f"in{ending}"), strict=True)
    assert np.abs(np.array(frames) - 1.0 * clips[0, :5]).mean() <= (3 if ending == ".mp4" else 0)
    assert cli("stream", f"in{ending}", *STREAM, "--out", "out", "--no-plots")[0] == 0
    written = list(read_frames(f"out/reconstruction{ending}"))
    mean = np.load("out/result.npz")["mean"]
    assert np.abs(np.array([frame for frame, _ in written]) - mean).mean() < 3
    assert rates[0] == written[0][1] == pytest.approx(20) and not Path("out/unfinished").exists()


def test_dropped_frames_are_survived_and_corrupt_ones_keep_the_rest(cli, clips):
    clip = clips[0, :8, ..., 0] / 255
    clip[[0, 3]] = np.nan
    np.savez_compressed("in.npz", clip=clip)
    assert cli("stream", "in.npz", *STREAM, "--out", "whole")[0] == 0
    whole = np.load("whole/result.npz")
    assert whole["mask"].any((1, 2)).tolist() == np.isfinite(clip).all((1, 2)).tolist()
    assert np.isfinite(whole["std"]).all() and 0 <= whole["mean"].min() < whole["mean"].max() <= 1
    np.save("cut.npy", clip)
    Path("cut.npy").write_bytes(Path("cut.npy").read_bytes()[: -2 * clip[0].nbytes + 9])
    clip[6, 5, 5] = np.inf
    np.save("bad.npy", clip)
    for name in ("cut", "bad"):
        status, message = cli("stream", f"{name}.npy", *STREAM, "--out", name)
        assert status == 2 and "frame 6" in message and not Path(name, "summary.json").exists()
        np.testing.assert_array_equal(np.load(f"{name}/result.npz")["mean"], whole["mean"][:6])


def test_a_transition_model_learns_and_is_stored(mnist, digits, tmp_path):
    model = train_transition(mnist, digits, clips=2, steps=40, batch=2, learning_rate=0.01)
    losses = model.provenance["losses"]
    assert np.mean(losses[-10:]) < np.mean(losses[:10])
    model.save(tmp_path / "model.safetensors")
    clip = digits[:1, ..., None].repeat(3, 0)
    plain, own, stored = (
        streamed(mnist, clip, transition=t)[0][-1].mean
        for t in (None, model, Transition.load(tmp_path / "model.safetensors"))
    )
    assert np.array_equal(own, stored) and not np.array_equal(own, plain)


def test_clips_as_people_save_them(cli, mnist, digits):
    from scipy.io import savemat

    clip = np.concatenate([0 * digits[:1], digits[:2]])[:, :, :24]
    np.save("bytes.npy", clip)
    np.save("floats.npy", clip.astype("f"))
    np.save("twelve-bits.npy", clip.astype("u2") * 16)
    savemat("last.mat", {"clip": np.moveaxis(clip.repeat(2, 0), 0, -1)})
    few = "--prior", "mnist", "--budget", 4, "--steps", 2, "--no-plots"
    for name in ("bytes", "floats"):
        assert cli("stream", f"{name}.npy", *few, "--out", name)[0] == 0
    means = [np.load(f"{name}/result.npz")["mean"] for name in ("bytes", "floats")]
    np.testing.assert_allclose(*means, atol=1e-3)
    assert "--range" in cli("stream", "twelve-bits.npy", *few)[1]
    assert "--slice-axis" in cli("stream", "last.mat", *few)[1]
    assert cli("stream", "last.mat", *few, "--slice-axis", 2, "--out", "last")[0] == 0
    assert len(np.load("last/result.npz")["mean"]) == 6


@pytest.mark.parametrize("policy", ["entropy", "equispaced", "random"])
def test_the_first_frame_measures_the_initial_lines(mnist, policy):
    asked = ads.Stream(mnist, budget=4, initial=[0, 1], policy=policy).ask().indices
    assert asked[:2].tolist() == [0, 1] and len(set(asked)) == 4
