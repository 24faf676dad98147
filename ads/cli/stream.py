"""Simulate active sampling of a clip, choosing each frame's lines from the frame before."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ads.cli import options
from ads.errors import require


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="VIDEO", help="GIF, MP4, multi-frame DICOM, an array, or a folder")
    options.add_reading(parser)
    options.add_prior(parser)
    add("--measure", help="columns (default), rows, pixels or boxes:4")
    add("--budget", required=True, help="candidates a frame: 14, or 12.5%%")
    add("--policy", help="entropy (default), variance, equispaced (rolling) or random")
    add("--cold", action="store_true", default=None, help="run every frame from scratch")
    add("--warm-steps", type=int, metavar="N", help="steps for a warm frame (default: 1)")
    add("--transition", metavar="FILE", help="start each frame from this model's prediction")
    add("--noise", type=float, help="add noise of this deviation, in the input's units")
    add(
        "--format", choices=("gif", "mp4", "dcm"), help="of the clip written (default: the input's)"
    )
    options.add_sampler(parser)
    options.add_output(parser)


def main(arguments: Namespace) -> None:
    from ads.io.frames import clip_ending, read_frames

    ending = f".{arguments.format}" if arguments.format else clip_ending(arguments.input)

    from ads.acquire.inputs import signal_shape
    from ads.cli.files.stream import stream_file
    from ads.io.loading import load_prior
    from ads.tasks.streams.stream import Stream

    own = "measure", "budget", "policy", "cold", "warm_steps", "transition", "noise"
    prior, plots = load_prior(arguments.prior), not arguments.no_plots
    require(
        not arguments.format or prior.shape[2] in (1, 3),
        f"a clip is grey or colour, and {prior.name} has {prior.shape[2]} channels; drop --format",
    )
    stream = Stream(prior, **options.sampler_options(arguments, *own))
    # A clip with a frame left out would be another clip.
    report, axes = (
        replace(arguments.report, tolerant=False),
        options.axes(arguments, signal_shape(prior)),
    )
    frames = read_frames(arguments.input, arguments.variable, axes, report)
    print(stream_file(stream, frames, arguments.input, arguments.folder, report, ending, plots))
