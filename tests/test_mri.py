import json
from pathlib import Path

import numpy as np
import pytest

import ads
from ads.baselines import l1_wavelet, zero_filled
from ads.metrics import ssim
from ads.ops.fourier import to_kspace
from tests.conftest import python
from tests.test_acquisition import assert_same, drive

FEW = {"steps": 12, "particles": 4}


def score(truth, magnitude):
    return 100 * ssim(np.abs(truth)[..., None], magnitude[..., None], np.abs(truth).max())


@pytest.fixture(scope="module")
def maps():
    rows, columns = np.mgrid[-1:1:64j, -1:1:64j]
    maps = np.exp([columns + 1j * rows, -columns, rows - 1j * columns, 1j * columns - rows])
    return maps / np.linalg.norm(maps, axis=0)


@pytest.mark.parametrize("measure", ["kspace-lines", "kspace-rows", "kspace-points"])
def test_it_beats_zero_filling_and_keeps_what_was_measured(brain, head, measure):
    result = ads.run(brain, head, measure, "40%")
    kspace = to_kspace(head)
    assert score(head, result.magnitude) > score(head, zero_filled(kspace[None], result.mask)) + 3
    np.testing.assert_allclose(
        to_kspace(result.mean[..., 0])[result.mask], kspace[result.mask], atol=0.05
    )


@pytest.mark.parametrize("factor", [1e-6, 1e4, np.exp(2j), 1e-25])
def test_scale_and_phase_do_not_matter(brain, head, factor):
    plain, changed = (ads.run(brain, head * f, "kspace-lines", 20, **FEW) for f in (1, factor))
    assert score(head, changed.magnitude / abs(factor)) == pytest.approx(
        score(head, plain.magnitude), abs=0.1
    )
    assert np.abs(changed.mean / factor - plain.mean).mean() < 0.5


def test_unmeasured_lines_are_never_read(brain, head, maps, rng):
    kspace = to_kspace(head * maps)[None]
    result = ads.run(brain, kspace, "kspace-lines", 20, kspace=True, **FEW)
    scrambled = np.where(result.mask[:, None], kspace, 1e5 * rng.normal(size=kspace.shape))
    assert_same(result, ads.run(brain, scrambled, "kspace-lines", 20, kspace=True, **FEW))
    scan = ads.Acquisition(brain, "kspace-lines", 20, shape=(64, 64), coils=4, **FEW)
    assert_same(result[0], drive(scan, np.moveaxis(kspace[0], 0, -1)))


def test_coils_help_whether_their_maps_are_given_or_estimated(brain, head, maps):
    options = {"measure": "kspace-lines", "budget": 24, **FEW}
    kspace = to_kspace(head * maps)[None]
    single = score(head, ads.run(brain, head, **options).magnitude)
    estimated = ads.run(brain, kspace, kspace=True, **options)[0]
    given = ads.run(brain, kspace, kspace=True, coil_maps=3 * maps, **options)[0]
    assert min(score(head, estimated.magnitude), score(head, given.magnitude)) > single
    assert np.abs(3 * given.mean[..., 0] - head).mean() < 0.1 * np.abs(head).mean()


def test_lines_that_were_never_acquired_are_not_candidates(brain, head):
    kspace = np.stack([to_kspace(head)] * 2)
    kspace[0, :, 1::2] = kspace[1, :, :30] = 0
    result = ads.run(brain, kspace, "kspace-lines", 20, kspace=True, batch_size=1, **FEW)
    assert (result.order[0] % 2 == 0).all() and (result.order[1] >= 30).all()
    with pytest.raises(ads.InputError, match="32 candidates"):
        ads.run(brain, kspace, "kspace-lines", 33, kspace=True)


def test_noise_and_empty_slices(brain, head):
    noisy = ads.run(brain, head, "kspace-lines", 64, noise=15, **FEW)
    assert 1 < np.sqrt(np.mean(np.abs(noisy.mean[..., 0] - head) ** 2)) < 12
    assert not ads.run(brain, 0 * head, "kspace-lines", 20, **FEW).magnitude.any()


def test_a_live_scan_takes_other_lines_and_resumes_in_a_new_process(brain, head, tmp_path):
    kspace = to_kspace(head)
    scan = ads.Acquisition(brain, "kspace-lines", 20, shape=(64, 64), **FEW)
    scan.warm_up()
    scan.tell(kspace[scan.ask().mask])
    early = scan.result()
    scan.ask()
    scan.tell(kspace[:, 3], indices=[3])
    scan.ask()
    scan.save(tmp_path / "scan.safetensors")
    np.save(tmp_path / "kspace.npy", kspace)
    script = """
import ads, numpy as np
scan, kspace = ads.Acquisition.load("scan.safetensors"), np.load("kspace.npy")
while not scan.done:
    scan.tell(kspace[scan.ask().mask])
np.save("mean.npy", scan.result().mean)
"""
    python("-c", script, cwd=tmp_path)
    result = drive(scan, kspace)
    assert 3 in result.order and len(set(result.order)) == 20
    assert score(head, result.magnitude) > score(head, early.magnitude)
    np.testing.assert_array_equal(np.load(tmp_path / "mean.npy"), result.mean)
    with pytest.raises(ads.InputError, match="other weights"):
        ads.Acquisition.load(tmp_path / "scan.safetensors", ads.load_prior("mnist"))
    with pytest.raises(ads.InputError, match="ads acquisition"):
        scan.save(tmp_path / "kspace.npy")


def test_the_scanner_example_runs(tmp_path):
    from tests.conftest import ROOT

    assert "SSIM 0.9" in python(ROOT / "examples" / "scanner.py", cwd=tmp_path)


def test_l1_wavelet_improves_on_zero_filling(head, rng):
    mask = np.tile((rng.random(64) < 0.4) | (np.abs(np.arange(64) - 32) < 5), (64, 1))
    kspace = to_kspace(head)[None]
    assert score(head, l1_wavelet(kspace, mask)) > score(head, zero_filled(kspace, mask)) + 2


def test_telling_the_opening_lines_one_at_a_time_changes_nothing(brain, head, maps, tmp_path):
    kspace = np.moveaxis(to_kspace(head * maps), 0, -1)
    options = {"measure": "kspace-lines", "budget": 20, "shape": (64, 64), "coils": 4, **FEW}
    scan = ads.Acquisition(brain, **options)
    for line in scan.ask().indices:
        assert scan.ask().indices[0] == line
        scan.tell(kspace[:, line], [line])
        scan.save(tmp_path / "scan")
        scan = ads.Acquisition.load(tmp_path / "scan", brain)
    assert_same(drive(scan, kspace), drive(ads.Acquisition(brain, **options), kspace))


def test_an_empty_slice_is_left_out_of_the_metrics(cli, head):
    np.save("two.npy", [head, 0 * head])
    words = "run two.npy --prior brain-mri --budget 20 --steps 4 --noise 1 --out o"
    assert cli(*words.split())[0] == 0
    summary = json.loads(Path("o/summary.json").read_text())
    assert summary["metrics"]["psnr"] == np.load("o/result.npz")["psnr"][0]
