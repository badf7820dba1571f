"""Find a delimited file's delimiter, header and first row, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from fastnn.data.notation import is_missing, is_number, is_quantity
from fastnn.data.table import tidy
from fastnn.errors import InputError

SPACES = " "
DELIMITERS = ("\t", ";", "|", ",", SPACES)
_ROWS_TO_JUDGE_BY = 200
_LONGEST_PREAMBLE = 100


@dataclass(frozen=True)
class Record:
    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [place for place, cell in enumerate(self.cells) if cell]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("#", "%", "//"))

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str] | None
    body: list[Record]


def find_layout(name: str, lines: list[str], header: int | None, wanted: Collection[str]) -> Layout:
    """`wanted` are names that the user expects to find: a line that holds them is the header."""
    delimiter = max(DELIMITERS, key=lambda delimiter: _fitness(lines, delimiter))
    try:
        records = _records(lines, delimiter)
    except csv.Error:
        raise InputError(f"{name} has a quote that never closes, or is not a table") from None
    if not records:
        raise InputError(f"{name} is empty")
    if header == 0:
        return Layout(delimiter, None, records)
    if header is None:
        place, is_header = _find_start(name, records, wanted)
    else:
        place = next((n for n, record in enumerate(records) if record.line == header), -1)
        if place < 0:
            raise InputError(f"--header {header}: that line of {name} holds no column names")
        is_header = True
    body = records[place + is_header :]
    if not body:
        raise InputError(f"{name} has a header but no rows")
    return Layout(delimiter, _names(records[place], body) if is_header else None, body)


def _records(lines: list[str], delimiter: str) -> list[Record]:
    """The records that are not blank."""
    if delimiter == SPACES:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    records, line = [], 1
    for cells in reader:
        if any(cells := [tidy(cell) for cell in cells]):
            records.append(Record(line, reader.line_num, cells))
        line = reader.line_num + 1
    return records


def usual_width(records: list[Record]) -> int:
    """The commonest number of cells. A tie goes to the later rows, since titles come first."""
    return Counter(len(record.cells) for record in reversed(records)).most_common(1)[0][0]


def _fitness(lines: list[str], delimiter: str) -> tuple[bool, int, int]:
    """A good delimiter splits rows evenly, and leaves most of the digits in whole numbers."""
    try:
        records = _records(lines, delimiter)
    except csv.Error:
        records = []
    if not records or (width := usual_width(records)) == 1:
        return False, 0, 0
    even = [record for record in records if len(record.cells) == width]
    judged = records[-_ROWS_TO_JUDGE_BY:]
    numbers = sum(len(cell) for record in judged for cell in record.cells if is_number(cell))
    # Spaces also split names, dates and units, so they count only where nothing else splits.
    return True, (numbers if delimiter != SPACES else -1), len(even)


def _find_start(name: str, records: list[Record], wanted: Collection[str]) -> tuple[int, bool]:
    """The index of the header, or else of the first row, and which of the two it is."""
    width = usual_width(records)
    usual = Counter(len(record.filled) for record in reversed(records)).most_common(1)[0][0]
    names = {tidy(each).casefold() for each in wanted if not re.fullmatch(r"[\d.,]*", each)}
    start = None
    for place, record in enumerate(records[:_LONGEST_PREAMBLE]):
        is_sparse = len(record.filled) < max(min(usual, 2), (usual + 1) // 2)
        if not is_sparse and names & {cell.casefold() for cell in _names(record, records[-1:])}:
            return place, True
        is_title = record.is_comment or is_sparse or len(record.cells) < width - 1
        if start is None and not (is_title and not is_number(record.cells[record.filled[0]])):
            start = place
    start = start or 0
    first, rest = records[start], records[start + 1 :]
    has_fuller_line_below = rest and len(first.filled) < usual <= len(rest[0].filled)
    if has_fuller_line_below and _is_wordy(rest[0]) and _is_header(name, rest[0], rest[1:]):
        return start + 1, True
    if _is_header(name, first, rest):
        return start, True
    if start and _could_name(records[start - 1], rest or [first]):
        return start - 1, True
    for skipped in records[:start]:
        if not skipped.is_comment and any(map(is_number, skipped.cells)):
            raise _unsure(name, skipped.line, "a title or a short row")
    return start, False


def _is_wordy(record: Record) -> bool:
    return not any(map(is_number, record.cells))


def _could_name(comment: Record, body: list[Record]) -> bool:
    """NumPy's savetxt writes the header as a comment."""
    names = _names(comment, body)
    return comment.is_comment and len(names) == usual_width(body) > 1 and all(names)


def _names(header: Record, body: list[Record]) -> list[str]:
    first, *others = header.cells
    if first == "#" and len(others) == usual_width(body):
        return others
    return [first.removeprefix("# "), *others]


def _is_header(name: str, first: Record, rest: list[Record]) -> bool:
    """Whether `first` differs in kind from the rows below it."""
    if not rest:
        return _is_wordy(first)
    like_rows = unlike_rows = strangers = 0
    for place, cell in enumerate(first.cells):
        below = [record.cell(place) for record in rest[:_ROWS_TO_JUDGE_BY]]
        below = [text for text in below if not is_missing(text)]
        if is_missing(cell) or not below:
            continue
        if 2 * sum(map(is_quantity, below[:20])) > len(below[:20]):
            like_rows += is_quantity(cell)
            unlike_rows += not is_quantity(cell)
        elif cell in below:
            like_rows += 1
        else:
            strangers += len(below) >= 5 * len(set(below))
    counts_up = first.cells[-3:] == [str(n) for n in range(len(first.cells))][-3:]
    if like_rows and (unlike_rows or strangers or (counts_up and len(first.cells) > 2)):
        raise _unsure(name, first.line, "column names or a row of data")
    return not like_rows


def _unsure(name: str, line: int, readings: str) -> InputError:
    return InputError(
        f"{name}, line {line} could be {readings}; give the header's line with --header, "
        "or --header 0 if the file has none"
    )
