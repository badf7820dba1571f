"""FANN and Proben1 files: a header of counts, then a stream of numbers."""

import re
from collections.abc import Callable, Iterator
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats
from fastnn.data.dataset import Part, numbered
from fastnn.data.limits import check_size
from fastnn.data.options import DataOptions
from fastnn.data.table import Table
from fastnn.errors import InputError

PROBEN1_KEYS = (
    "bool_in",
    "real_in",
    "bool_out",
    "real_out",
    "training_examples",
    "validation_examples",
    "test_examples",
)
_COUNT = re.compile(r"[0-9]{1,30}")
_PROBEN1_START = re.compile(rf"\s*({'|'.join(PROBEN1_KEYS)})\s*=")
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab"}
_FANN_SUFFIXES = {".train", ".test", ".fann"}
_CHUNK_CHARACTERS = 1 << 16


def pattern_reader(
    head: str, suffix: str, options: DataOptions, needs_targets: bool
) -> Callable[[str, TextIO], Table] | None:
    """The reader for a file that begins with `head`, or None if it is delimited text."""
    # A table needs its target named. Without one the suffix decides, so that a damaged header is
    # reported as such.
    trusts_suffix = needs_targets and not options.target
    if _PROBEN1_START.match(head) or (trusts_suffix and suffix == ".dt"):
        return _read_proben1
    has_counts = _has_fann_counts(head.split(maxsplit=3))
    if suffix in _FANN_SUFFIXES:
        return _read_fann if has_counts or trusts_suffix else None
    if suffix in _TABLE_SUFFIXES or not has_counts:
        return None
    # A table of whole numbers begins like a FANN file, but its lines are all equally long.
    lengths = {len(line.split()) for line in head.splitlines()[:-1]} - {0}
    is_table = len(lengths) == 1 and (options.target or options.header is not None)
    return None if is_table else _read_fann


def _has_fann_counts(words: list[str]) -> bool:
    return len(words) >= 3 and all(map(_COUNT.fullmatch, words[:3]))


def _read_fann(name: str, file: TextIO) -> Table:
    """Three counts (patterns, inputs, outputs), then the numbers. Line breaks mean nothing."""
    lines = _words_by_line(name, file, 1)
    words: list[str] = []
    for line, more in lines:  # noqa: B007
        words += more
        if len(words) >= 3:
            break
    if not _has_fann_counts(words):
        raise InputError(
            f"{name} must start with FANN's three counts (patterns, inputs, outputs); "
            "if it is a table, name the column to predict with --target"
        )
    rows, inputs, outputs = map(int, words[:3])
    body = _Body(name, "FANN", rows, inputs, outputs)
    body.add(line, words[3:])
    for line, words in lines:
        body.add(line, words)
    return body.table()


def _read_proben1(name: str, file: TextIO) -> Table:
    """Seven `key=count` lines, then one example a line: training, validation, test."""
    counts: dict[str, int] = {}
    line = 0
    while len(counts) < len(PROBEN1_KEYS):
        text, line = file.readline(_CHUNK_CHARACTERS), line + 1
        if text.isspace():
            continue
        key, _, value = (piece.strip() for piece in text.partition("="))
        missing = [key for key in PROBEN1_KEYS if key not in counts]
        if key not in missing or not _COUNT.fullmatch(value):
            raise InputError(
                f"{name}, line {line}: a Proben1 header needs {missing[0]}=COUNT here, "
                f"not {text.strip()[:40]!r}"
            )
        counts[key] = int(value)
    bool_in, real_in, bool_out, real_out, *sizes = (counts[key] for key in PROBEN1_KEYS)
    if sizes[Part.TRAIN] == 0:
        raise InputError(f"{name}: the Proben1 header has training_examples=0; it needs some")
    body = _Body(name, "Proben1", sum(sizes), bool_in + real_in, bool_out + real_out)
    for number, words in _words_by_line(name, file, line + 1):
        body.add(number, words)
    body.require_a_line_each()
    return body.table(np.repeat(np.arange(len(Part), dtype=np.int8), sizes))


def _words_by_line(name: str, file: TextIO, line: int) -> Iterator[tuple[int, list[str]]]:
    """Each line's words. A long line comes in pieces, so that memory stays bounded."""
    unfinished = ""
    while text := file.readline(_CHUNK_CHARACTERS):
        words = (unfinished + text).split()
        unfinished = "" if text[-1].isspace() else words.pop()
        if len(unfinished) > _CHUNK_CHARACTERS:
            raise _not_a_number(name, line, unfinished)
        if words:
            yield line, words
        line += text.endswith("\n")
    if unfinished:
        yield line, [unfinished]


def _not_a_number(name: str, line: int, word: str) -> InputError:
    return InputError(
        f"{name}, line {line}: {word[:40]!r} is not a number; this format takes numbers "
        "with a decimal point, separated by spaces"
    )


class _Body:
    """Collects as many numbers as a header promised, and the line on which each pattern begins."""

    def __init__(self, name: str, kind: str, rows: int, inputs: int, outputs: int) -> None:
        self.name, self.inputs, self.width = name, inputs, inputs + outputs
        self.promise = (
            f"its {kind} header promises {rows:,} patterns of {inputs:,} inputs "
            f"and {outputs:,} outputs"
        )
        if not (rows and inputs and outputs):
            raise InputError(f"{name}: {self.promise}; each count must be at least 1")
        check_size(f"{name}, by its {kind} header,", rows, self.width)
        self.values: Floats = np.empty(rows * self.width)
        self.first_lines: NDArray[np.intp] = np.empty(rows, np.intp)
        self.filled = 0
        self.line = self.line_start = 0  # the current line, and where its numbers begin in `values`
        self.ragged: tuple[int, int] | None = None  # the first line that is not one whole pattern

    def add(self, line: int, words: list[str]) -> None:
        if line != self.line:
            self._end_line()
            self.line, self.line_start = line, self.filled
        end = self.filled + len(words)
        if end > len(self.values):
            raise InputError(
                f"{self.name}, line {line}: more numbers follow, though {self.promise}; "
                "correct the header's counts"
            )
        self.values[self.filled : end] = [self._number(line, word) for word in words]
        self.first_lines[-(-self.filled // self.width) : -(-end // self.width)] = line
        self.filled = end

    def _number(self, line: int, word: str) -> float:
        try:
            return float(word.replace("_", "?"))  # Python alone reads 1_0 as ten
        except ValueError:
            raise _not_a_number(self.name, line, word) from None

    def _end_line(self) -> None:
        count = self.filled - self.line_start
        if self.ragged is None and count not in (0, self.width):
            self.ragged = self.line, count

    def require_a_line_each(self) -> None:
        self._end_line()
        if self.ragged is not None:
            raise InputError(
                f"{self.name}, line {self.ragged[0]}: {self.ragged[1]:,} numbers, though "
                f"{self.promise}; put one whole pattern on each line"
            )

    def table(self, part: NDArray[np.int8] | None = None) -> Table:
        if self.filled < len(self.values):
            raise InputError(
                f"{self.name} ends after {self.filled // self.width:,} whole patterns, though "
                f"{self.promise}; correct the counts, or get the whole file"
            )
        targets = numbered("y", self.width - self.inputs)
        names, values = numbered("x", self.inputs) + targets, self.values.reshape(-1, self.width)
        return Table(
            self.name,
            dict(zip(names, values.T, strict=True)),
            named=False,
            targets=tuple(targets),
            targets_are_units=True,
            part=part,
            lines=self.first_lines,
        )
