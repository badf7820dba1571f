"""Find a delimited file's delimiter, header and first row, from its first lines.

`csv.Sniffer`, which pandas uses, is misled by titles above the table and by decimal commas.
"""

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
_SPREADSHEET_ERROR = re.compile(r"#(\S+[!?]|N/A|N/D|NV)", re.I)


@dataclass(frozen=True)
class Record:
    """The cells of one line, or of several if a quoted cell holds line breaks."""

    line: int
    last_line: int
    cells: list[str]
    starts_with_quote: bool

    @property
    def n_filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_comment(self) -> bool:
        """A spreadsheet's error, such as #DIV/0!, begins like a comment but stands in a row."""
        first = self.cells[0]
        return first.startswith(("#", "%", "//")) and not _SPREADSHEET_ERROR.fullmatch(first)

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    header: list[str] | None
    rows: list[Record]
    """The first of the table's rows."""

    @property
    def cells(self) -> list[tuple[int, str]]:
        """The line and the text of each cell in `rows`."""
        return [(row.line, cell) for row in self.rows for cell in row.cells]

    @property
    def lines_above(self) -> int:
        return self.rows[0].line - 1

    @property
    def n_columns(self) -> int:
        return len(self.header) if self.header else _usual_width(self.rows)

    @property
    def most_cells(self) -> int:
        return max(self.n_columns, *(len(row.cells) for row in self.rows))


def find_dialect(
    name: str,
    lines: list[str],
    header_line: int | None,
    wanted: Collection[str],
    delimiter: str | None = None,
) -> Dialect:
    """`wanted` are names that the user expects to find: a line that holds them is the header."""
    delimiter = delimiter or max(DELIMITERS, key=lambda each: _fitness(lines, each))
    try:
        records = _records(lines, delimiter)
    except csv.Error:
        raise InputError(f"{name} has a quote that never closes, or is not a table") from None
    if not records:
        raise InputError(f"{name} is empty")
    if header_line == 0:
        start, is_header = 0, False
    elif header_line is not None:
        starts = [record.line for record in records]
        if header_line not in starts:
            raise InputError(f"--header {header_line}: that line of {name} holds no column names")
        start, is_header = starts.index(header_line), True
    elif _starts_as_r_writes(records, delimiter):
        start, is_header = 0, True
    else:
        start, is_header = _find_start(name, records, wanted)
    if not is_header:
        return Dialect(delimiter, None, records[start:])
    header, *rows = records[start:]
    if not rows:
        if header.last_line > header.line:
            raise unclosed_quote(name, header.line)
        raise InputError(f"{name} has a header but no rows")
    names = _names(header, _usual_width(rows))
    if _has_row_labels(names, rows, delimiter):
        names = ["", *names]
    return Dialect(delimiter, names, rows)


def unclosed_quote(name: str, line: int) -> InputError:
    return InputError(f"{name}, line {line}: a quote never closes; close it")


def _records(lines: list[str], delimiter: str) -> list[Record]:
    """The records that are not blank."""
    spaced = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(
        spaced if delimiter == SPACES else lines, delimiter=delimiter, skipinitialspace=True
    )
    records, line = [], 1
    for cells in reader:
        if any(cells := [tidy(cell) for cell in cells]):
            records.append(Record(line, reader.line_num, cells, lines[line - 1].startswith('"')))
        line = reader.line_num + 1
    return records


def _usual_width(records: list[Record]) -> int:
    return _commonest(len(record.cells) for record in records)


def _commonest(counts: Iterable[int]) -> int:
    """A tie goes to the later lines, since titles come first."""
    return Counter(list(counts)[::-1]).most_common(1)[0][0]


def _fitness(lines: list[str], delimiter: str) -> tuple[bool, int, int]:
    """Whether it splits lines at all, the characters that it leaves in numbers, and its even rows.

    The wrong delimiter cuts numbers in two, or leaves several in one cell.
    """
    try:
        records = _records(lines, delimiter)
    except csv.Error:
        records = []
    if not records or (width := _usual_width(records)) == 1:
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


def _starts_as_r_writes(records: list[Record], delimiter: str) -> bool:
    header, *rows = records
    is_quoted = header.starts_with_quote and len(header.cells) > 1
    return is_quoted and bool(rows) and _has_row_labels(header.cells, rows, delimiter)


