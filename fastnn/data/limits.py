"""How much data fastnn takes. Readers ask here before they allocate."""

from fastnn.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_FILE_BYTES = 2**30


def check_bytes(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{name} takes {size / 2**30:.1f} GiB and the limit is "
            f"{MAX_FILE_BYTES / 2**30:g} GiB; use a sample of the rows"
        )


def check_size(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns and the limit is {MAX_COLUMNS:,}; use fewer columns"
        )
    fitting = min(MAX_ROWS, MAX_CELLS // max(columns, 1))
    if rows > fitting:
        raise InputError(
            f"{name} has {rows:,} rows and the limit with {columns:,} columns is {fitting:,}; "
            "use a sample of the rows"
        )
