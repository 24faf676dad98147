"""Where k-space has its centre is checked against the data."""

from pathlib import Path

import h5py
import numpy as np
import pytest

import ads
from ads.io.axes import Axes
from ads.io.centring import with_echoes
from ads.io.report import Report
from ads.io.source import Source
from ads.io.stacks import images_of
from ads.io.volumes import as_slices
from ads.ops.fourier import to_kspace
from tests.commands import MRI, priors_loaded_once, summary  # noqa: F401


def checked(kspace, coil_axis=None):
    return with_echoes(as_slices(Source(Path("k.npy"), kspace), True, coil_axis))


@pytest.mark.parametrize("side", [64, 63])
def test_unshifted_kspace_and_wrapped_images_are_centred(head, side):
    image = head[:side, :side]
    kspace, plain = to_kspace(image), np.fft.fft2(image, norm="ortho")
    for stored in (
        np.fft.ifftshift(kspace),
        np.fft.ifftshift(kspace, 1),
        np.fft.fftshift(plain),
        plain,
    ):
        volume = checked(stored.astype("c8"))
        np.testing.assert_allclose(volume.data[0, 0], kspace, atol=1e-4 * np.abs(kspace).max())
        assert volume.notes and not volume.echo_offsets.any()


def test_real_scans_are_left_as_they_are(shared):
    for kspace in np.load(shared / "data/kspace/kspace.npz").values():
        volume = checked(kspace, 0)
        assert np.array_equal(volume.data[0], kspace) and not volume.notes
        moved = checked(np.roll(kspace, (9, -6), (1, 2)), 0).echo_offsets
        assert np.abs(moved - (9, -6)).max() <= 2


def test_what_has_no_clear_centre_is_named_and_left(head, rng):
    kspace = to_kspace(head)
    spike = kspace.copy()
    spike[10, 50] = 30 * np.abs(kspace).max()
    for stored in (rng.normal(size=(64, 64)) + 0j, head, spike):
        volume = checked(stored)
        assert not volume.echo_offsets.any() and "no clear centre" in volume.notes[-1]


def test_an_echo_off_centre_costs_nothing_and_results_keep_their_places(cli, head):
    kspace = to_kspace(head)
    np.save("k.npy", both := np.stack([kspace, np.roll(kspace, (8, -4), (0, 1))]))
    status, message = cli("run", "k.npy", "--kspace", "--slice-axis", 0, *MRI, "--out", "out")
    assert status == 0 and "4 columns off" in message and summary()["notes"]
    result = np.load("out/result.npz")
    assert result["psnr"][1] > result["psnr"][0] - 0.5
    mask, scale = result["mask"][1], np.abs(kspace).max()
    assert sorted(result["order"][1]) == np.flatnonzero(mask[0]).tolist() and mask[0, 28]
    np.testing.assert_allclose(
        to_kspace(result["mean"][1, ..., 0])[mask], both[1][mask], atol=0.02 * scale
    )
    np.save("mask.npy", mask)
    fixed = "--prior", "brain-mri", "--steps", 4, "--no-plots", "--mask", "mask.npy"
    assert cli("run", "k.npy", "--kspace", "--slice-axis", 0, *fixed, "--out", "fixed")[0] == 0
    np.testing.assert_array_equal(np.load("fixed/result.npz")["mask"], [mask, mask])


def test_kspace_is_not_taken_for_an_image(cli, head):
    np.save("k.npy", kspace := to_kspace(np.stack([head, head])))
    with h5py.File("bare.h5", "w") as file:
        file["kspace"] = kspace
    status, message = cli("run", "k.npy", *MRI)
    assert status == 2 and "--kspace" in message
    assert cli("run", "k.npy", "--no-kspace", *MRI)[0] == 0
    assert cli("run", "bare.h5", *MRI, "--out", "out")[0] == 0 and not summary()["simulated_kspace"]
    np.testing.assert_allclose(
        np.load("out/result.npz")["target"][1, ..., 0], np.abs(head), atol=0.01
    )


def test_commands_that_take_only_images_name_what_looks_like_kspace(head):
    report = Report()
    for name, plane in (("image.npy", head), ("k.npy", to_kspace(head))):
        images_of(Source(Path(name), np.stack([plane, plane])), Axes(), 1, report)
    assert report.notes == ["k.npy looks like k-space, but is taken for images"]


def test_in_python_too_an_echo_off_centre_costs_nothing(brain, head):
    options = {"measure": "kspace-lines", "budget": 16, "steps": 4, "kspace": True}
    centred, late = (ads.run(brain, np.roll(to_kspace(head), n, -1), **options) for n in (0, 4))
    np.testing.assert_allclose(late.magnitude, centred.magnitude, atol=1e-3 * np.abs(head).max())
    np.testing.assert_array_equal(late.mask, np.roll(centred.mask, 4, -1))
