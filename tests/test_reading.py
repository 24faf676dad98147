"""Files as people save them give what clean ones give."""

import sys
import zipfile
from unittest.mock import Mock

import av
import h5py
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ads import InputError
from ads.io.frames import read_frames
from ads.io.masks import read_mask
from ads.io.read import read_source, read_sources
from ads.io.settings import read_yaml
from ads.io.stacks import stack_sources
from ads.io.volumes import as_slices, cropped_readout, write_nifti
from ads.ops.fourier import to_image
from experiments.data import load_images


def stacked(*inputs):
    return stack_sources(read_sources(inputs), lambda data: data, lambda shape: shape)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P"])
def test_picture_modes(tmp_path, digits, mode):
    Image.fromarray(digits[0]).convert(mode).save(tmp_path / "chiffre é.PNG")
    np.testing.assert_array_equal(stacked(tmp_path / "chiffre é.PNG")[0][0, ..., 0], digits[0])


def test_exif_rotation_and_transparency(tmp_path, digits):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(digits[0])).save(tmp_path / "a.jpg", exif=exif, quality=100)
    assert np.abs(read_source(tmp_path / "a.jpg").data[0, ..., 0] - digits[0].astype(int)).max() < 4
    Image.new("RGBA", (4, 4)).save(tmp_path / "clear.png")
    with pytest.raises(InputError, match="transparent"):
        read_source(tmp_path / "clear.png")


@pytest.mark.parametrize("ending", ["tif", "png"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_rotated_oblong_pictures_are_upright(tmp_path, rng, ending, orientation, turns):
    image, exif = rng.integers(256, size=(6, 8), dtype="u1"), Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(image, turns)).save(file := tmp_path / f"a.{ending}", exif=exif)
    np.testing.assert_array_equal(read_source(file).data[0, ..., 0], image)
    np.testing.assert_array_equal(next(read_frames(file))[0][..., 0], image)


def test_a_rotated_video_is_upright(tmp_path, rng):
    image = rng.integers(256, size=(6, 8, 3), dtype="u1")
    with av.open(tmp_path / "a.mov", "w") as container:
        stream = container.add_stream("png", 10)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = 6, 8, "rgb24"
        stream.set_display_rotation(-90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(np.rot90(image).copy())))
        container.mux(stream.encode())
    np.testing.assert_array_equal(read_source(tmp_path / "a.mov").data, [image])


@pytest.mark.parametrize("ending", ["png", "tif", "pgm"])
def test_16_bit_grey_keeps_its_type(tmp_path, rng, ending):
    image = rng.integers(2**16, size=(6, 8), dtype="u2")
    Image.fromarray(image).save(file := tmp_path / f"a.{ending}")
    np.testing.assert_array_equal(read_source(file).data[0, ..., 0], image, strict=True)


def test_pages_tell_their_rate_and_must_be_alike(tmp_path, digits):
    first, second = map(Image.fromarray, digits[:2])
    first.save(tmp_path / "a.webp", save_all=True, append_images=[second], duration=100)
    assert [rate for _, rate in read_frames(tmp_path / "a.webp")] == [10, 10]
    first.save(tmp_path / "a.tif", save_all=True, append_images=[first.reduce(4)])
    with pytest.raises(InputError, match=r"shapes \[\(8, 8, 1\), \(32, 32, 1\)\]"):
        read_source(tmp_path / "a.tif")


def test_hdf5_with_complex_pairs_and_clutter(tmp_path, rng):
    values = (rng.normal(size=(4, 6)) + 2j).astype("complex64")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["scan/raw"] = values.view([("real", "f4"), ("imag", "f4")])
        file["unset"], file["gone"] = h5py.Empty("f4"), h5py.SoftLink("/nowhere")
    for name in ("a.h5", "a.h5:/scan/raw"):
        np.testing.assert_array_equal(read_source(f"{tmp_path}/{name}").data, values, strict=True)


