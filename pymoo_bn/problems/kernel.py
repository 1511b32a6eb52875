"""The CLL of a whole population, 16 individuals at a time, one in each vector lane.

Probabilities are multiplied, not added as logarithms. The running product of the rows' posteriors
gives up its exponent after every row, so it cannot underflow, and one logarithm ends a run of rows.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from pymoo_bn.network.layout import FLOOR
from pymoo_bn.problems.rows import RowIndex
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.jit import jit

LANES = 16
# Above this, a class whose product underflows is too small to change the row's posterior.
_SMALLEST_SAFE_PRODUCT = 1e-280

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)


class _Lanes(types.Type):
    """One value per individual, held in vector registers. LLVM fits it to the processor."""


_lanes = _Lanes(name=f"float64x{LANES}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _DOUBLES.as_pointer()), [row])


@intrinsic
def _load(typing: Any, array: Any, row: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, arguments), align=8)

    return _lanes(array, row), build


@intrinsic
def _store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=8)

    return types.void(array, row, value), build


def _constant(value: float) -> Any:
    vector = ir.Constant(_DOUBLES, [value] * LANES)
    return intrinsic(lambda typing: (_lanes(), lambda *_: vector))


def _unary(emit: Callable[[Any, Any], Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _INTEGERS)
        return builder.bitcast(emit(builder, bits), _DOUBLES)

    return intrinsic(lambda typing, a: (_lanes(a), build))


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *arguments)

    return intrinsic(lambda typing, a, b: (_lanes(a, b), build))


def _bits(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * LANES)


def _emit_mantissa(builder: Any, bits: Any) -> Any:
    return builder.or_(builder.and_(bits, _bits(2**52 - 1)), _bits(1023 << 52))


def _emit_exponent(builder: Any, bits: Any) -> Any:
    # Placed in the mantissa of 2**52, an integer becomes a double with no conversion instruction.
    raised = builder.or_(builder.lshr(bits, _bits(52)), _bits((1023 + 52) << 52))
    offset = ir.Constant(_DOUBLES, [2.0**52 + 1023] * LANES)
    return builder.fsub(builder.bitcast(raised, _DOUBLES), offset)


_zeros = _constant(0.0)
_ones = _constant(1.0)
_add = _binary(ir.IRBuilder.fadd)
_multiply = _binary(ir.IRBuilder.fmul)
_divide = _binary(ir.IRBuilder.fdiv)
_minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_mantissa = _unary(_emit_mantissa)
_exponent = _unary(_emit_exponent)


@jit
def population_cll(population: Floats, rows: RowIndex) -> Floats:
    """The CLL of each row of ``population``, whose cells must be probabilities."""
    cll = np.zeros(len(population))
    table = _aligned_rows(len(rows.cells))
    results = np.empty((3, LANES))
    for first in range(0, len(population), LANES):
        n_lanes = min(LANES, len(population) - first)
        for slot in range(len(rows.cells)):
            for lane in range(n_lanes):
                table[slot, lane] = max(population[first + lane, rows.cells[slot]], FLOOR)
            for lane in range(n_lanes, LANES):
                table[slot, lane] = 1.0

        smallest = _ones()
        for run in range(len(rows.run_weights)):
            mantissa, exponent = _ones(), _zeros()
            for row in range(rows.run_starts[run], rows.run_starts[run + 1]):
                total = true = _zeros()
                for label in range(rows.n_classes):
                    joint = _load(table, rows.slots[row, 0] + label)
                    for family in range(1, rows.slots.shape[1]):
                        joint = _multiply(joint, _load(table, rows.slots[row, family] + label))
                    total = _add(total, joint)
                    if label == rows.classes[row]:
                        true = joint
                smallest = _minimum(smallest, true)
                product = _multiply(mantissa, _divide(true, total))
                mantissa, exponent = _mantissa(product), _add(exponent, _exponent(product))
            _store(results, 0, mantissa)
            _store(results, 1, exponent)
            for lane in range(n_lanes):
                bits = math.log2(results[0, lane]) + results[1, lane]
                cll[first + lane] += rows.run_weights[run] * bits * math.log(2.0)

        _store(results, 2, smallest)
        for lane in range(n_lanes):
            if results[2, lane] < _SMALLEST_SAFE_PRODUCT:
                cll[first + lane] = _cll_by_logarithms(table[:, lane], rows)
    return cll


@jit
def _aligned_rows(n_rows: int) -> Floats:
    """Room for ``n_rows`` × ``LANES`` values, starting on a cache line."""
    buffer = np.empty(n_rows * LANES + 8)
    skip = (-np.int64(buffer.ctypes.data) % 64) // 8
    return buffer[skip : skip + n_rows * LANES].reshape((n_rows, LANES))


@jit
def _cll_by_logarithms(probabilities: Floats, rows: RowIndex) -> float:
    """The slow way, for an individual whose products underflow."""
    logs = np.empty(len(probabilities))
    for slot in range(len(logs)):
        logs[slot] = math.log(probabilities[slot])
    joint = np.empty(rows.n_classes)
    cll = 0.0
    for run in range(len(rows.run_weights)):
        for row in range(rows.run_starts[run], rows.run_starts[run + 1]):
            largest = -np.inf
            for label in range(rows.n_classes):
                score = 0.0
                for family in range(rows.slots.shape[1]):
                    score += logs[rows.slots[row, family] + label]
                joint[label], largest = score, max(largest, score)
            total = 0.0
            for label in range(rows.n_classes):
                total += math.exp(joint[label] - largest)
            cll += rows.run_weights[run] * (joint[rows.classes[row]] - largest - math.log(total))
    return cll
