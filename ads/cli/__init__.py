"""The `ads` command. Each subcommand's file has `configure(parser)` and `main(arguments)`.

They import the library inside `main`, so that help and usage errors come at once.
"""

import argparse
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import ads
from ads.cli.outputs import claimed
from ads.errors import InputError
from ads.io.report import Report, printable
from ads.ops.backend import cache_compilations, choose_backend, is_out_of_memory
from ads.ops.program import lasting_interrupts

COMMANDS = (
    "demo",
    "run",
    "reconstruct",
    "train",
    "compare",
    "discover",
    "stream",
    "dehaze",
    "radar",
    "distill",
    "tune",
    "info",
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see '{self.prog} --help'\n")


def make_parser() -> Parser:
    parser = Parser(prog="ads", description=ads.__doc__)
    parser.add_argument("--version", action="version", version=ads.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"ads.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(main=module.main)
        module.configure(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    arguments.report = Report(tolerant=True)
    gc.set_threshold(20_000)  # else Python spends a tenth of Keras's import looking for garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may be in any encoding

    def ending(status: int, cause: object) -> int:
        print(printable(f"ads {arguments.command}: {cause}"), file=sys.stderr)
        return status

    try:
        choose_backend(getattr(arguments, "backend", None))
        cache_compilations()
        with lasting_interrupts(), arguments.report.noting_warnings(), claimed(arguments):
            arguments.main(arguments)
    except (InputError, OSError) as error:
        return ending(2, error)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        return ending(2, "out of memory; use a smaller input, or free some memory")
    except KeyboardInterrupt:
        return ending(130, "interrupted" + "; the same command resumes" * ("resumes" in arguments))
    if failures := arguments.report.failures:
        return ending(2, f"{len(failures)} of the inputs, named above, had to be left out")
    return 0
