"""The innermost loop of a matrix product (Goto and van de Geijn, 2008), in vector instructions.

LLVM does not find this form from plain loops. Nothing here checks bounds: callers pad their matrices to whole tiles.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats = NDArray[np.float32]
ROWS, COLUMNS = 6, 16  # their sums fill 12 of the 16 vector registers

# Full fast-math would assume that there is no NaN, and a run that diverges must show one.
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


@intrinsic
def tile(_: Any, a: Any, b: Any, out: Any, top: Any, left: Any) -> tuple[Any, Callable[..., None]]:
    """Sets the tile of `out` at [top, left] to that of `a @ b`. The rows of `b` and `out` must be contiguous.

    The matrices are float32, or int32 in which each cell of `a` and `b` is two 16-bit neighbours of the sum.
    """
    int32, int64 = ir.IntType(32), ir.IntType(64)
    integers = a.dtype == types.int32
    number = int32 if integers else ir.FloatType()
    vector = ir.VectorType(number, 8)

    def add_product(builder: ir.IRBuilder, total: Any, x: Any, y: Any) -> Any:
        if not integers:
            return builder.fadd(total, builder.fmul(x, y, flags=["contract"]), flags=["contract"])
        shorts = ir.VectorType(ir.IntType(16), 16)
        kind = ir.FunctionType(vector, [shorts, shorts])
        dots = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pmadd.wd")
        return builder.add(total, builder.call(dots, [builder.bitcast(x, shorts), builder.bitcast(y, shorts)]))

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        a, b, out = (context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3))
        rows = [builder.add(arguments[3], int64(i)) for i in range(ROWS)]
        halves = [builder.add(arguments[4], int64(j)) for j in range(0, COLUMNS, 8)]

        def cell(matrix: Any, row: Any, column: Any, kind: Any) -> Any:
            down, across = cgutils.unpack_tuple(builder, matrix.strides)
            offset = builder.add(builder.mul(row, down), builder.mul(column, across if matrix is a else int64(4)))
            return cgutils.pointer_add(builder, matrix.data, offset, kind.as_pointer())

        totals = [[cgutils.alloca_once_value(builder, vector(None)) for _ in halves] for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(a.shape, 1)) as loop:
            columns = [builder.load(cell(b, loop.index, half, vector), align=4) for half in halves]
            for row, line in zip(rows, totals, strict=True):
                one = builder.insert_element(vector(None), builder.load(cell(a, row, loop.index, number)), int32(0))
                repeated = builder.shuffle_vector(one, one, ir.VectorType(int32, 8)(None))
                for total, column in zip(line, columns, strict=True):
                    builder.store(add_product(builder, builder.load(total), repeated, column), total)
        for row, line in zip(rows, totals, strict=True):
            for half, total in zip(halves, line, strict=True):
                builder.store(builder.load(total), cell(out, row, half, vector), align=4)

    return types.void(a, b, out, types.int64, types.int64), emit
