"""What a file says of its depth, polarity, frames and timing is honoured."""

import json
import os
from fractions import Fraction
from pathlib import Path

import av
import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image

import ads
from ads import InputError
from ads.catalogue import locate_prior
from ads.io.axes import Axes
from ads.io.diffusers import _levels, read_diffusers
from ads.io.frames import read_frames
from ads.io.masks import read_mask
from ads.io.read import read_source
from ads.io.video import write_clip
from ads.tasks.streams.simulation import simulate
from tests.commands import QUICK, priors_loaded_once, summary  # noqa: F401
from tests.test_scanner_files import write_dicom

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")


def images(file, channels=1):
    return Axes(expected=(32, 32, channels)).arranged(read_source(file)).data


@pytest.mark.parametrize("kind", ["u1", "i1", "u2", ">i2", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((1, 6, 9, 1), {"compression": "lzw"}),
        ((7, 6, 9, 1), {"photometric": "minisblack"}),
        ((1, 6, 9, 2), {"photometric": "minisblack", "planarconfig": "contig"}),
        ((5, 6, 9, 3), {"photometric": "rgb"}),
    ],
)
def test_tiffs_keep_their_values(tmp_path, rng, kind, shape, layout):
    values = rng.integers(-100 * (np.dtype(kind).kind != "u"), 100, shape).astype(kind)
    tifffile.imwrite(file := tmp_path / "a.tif", values.squeeze(), **layout)
    np.testing.assert_array_equal(images(file, shape[3]), values)
    frames = read_frames(file, axes=Axes(expected=(32, 32, shape[3])))
    np.testing.assert_array_equal([frame for frame, _ in frames], values)


def test_tiff_stacks_polarity_palettes_and_thumbnails(tmp_path, digits, rng):
    file, stack = tmp_path / "a.tif", digits[:6, ..., None]
    tifffile.imwrite(file, digits[:6], imagej=True, truncate=True, metadata={"finterval": 0.25})
    np.testing.assert_array_equal(images(file), stack)
    assert [rate for _, rate in read_frames(file)] == [4] * 6
    tifffile.imwrite(file, digits[:6].reshape(3, 2, 32, 32), imagej=True, metadata={"axes": "TCYX"})
    np.testing.assert_array_equal(images(file, 2)[1, ..., 1], digits[3])
    tifffile.imwrite(file, ~(digits[0] * np.uint16(257)), photometric="miniswhite")
    np.testing.assert_array_equal(images(file), stack[:1] * np.uint16(257))
    with tifffile.TiffWriter(file) as writer:
        writer.write(digits[0, ::4, ::4], subfiletype=1)
        for digit in digits[:6]:
            writer.write(digit)
    np.testing.assert_array_equal(images(file), stack)
    colour = Image.fromarray(rng.integers(256, size=(6, 9, 3), dtype="u1"))
    for picture in (
        colour.quantize(9),
        colour.convert("CMYK"),
        colour.convert("YCbCr"),
        colour.convert("1"),
    ):
        picture.save(file)
        assert (images(file, 3) == np.asarray(picture.convert("RGB"))).all()
    tifffile.imwrite(file, digits[:3], photometric="rgb", planarconfig="separate")
    assert images(file, 3).shape == (1, 32, 32, 3)
    with pytest.raises(InputError, match="--slice-axis"):
        images(file)


@pytest.mark.parametrize("layout", [{"imagej": True}, {"metadata": None}, {"compression": "zlib"}])
def test_a_tiff_that_was_cut_short_is_refused(tmp_path, digits, layout):
    tifffile.imwrite(file := tmp_path / "a.tif", digits, **layout)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="damaged"):
        read_source(file)


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_16_bit_png_keeps_its_depth(tmp_path, rng, channels):
    values = rng.integers(4096, size=(6, 9, channels), dtype="u2")
    colours = 1 if channels == 2 else 3
    values[..., colours:] = 65535
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(values))
    np.testing.assert_array_equal(read_source(tmp_path / "a.png").data[0], values[..., :colours])


def test_nearly_opaque_pictures_and_masks_on_a_clear_ground(tmp_path, digits):
    marked, file = digits[0] > 127, tmp_path / "a.png"
    Image.fromarray(np.dstack([digits[0]] * 3 + [255 - marked.astype("u1")])).save(file)
    np.testing.assert_array_equal(read_source(file).data[0, ..., 1], digits[0])
    for paint, ground in (
        ((255, 0, 0, 90), (0,) * 4),
        ((0, 0, 0, 255), (255, 255, 255, 0)),
        ((255,) * 4, (0, 0, 0, 255)),
    ):
        rgba = np.where(marked[..., None], paint, ground).astype("u1")
        Image.fromarray(rgba).save(file), np.save(tmp_path / "a.npy", rgba)
        np.testing.assert_array_equal(
            [read_mask(file), read_mask(tmp_path / "a.npy")], [marked] * 2
        )


