"""Compile a circuit to straight-line machine code, which keeps its wires in registers.

LLVM is called through llvmlite, in about a hundredth of a second; numba would take over a second.
Every processor computes the same bits, whatever the width of its vectors.
"""

from functools import lru_cache
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features

from gibbsfield.sampling.circuit import Circuit
from gibbsfield.sampling.vectors import WORDS, intrinsic

_KEPT = 128  # circuits; a process often returns to a θ, and both bounds often have one circuit
# With more gates than this, the wires of a whole cell overflow AVX2's registers into memory, and
# half a cell at a time is faster.
_FEW_GATES = 150

# A pass of the loop updates `width` words of one cell. Every index counts 64-bit words.
# Wires that do not fit the registers go on the stack. Were it not aligned, one could lie across
# two pages, and the code would run at half speed in some processes.
_FUNCTION = """
define void @update(ptr %state, i64 %stride, ptr %cells, i64 %count, ptr %offsets,
                    ptr %noise, ptr %ties) nounwind alignstack(64) {{
start:
  {offsets}
  %words = mul i64 %count, {words}
  br label %loop
loop:
  %done = phi i64 [0, %start], [%next, %loop]
  %position = udiv i64 %done, {words}
  %word = urem i64 %done, {words}
  %cell.at = getelementptr i64, ptr %cells, i64 %position
  %cell = load i64, ptr %cell.at
  %cell.start = mul i64 %cell, %stride
  %cell.word = add i64 %cell.start, %word
  %home = getelementptr i64, ptr %state, i64 %cell.word
  %digits = getelementptr [{noise_words} x i64], ptr %noise, i64 %position, i64 %word
  {gates}
  %below.at = getelementptr i64, ptr %home, i64 %offset0
  store {vector} {below}, ptr %below.at, align 8
  %tied.at = getelementptr i64, ptr %ties, i64 %done
  store {vector} {tied}, ptr %tied.at, align 8
  %next = add i64 %done, {width}
  %more = icmp ult i64 %next, %words
  br i1 %more, label %loop, label %stop
stop:
  ret void
}}
"""


@intrinsic
def run_circuit(
    typing: Any,
    address: Any,
    state: Any,
    stride: Any,
    cells: Any,
    count: Any,
    offsets: Any,
    noise: Any,
    ties: Any,
) -> Any:
    """From a kernel, run the code at `address` on the first `count` > 0 of `cells`.

    Cell c starts at state[c · stride]. From there `offsets` lead to the plane that takes the lanes
    `below`, and then to each neighbour's bit. The i-th cell reads noise[i, digit, word], and
    writes ties[i, word].
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args[1:], arguments[1:], strict=True)
        ]
        function = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), values)

    number = types.int64
    return types.void(number, state, number, cells, number, offsets, noise, ties), emit


class MachineCode:
    """A compiled circuit. Its `address` is good for as long as this object lives."""

    def __init__(self, circuit: Circuit, processor: str, features: str) -> None:
        whole_cells = len(circuit.gates) <= _FEW_GATES or "+avx512f" in features
        module = llvm.parse_assembly(_assembly(circuit, WORDS if whole_cells else WORDS // 2))
        target = llvm.Target.from_triple(llvm.get_process_triple())
        machine = target.create_target_machine(processor, features, jit=True)
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        self.address = self._engine.get_function_address("update")


@lru_cache(_KEPT)
def compiled(circuit: Circuit) -> MachineCode:
    """Code for the processor that numba compiles for, which numba's settings can change."""
    settings: Any = config  # its names are made at run time
    processor = settings.CPU_NAME or llvm.get_host_cpu_name()
    features = get_host_cpu_features() if settings.CPU_FEATURES is None else settings.CPU_FEATURES
    return MachineCode(circuit, processor, features)


def _assembly(circuit: Circuit, width: int) -> str:
    vector = f"<{width} x i64>"
    outputs = [f"%wire{i}" for i in range(len(circuit.gates))]
    wires = ["zeroinitializer", "splat (i64 -1)", *outputs]
    lines = []
    for wire, (operation, first, second) in zip(outputs, circuit.gates, strict=True):
        if operation == "neighbour":
            lines.append(f"{wire}.at = getelementptr i64, ptr %home, i64 %offset{1 + first}")
            lines.append(f"{wire} = load {vector}, ptr {wire}.at, align 8")
        elif operation == "noise":
            lines.append(f"{wire}.at = getelementptr i64, ptr %digits, i64 {first * WORDS}")
            lines.append(f"{wire} = load {vector}, ptr {wire}.at, align 8")
        else:
            lines.append(f"{wire} = {operation} {vector} {wires[first]}, {wires[second]}")
    operations = [gate.operation for gate in circuit.gates]
    offsets = []
    for i in range(1 + operations.count("neighbour")):
        offsets.append(f"%offset{i}.at = getelementptr i64, ptr %offsets, i64 {i}")
        offsets.append(f"%offset{i} = load i64, ptr %offset{i}.at")
    return _FUNCTION.format(
        offsets="\n".join(offsets),
        gates="\n".join(lines),
        below=wires[circuit.below],
        tied=wires[circuit.tied],
        noise_words=operations.count("noise") * WORDS,
        words=WORDS,
        width=width,
        vector=vector,
    )
