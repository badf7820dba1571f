"""Runs an exported file as its users would, on a data frame.

Each runner returns a row of numbers for each of the frame's, and the labels if there are classes.
"""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.formula.translate import Translator
from openpyxl.utils.escape import unescape

from fastnn.exports.spreadsheet import HEADER_ROW, READY_ROWS

STRICT_C = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
PYTHON_CALLER = """
import json, runpy, sys
predict = runpy.run_path(sys.argv[1])["predict"]
json.dump([predict(row) for row in json.load(sys.stdin)], sys.stdout)
"""


def cells(frame, model):
    """Rows of the model's inputs, with None for a gap."""
    chosen = frame[[column.name for column in model.inputs]].astype(object)
    return chosen.where(chosen.notna(), None).to_numpy().tolist()


def days(moment):
    return np.nan if moment is None else (moment - pd.Timestamp(0)) / pd.Timedelta(days=1)


def onnx(path, model, frame):
    pytest.importorskip("onnx").checker.check_model(path, full_check=True)
    session = pytest.importorskip("onnxruntime").InferenceSession(path)
    feed, columns = {}, zip(*cells(frame, model), strict=True)
    for column, declared, values in zip(model.inputs, session.get_inputs(), columns, strict=True):
        if column.categories:
            feed[column.name] = np.array(["" if v is None else str(v) for v in values], object)
        else:
            dtype = {"tensor(double)": np.float64, "tensor(float)": np.float32}[declared.type]
            feed[column.name] = np.array(
                list(map(days, values)) if column.is_date else values, dtype
            )
    targets = session.run([target.name for target in model.targets], feed)
    if model.targets[0].categories:
        return session.run(None, feed)[1], targets[0].tolist()
    return np.column_stack(targets), None


def call_python(path, rows):
    command = [sys.executable, "-I", "-S", "-W", "error", "-c", PYTHON_CALLER, path]
    text = json.dumps(rows, default=str)
    return subprocess.run(command, input=text, capture_output=True, text=True)


def python(path, model, frame):
    names = [column.name for column in model.inputs]
    done = call_python(path, [dict(zip(names, row, strict=True)) for row in cells(frame, model)])
    assert done.returncode == 0, done.stderr
    answers, targets = json.loads(done.stdout), [target.name for target in model.targets]
    if model.targets[0].categories:
        chances = [list(list(answer.values())[1].values()) for answer in answers]
        return np.array(chances), [str(answer[targets[0]]) for answer in answers]
    return np.array([[answer[name] for name in targets] for answer in answers]), None


def run_c(folder, main, *others):
    """What a program prints."""
    compiler = shutil.which("cc") or pytest.skip("there is no C compiler")
    (folder / "main.c").write_text(main)
    command = [compiler, *STRICT_C, "main.c", *others, "-lm", "-o", "main"]
    compiled = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
    return subprocess.check_output([folder / "main"])


def c(path, model, frame):
    name, has_classes = path.stem, bool(model.targets[0].categories)

    def literal(column, value):
        if value is None:
            return "NULL" if column.categories else "NAN"
        if column.categories:
            return '"' + "".join(f"\\{byte:03o}" for byte in str(value).encode()) + '"'
        if column.is_date:
            return f"{name}_days({value.year}, {value.month}, {value.day}) + {days(value) % 1!r}"
        return repr(value)

    rows = [", ".join(map(literal, model.inputs, row)) for row in cells(frame, model)]
    call = f"{name}_predict(&rows[r], answers)"
    main = f"""
        #include <math.h>
        #include <stdio.h>
        #define {name.upper()}_DECLARATIONS_ONLY
        #include "{path.name}"
        int main(void) {{
            struct {name}_row rows[] = {{{", ".join(f"{{{row}}}" for row in rows)}}};
            double answers[{name.upper()}_OUTPUTS];
            for (int r = 0; r < {len(rows)}; r++) {{
                {f'printf("%s", {name}_outputs[{call}])' if has_classes else call};
                putchar(0);
                for (int i = 0; i < {name.upper()}_OUTPUTS; i++) printf("%.17g ", answers[i]);
                putchar(0);
            }}
        }}\n"""
    printed = run_c(path.parent, main, path.name).decode().split("\0")
    numbers = np.array([line.split() for line in printed[1::2]], float)
    return numbers, printed[:-1:2] if has_classes else None


def typed_in(path, model, frame):
    """A copy of the workbook with its first row filled down, and the frame typed into it."""
    book = openpyxl.load_workbook(path)
    sheet = book.active
    formulas = [
        (cell, Translator(cell.value, cell.coordinate))
        for cell in sheet[READY_ROWS[0]][len(model.inputs) :]
    ]
    sheet.delete_rows(READY_ROWS[0], len(READY_ROWS))
    for line, row in enumerate(cells(frame, model), READY_ROWS[0]):
        for place, value in enumerate(row, 1):
            if isinstance(value, str):
                sheet.cell(line, place, value).data_type = "s"
            else:
                sheet.cell(line, place, value)
        for cell, formula in formulas:
            sheet.cell(line, cell.column, formula.translate_formula(f"{cell.column_letter}{line}"))
    book.save(typed := path.with_name("typed.xlsx"))
    return typed


def evaluated(path, model, frame):
    """The workbook's cells of answers."""
    evaluator = pytest.importorskip("formulas").ExcelModel()
    values = {
        found[1]: value.value[0, 0]
        for key, value in evaluator.loads(str(typed_in(path, model, frame)))
        .finish()
        .calculate()
        .items()
        if (found := re.search(r"MODEL'!([A-Z]+\d+)$", str(key)))
    }
    header = openpyxl.load_workbook(path).active[HEADER_ROW]
    answers = header[len(model.inputs) :][: len(model.targets) + len(model.targets[0].categories)]
    lines = range(READY_ROWS[0], READY_ROWS[0] + len(frame))
    return np.array([[values[f"{a.column_letter}{n}"] for a in answers] for n in lines], object)


def xlsx(path, model, frame):
    table = evaluated(path, model, frame)
    if model.targets[0].categories:
        return table[:, 1:].astype(float), list(map(unescape, table[:, 0]))
    return table.astype(float), None


RUNNERS = {".onnx": onnx, ".py": python, ".c": c, ".xlsx": xlsx}


def run(path, model, frame):
    return RUNNERS[path.suffix](path, model, frame)
