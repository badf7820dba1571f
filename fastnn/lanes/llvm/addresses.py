"""What ordinary `@njit` code needs in order to call a kernel by its address."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from fastnn.lanes.values import address_of as address_of

_I64 = ir.IntType(64)


@overload(address_of, strict=False)
def _address_of(array: Any) -> Any:
    return lambda array: types.int64(array.ctypes.data)


@intrinsic
def call_kernel(context: Any, address: Any, memory: Any, table: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kernel = builder.inttoptr(
            values[0], ir.FunctionType(ir.VoidType(), [_I64] * 4).as_pointer()
        )
        builder.call(kernel, [*values[1:], _I64(1), _I64(0)])

    return types.void(address, memory, table), emit


@intrinsic
def read_clock(context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(builder.inttoptr(values[0], ir.FunctionType(_I64, []).as_pointer()), [])

    return types.int64(address), emit


@intrinsic
def claim(context: Any, address: Any) -> Any:
    """Add 1 to a counter atomically, and return what it was."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counter = builder.inttoptr(values[0], _I64.as_pointer())
        return builder.atomic_rmw("add", counter, _I64(1), "monotonic")

    return types.int64(address), emit