def test_bad_yaml_names_its_line_and_cause(tmp_path):
    (tmp_path / "s.yaml").write_text("prior: mnist\n\tsteps: 4\n")
    with pytest.raises(InputError, match=r"line 2 .*'\\t'"):
        read_yaml(tmp_path / "s.yaml")


def test_a_set_that_tensorflow_datasets_cannot_give_is_named(monkeypatch):
    failing = Mock(data_source=Mock(side_effect=OSError("quota exceeded")))
    monkeypatch.setitem(sys.modules, "tensorflow_datasets", failing)
    with pytest.raises(InputError, match=r"quota exceeded.*--data"):
        load_images("celeba", "test", "tfds")
    with pytest.raises(InputError, match="'cats'"):
        load_images("cats", "test", "tfds")


def test_a_folder_or_zip_with_strays_stacks_and_mixed_depths(tmp_path, digits):
    folder = tmp_path / "in"
    folder.mkdir()
    Image.fromarray(digits[0]).save(folder / "2.png")
    Image.fromarray(digits[1] * np.uint16(257)).save(folder / "10.png")
    pages = [Image.fromarray(digit) for digit in digits[2:4]]
    pages[0].save(folder / "11.TIF", save_all=True, append_images=pages[1:])
    for stray in ("notes.txt", "._2.png", "Thumbs.db"):
        (folder / stray).write_text("not a picture")
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for file in folder.iterdir():
            archive.write(file, f"in/{file.name}")
    for place in (folder, tmp_path / "in.zip"):
        images, names = stacked(place)
        np.testing.assert_array_equal(images[..., 0], digits[:4] * np.uint16(257))
        assert names == ["2.png", "10.png", "11.TIF[0]", "11.TIF[1]"]


def test_arrays_are_chosen_by_name_and_never_unpickled(tmp_path, digits):
    np.savez(tmp_path / "two.npz", a=digits[:2], b=digits[2:])
    np.testing.assert_array_equal(read_source(f"{tmp_path}/two.npz:b").data, digits[2:])
    with pytest.raises(InputError, match="--variable"):
        read_source(tmp_path / "two.npz")
    np.save(tmp_path / "objects.npy", np.array([{}]))
    with pytest.raises(InputError, match="cannot read"):
        read_source(tmp_path / "objects.npy")


