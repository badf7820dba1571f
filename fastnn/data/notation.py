"""How people write numbers, and the absence of one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from fastnn.errors import InputError

LARGEST_EXACT = 2**53
"""Above this, neighbouring whole numbers are one float."""
_MARKS = {"point": ".", "comma": ","}
MISSING_MARKS = frozenset(
    {"na", "n/a", "n.a.", "nan", "-nan", "null", "?", "-", "--", ".", "<na>", "\\n", "nat"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)

_OTHER_MARK = {".": ",", ",": "."}
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'")
_FULL_WIDTH = re.compile(r"[ -~\uff01-\uff5e]+")
_FORTRAN_EXPONENT = re.compile(r"[dD](?=[-+]\d)")
_PLAIN = {
    mark: re.compile(rf"[-+]?((\d+(\{mark}\d*)?|\{mark}\d+)(e[-+]?\d+)?|inf|infinity)", re.I | re.A)
    for mark in _OTHER_MARK
}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} '])\d{{3}}(\1\d{{3}})*(\{mark}\d*)?", re.A)
    for mark, other in _OTHER_MARK.items()
}
# 1,234 is 1.234 to one writer and 1234 to another.
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SAY_WHICH_MARK = (
    "could have a decimal mark or a thousands separator; "
    "name the decimal mark with --decimal point or --decimal comma"
)
_QUANTITY = re.compile(
    r"[<>≤≥~$€£¥(\s+-]*[.,]?\d[\d.,' ]{0,30}(e[-+]?\d+)?( ?[%‰$€£¥)+-]| ?°.?| \S+)?", re.I
)


@dataclass(frozen=True)
class Notation:
    """The decimal mark. Unless the user `stated` it, a bare 1,234 is not taken as thousands."""

    mark: str | None = None  # None while no number has shown one: each column then decides
    stated: bool = False

    def read(self, texts: list[str]) -> list[float | None]:
        """The number that each of one column's texts spells, or None."""
        mark = self.mark or _proven_mark(texts) or "."
        numbers = [_read(text, mark) for text in texts]
        other = _OTHER_MARK[mark]
        grouped = [i for i, text in enumerate(texts) if other in text and numbers[i] is not None]
        # One such as 1,200.5 or 1,200,000 shows that the whole column groups its thousands.
        if not self.stated and all(_AMBIGUOUS.fullmatch(_in_ascii(texts[i])) for i in grouped):
            for index in grouped:
                numbers[index] = None
        return numbers


def _read(text: str, mark: str) -> float | None:
    text = _in_ascii(text)
    if _PLAIN[mark].fullmatch(text):
        return float(text.replace(",", "."))
    if grouped := _GROUPED[mark].fullmatch(text):
        return float(text.replace(grouped[1], "").replace(",", "."))
    return None


def _in_ascii(text: str) -> str:
    """Undo typographic signs, full-width digits and Fortran's 1.5D+03."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text) if _FULL_WIDTH.fullmatch(text) else text
        text = text.translate(_SIGNS)
    return _FORTRAN_EXPONENT.sub("e", text)


def _marks_that_fit(text: str) -> set[str]:
    """The decimal marks under which `text` is a number."""
    text = _in_ascii(text)
    return {m for m in _OTHER_MARK if _PLAIN[m].fullmatch(text) or _GROUPED[m].fullmatch(text)}


def is_number(text: str) -> bool:
    return bool(_marks_that_fit(text))


def is_plain(text: str) -> bool:
    """Whether `text` is a finite number as a program would write it."""
    return bool(_PLAIN["."].fullmatch(text)) and not re.search(r"inf|e[-+]?\d{4}", text, re.I)


def is_missing(text: str) -> bool:
    return not text or text.casefold() in MISSING_MARKS


def is_quantity(text: str) -> bool:
    """Whether `text` is a number, bare or dressed in a unit or a bound: 5 kg, 12%, <0.5."""
    return is_number(text) or bool(_QUANTITY.fullmatch(_in_ascii(text)))


def number_fault(text: str) -> str:
    """Why `text`, which its column did not read as a number, may be meant as one; or nothing."""
    if _AMBIGUOUS.fullmatch(_in_ascii(text)):
        return _SAY_WHICH_MARK
    if is_number(text):
        return "has another decimal mark than the rest of the file; use one mark throughout"
    signed = re.fullmatch(r"\((.+)\)|(.+)-", text)
    if signed and is_number(signed[1] or signed[2]):
        return "may be a negative number; write those with a minus in front"
    return ""


def _proven_mark(texts: Iterable[str]) -> str | None:
    """The mark that most texts need in order to be numbers."""
    marked = (_marks_that_fit(text) for text in texts if "." in text or "," in text)
    proofs = Counter(marks.pop() for marks in marked if len(marks) == 1)
    return max(_OTHER_MARK, key=proofs.__getitem__) if proofs else None


def find_notation(
    name: str, cells: list[tuple[int, str]], delimiter: str, decimal: str | None
) -> Notation:
    """The notation that the user named as `decimal`, or else that of these (line, text) cells."""
    if decimal is not None:
        return Notation(_MARKS[decimal], stated=True)
    if mark := _proven_mark(text for _, text in cells):
        return Notation(mark)
    for line, text in cells:
        # Semicolons go with decimal commas, so between them even 1.234 is in doubt.
        if _AMBIGUOUS.fullmatch(text) and ("," in text or delimiter == ";"):
            raise InputError(f"{name}, line {line}: {text!r} {_SAY_WHICH_MARK}")
    return Notation()
