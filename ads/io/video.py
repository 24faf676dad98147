"""Reading and writing clips a frame at a time, so that memory does not grow with their length."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ads import limits
from ads.io.atomic import atomic
from ads.io.source import Source, stacked_frames

VIDEOS = (".mp4", ".avi", ".mov", ".mkv")
USUAL_RATE = 25.0
LUMA = np.array([0.299, 0.587, 0.114], np.float32)

Frames = Iterator[tuple[np.ndarray, float | None]]


def video_frames(path: Path) -> Frames:
    """Each (H, W, 3) frame, upright, with the clip's frames a second."""
    import av

    with open(path, "rb") as file, av.open(file, "r") as container:
        stream = container.streams.video[0]
        limits.check_signal_shape((stream.height, stream.width, 1))
        stream.codec_context.options = {"err_detect": "explode"}  # or damage is painted over
        for frame in container.decode(stream):
            pixels = np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)
            yield pixels, float(stream.average_rate or USUAL_RATE)


def read_video(path: Path, key: str | None) -> Source:
    return Source(path, stacked_frames(path, [frame for frame, _ in video_frames(path)]), "nhwc")


def as_grey(images: np.ndarray) -> np.ndarray:
    """(..., 1) from (..., 1 or 3) or opaque RGBA. Scanners and codecs save grey clips in colour."""
    opaque = images.shape[-1] == 4 and images[..., 3].min() >= images.max()
    if images.shape[-1] != 3 and not opaque:
        return images
    grey = images[..., :3] @ LUMA[:, None]
    return (grey.round() if images.dtype.kind in "iu" else grey).astype(images.dtype)


def write_clip(path: Path, frames: Iterable[np.ndarray], rate: float | None) -> None:
    """(H, W, 1 or 3) bytes, in the format that the path's ending names."""
    frames = iter(frames)
    first = next(frames)
    with atomic(path) as partial:
        WRITERS[path.suffix](partial, first.shape, chain([first], frames), rate or USUAL_RATE)


def _encode(
    codec: str, path: Path, shape: tuple[int, ...], frames: Iterable[np.ndarray], rate: float
) -> None:
    import av

    grey, odd = shape[2] == 1, [side % 2 * (codec != "gif") for side in shape[:2]]
    with av.open(str(path), "w") as container:
        stream: Any = container.add_stream(codec, Fraction(rate).limit_denominator(1001))
        stream.height, stream.width = shape[0] + odd[0], shape[1] + odd[1]
        if codec == "gif":
            stream.pix_fmt = "gray" if grey else "rgb8"
        else:
            stream.pix_fmt, stream.options = "yuv420p", {"crf": "12", "preset": "veryfast"}
        for frame in frames:
            even = np.pad(frame, [(0, odd[0]), (0, odd[1]), (0, 0)], "edge")
            picture = av.VideoFrame.from_ndarray(
                even[..., 0] if grey else even, "gray" if grey else "rgb24"
            )
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def _write_dicom(
    path: Path, shape: tuple[int, ...], frames: Iterable[np.ndarray], rate: float
) -> None:
    """A secondary capture, which carries nothing of the patient's."""
    from pydicom import Dataset, uid

    grey, dataset = shape[2] == 1, Dataset()
    dataset.set_pixel_data(
        np.zeros(shape[:2] if grey else shape, np.uint8), "MONOCHROME2" if grey else "RGB", 8
    )
    dataset.SOPClassUID = (
        uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage
        if grey
        else uid.MultiFrameTrueColorSecondaryCaptureImageStorage
    )
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    dataset.Modality, dataset.ConversionType, dataset.FrameTime = "OT", "WSD", f"{1000 / rate:.3f}"
    dataset.FrameIncrementPointer, dataset.ImageType = "FrameTime", ["DERIVED", "SECONDARY"]
    with tempfile.TemporaryFile(dir=path.parent) as pixels:
        dataset.NumberOfFrames = sum(1 for frame in frames if pixels.write(frame.tobytes()))
        pixels.write(bytes(pixels.tell() % 2))
        pixels.seek(0)
        dataset.PixelData = pixels
        dataset.save_as(path, enforce_file_format=True)


WRITERS: dict[str, Callable[..., None]] = {
    ".gif": partial(_encode, "gif"),
    ".mp4": partial(_encode, "libx264"),
    ".dcm": _write_dicom,
}
