"""Find a delimited file's delimiter, header and first row, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable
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
class Dialect:
    delimiter: str
    header: list[str] | None
    body: list[Record]


def find_layout(
    name: str, lines: list[str], header: int | None, wanted: Collection[str]
) -> Dialect:
    """`wanted` are names that the user expects to find: a line that holds them is the header."""
    delimiter = max(DELIMITERS, key=lambda delimiter: _fitness(lines, delimiter))
    try:
        records = _records(lines, delimiter)
    except csv.Error:
        raise InputError(f"{name} has a quote that never closes, or is not a table") from None
    if not records:
        raise InputError(f"{name} is empty")
    if header == 0:
        return Dialect(delimiter, None, records)
    if header is None and _starts_as_r_writes(records, lines, delimiter):
        place, is_header = 0, True
    elif header is None:
        place, is_header = _find_start(name, records, wanted)
    else:
        place = next((n for n, record in enumerate(records) if record.line == header), -1)
        if place < 0:
            raise InputError(f"--header {header}: that line of {name} holds no column names")
        is_header = True
    body = records[place + is_header :]
    if not body:
        if records[place].last_line > records[place].line:
            raise InputError(f"{name}, line {records[place].line}: a quote never closes; close it")
        raise InputError(f"{name} has a header but no rows")
    names = _names(records[place], usual_width(body)) if is_header else None
    if names and _has_row_labels(names, body, lines[body[0].line - 1], delimiter):
        names = ["", *names]
    return Dialect(delimiter, names, body)


def _starts_as_r_writes(records: list[Record], lines: list[str], delimiter: str) -> bool:
    first, *body = records
    return (
        bool(body)
        and lines[first.line - 1].startswith('"')
        and len(first.cells) > 1
        and _has_row_labels(first.cells, body, lines[body[0].line - 1], delimiter)
    )


def _has_row_labels(names: list[str], body: list[Record], line: str, delimiter: str) -> bool:
    """R's `write.table` starts each row with a label, and leaves that out of the header."""
    labels = [record.cells[0] for record in body]
    if len(names) + 1 != usual_width(body) or len(set(labels)) < len(labels):
        return False
    # Without R's quotes, the extra cell could as well be a stray comma, or lack its name.
    is_bare_label = all(label.isdecimal() or not is_number(label) for label in labels)
    is_from_r = line.startswith('"') or (delimiter.isspace() and is_bare_label)
    return is_from_r and any(record.cell(len(names)) for record in body)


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
    return _commonest(len(record.cells) for record in records)


def _commonest(counts: Iterable[int]) -> int:
    """A tie goes to the later lines, since titles come first."""
    return Counter(list(counts)[::-1]).most_common(1)[0][0]


def _fitness(lines: list[str], delimiter: str) -> tuple[bool, int, int]:
    """A good delimiter splits rows evenly, and leaves most of the digits in whole numbers."""
    try:
        records = _records(lines, delimiter)
    except csv.Error:
        records = []
    if not records or (width := usual_width(records)) == 1:
        return False, 0, 0
    even = [record for record in records if len(record.cells) == width]
    judged = even[-_ROWS_TO_JUDGE_BY:]
    numbers = sum(len(cell) for record in judged for cell in record.cells if is_number(cell))
    if delimiter == SPACES and not _only_spaces_split(lines[even[-1].line - 1]):
        numbers = -1
    return True, numbers, len(even)


def _only_spaces_split(line: str) -> bool:
    """Spaces also occur in names, dates and units, so any other delimiter goes before them."""
    bare = re.sub(r'"[^"]*"', "0", line)
    words = [cell for cell in bare.split() if not is_number(cell) or cell != cell.strip(",")]
    if "\t" in bare:
        return not words and any(len(cell.split()) > 1 for cell in bare.split("\t"))
    return not set("".join(words)).intersection(DELIMITERS)


def _find_start(name: str, records: list[Record], wanted: Collection[str]) -> tuple[int, bool]:
    """The index of the header, or else of the first row, and which of the two it is."""
    width = usual_width(records)
    usual = _commonest(len(record.filled) for record in records)
    top = records[:_LONGEST_PREAMBLE]
    # Titles and notes are narrower or wider than the table, or leave most of its cells empty.
    full = [n for n, r in enumerate(top) if len(r.filled) >= max(min(usual, 2), (usual + 1) // 2)]
    names = {n: _names(top[n], width) for n in full}
    fitting = [n for n in full if _fits(names[n], width, usual)]
    sought = {tidy(each).casefold() for each in wanted if not re.fullmatch(r"[\d.,]*", each)}
    rows = [n for n in fitting if not top[n].is_comment]
    latest = next((n for n in rows if is_number(top[n].cells[0])), len(top))
    for place in fitting + full:
        if place <= latest and sought.intersection(map(str.casefold, names[place])):
            return place, True
    with_numbers = [n for n in rows if any(map(is_quantity, top[n].cells))]
    if 2 * len(with_numbers) < len(rows):
        with_numbers = []  # a table of words: nothing marks where its rows begin
    first = next(iter(with_numbers or rows), 0)
    above = [n for n in fitting if n < first and not any(map(is_number, names[n]))]
    if above and with_numbers:
        place = above[-1]
        while place - 1 in rows and _heads(top[place - 1], top[place]):
            place -= 1
        return place, True
    if _is_header(name, records[first], records[first + 1 :]):
        return first, True
    for skipped in records[:first]:
        if not skipped.is_comment and (skipped.filled[1:] or any(map(is_number, skipped.cells))):
            raise _unsure(name, skipped.line, f"a title, or a line without the usual {width} cells")
    return first, False


def _fits(cells: list[str], width: int, usual: int) -> bool:
    """Whether a line is as wide as the table, give or take a delimiter at the end."""
    return len(cells) == width or (abs(len(cells) - width) == 1 and sum(map(bool, cells)) == usual)


def _heads(upper: Record, lower: Record) -> bool:
    """Whether `upper` is the header, and `lower` only a line of units beneath it."""
    return upper.last_line + 1 == lower.line and len(upper.filled) >= len(lower.filled)


def _names(header: Record, width: int) -> list[str]:
    """NumPy's savetxt writes the header as a comment."""
    first, *others = header.cells
    if first == "#" and len(others) == width:
        return others
    return [first.removeprefix("# "), *others]


def _is_header(name: str, first: Record, rest: list[Record]) -> bool:
    """Whether `first` differs in kind from the rows below it."""
    if not rest:
        return not any(map(is_number, first.cells))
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