@pytest.mark.parametrize("ending", [".mp4", ".gif", ".dcm"])
def test_a_clip_keeps_the_time_of_each_frame(cli, digits, ending):
    pauses = [20] * 3 + [100] * 4
    with av.open("in.mkv", "w") as file:
        stream = file.add_stream("ffv1", 10)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.time_base = (
            32,
            32,
            "gray",
            Fraction(1, 1000),
        )
        for digit, time in zip(digits, np.cumsum([0, *pauses[:-1]]).tolist(), strict=False):
            frame = av.VideoFrame.from_ndarray(digit, "gray")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    assert cli("stream", "in.mkv", *QUICK, "--format", ending[1:], "--out", "out")[0] == 0
    assert [1000 / rate for _, rate in read_frames(f"out/reconstruction{ending}")] == pytest.approx(
        pauses
    )


def test_a_rate_that_the_clock_cannot_hold_does_not_drift(tmp_path, digits):
    write_clip(tmp_path / "a.gif", digits[:9, ..., None], 30)
    assert sum(1 / rate for _, rate in read_frames(tmp_path / "a.gif")) == pytest.approx(0.3)


def test_deflated_and_inverted_dicom_and_its_rate(tmp_path, rng):
    values = rng.integers(4096, size=(3, 6, 8), dtype="u2")
    told = {
        "PresentationLUTShape": "INVERSE",
        "CineRate": 40,
        "RescaleSlope": 2,
        "RescaleIntercept": 0,
    }
    for colours in ("MONOCHROME1", "MONOCHROME2"):
        dataset = pydicom.dcmread(
            file := write_dicom(tmp_path / "a.dcm", 4095 - values, colours, **told)
        )
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
        dataset.save_as(file)
        frames, rates = zip(*read_frames(file), strict=True)
        np.testing.assert_array_equal(frames, 2 * values[..., None])
        assert rates == (40,) * 3


