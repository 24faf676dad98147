"""Files in fastMRI's layout, made from a real slice, with the fastmri package as the oracle."""

from argparse import Namespace
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from fastmri import evaluate, fft2c
from fastmri.data import SliceDataset
from fastmri.data.subsample import RandomMaskFunc

from ads.catalogue import SAMPLES
from ads.io.read import read_source
from ads.io.volumes import as_slices, centre_crop
from ads.metrics import psnr, ssim
from ads.ops.fourier import to_image, to_kspace
from ads.ops.image import resize
from ads.sensing.phase import with_smooth_phase
from experiments import fastmri as experiment
from tests.test_policies import designed

HEADER = """<?xml version="1.0" encoding="utf-8"?>
<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD"><encoding>
<encodedSpace><matrixSize><x>{rows}</x><y>{columns}</y><z>1</z></matrixSize></encodedSpace>
<reconSpace><matrixSize><x>{side}</x><y>{side}</y><z>1</z></matrixSize></reconSpace>
<encodingLimits><kspace_encoding_step_1><maximum>{last}</maximum><center>{centre}</center>
</kspace_encoding_step_1></encodingLimits></encoding></ismrmrdHeader>"""


def write_volume(path, side, coils):
    """Two slices, with an oversampled readout, a wider phase axis and padded columns."""
    brain = resize(np.load(SAMPLES / "brain.npy")[..., None], (side, side))[..., 0]
    images = with_smooth_phase(
        np.stack([brain, brain[:, ::-1]]).repeat(coils, 1).reshape(-1, side, side)
    )
    images = np.pad(
        images.reshape(2, coils, side, side), [(0, 0), (0, 0), (side // 2,) * 2, (8, 8)]
    )
    pairs = fft2c(torch.view_as_real(torch.tensor(1e-7 * images)))
    kspace, lines = torch.view_as_complex(pairs).numpy(), side + 8
    kspace[..., :4] = kspace[..., -4:] = 0
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file["kspace"] = kspace if coils > 1 else kspace[:, 0]
        sizes = {"rows": 2 * side, "columns": side + 16, "last": lines - 1, "centre": lines // 2}
        file["ismrmrd_header"] = HEADER.format(side=side, **sizes)
        target = centre_crop(np.linalg.norm(to_image(kspace), axis=1), (side, side))
        file["reconstruction_rss" if coils > 1 else "reconstruction_esc"] = target
    return images, target


@pytest.mark.parametrize("coils", [1, 2])
def test_reading_running_and_their_evaluation(cli, coils):
    images, target = write_volume(Path("knees/file1.h5"), 48, coils)
    write_volume(Path("knees/file2.h5"), 48, coils)
    theirs = SliceDataset("knees", "multicoil" if coils > 1 else "singlecoil")[0]
    source = read_source("knees/file1.h5")
    np.testing.assert_array_equal(source.data[0].squeeze(), theirs[0])
    np.testing.assert_allclose(
        1e-7 * to_kspace(images)[..., 4:-4], source.data[..., 4:-4], atol=1e-9
    )
    whole = np.linalg.norm(to_image(as_slices(source).data), axis=1)
    np.testing.assert_allclose(centre_crop(whole, (48, 48)), target, atol=1e-10)

    options = "--prior brain-mri --budget 50 --steps 6 --particles 2 --no-plots --out out"
    assert cli("run", "knees", *options.split()) == (0, "")
    order = np.load("out/file1/result.npz")["order"]
    assert theirs[3]["padding_left"] <= order.min() and order.max() < theirs[3]["padding_right"]
    places = Namespace(target_path=Path("knees"), predictions_path=Path("out/reconstructions"))
    places.acquisition = places.acceleration = None
    with pytest.MonkeyPatch.context() as patch:
        # Their SSIM comes as an array of one, which NumPy 2.4 no longer takes for a number.
        patch.setitem(evaluate.METRIC_FUNCS, "SSIM", lambda *pair: evaluate.ssim(*pair).item())
        key = "reconstruction_rss" if coils > 1 else "reconstruction_esc"
        assert evaluate.evaluate(places, key).means()["SSIM"] > 0.9


def test_metrics_and_mask_centre_are_theirs(rng):
    truth = rng.random((3, 20, 20))
    estimate = truth + rng.normal(0, 0.1, truth.shape)
    ours = ssim(truth[..., None], estimate[..., None], truth.max()).mean()
    assert ours == pytest.approx(evaluate.ssim(truth, estimate).item(), abs=1e-6)
    assert psnr(truth, estimate, truth.max()) == pytest.approx(evaluate.psnr(truth, estimate))
    masks = [RandomMaskFunc([0.08], [4])((1, 128, 2), seed=s)[0].numpy().ravel() for s in range(20)]
    always = set.intersection(
        *(set(designed("fastmri", "kspace-lines", (8, 128), 32, seed=s)) for s in range(20))
    )
    assert always == set(np.flatnonzero(np.all(masks, 0)))


def test_the_experiment_from_files_to_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for i in range(2):
        write_volume(Path(f"knees/file{i}.h5"), 128, 1)
    experiment.main(["prepare", "--data", "knees", "--out", "set"])
    assert np.load("set/slices.npy").shape == (4, 128, 128)
    experiment.main(["train", "--data", "set/slices.npy", "--out", "knee", "--minutes", "0.02"])
    words = (
        "--data set/slices.npy --prior knee --count 1 --paper-steps 4 --paper-particles 2 --out out"
    )
    experiment.main([*words.split(), "--only", "entropy|zero"])
    table = Path("out/table.md").read_text()
    assert "| fast, entropy | 32 | 1 |" in table and "| ADS | 91.26 |" in table
    assert Path("out/figure-7-fast.png").exists() and Path("out/figure-8.png").exists()
