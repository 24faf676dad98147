"""Complete measurements that already exist. There is no truth, so there is no score."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="INPUT", help="an array with NaN, a picture, or a CSV of x, y and values")
    add("--mask", metavar="FILE", help="the measured pixels, where INPUT does not mark the rest")
    options.add_reading(parser)
    options.add_prior(parser, required=False)
    add("--noise", help="the values' deviation, in their units; or poisson, for counts")
    add("--size", nargs=2, type=int, metavar=("H", "W"), help="the grid for a CSV's positions")
    options.add_sampler(parser, sized=False)
    mri = parser.add_argument_group("MRI").add_argument
    mri("--kspace", action=BooleanOptionalAction, help="the input is k-space, zero if unmeasured")
    mri("--coil-axis", type=int, metavar="N", help="the axis of an array that holds the coils")
    options.add_output(parser)


def main(arguments: Namespace) -> None:
    from ads.cli.files.mri import Layout
    from ads.cli.files.reconstruct import existing, reconstruct_existing
    from ads.io.masks import read_masks

    chosen = options.sampler_options(arguments, "noise")
    layout = Layout(arguments.kspace, arguments.coil_axis, arguments.slice_axis)
    given = arguments.input, arguments.variable, chosen.pop("shape", None)
    found = existing(*given, arguments.prior, options.axes(arguments), layout, arguments.report)
    if arguments.mask:
        remedy = "save it with 0 and one other value"
        chosen["mask"] = read_masks([arguments.mask], None, (), arguments.slice_axis, remedy)
    plots = not arguments.no_plots
    print(reconstruct_existing(found, arguments.folder, arguments.report, plots, **chosen))
