"""The reader of CSV files, as programs and spreadsheets write them."""

import csv
import io
from itertools import dropwhile
from pathlib import Path

import numpy as np

from ads import limits
from ads.errors import InputError, require
from ads.io.source import Source

TABLES = (".csv", ".tsv")
DELIMITERS = "\t;|, "  # a comma comes late, as it may be a decimal mark
# Fewer values than this may count upwards by chance.
SHORTEST_INDEX = 4

Row = tuple[int, list[str]]  # a line's number, and its cells


def read_table(path: Path, key: str | None) -> Source:
    """The numbers, without titles, headers, labels, or a column of row numbers or times."""
    rows, body = _rows(path)
    notes = []
    if body[1:] and _is_ruler(body[0][1]) and not _is_ruler(body[1][1]):
        body = body[1:]
        notes.append(f"{path}: its first row only numbers the columns, and was left out")
    headed = body[0][0] > 1
    width = len(body[0][1])
    labels = 0
    while all(len(cells) > labels and _number(cells[labels]) is None for _, cells in body):
        labels += 1
    data = np.array([_numbers(path, line, cells, width, labels) for line, cells in body])
    unnamed = len(body) < len(rows) and not rows[len(rows) - len(body) - 1][1][0] and not labels
    if data.shape[1] > 1 and (unnamed or _counts(data[:, 0]) or (headed and _even(data[:, 0]))):
        data = data[:, 1:]
        notes.append(f"{path}: its first column only numbers or times the rows, and was left out")
    return Source(path, data, notes=notes)


def titled_numbers(path: Path) -> tuple[list[str], np.ndarray]:
    """Every column, and the titles just above them, if there are any."""
    rows, body = _rows(path)
    titles = rows[len(rows) - len(body) - 1][1] if len(body) < len(rows) else []
    width = len(titles) or len(body[0][1])
    padded = ((line, cells + [""] * (width - len(cells))) for line, cells in body)
    filled = ((line, [cell or "nan" for cell in cells]) for line, cells in padded)
    return titles, np.array([_numbers(path, line, cells, width, 0) for line, cells in filled])


def _rows(path: Path) -> tuple[list[Row], list[Row]]:
    """All the rows that are no comments, and those from the first numbers on."""
    limits.check_table_size(path, path.stat().st_size)
    text = path.read_text("utf-8-sig", "replace")
    last = text.strip().rpartition("\n")[2]
    delimiter = next((mark for mark in DELIMITERS if mark in last), ",")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, cells) for cells in map(_trimmed, reader) if cells]
    rows = [(line, cells) for line, cells in rows if not cells[0].startswith("#")]
    body = list(dropwhile(lambda row: _is_text(row[1]), rows))
    require(body, f"{path} holds no numbers; save them as UTF-8 text")
    return rows, body


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    return list(dropwhile(lambda cell: not cell, reversed(cells)))[::-1]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def _numbers(path: Path, line: int, cells: list[str], width: int, labels: int) -> list[float]:
    place = f"{path}, line {line}"
    require(len(cells) == width, f"{place} has {len(cells)} values, not {width}; make them alike")
    numbers = []
    for cell in cells[labels:]:
        if (number := _number(cell)) is None:
            raise InputError(f"{place}: {cell[:40]!r} is no number; write one like 1234.5")
        numbers.append(number)
    return numbers


def _is_text(cells: list[str]) -> bool:
    return 2 * sum(_number(cell) is not None for cell in cells) < len(cells)


def _is_ruler(cells: list[str]) -> bool:
    """Whether a row numbers the columns, or gives their times or wavelengths after a title."""
    numbers = np.array([_number(cell) for cell in cells], float)
    if np.isnan(numbers[0]):
        return _even(numbers[1:]) or cells == ["", *map(str, range(len(cells) - 1))]
    return all(map(str.isdecimal, cells)) and _counts(numbers)


def _even(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return len(values) >= SHORTEST_INDEX and steps[0] > 0 and np.allclose(steps, steps[0], 1e-2, 0)


def _counts(values: np.ndarray) -> bool:
    return _even(values) and values[0] in (0, 1) and values[1] == values[0] + 1
