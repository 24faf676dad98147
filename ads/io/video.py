"""Reading and writing clips a frame at a time, so that memory does not grow with their length."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np

from ads import limits
from ads.errors import require
from ads.io.atomic import atomic
from ads.io.source import Source, stacked_frames

VIDEOS = (".mp4", ".avi", ".mov", ".mkv")
USUAL_RATE = 25.0
LUMA = np.array([0.299, 0.587, 0.114], np.float32)

Frames = Iterator[tuple[np.ndarray, float | None]]
Timed = Iterable[tuple[np.ndarray, float]]


def video_frames(path: Path) -> Frames:
    """Each (H, W, C) frame, upright, with one over the seconds that it lasts."""
    import av

    with open(path, "rb") as file, av.open(file, "r") as container:
        require(container.streams.video, f"{path} holds no video")
        stream = container.streams.video[0]
        codec, rate, held = stream.codec_context, float(stream.average_rate or USUAL_RATE), None
        limits.check_picture_size(path, codec.height, codec.width)
        codec.options = {"err_detect": "explode"}  # or damage is painted over
        try:
            # Only the next frame's time says how long one lasts.
            for frame in container.decode(stream):
                if held is not None:
                    if held.time is not None and frame.time is not None and frame.time > held.time:
                        rate = 1 / (frame.time - held.time)
                    yield _pixels(held), rate
                held = frame
        except av.FFmpegError:
            yield from [] if held is None else [(_pixels(held), rate)]
            raise
        if held is not None:
            lasts = held.duration and held.time_base and held.duration * held.time_base
            yield _pixels(held), float(1 / lasts) if lasts else rate


def _pixels(frame: Any) -> np.ndarray:
    """Instruments' deep grey and RGB keep their 16 bits. Any other frame is 8-bit RGB."""
    layout, grey = frame.format, frame.format.name.startswith("gray")
    deep = layout.components[0].bits > 8 and (grey or layout.is_rgb)
    pixels = frame.to_ndarray(format="rgb24" if not deep else "gray16le" if grey else "rgb48le")
    return np.rot90(np.atleast_3d(pixels), frame.rotation // 90)


def read_video(path: Path, key: str | None) -> Source:
    frames = []
    for frame, _ in video_frames(path):
        frames.append(frame)
        limits.check_declared_size(path, (len(frames), *frame.shape))
    return Source(path, stacked_frames(path, frames), "nhwc")


def as_grey(images: np.ndarray) -> np.ndarray:
    """(..., 1) from (..., 1 or 3) or opaque RGBA. Scanners and codecs save grey clips in colour."""
    opaque = images.shape[-1] == 4 and images[..., 3].min() >= images.max()
    if images.shape[-1] != 3 and not opaque:
        return images
    grey = images[..., :3] @ LUMA[:, None]
    return (grey.round() if images.dtype.kind in "iu" else grey).astype(images.dtype)


def write_clip(
    path: Path, frames: Iterable[np.ndarray], rates: float | Sequence[float | None] | None
) -> None:
    """(H, W, 1 or 3) bytes, in the format that the path's ending names, at one rate or one each."""
    frames = iter(frames)
    first = next(frames)
    each = rates if isinstance(rates, Sequence) else repeat(rates)
    timed = zip(chain([first], frames), (1 / (rate or USUAL_RATE) for rate in each), strict=False)
    with atomic(path) as partial:
        WRITERS[path.suffix](partial, first.shape, timed)


def _encode(codec: str, ticks: int, path: Path, shape: tuple[int, ...], frames: Timed) -> None:
    """`ticks` a second is the format's clock."""
    import av

    grey, odd = shape[2] == 1, [side % 2 * (codec != "gif") for side in shape[:2]]
    durations: dict[int, int] = {}

    def mux(picture: Any) -> None:
        for packet in stream.encode(picture):
            packet.duration = durations.pop(packet.pts)
            container.mux(packet)

    with open(path, "wb") as file, av.open(file, "w", path.suffix[1:]) as container:
        stream: Any = container.add_stream(codec)
        context, seconds, now = stream.codec_context, 0.0, 0
        context.height, context.width = shape[0] + odd[0], shape[1] + odd[1]
        context.time_base = Fraction(1, ticks)
        if codec == "gif":
            context.pix_fmt = "gray" if grey else "rgb8"
        else:
            context.pix_fmt = "yuv420p"
            context.options = {"crf": "12", "preset": "veryfast", "bf": "0"}
        for frame, lasts in frames:
            even = np.pad(frame, [(0, odd[0]), (0, odd[1]), (0, 0)], "edge")
            picture = av.VideoFrame.from_ndarray(
                even[..., 0] if grey else even, "gray" if grey else "rgb24"
            )
            seconds += lasts
            picture.pts, picture.time_base = now, Fraction(1, ticks)
            durations[now] = max(round(seconds * ticks) - now, 1)
            now += durations[now]
            mux(picture)
        mux(None)


def _write_dicom(path: Path, shape: tuple[int, ...], frames: Timed) -> None:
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
    dataset.Modality, dataset.ConversionType = "OT", "WSD"
    dataset.ImageType = ["DERIVED", "SECONDARY"]
    with tempfile.TemporaryFile(dir=path.parent) as pixels:
        pauses = [f"{1000 * lasts:.3f}" for frame, lasts in frames if pixels.write(frame.tobytes())]
        dataset.NumberOfFrames = len(pauses)
        if len(set(pauses)) == 1:
            dataset.FrameIncrementPointer, dataset.FrameTime = "FrameTime", pauses[0]
        else:
            dataset.FrameIncrementPointer = "FrameTimeVector"
            dataset.FrameTimeVector = ["0", *pauses[:-1]]
        pixels.write(bytes(pixels.tell() % 2))
        pixels.seek(0)
        dataset.PixelData = pixels
        dataset.save_as(path, enforce_file_format=True)


WRITERS: dict[str, Callable[..., None]] = {
    ".gif": partial(_encode, "gif", 100),
    ".mp4": partial(_encode, "libx264", 90_000),
    ".dcm": _write_dicom,
}
