"""Vectors of 16 numbers, for compiled code. Numba does not vectorise loops as short as that.

`row_of` and `set_row` take a contiguous array as rows of 16, whatever its shape, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

LANES = 16

# Numba's hints ask callers for an intrinsic's first argument, which Numba itself supplies.
intrinsic: Any = extending.intrinsic


class _Vector(types.Type):
    """A row of an array in a register."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _row_pointer(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    data = context.make_array(kinds[0])(context, builder, values[0]).data
    row = context.cast(builder, values[1], kinds[1], types.intp)
    rows = builder.bitcast(data, context.get_value_type(_Vector(kinds[0].dtype)).as_pointer())
    return builder.gep(rows, [row])


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(lanes))


@intrinsic
def row_of(_: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature.args, values), align=1)

    return _Vector(array.dtype)(array, row), emit


@intrinsic
def set_row(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _row_pointer(context, builder, signature.args, values), align=1)

    return types.none(array, row, vector), emit


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        (sums,) = values
        for distance in (8, 4, 2, 1):
            sums = builder.fadd(sums, _shuffled(builder, sums, [lane ^ distance for lane in range(LANES)]))
        return builder.extract_element(sums, cgutils.int32_t(0))

    return vector.dtype(vector), emit


@intrinsic
def where_positive(_: Any, signs: Any, chosen: Any, others: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        is_positive = builder.fcmp_ordered(">", values[0], values[0].type([0.0] * LANES))
        return builder.select(is_positive, values[1], values[2])

    return signs(signs, chosen, others), emit


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """An operator between a vector and another, or a number."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            vector, other = values
            if right != left:
                number = context.cast(builder, other, right, left.dtype)
                other = builder.insert_element(vector, number, cgutils.int32_t(0))
                other = _shuffled(builder, other, [0] * LANES)
            return getattr(builder, instruction)(vector, other, flags=["contract"])

        return left(left, right), emit

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, _Vector) else None)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")


@numba.njit(_nrt=False, forceinline=True)  # type: ignore[call-overload]
def add_to_row(array: NDArray[Any], row: int, vector: Any) -> None:
    set_row(array, row, row_of(array, row) + vector)


@numba.njit
def zero_rows(count: int) -> NDArray[np.float32]:
    """Rows that each fill one cache line. One that straddles two is slow to read back."""
    spare = np.zeros((count + 1) * LANES, np.float32)
    first = -np.int64(spare.ctypes.data // 4) % LANES
    return spare[first : first + count * LANES].reshape(count, LANES)
