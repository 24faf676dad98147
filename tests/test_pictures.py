"""`general`: any picture at its own size, in its own units."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from skimage.restoration import inpaint_biharmonic

import ads
from ads import baselines
from ads.catalogue import SAMPLES
from ads.io.points import read_points
from ads.metrics import psnr
from ads.ops.backend import jit, to_numpy
from ads.ops.splines import interpolated, smoothed
from tests.commands import priors_loaded_once, summary  # noqa: F401
from tests.test_acquisition import assert_same, drive

WHOLE = np.asarray(Image.open(SAMPLES / "micrograph.png"))
# Most tests share this size and budget, and so their compiled programs.
PICTURE, TENTH = WHOLE[:96, :112], {"budget": "10%"}


def decibels(estimate, truth=PICTURE):
    return psnr(np.atleast_3d(truth), np.atleast_3d(estimate), 255)


def held(result, truth):
    low, high = result.interval(0.9)
    return np.mean(((low <= truth) & (truth <= high))[~result.mask])


@pytest.fixture(scope="module")
def plain():
    return ads.run("general", PICTURE, **TENTH)


def test_it_beats_edge_sampling_with_honest_error_bars(plain):
    edges = baselines.edge_sampling(PICTURE, plain.mask.sum())
    assert edges.sum() == plain.mask.sum() == round(PICTURE.size / 10)
    rival = max(decibels(f(PICTURE, edges)) for f in (baselines.linear, baselines.biharmonic))
    assert decibels(plain.mean) > rival + 0.3
    assert 0.8 < held(plain, plain.target) < 0.96 and not plain.contradicted
    assert max(plain.mask[[0, -1]].mean(), plain.mask[:, [0, -1]].mean()) < 0.25
    np.testing.assert_allclose(plain.mean[plain.mask], plain.target[plain.mask], atol=1e-3)


def test_samples_have_the_stated_mean_and_spread(plain):
    np.testing.assert_allclose(plain.samples.mean(0), plain.mean, atol=1e-3)
    scores = (plain.samples - plain.mean)[:, ~plain.mask] / plain.std[~plain.mask]
    assert scores.std() == pytest.approx(1, abs=0.1)


def test_ask_and_tell_is_run_and_neither_peeks(plain, rng, tmp_path):
    scan = ads.Acquisition("general", shape=PICTURE.shape, **TENTH)
    for _ in range(3):
        scan.tell(PICTURE[scan.ask().mask])
    scan.save(tmp_path / "scan")
    assert_same(plain, drive(ads.Acquisition.load(tmp_path / "scan"), PICTURE))
    scrambled = np.where(plain.mask, PICTURE, rng.normal(size=PICTURE.shape) * 1e4).astype("f")
    again = ads.run("general", scrambled, **TENTH)
    assert_same(plain, again)
    assert again.compile_seconds == 0


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (300, -1e3), (1e-4, 1e6)])
def test_units_do_not_matter(plain, scale, offset):
    result = ads.run("general", PICTURE.astype(float) * scale + offset, **TENTH)
    assert decibels((result.mean - offset) / scale) == pytest.approx(decibels(plain.mean), abs=0.2)


def test_a_blank_picture_and_a_lone_spot_stay_finite():
    spot = np.zeros(PICTURE.shape, "f")
    np.testing.assert_allclose(ads.run("general", spot + 7, **TENTH).mean, 7, atol=1e-5)
    spot[40:52, 50:62] = 1e5
    assert np.abs(ads.run("general", spot, **TENTH).mean[..., 0] - spot).mean() < 100


@pytest.mark.parametrize("channels", [3, 200])
def test_colour_and_cubes_go_through_their_components(plain, rng, channels):
    maps = np.stack([PICTURE, PICTURE[::-1, ::-1]], -1)
    cube = (maps @ rng.dirichlet([0.3, 0.3], channels).T).astype("f")
    result = ads.run("general", cube[None], **TENTH, rounds=3)[0]
    rival = baselines.linear(cube, baselines.halton_mask(cube.shape, plain.mask.sum()))
    assert decibels(result.mean, cube) > decibels(rival, cube) + 0.5
    assert 0.8 < held(result, cube) < 0.97


@pytest.mark.parametrize("measure", ["rows", "columns", "boxes:4"])
def test_lines_and_boxes_beat_random_ones(measure):
    active, blind = (
        ads.run("general", PICTURE, measure, "25%", policy=p) for p in ("entropy", "random")
    )
    assert decibels(active.mean) > decibels(blind.mean) + 0.5


def test_tiles_leave_no_seam(monkeypatch):
    picture = np.tile(WHOLE, (1, 2))[:48, :456]
    mask = baselines.halton_mask(picture.shape, picture.size // 10)
    whole = ads.reconstruct("general", picture, mask)
    monkeypatch.setattr("ads.priors.picture.TILE", 96 + 2 * 24)
    monkeypatch.setattr("ads.priors.picture.MARGIN", 48)
    tiled = ads.reconstruct(ads.load_prior("general"), picture, mask)
    assert 0 < np.abs(tiled.mean - whole.mean).mean((0, 2)).max() < 0.3


def test_stop_at_ends_near_the_error_that_was_asked_for():
    result = ads.run("general", PICTURE, budget="30%", stop_at=8)
    error = np.sqrt(np.mean((result.mean - result.target) ** 2))
    assert result.mask.mean() < 0.29 and 8 / 1.3 < error < 8 * 1.3


def test_existing_measurements_however_they_are_marked(rng):
    mask = rng.random(PICTURE.shape) < 0.15
    result = ads.reconstruct("general", np.where(mask, PICTURE, np.nan).astype("f"))
    assert result.target is None and np.array_equal(result.mask, mask)
    assert_same(result, ads.reconstruct("general", np.where(mask, PICTURE, 255), mask))
    assert_same(result, ads.reconstruct("general", np.ma.array(PICTURE, mask=~mask)))
    assert decibels(result.mean) > decibels(baselines.biharmonic(PICTURE, mask)) + 0.2
    assert 0.82 < held(result, PICTURE[..., None]) < 0.96
    with pytest.raises(ads.InputError, match="no measured value"):
        ads.reconstruct("general", PICTURE, 0 * mask)


def test_existing_kspace_is_reconstructed_as_a_run_would(cli, brain, head):
    from ads.ops.fourier import to_kspace

    options = {"kspace": True, "steps": 6}
    run = ads.run(brain, to_kspace(head), "kspace-lines", 20, policy="fastmri", **options)
    np.save("k.npy", to_kspace(head) * run.mask)
    assert cli("reconstruct", "k.npy", "--kspace", "--steps", 6, "--out", "out")[0] == 0
    stored = np.load("out/result.npz")
    np.testing.assert_allclose(stored["magnitude"][0], run.magnitude, atol=1e-3 * abs(head).max())
    assert "target" not in stored and "metrics" not in summary()


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("row,column,value", "{0},{1},{2}"),
        ("X (um);Y (um);Counts", "{4:.3f};{3:.3f};{2}"),
        ("", "{1} {0} {2}"),
    ],
)
def test_a_table_of_points_is_laid_on_its_grid(cli, rng, header, line):
    mask = rng.random(PICTURE.shape) < 0.15
    microns = 0.25 * np.argwhere(mask) - 3 + rng.normal(0, 0.002, (mask.sum(), 2))
    rows = zip(np.argwhere(mask), PICTURE[mask], microns, strict=True)
    lines = [line.format(*place, value, *stage) for place, value, stage in rows]
    Path("scan.csv").write_text("\n".join([header, *rng.permutation(lines)]))
    assert cli("reconstruct", "scan.csv", "--out", "out", "--no-plots")[0] == 0
    expected = ads.reconstruct("general", PICTURE, mask).mean
    np.testing.assert_allclose(np.load("out/result.npz")["mean"][0], expected, atol=0.01)


def test_the_commands_need_no_prior_and_keep_each_size(cli, plain):
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", PICTURE.astype("u2") * 16)
    assert cli("run", "in/a.tif", "--budget", "10%", "--out", "out")[0] == 0
    assert summary()["resized"] is None and Path("out/acquisition.gif").exists()
    assert decibels(np.load("out/result.npz")["mean"][0] / 16) > decibels(plain.mean) - 0.2

    Image.fromarray(plain.mask).save("mask.png")
    assert "--mask" in cli("reconstruct", "in/a.tif")[1]
    assert cli("reconstruct", "in/a.tif", "--mask", "mask.png", "--out", "again")[0] == 0
    np.testing.assert_allclose(np.load("again/result.npz")["mean"][0] / 16, plain.mean, atol=0.05)

    Image.fromarray(PICTURE[:20, :30]).save("in/b.png")
    assert cli("run", "in", "--budget", "10%", "--out", "both", "--no-plots")[0] == 0
    assert set(summary("both")["sizes"]) == {"96x112x1-uint16", "20x30x1-uint8"}


def test_one_picture_is_compared_with_the_methods_that_need_no_prior(cli):
    Image.fromarray(PICTURE).save("a.png")
    assert cli("compare", "a.png", "--budgets", "10%", "--out", "out")[0] == 0
    assert "edge sampling, biharmonic" in np.load("out/result.npz")["policies"]
    assert json.loads(Path("out/summary.json").read_text())["metrics"][0]["classical_gain"] > 0


def test_training_on_one_picture_fine_tunes_it(cli, plain):
    Image.fromarray(WHOLE[128:]).save("a.png")
    quick = "--steps", 2, "--set", "batch=3", "--set", "crop=16"
    assert cli("train", "a.png", "--out", "p.safetensors", *quick)[0] == 0
    tuned = ads.load_prior("p.safetensors")
    assert tuned.provenance["fine_tuned_from"]["name"] == "general"
    assert tuned.fingerprint != ads.load_prior("general").fingerprint
    assert decibels(ads.reconstruct(tuned, PICTURE, plain.mask).mean) > decibels(plain.mean) - 0.2


def test_an_unsuitable_prior_widens_its_error_bars_and_says_so(cli, mnist, digits):
    grey = PICTURE[:32, :32] // 2 + 60
    with pytest.warns(ads.InputWarning, match="contradict the prior mnist"):
        result = ads.run(mnist, grey, budget=100)
    assert held(result, result.target) > 0.8 and "contradicts" in repr(result)
    assert not ads.run(mnist, digits[:8], budget=100).contradicted.any()
    np.save("grey.npy", grey)
    status, message = cli("run", "grey.npy", "--prior", "mnist", "--budget", 100, "--no-plots")
    assert status == 0 and message.count("contradict") == 1


def test_the_baselines_biharmonic_surface_is_scikit_images(rng):
    mask = rng.random(PICTURE.shape) < 0.1
    theirs = 255 * inpaint_biharmonic(PICTURE / 255, ~mask)
    np.testing.assert_allclose(baselines.biharmonic(PICTURE, mask), theirs, atol=0.5)


@pytest.mark.parametrize("shape", [(40, 50), (30, 170)])
def test_splines_are_close_to_a_gaussian_and_to_the_biharmonic_surface(rng, shape):
    picture, mask = WHOLE[: shape[0], : shape[1]].astype("f"), rng.random(shape) < 0.2
    both = jit(lambda x, mask: (smoothed(x, 3), interpolated(x * mask, mask)))
    smooth, surface = (x[0] for x in to_numpy(both(picture[None], mask[None].astype("f"))))
    assert np.abs(smooth - ndimage.gaussian_filter(picture, 2.45))[6:-6, 6:-6].max() < 3
    assert np.abs(surface - baselines.biharmonic(picture, mask)).mean() < 1


def test_stop_at_waits_until_the_values_show_a_contrast():
    with pytest.warns(ads.InputWarning, match="too few of the measured values differ"):
        result = ads.run("general", 0 * PICTURE, stop_at=1, **TENTH)
    assert (result.order >= 0).all()


def test_channels_may_be_in_unlike_units(rng):
    both, mask = np.stack([PICTURE, PICTURE[::-1]], -1) * [1, 1e-9], rng.random((96, 112)) < 0.2
    faint = ads.reconstruct("general", both, mask).mean[::-1, :, 1] * 1e9
    assert decibels(faint) > decibels(baselines.biharmonic(PICTURE, mask[::-1]))


def test_a_tables_titles_and_gaps_are_read_as_meant(tmp_path):
    lines = [f"{i},{i % 4},{i // 4 * 2},{i if i < 8 else 'nan'},7" for i in range(12)]
    (tmp_path / "a.csv").write_text("\n".join(["i,stage_x,stage_y,I (nA),decay time", *lines]))
    values = read_points(tmp_path / "a.csv", None).values
    assert values.shape == (5, 4, 2) and np.isnan(values[[1, 3, 4]]).all()
    assert values[2].tolist() == [[4, 7], [5, 7], [6, 7], [7, 7]]
