"""How people write numbers, and the absence of one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from fastnn.errors import InputError

MARKS = {"point": ".", "comma": ","}
MISSING = frozenset(
    {"na", "n/a", "n.a.", "nan", "-nan", "null", "?", "-", "--", ".", "<na>", "\\n", "nat"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)

_OTHER_MARK = {".": ",", ",": "."}
_SPELLINGS = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}dD", "-'ee")
_PLAIN = {
    mark: re.compile(rf"[-+]?((\d+(\{mark}\d*)?|\{mark}\d+)(e[-+]?\d+)?|inf|infinity)", re.I | re.A)
    for mark in _OTHER_MARK
}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} '])\d{{3}}(\1\d{{3}})*(\{mark}\d*)?", re.A)
    for mark, other in _OTHER_MARK.items()
}
# 1,234 is near one or near a thousand, by where its writer lives.
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_QUANTITY = re.compile(
    r"[<>≤≥~$€£¥(\s+-]*[.,]?\d[\d.,' ]{0,30}(e[-+]?\d+)?( ?[%‰$€£¥)+-]| ?°.?| \S+)?", re.I
)


@dataclass(frozen=True)
class Notation:
    """The decimal mark. Unless the user `stated` it, a bare 1,234 is not taken as thousands."""

    mark: str = "."
    stated: bool = False

    def read(self, texts: list[str]) -> list[float | None]:
        """The number that each of one column's texts spells, or None."""
        numbers = [self._read(text) for text in texts]
        doubtful = [
            index
            for index, text in enumerate(texts)
            if _OTHER_MARK[self.mark] in text and numbers[index] is not None
        ]
        if not self.stated and all(_EITHER_WAY.fullmatch(_spell(texts[i])) for i in doubtful):
            for index in doubtful:
                numbers[index] = None
        return numbers

    def _read(self, text: str) -> float | None:
        text = _spell(text)
        if grouped := _GROUPED[self.mark].fullmatch(text):
            text = text.replace(grouped[1], "")
        elif not _PLAIN[self.mark].fullmatch(text):
            return None
        return float(text.replace(",", "."))


def _spell(text: str) -> str:
    """Undo typographic signs, and Fortran's 1.5D+03. A lone D is left: `3D6` is no number."""
    return text.translate(_SPELLINGS) if not re.search(r"[dD](?![-+])", text) else text


def marks_that_fit(text: str) -> set[str]:
    """The decimal marks under which `text` is a number."""
    text = _spell(text)
    return {m for m in _OTHER_MARK if _PLAIN[m].fullmatch(text) or _GROUPED[m].fullmatch(text)}


def is_number(text: str) -> bool:
    return bool(marks_that_fit(text))


def is_missing(text: str) -> bool:
    return not text or text.casefold() in MISSING


def is_quantity(text: str) -> bool:
    """Whether `text` is a number, bare or dressed in a unit or a bound: 5 kg, 12%, <0.5."""
    return is_number(text) or bool(_QUANTITY.fullmatch(_spell(text)))


def find_notation(name: str, cells: Iterable[tuple[int, str]], delimiter: str) -> Notation:
    """The decimal mark that most of these (line, text) cells prove."""
    proofs = dict.fromkeys(_OTHER_MARK, 0)
    doubt = None
    for line, text in cells:
        fitting = marks_that_fit(text)
        if len(fitting) == 1:
            proofs[fitting.pop()] += 1
        elif _EITHER_WAY.fullmatch(text) and ("," in text or delimiter == ";"):
            doubt = doubt or (line, text)
    if doubt and not any(proofs.values()):
        raise InputError(
            f"{name}, line {doubt[0]}: {doubt[1]!r} could have a decimal mark or a thousands "
            "separator; name the decimal mark with --decimal point or --decimal comma"
        )
    return Notation(max(proofs, key=proofs.__getitem__))
