"""A model as a workbook: each row has cells to type in, then its answers, then its working."""

import io
import re
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.worksheet.datavalidation import DataValidation

from fastnn.data.samples import Input
from fastnn.exports.formulas import TABLES, THIS_ROW, WEIGHTS, Formulas, cell, letters, span
from fastnn.exports.portable import Portable, codes
from fastnn.version import __version__

MODEL = "Model"
HEADER_ROW = 4
READY_ROWS = range(HEADER_ROW + 1, HEADER_ROW + 11)
_INSTRUCTIONS = (
    "Type each case into the yellow cells of one row, and leave a missing value empty. "
    "For more cases, select the whole of the last row and fill it down."
)
_SERIAL_OF_1970 = 25_569
_INPUT_FILL = PatternFill("solid", fgColor="FFF9DB")
# What XML cannot hold, and what a spreadsheet would read as the escape for such a character.
_ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def workbook(model: Portable) -> bytes:
    book = Workbook()
    sheet = book.active
    sheet.title = MODEL
    names = [column.name for column in model.inputs + model.targets]
    names += [f"probability {name}" for name in model.classes]
    formulas = Formulas(len(names) + 1)
    row = [_reading(sheet, formulas, column, place) for place, column in enumerate(model.inputs, 1)]
    answers = _answers(model, formulas, formulas.in_cells(row))

    _text(sheet.cell(1, 1), f"Exported by fastnn {__version__}: {model.description}")
    _text(sheet.cell(2, 1), _INSTRUCTIONS)
    _add_header(sheet, names, len(formulas.working))
    for line in READY_ROWS:
        for place, column in enumerate(model.inputs, 1):
            sheet.cell(line, place).fill = _INPUT_FILL
            sheet.cell(line, place).number_format = _format(column)
        for place, formula in enumerate(answers + formulas.working, len(model.inputs) + 1):
            sheet.cell(line, place, "=" + formula.replace(THIS_ROW, str(line)))
    _add_constants(book, formulas)
    book.save(content := io.BytesIO())
    return content.getvalue()


def _reading(sheet: Any, formulas: Formulas, column: Input, place: int) -> str:
    """The formula that turns what was typed into the graph's number."""
    typed = cell(place)
    if not column.categories:
        # Subtracting makes an error of text, which MAX and MIN would pass over.
        return f'IF({typed}="",NA(),{typed}-{_SERIAL_OF_1970 if column.is_date else 0})'
    known = codes(column)
    names, numbers = formulas.table(list(known)), formulas.table(list(known.values()))
    choices = DataValidation("list", names.rpartition("$")[0] + f"${len(column.categories)}")
    choices.add(f"{letters(place)}{READY_ROWS[0]}:{letters(place)}{READY_ROWS[-1]}")
    sheet.add_data_validation(choices)
    # MATCH would ignore case and obey wildcards. With no match the sum is 0, the unknown code.
    # As text, a true cell is 1 in LibreOffice, and a word of its own language in Excel.
    text = f'IF(ISLOGICAL({typed}),IF({typed},"True","False"),TRIM({typed}&""))'
    return f"SUMPRODUCT(EXACT({names},{text})*{numbers})"


def _answers(model: Portable, formulas: Formulas, row: list[str]) -> list[str]:
    answers = formulas.translated(model.graph, row, model.answer)
    if model.classes:
        first = len(model.inputs) + 2
        chances = span([cell(first), cell(first + len(answers) - 1)])
        answers = [
            f"INDEX({formulas.table(model.classes)},MATCH(MAX({chances}),{chances},0))",
            *answers,
        ]
    typed = span([cell(1), cell(len(model.inputs))])
    return [f'IF(COUNTA({typed})=0,"",{answer})' for answer in answers]


def _format(column: Input) -> str:
    """A category's cell is text, so that 007 and 1-2 stay as they were typed."""
    return "@" if column.categories else "yyyy-mm-dd" if column.is_date else "General"


def _add_header(sheet: Any, names: list[str], n_working: int) -> None:
    for place, name in enumerate(names, 1):
        heading = _text(sheet.cell(HEADER_ROW, place), name)
        heading.font, heading.alignment = Font(bold=True), Alignment(wrap_text=True)
        sheet.column_dimensions[letters(place)].width = min(max(len(name) + 2, 12), 30)
    _text(sheet.cell(HEADER_ROW, len(names) + 1), "working")
    first, last = letters(len(names) + 1), letters(len(names) + n_working)
    sheet.column_dimensions.group(first, last, hidden=True)
    sheet.freeze_panes = f"A{READY_ROWS[0]}"


def _add_constants(book: Any, formulas: Formulas) -> None:
    weights, tables = book.create_sheet(WEIGHTS), book.create_sheet(TABLES)
    for unit in formulas.weights:
        weights.append(unit)
    for place, table in enumerate(formulas.tables, 1):
        for line, value in enumerate(table, 1):
            if isinstance(value, str):
                _text(tables.cell(line, place), value)
            else:
                tables.cell(line, place, value)


def _text(target: Any, text: str) -> Any:
    """Store `text` as text, even if it starts with `=` or spells an error."""
    target.value = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    target.data_type, target.quotePrefix = "s", True
    return target
