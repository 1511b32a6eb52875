"""Arithmetic in compiled code on 16 doubles at once, one in each vector lane."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import inner, jit

LANES = 16
TILE = 8
"""The number of genes that move between rows and lanes in one step."""

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)


class _Lanes(types.Type):
    """A numba type with one double per lane, which LLVM fits to the vector registers."""


_lanes = _Lanes(name=f"float64x{LANES}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


def _access(step: int) -> tuple[Any, Any]:
    """Make the operations that read and write 16 doubles from ``step × index`` in an array."""

    def pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        index = context.cast(builder, arguments[1], signature.args[1], types.intp)
        first = builder.gep(data, [builder.mul(index, index.type(step))])
        return builder.bitcast(first, _DOUBLES.as_pointer())

    def read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(pointer(context, builder, signature, arguments), align=8)

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], pointer(context, builder, signature, arguments), align=8)

    return (
        intrinsic(lambda typing, array, index: (_lanes(_packed(array), index), read)),
        intrinsic(lambda typing, array, index, a: (types.void(_packed(array), index, a), write)),
    )


def _packed(array: Any) -> Any:
    """Let only contiguous doubles through, since the lanes ignore an array's strides."""
    if array.layout != "C" or array.dtype != types.float64:
        raise TypeError(f"The lanes need a contiguous array of doubles, not {array}.")
    return array


load, store = _access(LANES)
"""``load(table, row)`` and ``store(table, row, lanes)`` work on a table of shape (n, LANES)."""
load_run, store_run = _access(1)
"""These two work on ``vector[start : start + LANES]`` instead."""


def spread(builder: Any, value: Any, n: int) -> Any:
    """Emit a vector of ``n`` copies of a value."""
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(value.type, n)(ir.Undefined), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, n)(None))


@intrinsic
def every(typing: Any, value: Any) -> Any:
    """Put one value in every lane."""
    return _lanes(types.float64), lambda context, builder, _, given: spread(
        builder, given[0], LANES
    )


def _unary(emit: Callable[[Any, Any], Any]) -> Any:
    """Make an operation on lanes from a function that emits code on their bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _INTEGERS)
        return builder.bitcast(emit(builder, bits), _DOUBLES)

    return intrinsic(lambda typing, a: (_lanes(a), build))


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """Make an operation on two sets of lanes from a function that emits its code."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *arguments)

    return intrinsic(lambda typing, a, b: (_lanes(a, b), build))


def _bits(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * LANES)


def _emit_mantissa(builder: Any, bits: Any) -> Any:
    """Emit the m in [1, 2) of a positive double m × 2^e."""
    return builder.or_(builder.and_(bits, _bits(2**52 - 1)), _bits(1023 << 52))


def _emit_exponent(builder: Any, bits: Any) -> Any:
    """Emit the e of a positive double m × 2^e, as a double."""
    # Placed in the mantissa of 2**52, an integer becomes a double with no conversion instruction.
    raised = builder.or_(builder.lshr(bits, _bits(52)), _bits((1023 + 52) << 52))
    offset = ir.Constant(_DOUBLES, [2.0**52 + 1023] * LANES)
    return builder.fsub(builder.bitcast(raised, _DOUBLES), offset)


add = _binary(ir.IRBuilder.fadd)
multiply = _binary(ir.IRBuilder.fmul)
divide = _binary(ir.IRBuilder.fdiv)
# If the second value is NaN, these two return the first.
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
mantissa_of = _unary(_emit_mantissa)
exponent_of = _unary(_emit_exponent)
subtract = _binary(ir.IRBuilder.fsub)
absolute = _unary(lambda builder, bits: builder.and_(bits, _bits(2**63 - 1)))


def _emit_floor(builder: Any, bits: Any) -> Any:
    signature = ir.FunctionType(_DOUBLES, [_DOUBLES])
    function = get_or_insert_function(builder.module, signature, f"llvm.floor.v{LANES}f64")
    return builder.call(function, [builder.bitcast(bits, _DOUBLES)])


floor = _unary(_emit_floor)