def test_a_nan_background_in_nifti_is_zero(tmp_path, digits):
    volume = digits[:3].T.astype("f")
    for name, values in (("a.nii", volume), ("b.nii", np.where(volume > 0, volume, np.nan))):
        nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), tmp_path / name)
    np.testing.assert_array_equal(
        *(read_source(tmp_path / name).data for name in ("a.nii", "b.nii"))
    )


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,3,8\n4,5e1,6,7\n",
        "\ufeffTitle\r\n\r\na;b;c;d\r\n1,5;-2;3;8;\r\n4;50;6;7;\r\n;;;;\r\n",
        ",0,1,2,3\n0,1.5,-2,3,8\n1,4,50,6,7",
        "0,1,2,3\n1.5,-2,3,8\n4,50,6,7\n",
        '# made by\nname\ta\tb\tc\td\nx\t"1.5"\t-2\t3\t8\ny\t4\t50\t6\t7\n',
        " 1.5  -2  3 8\n 4  50  6 7\n",
    ],
)
def test_tables_however_they_are_saved(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_source(tmp_path / "a.csv").data.tolist() == [[1.5, -2, 3, 8], [4, 50, 6, 7]]
    (tmp_path / "a.csv").write_bytes(text.encode("utf-16"))
    with pytest.raises(InputError, match="UTF-8"):
        read_source(tmp_path / "a.csv")


def test_times_under_a_header_in_a_comment_are_no_signal(tmp_path):
    (tmp_path / "a.csv").write_bytes("# t,\xb5V\n0,7\n.5,3\n1,9\n1.5,2\n".encode("latin-1"))
    assert read_source(tmp_path / "a.csv").data.tolist() == [[7], [3], [9], [2]]


@pytest.mark.parametrize(
    "text", ["1,2,9\n3,,4\n", "1,2,9\n3,4\n", "1,2,9\n3,x,4", "1,2,\n3,4,5", "1,2,NA\n3,4,5"]
)
def test_a_bad_table_names_its_line(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=r"line \d"):
        read_source(tmp_path / "a.csv")


def test_a_large_colour_photograph_with_a_latin_1_name(cli, digits, capsys):
    name = os.fsdecode(b"caf\xe9.jpg")
    grey = Image.fromarray(digits[0]).resize((4200, 2900))
    Image.merge("RGB", (grey, grey, grey.point(lambda v: v // 2))).save(name)
    Image.fromarray(digits[1]).save("small.png")
    assert cli("run", name, "small.png", *QUICK[:-1], "--out", "out")[0] == 0
    assert summary()["inputs"][0] == r"caf\xe9.jpg"
    luma = digits[0] * (1 - 0.114 / 2)
    assert np.abs(np.load("out/result.npz")["target"][0, ..., 0] - luma).mean() < 5
    assert cli("stream", name, *QUICK, "--out", "clip")[0] == 0
    assert (
        summary()["resized"]
        == summary("clip")["resized"]
        == {"from": [[2900, 4200]], "to": [32, 32]}
    )


def test_the_printed_line_says_what_was_resized(tmp_path, capsys):
    from ads.cli import main

    Image.new("L", (5000, 64), 99).save(tmp_path / "a.png")
    assert main(list(map(str, ("run", tmp_path / "a.png", *QUICK, "--out", tmp_path / "out")))) == 0
    assert "resized from 64x5000 to 32x32" in capsys.readouterr().out


def test_a_sparse_npy_past_the_limit_is_refused(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "u1", (5000, 1000, 1000))
    with pytest.raises(InputError, match="limit"):
        read_source(tmp_path / "a.npy")


def test_settings_are_decimal_and_name_the_prior_beside_them(cli):
    Path("run").mkdir()
    for folder in (".", "run"):
        Path(folder, "p.safetensors").symlink_to(locate_prior("mnist"))
    (file := Path("run/s.yaml")).write_text("prior: p.safetensors\nbudget: 050\nsteps: 010\n")
    assert ads.read_settings(file) == {"prior": "run/p.safetensors", "budget": "50", "steps": 10}
    for text, cause in (("steps: 1:30", "whole number"), ("steps: 4\nsteps: 8", "line 2.*twice")):
        file.write_text(text)
        with pytest.raises(InputError, match=cause):
            ads.read_settings(file)


def test_floats_that_fill_a_sliver_of_their_range_are_refused(cli, digits):
    np.save("small.npy", digits[:2] / 25500)
    for command in ("run", "stream"):
        status, message = cli(command, "small.npy", *QUICK)
        assert status == 2 and "--range" in message
        assert cli(command, "small.npy", *QUICK, "--range", 0, 0.01)[0] == 0


def test_files_in_other_units_are_named(cli, digits):
    np.save("a.npy", digits[0] / 255), np.save("b.npy", digits[1] / 255)
    np.save("bright.npy", digits[2] * 1.0), np.save("bytes.npy", digits[3])
    assert cli("run", "a.npy", "b.npy", *QUICK) == (0, "")
    assert "in bright.npy), but all" in cli("run", "a.npy", "bright.npy", *QUICK)[1]
    status, message = cli("run", "a.npy", "bytes.npy", *QUICK)
    assert status == 2 and "float64 in a.npy, uint8 in bytes.npy" in message


def test_a_stream_takes_the_range_that_a_run_would(mnist, digits):
    from dataclasses import replace

    prior, clip = replace(mnist, value_range=(0.0, 100.0)), digits[:3, ..., None] // 3
    clip[0] //= 60  # a fade from black
    results = list(simulate(ads.Stream(prior, budget=8, steps=2), clip))
    assert [result.value_range for result in results] == [(0, 100)] * 3
    np.testing.assert_array_equal([result.target for result in results], clip)


def test_a_diffusers_schedule_with_no_signal_at_its_end():
    diffusers = pytest.importorskip("diffusers")
    scheduler = diffusers.EulerDiscreteScheduler(rescale_betas_zero_snr=True)
    theirs = (1 / scheduler.alphas_cumprod.numpy() - 1) ** 0.5
    np.testing.assert_allclose(_levels(dict(scheduler.config)), theirs, rtol=0.01)


@pytest.mark.parametrize(
    ("unet", "scheduler", "cause"),
    [
        ({"new_trick": True}, {}, "new_trick"),
        ({}, {"snr_shift_scale": 3}, "snr_shift_scale"),
        ({}, {"_class_name": "ScoreSdeVeScheduler"}, "ScoreSdeVe"),
    ],
)
def test_diffusers_settings_that_cannot_be_honoured_are_named(tmp_path, unet, scheduler, cause):
    plain = {"down_block_types": [], "up_block_types": [], "in_channels": 1, "out_channels": 1}
    for name, contents in (
        ("model_index", {}),
        ("config", plain | unet),
        ("scheduler_config", scheduler),
    ):
        (tmp_path / f"{name}.json").write_text(json.dumps(contents))
    with pytest.raises(InputError, match=cause):
        read_diffusers(tmp_path)


def test_an_untrained_prior_says_so_wherever_it_is_used(cli, mnist, digits):
    np.save("in.npy", digits)
    tiny = "--set", "widths=2", "--set", "calibrate=0", "--size", 8, "--no-plots"
    assert "untrained" in cli("train", "in.npy", "--steps", 2, *tiny, "--out", "p.safetensors")[1]
    assert "untrained" in cli("info", "p.safetensors")[1]
    assert cli("run", "in.npy", *QUICK, "--prior", "p.safetensors", "--out", "out")[0] == 0
    assert "stopped at step 2" in summary()["notes"][0]
    with pytest.warns(ads.InputWarning, match="untrained"):
        tuned = ads.load_prior("p.safetensors")
    tuned.provenance["fine_tuned_from"] = mnist.provenance
    ads.save_prior(tuned, "tuned.safetensors")
    assert cli("info", "tuned.safetensors") == (0, "")
