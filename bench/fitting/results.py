"""The results file: a line of JSON for each fit. It is only appended to, so runs can share it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Record = dict[str, Any]
# The records of each table and contender, by the number of their split.
Results = dict[tuple[str, str], dict[int, Record]]


def read(path: Path) -> Results:
    results: Results = {}
    for line in path.read_text().splitlines() if path.exists() else ():
        record = json.loads(line)
        key = record["table"], record["contender"]
        if record.get("forget"):
            results.pop(key, None)
        else:
            results.setdefault(key, {})[record["split"]] = record
    return results


def append(path: Path, record: Record) -> None:
    with path.open("a") as file:
        file.write(json.dumps(record) + "\n")


def forget(path: Path, tables: Iterable[str], contenders: Iterable[str]) -> None:
    """Void all these fits at once, so that a run that is cut short mixes no old ones with new."""
    for table in tables:
        for contender in contenders:
            append(path, {"table": table, "contender": contender, "forget": True})