def _choice(comparison: str) -> Any:
    """Make the operation ``x if a <comparison> b else y``, in which NaN compares as false."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, *arguments[:2]), *arguments[2:])

    return intrinsic(lambda typing, a, b, x, y: (_lanes(a, b, x, y), build))


if_less, if_equal = _choice("<"), _choice("==")


def _transposed(builder: Any, vectors: list[Any]) -> list[Any]:
    """Emit the transpose of a square of vectors, by swapping ever larger blocks."""
    for block in (1, 2, 4):
        swapped = list(vectors)
        for low in (i for i in range(TILE) if not i & block):
            firsts = [j - block + TILE if j & block else j for j in range(TILE)]
            for place, picks in ((low, firsts), (low + block, [j + block for j in firsts])):
                mask = ir.VectorType(ir.IntType(32), TILE)(picks)
                swapped[place] = builder.shuffle_vector(vectors[low], vectors[low + block], mask)
        vectors = swapped
    return vectors


def _tile_move(into_lanes: bool) -> Any:
    """Make an operation that copies between ``X[rows, gene : gene + TILE]`` and ``table[at:]``."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        X, rows, table = (
            context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 1, 3)
        )
        whole, width = ir.IntType(64), builder.extract_value(X.shape, 1)
        vector = ir.VectorType(ir.DoubleType(), TILE).as_pointer()

        def pointer(array: Any, row: Any, width: Any, column: Any) -> Any:
            offset = builder.add(builder.mul(row, width), column)
            return builder.bitcast(builder.gep(array.data, [offset]), vector)

        for first in range(0, LANES, TILE):
            in_rows, in_lanes = [], []
            for k in range(TILE):
                row = builder.load(builder.gep(rows.data, [whole(first + k)]))
                at = builder.add(arguments[4], whole(k))
                in_rows.append(pointer(X, row, width, arguments[2]))
                in_lanes.append(pointer(table, at, whole(LANES), whole(first)))
            sources, places = (in_rows, in_lanes) if into_lanes else (in_lanes, in_rows)
            moved = _transposed(builder, [builder.load(source, align=8) for source in sources])
            for value, place in zip(moved, places, strict=True):
                builder.store(value, place, align=8)

    return intrinsic(
        lambda typing, X, rows, gene, table, at: (
            types.void(_packed(X), rows, types.int64, _packed(table), types.int64),
            build,
        )
    )


_tile_in, _tile_out = _tile_move(True), _tile_move(False)


@inner
def into_lanes(X: Floats, rows: Ints, start: int, stop: int, table: Floats) -> None:
    """Copy genes ``start`` to ``stop`` of 16 rows of a contiguous ``X`` to the top of ``table``."""
    end_of_tiles = stop - (stop - start) % TILE
    for gene in range(start, end_of_tiles, TILE):
        _tile_in(X, rows, gene, table, gene - start)
    for gene in range(end_of_tiles, stop):
        for lane in range(LANES):
            table[np.uint64(gene - start), lane] = X[np.uint64(rows[lane]), np.uint64(gene)]


@inner
def out_of_lanes(X: Floats, rows: Ints, start: int, stop: int, table: Floats) -> None:
    """Copy the other way from ``into_lanes``."""
    end_of_tiles = stop - (stop - start) % TILE
    for gene in range(start, end_of_tiles, TILE):
        _tile_out(X, rows, gene, table, gene - start)
    for gene in range(end_of_tiles, stop):
        for lane in range(LANES):
            X[np.uint64(rows[lane]), np.uint64(gene)] = table[np.uint64(gene - start), lane]


def aligned_matrix(n_rows: int, n_columns: int) -> Floats:
    """Allocate a matrix with at least these columns, whose every row starts on a cache line."""
    width = (n_columns + TILE - 1) // TILE * TILE
    buffer = np.empty(n_rows * width + TILE)
    skip = -buffer.ctypes.data % 64 // 8
    return buffer[skip : skip + n_rows * width].reshape(n_rows, width)


@jit
def aligned_rows(n_rows: int) -> Floats:
    """Allocate an array of shape (n_rows, LANES) that starts on a cache line."""
    buffer = np.empty(n_rows * LANES + 8)
    skip = (-np.int64(buffer.ctypes.data) % 64) // 8
    return buffer[skip : skip + n_rows * LANES].reshape((n_rows, LANES))