def _has_row_labels(names: list[str], rows: list[Record], delimiter: str) -> bool:
    """R's `write.table` starts each row with a label, and leaves that out of the header."""
    labels = [row.cells[0] for row in rows]
    if len(names) + 1 != _usual_width(rows) or len(set(labels)) < len(labels):
        return False
    # Without R's quotes, the extra cell could as well be a stray comma, or lack its name.
    is_bare_label = all(label.isdecimal() or not is_number(label) for label in labels)
    is_from_r = rows[0].starts_with_quote or (delimiter.isspace() and is_bare_label)
    return is_from_r and any(row.cell(len(names)) for row in rows)


def _find_start(name: str, records: list[Record], wanted: Collection[str]) -> tuple[int, bool]:
    """The index of the header, or else of the first row, and whether it is the header."""
    width, n_filled = _usual_width(records), _commonest(record.n_filled for record in records)
    # Titles and notes leave most of the table's cells empty, or are narrower or wider than it.
    fewest = max(min(n_filled, 2), (n_filled + 1) // 2)
    top = records[:_LONGEST_PREAMBLE]
    names = {n: _names(record, width) for n, record in enumerate(top) if record.n_filled >= fewest}
    fitting = [n for n in names if _fits(names[n], width, n_filled)]
    rows = [n for n in fitting if not top[n].is_comment]

    # Best of all is a line with a wanted name, unless a row of data stands above it.
    sought = {tidy(each).casefold() for each in wanted if not re.fullmatch(r"[\d.,]*", each)}
    latest = next((n for n in rows if is_number(top[n].cells[0])), len(top))
    for place in [*fitting, *names]:
        if place <= latest and sought.intersection(map(str.casefold, names[place])):
            return place, True

    # Next comes the line of words above the first numbers, where most rows have numbers.
    with_numbers = [n for n in rows if any(map(is_quantity, top[n].cells))]
    first = rows[0] if rows else 0
    if with_numbers and 2 * len(with_numbers) >= len(rows):
        first = with_numbers[0]
        if above := [n for n in fitting if n < first and not any(map(is_number, names[n]))]:
            place = above[-1]
            while place - 1 in rows and _could_be_units(top[place], top[place - 1]):
                place -= 1
            return place, True

    # Otherwise the table's first line is judged by those below it.
    if _is_header(name, records[first], records[first + 1 :]):
        return first, True
    for skipped in records[:first]:
        is_title = not any(skipped.cells[1:]) and not is_number(skipped.cells[0])
        if not (is_title or skipped.is_comment):
            raise _unsure(name, skipped.line, f"a title, or a line without the usual {width} cells")
    return first, False


def _fits(cells: list[str], width: int, n_filled: int) -> bool:
    """Whether a line is as wide as the table, give or take a delimiter at the end."""
    excess = abs(len(cells) - width)
    return excess == 0 or (excess == 1 and sum(map(bool, cells)) == n_filled)


def _could_be_units(record: Record, header: Record) -> bool:
    """A line of units stands right beneath the header, and fills no more cells."""
    return header.last_line + 1 == record.line and record.n_filled <= header.n_filled


def _names(header: Record, width: int) -> list[str]:
    """Its cells, without the # that NumPy's `savetxt` puts before them."""
    first, *others = header.cells
    if first == "#" and len(others) == width:
        return others
    return [first.removeprefix("# "), *others]


def _is_header(name: str, first: Record, rest: list[Record]) -> bool:
    """Whether `first` differs in kind from the rows below. Cells that disagree are an error."""
    if not rest:
        return not any(map(is_number, first.cells))
    like_data = like_names = False
    for place, cell in enumerate(first.cells):
        below = [record.cell(place) for record in rest[:_ROWS_TO_JUDGE_BY]]
        below = [text for text in below if not is_missing(text)]
        if is_missing(cell) or not below:
            continue
        has_amounts = 2 * sum(map(is_quantity, below[:20])) > len(below[:20])
        if is_quantity(cell) if has_amounts else cell in below:
            like_data = True
        elif has_amounts or len(below) >= 5 * len(set(below)):  # or a few words that repeat
            like_names = True
    # pandas names the columns of a bare array 0, 1, 2, ...
    counts_up = first.cells[-3:] == [str(n) for n in range(len(first.cells))][-3:]
    if like_data and (like_names or (counts_up and len(first.cells) > 2)):
        raise _unsure(name, first.line, "column names or a row of data")
    return not like_data


def _unsure(name: str, line: int, readings: str) -> InputError:
    return InputError(
        f"{name}, line {line} could be {readings}; give the header's line with --header, "
        "or --header 0 if the file has none"
    )
