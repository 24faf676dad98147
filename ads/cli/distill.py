"""Teach a smaller network from a prior, or teach a prior to sample in fewer steps."""

from argparse import ArgumentParser, Namespace

from ads.cli import options


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("teacher", metavar="TEACHER", help="a prior's name, file or folder")
    add("inputs", nargs="*", metavar="DATA", help="default: the teacher's own samples")
    options.add_reading(parser)
    options.add_file(parser, "the .safetensors file to write")
    add("--widths", nargs="+", type=int, metavar="N", help="the student's; default: smaller")
    add("--sampling-steps", type=int, metavar="N", help="halve the sampler's steps, down to N")
    options.add_training(parser)


def main(arguments: Namespace) -> None:
    from ads.io.loading import load_prior
    from ads.training.distillation import distill

    teacher = load_prior(arguments.teacher)
    signals = options.examples(arguments, teacher) if arguments.inputs else None
    chosen = options.recipe_changes(arguments, "widths", "sampling_steps")
    student = distill(teacher, signals, arguments.out, overwrite=True, verbose=True, **chosen)
    options.announce(student, arguments)
