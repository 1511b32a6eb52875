"""Random draws in compiled code, made by hashing a trial's key with the number of a draw.

A hash runs in vector registers, where a generator's stream would not. It also gives the same draw
whenever it is asked, so trials can be built in any order, and built again.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pymoo_bn.support.arrays import Ints
from pymoo_bn.support.lanes import LANES, spread

DRAW_BITS = 30
"""A draw is a whole number below 2³⁰. That limit itself still fits in a signed 32-bit word."""

_WORD = ir.IntType(32)
# These are the multipliers of MurmurHash3's finaliser.
_FIRST_MULTIPLIER = 0x85EBCA6B
_SECOND_MULTIPLIER = 0xC2B2AE35


def draw_keys(rng: np.random.Generator, n: int) -> Ints:
    """Draw a key of 64 random bits for each of ``n`` trials."""
    return rng.bit_generator.random_raw(n)  # type: ignore[return-value]


@intrinsic
def hashed_draw(typing: Any, key: Any, number: Any) -> Any:
    """In compiled code, ``hashed_draw(key, number)`` is the key's draw of that number."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        key, number = arguments
        return builder.extract_element(_emit_draws(builder, key, number, 1), _WORD(0))

    return types.int32(types.uint64, types.int64), build


@intrinsic
def if_drawn_below(typing: Any, key: Any, first: Any, threshold: Any, x: Any, y: Any) -> Any:
    """In compiled code, choose in each of 16 lanes between ``x`` and ``y``.

    Lane k takes ``x`` if ``hashed_draw(key, first + k) < threshold``.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        key, first, threshold, x, y = arguments
        draws = _emit_draws(builder, key, first, LANES)
        is_below = builder.icmp_signed("<", draws, spread(builder, threshold, LANES))
        return builder.select(is_below, x, y)

    return y(types.uint64, types.int64, types.int32, x, y), build


def _emit_draws(builder: Any, key: Any, first: Any, n: int) -> Any:
    """Emit a vector of a key's ``n`` draws, from number ``first`` on."""
    words = ir.VectorType(_WORD, n)

    def low_word(value: Any) -> Any:
        return spread(builder, builder.trunc(value, _WORD), n)

    def mixed(bits: Any, shift: int, multiplier: int) -> Any:
        """Emit (bits xor (bits >> shift)) × multiplier."""
        folded = builder.xor(bits, builder.lshr(bits, words([shift] * n)))
        return builder.mul(folded, words([multiplier] * n))

    # Each draw starts as its number plus the low half of the key.
    bits = builder.add(low_word(builder.add(key, first)), words(list(range(n))))
    bits = mixed(bits, 16, _FIRST_MULTIPLIER)
    # The high half of the key goes in after the first round of mixing.
    bits = builder.xor(bits, low_word(builder.lshr(key, key.type(32))))
    bits = mixed(bits, 13, _SECOND_MULTIPLIER)
    bits = mixed(bits, 16, _FIRST_MULTIPLIER)
    return builder.lshr(bits, words([_WORD.width - DRAW_BITS] * n))
