"""Random tables, saved in random ways, are read rightly or refused: never misread."""

import csv
import io
import random

from fastnn.errors import InputError
from tests.data.support import raw

CASES = 400
WORDS = ["red", "dark blue", "type 2 b", "a, b", "x;y", 'the "best"', "µ-7", "St. 12,5 B"]
TITLES = [[], [], [["Results"]], [["Run 7, May"], []], [["Date", "2024-05-01"], []], [["# note"]]]


def random_column(rng, rows):
    if rng.random() < 0.25:
        return rng.sample(WORDS, 2) * (rows // 2)
    size, digits = rng.choice([1, 10, 5000]), rng.choice([0, 1, 3, 5])
    return [round(rng.uniform(-size, size), digits) for _ in range(rows)]


def random_file(rng):
    rows = rng.choice([4, 6, 20])
    columns = [random_column(rng, rows) for _ in range(rng.randint(1, 4))]
    columns.append([row + 0.25 for row in range(rows)])
    mark, text = rng.choice(".,"), io.StringIO()
    writer = csv.writer(
        text,
        delimiter=rng.choice(",;\t| "),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n", "\n\n"]),
    )
    if rng.random() < 0.7:
        writer.writerows([*rng.choice(TITLES), [f"col {name}" for name in "abcde"[: len(columns)]]])
    for row in zip(*columns, strict=True):
        writer.writerow(
            cell if cell in WORDS else repr(cell).removesuffix(".0").replace(".", mark)
            for cell in row
        )
    return text.getvalue(), columns


def units(column):
    if column[0] not in WORDS:
        return [column]
    return [[float(cell == word) for cell in column] for word in sorted(set(column))]


def test_no_table_is_misread(write):
    read = 0
    for seed in range(CASES):
        content, columns = random_file(random.Random(seed))
        try:
            dataset = raw(write(content), target=len(columns))
        except InputError:
            continue
        expected = [unit for column in columns for unit in units(column)]
        assert [*dataset.x.T.tolist(), *dataset.y.T.tolist()] == expected, content
        read += 1
    assert read > 0.95 * CASES
