"""From kernel functions to object code."""

import os
import re
from collections.abc import Callable
from typing import Any

import llvmlite
import numba

from fastnn.errors import FastnnError, InputError
from fastnn.lanes import processors
from fastnn.lanes.fingerprint import is_library
from fastnn.lanes.llvm import octets as octets  # defines its operations
from fastnn.lanes.llvm import solo as solo
from fastnn.lanes.llvm import team as team
from fastnn.lanes.llvm.assembly import assembled
from fastnn.lanes.llvm.collecting import collect_ir
from fastnn.lanes.llvm.fields import define_opener
from fastnn.lanes.llvm.internals import NumbaError
from fastnn.lanes.structs import Format


def llvm_ir(entry: Callable[..., None], name: str, inline_all: bool, form: Format) -> str:
    """As `collect_ir`. A failure is a rule's fault only if Numba found it in the user's code."""
    try:
        return collect_ir(entry, name, inline_all, shelf=form)
    except FastnnError:
        raise
    except Exception as error:
        places = re.findall(r'File "(.*)", line (\d+)', str(error))
        for file, line in places if isinstance(error, NumbaError) else ():
            if not is_library(os.path.abspath(file)):  # Numba shortens paths below the folder
                raise InputError(
                    f"the rule does not compile: {_cause(error)} ({file}, line {line}); on lanes, "
                    "use select() in place of if, and the functions of fastnn.lanes in place of "
                    "math and **; `fastnn check-rule` often says more"
                ) from error
        raise FastnnError(
            f"fastnn cannot compile its own kernels with Numba {numba.__version__} and llvmlite "
            f"{llvmlite.__version__}, so install the versions that it asks for: "
            f"{type(error).__name__}: {_cause(error)}"
        ) from error


def body_ir(
    body: Callable[[Any], None], struct: type, form: Format, static: tuple[int, ...] = ()
) -> str:
    """For a CPU. With a `static` table, it serves that one shape."""
    open_struct = define_opener(struct, form, static)

    def entry(memory: int, table: int, count: int, size: int) -> None:
        for index in range(count):
            body(open_struct(memory + index * size, table, 0))

    # On AVX-512, LLVM aborts the process when a mask of one lane is passed to a function.
    return llvm_ir(entry, "fastnn_body", form.width == 1, form)


def object_code(
    body: Callable[[Any], None], struct: type, form: Format, static: tuple[int, ...] = ()
) -> bytes:
    return assembled(body_ir(body, struct, form, static), processors.current(), bool(static))


def _cause(error: Exception) -> str:
    """Numba's report runs to pages. The cause stands just before the first place that it names."""
    lines = [line.strip() for line in str(error).partition('File "')[0].splitlines()]
    causes = ("Unknown attribute", "Untyped global", "Cannot ", "No implementation", "Invalid use")
    found = [i for i, line in enumerate(lines) if any(cause in line for cause in causes)]
    return " ".join(lines[found[-1] if found else 0 :][:3]).strip()