def test_a_declared_size_past_the_limit_is_refused(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("x", (10**6, 10**6), "f4", chunks=(64, 64))
    with pytest.raises(InputError, match="limit"):
        read_source(tmp_path / "huge.h5")


def test_masks(tmp_path, rng):
    mask = rng.random((5, 7)) < 0.5
    np.save(tmp_path / "m.npy", mask.astype(float))
    Image.fromarray(mask).save(tmp_path / "m.png")
    Image.fromarray(mask[..., None] * np.uint8([255, 0, 0])).save(tmp_path / "red.png")
    for name in ("m.npy", "m.png", "red.png"):
        np.testing.assert_array_equal(read_mask(tmp_path / name), mask)


def test_ambiguous_axes_name_their_option(tmp_path, rng):
    coils = (rng.normal(size=(3, 8, 6)) + 1j).astype("complex64")
    np.save(tmp_path / "k.npy", coils)
    scipy.io.savemat(tmp_path / "k.mat", {"scan": {"raw": np.moveaxis(coils, 0, -1)}, "TE": 4})
    for name, axis in (("k.npy", 0), ("k.mat", -1)):
        source = read_source(tmp_path / name)
        with pytest.raises(InputError, match="--coil-axis"):
            as_slices(source, kspace=True)
        np.testing.assert_array_equal(as_slices(source, True, coil_axis=axis).data[0], coils)
        np.testing.assert_array_equal(as_slices(source, True, slice_axis=axis).data[:, 0], coils)


@given(st.text("0123456789 -#\n\r.e", max_size=20))
def test_any_cfl_header_gives_an_array_or_an_error(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("cfl")
    np.zeros(12, "complex64").tofile(folder / "x.cfl")
    (folder / "x.hdr").write_text(text)
    try:
        assert read_source(folder / "x").data.size == 12
    except InputError as error:
        assert "x." in str(error)


def test_bart_and_matlab_samples_hold_the_known_scans(shared):
    formats, known = shared / "data/formats", np.load(shared / "data/kspace/kspace.npz")
    for file, key in (
        ("gre_twix.cfl", "phantom_2coil_oversampled"),
        ("se_t1_sag_data.mat", "head_sagittal_1coil"),
    ):
        np.testing.assert_allclose(
            as_slices(read_source(formats / file), True).data[0], known[key], rtol=1e-5
        )
    with pytest.raises(InputError, match="--variable"):
        read_source(formats / "v73.mat")


def test_ismrmrd_sample_gives_its_phantom(shared):
    file = shared / "data/formats/ismrmrd_shepp_logan.h5"
    kspace = as_slices(read_source(file)).data
    assert kspace.shape == (1, 4, 64, 64)
    with h5py.File(file) as raw:
        phantom = np.abs(raw["dataset/phantom"][0]["real"]).T
    image = np.linalg.norm(to_image(kspace[0]), axis=0)
    assert np.corrcoef(image.ravel(), phantom.ravel())[0, 1] > 0.9


@pytest.mark.parametrize("name", ["anatomical.nii", "example4d.nii.gz", "example_nifti2.nii.gz"])
def test_nifti_is_written_back_in_place(shared, tmp_path, name):
    import nibabel

    source = as_slices(read_source(shared / "data/formats" / name))
    write_nifti(tmp_path / "out.nii.gz", source.data[:, 0], source)
    before, after = (
        nibabel.load(shared / "data/formats" / name),
        nibabel.load(tmp_path / "out.nii.gz"),
    )
    np.testing.assert_array_equal(after.get_fdata(), before.get_fdata())
    np.testing.assert_allclose(after.affine, before.affine, atol=1e-5)


def test_dicom_samples_and_a_series_without_endings(shared, tmp_path):
    import pydicom

    formats = shared / "data/formats"
    assert read_source(formats / "emri_small.dcm").data.shape == (10, 64, 64, 1)
    assert read_source(formats / "examples_ybr_color.dcm").data.shape == (30, 240, 320, 3)
    dataset = pydicom.dcmread(formats / "MR_small.dcm")
    pixels = dataset.pixel_array.copy()
    for name, depth in (("A", 2), ("B", 0), ("C", 1)):
        dataset.ImagePositionPatient, dataset.PixelData = [0, 0, depth], (pixels + depth).tobytes()
        dataset.save_as(tmp_path / name)
    np.testing.assert_array_equal(
        read_source(tmp_path).data[..., 0], [pixels + d for d in range(3)]
    )


def test_16_bit_tiffs_agree(shared):
    little, big = (
        read_source(shared / f"data/formats/16bit.{k}.tif").data for k in ("cropped", "MM.cropped")
    )
    assert little.dtype == big.dtype == np.uint16
    np.testing.assert_array_equal(little, big)


def test_removing_oversampling_keeps_the_middle_of_the_image(rng):
    kspace = rng.normal(size=(2, 16, 6)) + 0j
    np.testing.assert_allclose(
        to_image(cropped_readout(kspace, 8)), to_image(kspace)[:, 4:12], atol=1e-5
    )
    kspace[:, :4] = 0  # a partial echo
    assert cropped_readout(kspace, 8).any((0, 2)).tolist() == [False] * 2 + [True] * 6


def test_each_array_in_a_folder_is_an_image(tmp_path, digits):
    for i in range(3):
        np.save(tmp_path / f"{i}.npy", digits[i])
    np.testing.assert_array_equal(stacked(tmp_path)[0][..., 0], digits[:3])
