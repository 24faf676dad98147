"""NIfTI, DICOM and ISMRMRD files, written by their own libraries as scanners lay them out."""

import ismrmrd
import nibabel
import numpy as np
import pydicom
import pytest
from ismrmrd import xsd
from pydicom import Dataset, uid

from ads import InputError
from ads.io.frames import read_frames
from ads.io.read import read_source
from ads.io.source import Source
from ads.io.volumes import as_slices, write_nifti

AXIAL = [1, 0, 0, 0, 1, 0]


@pytest.fixture
def slices(rng):
    return rng.integers(4096, size=(3, 6, 8), dtype="u2")


@pytest.mark.parametrize("axes", ["RAS", "RPS", "ARS", "PRS"])
def test_nifti_is_upright_however_it_is_stored(tmp_path, slices, axes):
    clean = nibabel.Nifti1Image(slices[:, ::-1].T, np.diag([1.0, 2, 3, 1]))
    turn = nibabel.orientations.ornt_transform(
        *map(nibabel.orientations.axcodes2ornt, ("RAS", axes))
    )
    nibabel.save(stored := clean.as_reoriented(turn), tmp_path / "in.nii")
    source = read_source(tmp_path / "in.nii")
    np.testing.assert_array_equal(source.data, slices)
    write_nifti(tmp_path / "out.nii", source.data, source)
    written = nibabel.load(tmp_path / "out.nii")
    np.testing.assert_array_equal(written.get_fdata(), stored.get_fdata())
    np.testing.assert_array_equal(written.affine, stored.affine)


def test_scaled_4d_nifti_comes_a_volume_at_a_time(tmp_path, slices):
    volumes = np.stack([0.37 * slices[:, ::-1].T, -0.1 * slices[:, ::-1].T], -1)
    nibabel.save(nibabel.Nifti1Image(volumes, np.eye(4), dtype="i2"), tmp_path / "in.nii")
    source = read_source(tmp_path / "in.nii")
    np.testing.assert_allclose(source.data, [*0.37 * slices, *-0.1 * slices], atol=0.02)
    write_nifti(tmp_path / "out.nii", source.data, source)
    np.testing.assert_allclose(nibabel.load(tmp_path / "out.nii").get_fdata(), volumes, atol=0.02)


def test_nifti_from_another_format_keeps_its_spacing(tmp_path, slices):
    write_nifti(file := tmp_path / "out.nii", slices, Source(file, slices, spacing=(1, 2, 3)))
    np.testing.assert_array_equal(read_source(file).data, slices)
    np.testing.assert_array_equal(nibabel.load(file).affine, np.diag([2, 1, 3, 1]))
    assert nibabel.load(file).header.get_zooms() == (2, 1, 3)


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def write_dicom(path, pixels, colours="MONOCHROME2", **attributes):
    dataset = item(SOPClassUID=uid.MRImageStorage, SeriesInstanceUID="1.2.3")
    dataset.set_pixel_data(pixels, colours, 12 if pixels.itemsize == 2 else 8)
    dataset.update(attributes)
    dataset.save_as(path, enforce_file_format=True)
    return path


def test_enhanced_dicom_is_rescaled_sorted_and_spaced(tmp_path, slices):
    order = [2, 0, 1]
    own = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, 4 * i])],
            PixelValueTransformationSequence=[item(RescaleSlope=i + 1, RescaleIntercept=-5)],
        )
        for i in order
    ]
    common = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
        PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.75], SliceThickness=3)],
    )
    groups = {"PerFrameFunctionalGroupsSequence": own, "SharedFunctionalGroupsSequence": [common]}
    source = read_source(file := write_dicom(tmp_path / "a.dcm", slices[order], **groups))
    expected = slices[..., None] * np.reshape([1.0, 2, 3], (3, 1, 1, 1)) - 5
    np.testing.assert_array_equal(source.data, expected)
    assert source.spacing == (0.5, 0.75, 4)
    np.testing.assert_array_equal([frame for frame, _ in read_frames(file)], expected[order])


