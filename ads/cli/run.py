"""Simulate an acquisition of each input."""

from argparse import ArgumentParser, Namespace

from ads.cli import options
from ads.errors import require


def configure(parser: ArgumentParser) -> None:
    options.add_input(parser)
    add = parser.add_argument
    options.add_prior(parser, required=False)
    options.add_measure(parser, "pixels, or kspace-lines")
    add("--budget", help="how many candidates to measure: 100, or 25%%")
    add(
        "--policy",
        help="entropy (default), mixture-entropy, variance, gas, adasense, van-de-camp, random, "
        "data-variance, equispaced, low-to-high, fastmri",
    )
    add("--mask", metavar="FILE", help="measure this fixed mask, in place of a policy's")
    add("--noise", type=float, help="add noise of this deviation, in the input's units")
    add("--initial", type=int, metavar="N", help="measure the N most central candidates first")
    add("--stop-at", type=float, metavar="STD", help="stop once the uncertainty is this low")
    options.add_sampler(parser)
    add("--batch-size", type=int, metavar="N", help="inputs to run together")
    mri = parser.add_argument_group("MRI").add_argument
    mri("--kspace", action="store_true", help="the complex input is k-space, not an image")
    mri("--coil-axis", type=int, metavar="N", help="the axis of an array that holds the coils")
    mri("--slice-axis", type=int, metavar="N", help="the axis of an array that holds the slices")
    mri("--coil-maps", metavar="FILE", help="default: estimated from the measured centre")
    options.add_output(parser)


def main(arguments: Namespace) -> None:
    from ads.catalogue import is_hub_name, locate_prior
    from ads.io.masks import read_mask
    from ads.io.read import read_sources
    from ads.io.settings_file import is_settings_file, read_settings
    from ads.io.stacks import stacked_along

    chosen = options.sampler_options(
        arguments,
        "prior",
        "measure",
        "budget",
        "policy",
        "noise",
        "initial",
        "stop_at",
        "batch_size",
    )
    if is_settings_file(arguments.preset):
        chosen = read_settings(chosen.pop("preset")) | chosen
    require("prior" in chosen, "give --prior, or a settings file that names one")
    if not is_hub_name(chosen["prior"]):
        locate_prior(chosen["prior"])
    sources = read_sources(arguments.inputs, arguments.variable)
    if arguments.mask:
        chosen["policy"] = read_mask(arguments.mask)

    from ads.cli.files.run import run_images, run_volumes
    from ads.io.loading import load_prior

    prior = load_prior(chosen.pop("prior"))
    chosen["measure"] = options.measure_for(prior, chosen.get("measure"))
    chosen["record"] = not arguments.no_plots
    if prior.is_complex:
        layout = arguments.kspace, arguments.coil_axis, arguments.slice_axis
        for line in run_volumes(
            prior, sources, arguments.folder, *layout, arguments.coil_maps, **chosen
        ):
            print(line)
    else:
        mri = arguments.kspace or arguments.coil_maps or arguments.coil_axis is not None
        require(not mri, "--kspace and the coil options need a complex prior, such as brain-mri")
        stacks = (stacked_along(source, arguments.slice_axis) for source in sources)
        print(run_images(prior, stacks, arguments.folder, **chosen))
