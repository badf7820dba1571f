"""Dates and timestamps, as days since 1970. One with a time zone is taken in UTC."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from fastnn.data.cells import Cells
from fastnn.data.notation import is_missing
from fastnn.data.table import quoted
from fastnn.errors import InputError

_SECONDS_A_DAY = 86_400
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_NAME = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"
_DAY = r"(?P<day>\d\d?)(st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"((T|,? )(?P<hour>\d\d?)(?P<clock>:\d\d(:\d\d([.,]\d+)?)?)( ?(?P<half>[ap])m)?"
    r"( ?(Z|UTC|GMT|(?P<zone>[-+]\d\d(:?\d\d)?)))?)?"
)
_FORMS = [
    re.compile(_WEEKDAY + form, re.IGNORECASE | re.ASCII)
    for form in (
        rf"(?P<year>\d{{4}})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?){_TIME}",
        r"(?P<year>(1[6-9]|2[01])\d\d)-(?P<month>0[1-9]|1[0-2])",
        rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>\d{{4}}){_TIME}",
        rf"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d){_TIME}",
        rf"{_DAY}[- /]?{_NAME}[- /,]*{_YEAR}{_TIME}",
        rf"{_NAME}[- ]{_DAY},?[- ]{_YEAR}{_TIME}",
        rf"{_NAME}[- ](?P<year>\d{{4}})",
    )
]
_Parts = dict[str, str | None]


def holds_dates(cells: Cells) -> bool:
    """Whether most of the cells that are not missing are written as dates."""
    dates = np.count_nonzero(cells.having(lambda text: _parts(text) is not None))
    return bool(2 * dates > np.count_nonzero(~cells.gaps()))


def as_days(cells: Cells, day_first: bool | None = None) -> tuple[Cells, bool | None]:
    """With each date as its number, and whether the cells show that the day comes first.

    Where they do not, `day_first` decides. Whatever else the column holds is left as text.
    """
    parts = [_parts(text) for text in cells.texts]
    if (is_short := np.array([*map(_lacks_century, parts), False])[cells.codes]).any():
        raise _ambiguous(cells, int(is_short.argmax()), "does not say its century")
    days, shown = _days(parts, day_first=True), None
    if any(each and "first" in each for each in parts):
        month_first = _days(parts, day_first=False)
        shown = _shows_day_first(days[cells.codes], month_first[cells.codes])
        day_first = day_first if shown is None else shown
        differs = (np.nan_to_num(days) != np.nan_to_num(month_first))[cells.codes]
        if day_first is None and differs.any():
            raise _ambiguous(cells, int(differs.argmax()), "could have the day or the month first")
        days = days if day_first else month_first
    numbers = days[cells.codes]
    texts, codes = list(cells.texts), np.where(np.isnan(numbers), cells.codes, -1)
    for row in np.flatnonzero(np.isfinite(cells.numbers)).tolist():  # a bare number is no date
        codes[row] = len(texts)
        texts.append(cells.shown(row))
    return replace(cells, numbers=numbers, codes=codes, texts=texts, are_dates=True), shown


def _parts(text: str) -> _Parts | None:
    if is_missing(text):
        return None
    return next((found.groupdict() for form in _FORMS if (found := form.fullmatch(text))), None)


def _lacks_century(parts: _Parts | None) -> bool:
    return parts is not None and len(parts["year"] or "") < 4


def _shows_day_first(day_first: np.ndarray, month_first: np.ndarray) -> bool | None:
    """By the reading under which more cells are dates. A day past the 12th decides."""
    lead = int(np.isnan(month_first).sum() - np.isnan(day_first).sum())
    return lead > 0 if lead else None


def _ambiguous(cells: Cells, row: int, doubt: str) -> InputError:
    return InputError(
        f"{cells.where(row)}: the date {cells.shown(row)!r} {doubt}; write the dates of "
        f"{quoted(cells.name)} as year-month-day, as in 2024-03-31"
    )


def _days(parts: Sequence[_Parts | None], day_first: bool) -> np.ndarray:
    """For each text, and last for a cell that has none."""
    return np.array([*(_day(each, day_first) if each else np.nan for each in parts), np.nan])


def _day(parts: _Parts, day_first: bool) -> float:
    day, month = parts.get("day") or "1", parts.get("month") or ""
    if "first" in parts:
        day, month = (parts["first"] or "", parts["second"] or "")[:: 1 if day_first else -1]
    hour = int(parts.get("hour") or 0)
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half.lower() == "p")
    date = f"{parts['year']}-{_MONTHS.get(month.lower(), month):0>2}-{day:0>2}"
    try:
        moment = datetime.fromisoformat(
            f"{date}T{hour:02}{parts.get('clock') or ':00'}{parts.get('zone') or ''}"
        )
    except ValueError:
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _SECONDS_A_DAY
