"""Run the fits that the results file lacks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.fitting import results
from bench.fitting.catalogue import Table
from bench.fitting.contenders import CONTENDERS, measure
from bench.fitting.results import Record
from bench.fitting.tables import splits


def run(
    tables: Sequence[Table], contenders: Sequence[str], folder: Path | None, path: Path
) -> Iterator[Record]:
    done = results.read(path)
    for table in tables:
        for number, split in enumerate(splits(table, folder)):
            for name in contenders:
                earlier = done.get((table.name, name), {}).get(number, {})
                if "error" in earlier or table.task not in CONTENDERS[name].tasks:
                    continue
                record = {"table": table.name, "contender": name, "split": number}
                try:
                    record |= {"test_rows": len(split.test), **measure(name, split)}
                except ImportError:
                    raise
                # The report counts a failure as a loss, and the next run tries it again.
                except Exception as error:
                    record["failure"] = f"{type(error).__name__}: {error}"
                results.append(path, record)
                yield record