def test_a_rescale_that_changes_nothing_changes_nothing(tmp_path, slices):
    same = {"RescaleSlope": 1, "RescaleIntercept": 0}
    for pixels, colours in ((slices, "MONOCHROME2"), (4095 - slices, "MONOCHROME1")):
        data = read_source(write_dicom(tmp_path / "a.dcm", pixels, colours, **same)).data
        np.testing.assert_array_equal(data[..., 0], slices.astype(float), strict=True)


def test_a_cine_series_beside_a_report(tmp_path, slices):
    for name, depth, number in (("A", 7, 3), ("B", -1e-5, 2), ("C", 0, 1)):
        place = {"ImageOrientationPatient": AXIAL, "ImagePositionPatient": [0, 0, depth]}
        write_dicom(tmp_path / name, slices[number - 1], InstanceNumber=number, **place)
    report = item(SOPClassUID=uid.BasicTextSRStorage, SOPInstanceUID="1.2.4.1")
    report.save_as(tmp_path / "D", implicit_vr=True, enforce_file_format=True)
    source = read_source(tmp_path)
    np.testing.assert_array_equal(source.data[..., 0], slices)
    assert source.spacing == (1, 1, 7)
    with pytest.raises(InputError, match="no DICOM image"):
        read_source(tmp_path / "D")
    write_dicom(tmp_path / "E", slices[0, :4])
    with pytest.raises(InputError, match="shapes"):
        read_source(tmp_path)
    whole = (tmp_path / "E").read_bytes()
    (tmp_path / "E").write_bytes(whole[: whole.index(b"MONOCHROME2") + 12])
    with pytest.raises(InputError, match="cannot read .*E as DICOM"):
        read_source(tmp_path)


def test_colour_dicom_is_rgb(tmp_path, rng):
    indices, palette = rng.integers(256, size=(2, 6, 8), dtype="u1"), rng.bytes(3 * 256)
    colours, tables = np.frombuffer(palette, "u1").reshape(3, 256), {}
    for name, table in zip(("Red", "Green", "Blue"), colours, strict=True):
        tables[f"{name}PaletteColorLookupTableDescriptor"] = [256, 0, 8]
        tables[f"{name}PaletteColorLookupTableData"] = table.tobytes()
    rgb = colours.T[indices]
    file = write_dicom(tmp_path / "a.dcm", indices, "PALETTE COLOR", **tables)
    np.testing.assert_array_equal(read_source(file).data, rgb)
    write_dicom(file, pydicom.pixels.convert_color_space(rgb, "RGB", "YBR_FULL"), "YBR_FULL")
    np.testing.assert_allclose(read_source(file).data, 1.0 * rgb, atol=2)


def test_a_clips_rate_may_be_a_vector_of_pauses(tmp_path, slices):
    file = write_dicom(tmp_path / "a.dcm", slices, FrameTimeVector=[0, 20, 20])
    assert [rate for _, rate in read_frames(file)] == [50] * 3


def test_a_missing_decoder_is_named(tmp_path, slices):
    if pydicom.pixels.get_decoder(uid.JPEGLosslessSV1).is_available:
        pytest.skip("a decoder of lossless JPEG is installed")
    dataset = pydicom.dcmread(file := write_dicom(tmp_path / "a.dcm", slices[0]))
    dataset.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    dataset.PixelData = pydicom.encaps.encapsulate([bytes(8)])
    dataset.save_as(file)
    with pytest.raises(InputError, match=r"JPEG Lossless.*install"):
        read_source(file)


@pytest.fixture
def kspace(rng):
    """Two coils, and eight lines of sixteen samples."""
    return (rng.normal(size=(2, 16, 8)) + 1j * rng.normal(size=(2, 16, 8))).astype("complex64")


def readouts(kspace, flag=None, counters=(), **fields):
    lines = []
    for number, samples in enumerate(np.moveaxis(kspace, -1, 0)):
        line = ismrmrd.Acquisition.from_array(samples, **{"center_sample": 8} | fields)
        for name, value in {"kspace_encode_step_1": number, **dict(counters)}.items():
            setattr(line.idx, name, value)
        if flag:
            line.set_flag(getattr(ismrmrd, f"ACQ_IS_{flag}"))
        lines.append(line)
    return lines


