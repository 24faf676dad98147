"""Simulate an acquisition of each input."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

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
        "halton, data-variance, equispaced, low-to-high, fastmri",
    )
    add("--mask", metavar="FILE", help="measure this fixed mask, in place of a policy's")
    add("--noise", help="add noise of this deviation, in the input's units; or poisson")
    add("--rounds", type=int, metavar="N", help="make the picks in N requests")
    add("--initial", type=int, metavar="N", help="measure the N most central candidates first")
    add("--stop-at", type=float, metavar="STD", help="stop once the uncertainty is this low")
    options.add_sampler(parser)
    add("--batch-size", type=int, metavar="N", help="inputs to run together")
    options.add_resuming(parser)
    mri = parser.add_argument_group("MRI").add_argument
    mri("--kspace", action=BooleanOptionalAction, help="the complex input is k-space, or an image")
    mri("--coil-axis", type=int, metavar="N", help="the axis of an array that holds the coils")
    mri("--coil-maps", metavar="FILE", help="default: estimated from the measured centre")
    options.add_output(parser)


def main(arguments: Namespace) -> None:
    from ads.catalogue import default_prior, is_hub_name, locate_prior
    from ads.io.masks import read_mask
    from ads.io.settings_file import is_settings_file, read_settings

    chosen = options.sampler_options(
        arguments,
        "prior",
        "measure",
        "budget",
        "policy",
        "noise",
        "rounds",
        "initial",
        "stop_at",
        "batch_size",
    )
    if is_settings_file(arguments.preset):
        chosen = read_settings(chosen.pop("preset")) | chosen
    if "prior" not in chosen:
        chosen["prior"] = default_prior(_is_mri(arguments, chosen.get("measure", "")))
    if not is_hub_name(chosen["prior"]):
        locate_prior(chosen["prior"])
    options.sources(arguments)  # a mistyped path is named before Keras loads
    if arguments.mask:
        require(not arguments.policy, "--mask takes the place of --policy; give one of them")
        chosen["policy"] = read_mask(arguments.mask)

    from ads.cli.files.resuming import Runner
    from ads.io.loading import load_prior

    source, report = chosen.pop("prior"), arguments.report
    prior = load_prior(source)
    runner = Runner(prior, source, arguments.folder, arguments.scheduler)
    chosen["measure"] = options.measure_for(prior, chosen.get("measure"))
    chosen["record"] = not arguments.no_plots
    if prior.is_complex:
        from ads.cli.files.mri import Layout, run_volumes

        coils = {arguments.coil_axis, arguments.channel_axis} - {None}
        require(len(coils) < 2, "an MRI's channels are its coils; drop --channel-axis")
        layout = Layout(arguments.kspace, next(iter(coils), None), arguments.slice_axis)
        if arguments.coil_maps:
            chosen["coil_maps"] = layout.coil_maps(arguments.coil_maps)
        for line in run_volumes(
            runner, lambda: layout.volumes(options.sources(arguments), report), report, **chosen
        ):
            print(line, flush=True)
    else:
        from ads.cli.files.inputs import read_pictures
        from ads.cli.files.run import run_images, run_sizes

        mri = arguments.kspace or arguments.coil_maps or arguments.coil_axis is not None
        require(not mri, "--kspace and the coil options need a complex prior, such as brain-mri")
        if prior.any_picture and "shape" not in chosen:
            sizes = read_pictures(
                prior, options.sources(arguments), options.axes(arguments), report
            )
            print(*run_sizes(runner, sizes, report, **chosen), sep="\n")
        else:
            images = options.images(arguments, prior, chosen.get("shape"))
            print(run_images(runner, images, report, **chosen))


def _is_mri(arguments: Namespace, measure: str) -> bool:
    said = arguments.kspace, arguments.coil_axis, arguments.coil_maps
    if measure.startswith("kspace") or any(option is not None for option in said):
        return True
    first = next(options.sources(arguments), None)
    return first is not None and first.data.dtype.kind == "c"
