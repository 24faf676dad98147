"""Claiming a command's --out before any work is done."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ads.errors import require
from ads.io.atomic import check_new, locked
from ads.io.folder import claimed_folder
from ads.io.pieces import digest
from ads.io.read import ending, named_file

# The options that name files to read.
READ = (
    *("input", "inputs", "targets", "mask", "off_limits", "regions", "coil_maps"),
    *("prior", "haze_prior", "teacher", "start", "transition", "preset", "recipe"),
)
# What may differ between a command and the one that resumes it.
FREE = ("main", "report", "out", "overwrite", "scheduler", "backend")


@contextmanager
def claimed(arguments: Namespace) -> Iterator[None]:
    """Gives `arguments` its `folder`, or makes its `out` the path of the file to write."""
    if "writes_results" in arguments:
        asked = {name: repr(value) for name, value in vars(arguments).items() if name not in FREE}
        identity = digest(asked) if "resumes" in arguments else None
        place = arguments.out, arguments.command, arguments.overwrite
        with claimed_folder(*place, identity, _inputs(arguments)) as arguments.folder:
            yield
    elif "writes_file" in arguments:
        out = arguments.out = Path(arguments.out).expanduser()
        require(not out.is_dir(), f"{out} is a folder; give --out a file")
        read = {path.resolve() for path in _inputs(arguments)}
        in_folder = out.exists() and ending(out) and not read.isdisjoint(out.resolve().parents)
        is_input = in_folder or out.resolve() in read
        require(not is_input, f"{out} is an input, and would be replaced; give another --out")
        with locked(out, out):
            check_new(out, arguments.overwrite)
            yield
    else:
        yield


def _inputs(arguments: Namespace) -> list[Path]:
    given = [getattr(arguments, name, None) or [] for name in READ]
    names = [name for value in given for name in ([value] if isinstance(value, str) else value)]
    return [path for name in names if (path := named_file(name)[0]).exists()]