def scanned(folder, lines, recon=8, calibration="embedded"):
    def space(rows, columns, height):
        return xsd.encodingSpaceType(
            matrixSize=xsd.matrixSizeType(x=rows, y=columns, z=1),
            fieldOfView_mm=xsd.fieldOfViewMm(x=height, y=24, z=5),
        )

    factor = xsd.accelerationFactorType(kspace_encoding_step_1=1, kspace_encoding_step_2=1)
    encoding = xsd.encodingType(
        encodedSpace=space(16, 8, 48),
        reconSpace=space(recon, recon, 24),
        encodingLimits=xsd.encodingLimitsType(
            kspace_encoding_step_1=xsd.limitType(maximum=7, center=4)
        ),
        trajectory=xsd.trajectoryType.CARTESIAN,
        parallelImaging=xsd.parallelImagingType(
            accelerationFactor=factor, calibrationMode=xsd.calibrationModeType(calibration)
        ),
    )
    field = xsd.experimentalConditionsType(H1resonanceFrequency_Hz=63_500_000)
    header = xsd.ismrmrdHeader(experimentalConditions=field, encoding=[encoding])
    with ismrmrd.Dataset(folder / "scan.h5", mode="w") as dataset:
        dataset.write_xml_header(xsd.ToXML(header))
        for line in lines:
            dataset.append_acquisition(line)
    return read_source(folder / "scan.h5")


@pytest.mark.parametrize(
    "flag",
    [
        name.removeprefix("ACQ_IS_")
        for name in dir(ismrmrd)
        if name.startswith("ACQ_IS_") and not name.endswith(("REVERSE", "AND_IMAGING"))
    ],
)
def test_readouts_that_are_no_part_of_the_image_are_skipped(tmp_path, kspace, flag):
    lines = readouts(9 + kspace[..., :2], flag) + readouts(kspace)
    np.testing.assert_array_equal(scanned(tmp_path, lines, calibration="separate").data, [kspace])


def test_embedded_calibration_counts_and_another_encoding_does_not(tmp_path, kspace):
    lines = readouts(kspace, "PARALLEL_CALIBRATION") + readouts(9 + kspace, encoding_space_ref=1)
    np.testing.assert_array_equal(scanned(tmp_path, lines).data, [kspace])


def test_averages_repetitions_discards_and_partial_echoes(tmp_path, kspace):
    padded = np.pad(kspace, [(0, 0), (2, 1), (0, 0)], constant_values=99)
    discards = {"discard_pre": 2, "discard_post": 1}
    lines = readouts(padded, center_sample=10, **discards)
    lines += readouts(kspace[:, 4:], counters={"average": 1}, center_sample=4)
    lines += readouts(padded[:, 4:], counters={"repetition": 1}, center_sample=6, **discards)
    partial = kspace * (np.arange(16) >= 4)[:, None]
    np.testing.assert_array_equal(scanned(tmp_path, lines).data, [kspace, partial])


def test_interleaved_slices_are_sorted_by_position(tmp_path, kspace):
    lines = []
    for number, depth in enumerate((1, 3, 2)):
        place = {"position": (0, 0, depth), "slice_dir": (0, 0, 1)}
        lines += readouts(depth * kspace, counters={"slice": number}, **place)
    np.testing.assert_array_equal(scanned(tmp_path, lines).data, [kspace, 2 * kspace, 3 * kspace])


@pytest.mark.parametrize("recon", [8, 16])
def test_an_interpolated_matrix_keeps_the_field_of_view(tmp_path, kspace, recon):
    source = as_slices(scanned(tmp_path, readouts(kspace), recon))
    assert source.data.shape == (1, 2, 8, 8) and source.spacing == (3, 3, 5)


def test_scans_that_cannot_be_read_name_the_cause(tmp_path, kspace):
    for lines, cause in (
        (readouts(kspace, "REVERSE"), "reversed readouts"),
        (readouts(kspace, counters={"kspace_encode_step_2": 1}), "3-D"),
        (readouts(kspace[:, 4:], center_sample=0), "center_sample"),
        (readouts(kspace.repeat(2, 1)), "matrixSize"),
    ):
        with pytest.raises(InputError, match=cause):
            scanned(tmp_path, lines)
