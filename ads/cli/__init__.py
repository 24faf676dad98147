"""The `ads` command. Each subcommand's file has `configure(parser)` and `main(arguments)`.

They import the library inside `main`, so that help and usage errors come at once.
"""

import argparse
import gc
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import NoReturn

import ads
from ads.errors import InputError
from ads.io.results import claimed_folder
from ads.ops.backend import cache_compilations, choose_backend
from ads.ops.program import lasting_interrupts

COMMANDS = (
    "demo",
    "run",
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


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="ads", description=ads.__doc__)
    parser.add_argument("--version", action="version", version=ads.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"ads.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(main=module.main)
        module.configure(command)
    arguments = parser.parse_args(argv)
    gc.set_threshold(20_000)  # else Python spends a tenth of Keras's import looking for garbage
    try:
        choose_backend(getattr(arguments, "backend", None))
        cache_compilations()
        with lasting_interrupts(), ExitStack() as stack:
            if "writes_results" in arguments:
                place = arguments.out, arguments.command, arguments.overwrite
                arguments.folder = stack.enter_context(claimed_folder(*place))
            arguments.main(arguments)
    except (InputError, OSError) as error:
        print(f"ads {arguments.command}: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print(f"ads {arguments.command}: out of memory; use a smaller input", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"ads {arguments.command}: interrupted", file=sys.stderr)
        return 130
    return 0
