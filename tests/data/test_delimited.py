import numpy as np
import pandas as pd
import pytest

from tests.data.support import names, raw, refusal

HEADER = "dose,mass,metal,yield\n"
BODY = "-1.5,1200.5,iron,0.25\n2,980,zinc,0.5\n3.25,15000,iron,0.75\n4,7.125,zinc,0.125\n"
CLEAN = HEADER + BODY
X = [[-1.5, 1200.5, 1, 0], [2, 980, 0, 1], [3.25, 15000, 1, 0], [4, 7.125, 0, 1]]
Y = [[0.25], [0.5], [0.75], [0.125]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"').replace("15000", '"15,000"'),
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("15000", "15.000"),
    "thousands spaces": EUROPEAN.replace("15000", "15\N{NO-BREAK SPACE}000"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "fortran exponent": CLEAN.replace("980", "9.8D+02"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN[:-1],
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n \t\n"),
    "spaces round cells": CLEAN.replace(",", " , "),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters in rows": HEADER + BODY.replace("\n", ",\n"),
    "title": "Trial 7\n" + CLEAN,
    "padded title": "Trial 7,,,\n,,,\n" + CLEAN,
    "title with commas": "Trial 7, May, 2024\n" + CLEAN,
    "metadata": "Target,yield\nRun,7\n\n" + CLEAN,
    "group header": "Settings,,Results,\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "comments": "# made by the rig\n" + CLEAN + "# end\n",
    "savetxt header": "# " + CLEAN,
}


@pytest.mark.parametrize("target", ["yield", "4"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_alike_however_it_was_saved(write, form, target):
    dataset = raw(write(SAVED_AS[form]), target=target)
    assert (dataset.x.tolist(), dataset.y.tolist()) == (X, Y)
    assert names(dataset.inputs) == ["dose", "mass", "metal=iron", "metal=zinc"]
    assert dataset.dropped_rows == 0


@pytest.mark.parametrize("above", ["", "Trial 7\n", "\ufeff"])
def test_a_table_without_a_header_keeps_its_first_row(write, above):
    path = write(above + BODY + "\n", "lab.data")
    assert raw(path, target=4).x.tolist() == X
    assert "no header" in refusal(path, target="yield")


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#WERT!"])
def test_a_spreadsheet_error_in_the_first_cell_is_no_comment(write, error):
    path = write(BODY.replace("-1.5", error))
    assert "line 1" in refusal(path, target=4)
    dataset = raw(path, target=4, header=0, drop_missing=True)
    assert (dataset.x.tolist(), dataset.dropped_rows) == (X[1:], 1)


def test_numbers_keep_every_bit(write):
    values = np.random.default_rng(0).normal(size=(200, 2)) * [1e-20, 1e20]
    rows = "".join(f"{np.format_float_positional(a)},{b!r}\n" for a, b in values.tolist())
    dataset = raw(write("a,b\n" + rows), target="b")
    assert np.hstack([dataset.x, dataset.y]).tolist() == values.tolist()


def test_the_row_labels_that_pandas_writes_are_no_input(write):
    text = pd.read_csv(write(CLEAN)).to_csv()
    assert raw(write(text), target="yield").x.tolist() == X


def test_decimal_commas_may_first_appear_late(write):
    path = write("a;b\n" + "1;2\n" * 20_000 + "1,5;2,25\n")
    assert raw(path, target="b").y[-1] == 2.25


def test_another_encoding_is_asked_for_and_then_read(write):
    for encoding in ("cp1252", "utf-16"):
        path = write(CLEAN.replace("dose", "dose µg").encode(encoding))
        assert 'encoding="' in refusal(path, target="yield")
        assert raw(path, target="yield", encoding=encoding).inputs[0].name == "dose µg"


@pytest.mark.parametrize(("decimal", "value"), [("comma", 1.25), ("point", 1250)])
def test_a_doubtful_decimal_mark_is_asked_for(write, decimal, value):
    path = write("a;b\n1,250;3\n2,500;4\n")
    assert "line 2: '1,250' could have a decimal mark" in refusal(path, target="b")
    assert raw(path, target="b", decimal=decimal).x[0] == value


def test_a_doubtful_header_is_asked_for(write):
    path = write("400,410,fat\n1.5,2,3.5\n2.5,4,1.5\n")
    assert "line 1 could be column names" in refusal(path, target=3)
    assert raw(path, target=3, header=1).x.tolist() == [[1.5, 2], [2.5, 4]]
    assert names(raw(path, target="fat").inputs) == ["400", "410"]


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        ("", "is missing"),
        ("NA", "is missing"),
        ("#DIV/0!", "is missing"),
        ("inf", "not finite"),
        ("1e999", "not finite"),
        ("98o", "'98o' is not a number"),
        ("<5", "'<5' is not a number"),
        ("1_0", "'1_0' is not a number"),
    ],
)
def test_a_bad_cell_is_named_and_dropped_only_on_request(write, cell, fault):
    path = write("Trial 7\n\n" + CLEAN.replace("\n2,980", f"\n\n2,{cell}"))
    message = refusal(path, target="yield")
    assert "line 6, column 'mass'" in message and fault in message
    assert "drop_missing=True" in message
    dataset = raw(path, target="yield", drop_missing=True)
    assert (dataset.x.tolist(), dataset.dropped_rows) == ([X[0], *X[2:]], 1)
    assert len(raw(path, target="yield", drop="mass").x) == 4


def test_a_message_cuts_an_endless_column_name_short(write):
    message = refusal(write(CLEAN.replace("mass", "m" * 5000).replace("980", "98o")), target=4)
    assert "line 3, column 'mmm" in message and len(message) < 1000


def test_lines_are_counted_through_quoted_line_breaks(write):
    path = write('note,a,b\n"two\nlines",1,2.5\nx,,3.5\n')
    assert "line 4, column 'a'" in refusal(path, target="b", drop="note")


@pytest.mark.parametrize("cell", ['"9,8"', '"9,800"', "(980)", "980-"])
def test_an_oddly_spelt_number_is_neither_guessed_nor_dropped(write, cell):
    path = write(CLEAN.replace("980", cell).replace("1200.5", "1.5"))
    assert "line 3, column 'mass'" in refusal(path, target="yield", drop_missing=True)


@pytest.mark.parametrize("delimiter", ["\t", ",", ", ", ";", "|"])
def test_numbers_inside_names_do_not_make_spaces_the_delimiter(write, delimiter):
    text = CLEAN.replace("iron", "alloy 6061 T").replace("zinc", "alloy 7075 T")
    assert raw(write(text.replace(",", delimiter)), target=4).x.tolist() == X


def test_a_table_of_words_loses_no_rows_above_a_stray_number(write):
    path = write("size,kind\n" + "small,u\nlarge,v\n\n" * 5 + "2,u\nsmall,v\n")
    assert len(raw(path, target=2, categorical=1).x) == 12


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "a header but no rows"),
        (HEADER + "mg,g,name,%\n" + BODY, "line 2 has no numbers, like a row of units"),
        (CLEAN + "1,2,iron,3,4\n", "line 6 has more cells"),
        (HEADER + BODY * 2000 + "1,2,iron,3,4,5,6\n", "line 8002 has more cells"),
        (EUROPEAN.replace(";", ","), "line"),
        (CLEAN + "1,2\n", "line 6, column 'metal': the value is missing"),
        (CLEAN + '1,"2,iron,3\n' + BODY, "line 6: a quote never closes"),
        (CLEAN.replace("980", "9\x0080"), "line 3 holds a NUL byte"),
        (CLEAN.replace("mass", "dose"), "2 columns named 'dose'"),
        (CLEAN + "Total,17187.625,,1.625\n", "line 6 ('Total') sums up"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_broken_table_names_its_cause(write, content, cause):
    assert cause in refusal(write(content), target=4)


def test_what_is_not_a_table_names_its_cause(write, tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.csv")
    assert "a folder" in refusal(tmp_path)
    assert "save lab.ods as CSV" in refusal(write("PK", "lab.ods"))
