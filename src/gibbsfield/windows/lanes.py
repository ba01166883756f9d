"""Single-precision arithmetic for numba on eight numbers at once, one in each lane.

The order of every sum is fixed, so each processor computes the same bits.
"""

from typing import Any

from llvmlite import ir
from numba import types

from gibbsfield.sampling.vectors import intrinsic

LANES = 8  # a register of AVX2
RUN = 64  # the numbers in a vector of `vectors.load_numbers`


@intrinsic
def add_lanes(typing: Any, target: Any, place: Any, source: Any, row: Any, factor: Any) -> Any:
    """target[place] += factor · source[row], for contiguous float32 arrays of rows of LANES."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = ir.VectorType(ir.FloatType(), LANES)

        def address(at: int) -> Any:
            array = context.make_array(signature.args[at])(context, builder, arguments[at])
            index = context.cast(builder, arguments[at + 1], signature.args[at + 1], types.int64)
            return builder.gep(builder.bitcast(array.data, lanes.as_pointer()), [index])

        scale = context.cast(builder, arguments[4], factor, types.float32)
        scales = lanes(None)
        for lane in range(LANES):
            scales = builder.insert_element(scales, scale, ir.IntType(32)(lane))
        added = builder.fmul(builder.load(address(2), align=4), scales)
        builder.store(builder.fadd(builder.load(address(0), align=4), added), address(0), align=4)

    return types.void(target, place, source, row, factor), emit


def _on_runs(instruction: str) -> Any:
    """An operation on two vectors, each read as RUN float32."""

    def operate(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            run = ir.VectorType(ir.FloatType(), RUN)
            numbers = (builder.bitcast(each, run) for each in arguments)
            return builder.bitcast(getattr(builder, instruction)(*numbers), arguments[0].type)

        return left(left, right), emit

    return intrinsic(operate)


add_runs = _on_runs("fadd")
multiply_runs = _on_runs("fmul")
