"""Vectors of 64-bit words for numba, and random streams that live in them.

LLVM lowers each vector to the registers that the processor has, so every machine computes the
same bits. Loads and stores take a uint64 array and the index of the first word; they check no
bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.extending import models, overload, register_model

WORDS = 8  # 512 bits: a cache line, and the widest register of any processor
_WORD = ir.IntType(64)

# Kernels call an intrinsic without its first parameter, which numba's own annotations miss.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

# For kernels that allocate nothing. numba then counts no references to the arrays that they hand
# on, which in an inner loop can take longer than the work.
_BARE: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
bare_kernel = njit(cache=True, **_BARE)
inlined = njit(inline="always", **_BARE)


class Vector(types.Type):
    """numba's type for `words` 64-bit words, which operators act on one by one."""

    def __init__(self, words: int) -> None:
        self.words = words
        super().__init__(name=f"Vector{words}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_WORD, vector.words))


def aligned(words: int) -> np.ndarray:
    """Zeroed words that start on a cache line."""
    memory = np.zeros(words + WORDS, np.uint64)
    skipped = -memory.ctypes.data // memory.itemsize % WORDS
    return memory[skipped : skipped + words]


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _loader(words: int) -> Any:
    def load(typing: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = ir.VectorType(_WORD, words)
            return builder.load(_address(context, builder, signature, arguments, vector), align=8)

        return Vector(words)(array, index), emit

    return intrinsic(load)


load = _loader(WORDS)
load_numbers = _loader(4 * WORDS)  # 64 uint32, for `append_digits`


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], address, align=8)

    return types.void(array, index, vector), emit


@intrinsic
def set_words(typing: Any, vector: Any) -> Any:
    """A whole number whose i-th bit says whether the i-th word is not zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        nonzero = builder.icmp_unsigned("!=", arguments[0], arguments[0].type(None))
        return builder.zext(builder.bitcast(nonzero, ir.IntType(vector.words)), _WORD)

    return types.int64(vector), emit


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(word), emit


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(word), emit


@intrinsic
def match_bytes(typing: Any, array: Any, index: Any, byte: Any) -> Any:
    """A word whose i-th bit says whether the uint8 at `index` + i equals `byte`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), 64)
        found = builder.load(_address(context, builder, signature, arguments, kind), align=1)
        wanted = _splat(builder, context.cast(builder, arguments[2], byte, types.uint8), 64)
        return builder.bitcast(builder.icmp_unsigned("==", found, wanted), _WORD)

    return types.uint64(array, index, byte), emit


@intrinsic
def add_where(typing: Any, array: Any, index: Any, word: Any, amount: Any) -> Any:
    """Add `amount` to the float32 at `index` + i, for each set bit i of `word`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(
            context, builder, signature, arguments, ir.VectorType(ir.FloatType(), 64)
        )
        old = builder.load(address, align=4)
        added = _splat(builder, context.cast(builder, arguments[3], amount, types.float32), 64)
        chosen = builder.bitcast(arguments[2], ir.VectorType(ir.IntType(1), 64))
        builder.store(builder.select(chosen, builder.fadd(old, added), old), address, align=4)

    return types.void(array, index, word, amount), emit


@intrinsic
def append_digits(typing: Any, numbers: Any, array: Any, index: Any, radix: Any) -> Any:
    """Multiply 64 uint32 `numbers` by `radix`, and add to the i-th the uint8 at `index` + i."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, narrow = (ir.VectorType(ir.IntType(bits), 64) for bits in (32, 8))
        source = _address(context, builder, types.void(array, index), arguments[1:], narrow)
        factor = _splat(builder, context.cast(builder, arguments[3], radix, types.uint32), 64)
        scaled = builder.mul(builder.bitcast(arguments[0], wide), factor)
        digits = builder.zext(builder.load(source, align=1), wide)
        return builder.bitcast(builder.add(scaled, digits), arguments[0].type)

    return numbers(numbers, array, index, radix), emit


def _splat(builder: Any, value: Any, length: int) -> Any:
    empty = ir.VectorType(value.type, length)(None)
    single = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, empty, ir.VectorType(ir.IntType(32), length)(None))


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    """Give vectors an operator. A whole number on the right acts on every word."""

    @intrinsic
    def operate(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first, second = arguments
            if not isinstance(right, Vector):
                second = _splat(
                    builder, context.cast(builder, second, right, types.int64), left.words
                )
            return getattr(builder, instruction)(first, second)

        return left(left, right), emit

    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        return (lambda left, right: operate(left, right)) if isinstance(left, Vector) else None


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.add, "add")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")


@njit(cache=True)
def keyed_word(key: np.uint64, counter: int) -> np.uint64:
    """The `counter`-th output of SplitMix64 seeded with `key` (Steele, Lea and Flood 2014)."""
    z = key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@njit(cache=True)
def seed_streams(key: np.uint64, scratch: np.ndarray) -> Any:
    """Start eight streams of Doty-Humphrey's SFC64. They use the key's counters below zero."""
    for i in range(4 * WORDS):
        scratch[i] = keyed_word(key, -2 - i)
    a, b, c = load(scratch, 0), load(scratch, WORDS), load(scratch, 2 * WORDS)
    return a, b, c, load(scratch, 3 * WORDS)


@njit(cache=True)
def advance(streams: Any) -> Any:
    """Return 512 random bits, and the streams after them."""
    a, b, c, counter = streams
    bits = a + b + counter
    return bits, (b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + bits, counter + 1)


@inlined
def fill_noise(streams: Any, noise: np.ndarray, vectors: int) -> Any:
    """Put random bits in the first `vectors` of `noise`, and return the streams after them."""
    for i in range(vectors):
        bits, streams = advance(streams)
        store(noise, i * WORDS, bits)
    return streams
