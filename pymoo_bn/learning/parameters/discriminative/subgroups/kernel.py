"""Minibatch steps on the CLL of a committee of mixtures, in single precision.

Each subgroup has a vector lane. The blocks of 16 lanes go class by class and, within a class,
member by member. Each member has its own softmax, and all share the classes' log-weights.
"""

from typing import NamedTuple

import numpy as np

from pymoo_bn.learning.parameters.discriminative.subgroups.adam import Adam, constant, step
from pymoo_bn.support import lanes
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import inlined, inner, uncounted
from pymoo_bn.support.lanes import LANES, aligned_singles, load, multiply_add, store

single = np.float32

CHUNK_ROWS = 64
"""So many rows go through each block together, while it is in the processor's cache."""
STOCK_ROWS, STAND_INS = 256, 64
"""The lengths of ``Noise.dropped`` and of a row of ``Noise.stand_ins``. Both are powers of 2."""
_NEGLIGIBLE = 3e-4
"""A class whose probability is this near its target passes no gradient to its subgroups."""
_AGREEMENT = 0.01
"""The weight of ½ (a member's log-normaliser − the members' mean)², beside a row's loss.

Where the normalisers agree, the union of the members' subgroups is the mean of their predictions.
"""


class Rows(NamedTuple):
    """The training rows, and where each of their cells has its log-weights."""

    slots: Ints
    """As in ``RowIndex``, of shape (n_rows, n_families)."""
    classes: Ints
    shared_rows: Ints
    """For each slot, its row among the shared log-weights."""
    states: Ints
    """For each slot, its row among the deviations."""


class Noise(NamedTuple):
    """A stock of random changes, from which each row draws."""

    dropped: Floats
    """What is added to a block's scores, so that some subgroups sit a row out: (n, LANES)."""
    absent: Floats
    """What is added for good, to the lanes that only fill a block up: (n_blocks, LANES)."""
    stand_ins: Ints
    """For each state, the rows of the deviations that may stand in for it."""
    seed: Ints
    """The state of the generator that draws from these, as an array of one."""


class Chunk(NamedTuple):
    """Room for the work on ``CHUNK_ROWS`` rows."""

    states: Ints
    shared_rows: Ints
    """Like the states, they have the shape (n_rows, n_families)."""
    scores: Floats
    """Each subgroup's score, and then its exponential: (n_rows, n_blocks, LANES)."""
    masses: Floats
    """Those exponentials' sums, and then their factors in the gradient: (n_rows, n_classes, n)."""
    log_normalisers: Floats
    """One row's, for each of the n members."""
    by_class: Floats
    """One row's shared score of each class, and then its derivative, padded to whole blocks."""

    @classmethod
    def of_shape(cls, n_families: int, n_blocks: int, n_classes: int, n_members: int) -> "Chunk":
        states, shared_rows = np.zeros((2, CHUNK_ROWS, n_families), np.uint32)
        return cls(
            states,
            shared_rows,
            aligned_singles(CHUNK_ROWS, n_blocks),
            np.zeros((CHUNK_ROWS, n_classes, n_members), single),
            np.zeros(n_members, single),
            aligned_singles(-(-n_classes // LANES)).ravel(),
        )


@uncounted
def run_round(
    rows: Rows,
    batches: Ints,
    noise: Noise,
    chunk: Chunk,
    own: Adam,
    shared: Adam,
    rates: tuple[float, float],
    lasso: float,
    n_done: int,
) -> None:
    """Step the deviations, ``own``, once for each of ``batches``, and then the shared part once."""
    for number in range(len(batches)):
        for first in range(0, batches.shape[1], CHUNK_ROWS):
            chosen = batches[number, first : first + CHUNK_ROWS]
            _look_up(rows, chosen, noise, chunk)
            _sum_deviations(own.weights, noise, chunk)
            for place in range(CHUNK_ROWS):
                _sum_shared(shared.weights, chunk, place)
                _exponentiate(chunk, place)
                _differentiate(chunk, place, rows.classes[chosen[place]])
                _add_to_shared(shared.gradient, chunk, place)
            _add_to_deviations(own.gradient, chunk)
        step(own, rates[0], lasso, n_done * len(batches) + number + 1)
    step(shared, rates[1], 0.0, n_done + 1)


@inner
def _look_up(rows: Rows, chosen: Ints, noise: Noise, chunk: Chunk) -> None:
    """Find where each cell has its shared log-weights, and its own or a stand-in's deviations."""
    seed = noise.seed[0]
    for place in range(CHUNK_ROWS):
        slots = rows.slots[chosen[place]]
        for family in range(len(slots)):
            slot, seed = np.uint32(slots[family]), _next_seed(seed)
            chunk.shared_rows[place, family] = rows.shared_rows[slot]
            chunk.states[place, family] = noise.stand_ins[rows.states[slot], _draw(seed, STAND_INS)]
    noise.seed[0] = seed


@inner
def _sum_deviations(deviations: Floats, noise: Noise, chunk: Chunk) -> None:
    """Start each subgroup's score as its dropout, its bias and its deviations."""
    seed, n_blocks, states = noise.seed[0], len(deviations), chunk.states
    for block in range(n_blocks):
        own, absent = deviations[block], load(noise.absent, block)
        for place in range(CHUNK_ROWS):
            seed = _next_seed(seed)
            score = lanes.add(absent, load(noise.dropped, _draw(seed, STOCK_ROWS)))
            for family in range(states.shape[1]):
                score = lanes.add(score, load(own, states[place, family]))
            store(chunk.scores, place * n_blocks + block, score)
    noise.seed[0] = seed


@inlined
def _sum_shared(weights: Floats, chunk: Chunk, place: int) -> None:
    """Sum a row's shared log-weights, which have a lane for each class."""
    for block in range(len(weights)):
        own, score = weights[block], constant(0)
        for family in range(chunk.shared_rows.shape[1]):
            score = lanes.add(score, load(own, chunk.shared_rows[place, family]))
        store(chunk.by_class, block, score)


@inlined
def _exponentiate(chunk: Chunk, place: int) -> None:
    """Add each class's shared score, exponentiate, and sum by class within each member."""
    scores, (_, n_classes, n_members) = chunk.scores[place], chunk.masses.shape
    width = len(scores) // (n_classes * n_members)
    for member in range(n_members):
        # Subtracting the member's largest score keeps the exponentials in range.
        largest = constant(-1e30)
        for label in range(n_classes):
            first = (label * n_members + member) * width
            for block in range(first, first + width):
                score = lanes.add(load(scores, block), constant(chunk.by_class[label]))
                largest = lanes.maximum(largest, score)
        shift = lanes.largest(largest)
        for label in range(n_classes):
            first, mass = (label * n_members + member) * width, constant(0)
            offset = constant(chunk.by_class[label] - shift)
            for block in range(first, first + width):
                power = _exp(lanes.add(load(scores, block), offset))
                store(scores, block, power)
                mass = lanes.add(mass, power)
            chunk.masses[place, label, member] = lanes.total(mass)
        chunk.log_normalisers[member] = shift


@inlined
def _differentiate(chunk: Chunk, place: int, truth: int) -> None:
    """Find the derivative of each member's loss by each class's score.

    It is P(class | row), less 1 for the true class. A subgroup gets its share of its class's.
    """
    masses, log_normalisers, by_class = chunk.masses[place], chunk.log_normalisers, chunk.by_class
    n_classes, n_members = masses.shape
    mean = single(0)
    if n_members > 1:
        for member in range(n_members):
            log_normalisers[member] += np.log(_column_sum(masses, member))
            mean += log_normalisers[member] / single(n_members)
    else:
        mean = log_normalisers[0]

    for label in range(n_classes):
        by_class[label] = 0
    for member in range(n_members):
        # The log-normaliser's own derivative is P(class | row) too.
        pull = single(_AGREEMENT) * (log_normalisers[member] - mean)
        scale = (single(1) + pull) / _column_sum(masses, member)
        for label in range(n_classes):
            slope = masses[label, member] * scale
            if label == truth:
                slope -= single(1)
            by_class[label] += slope / single(n_members)
            is_felt = abs(slope) > single(_NEGLIGIBLE)
            masses[label, member] = slope / masses[label, member] if is_felt else single(0)


@inlined
def _add_to_shared(gradient: Floats, chunk: Chunk, place: int) -> None:
    for block in range(len(gradient)):
        own, slope = gradient[block], load(chunk.by_class, block)
        for family in range(chunk.shared_rows.shape[1]):
            row = chunk.shared_rows[place, family]
            store(own, row, lanes.add(load(own, row), slope))


@inner
def _add_to_deviations(gradient: Floats, chunk: Chunk) -> None:
    """Give every deviation that went into a subgroup's score that score's derivative."""
    n_blocks, states, (_, n_classes, n_members) = len(gradient), chunk.states, chunk.masses.shape
    width = n_blocks // (n_classes * n_members)
    for block in range(n_blocks):
        own, (label, member) = gradient[block], divmod(block // width, n_members)
        for place in range(CHUNK_ROWS):
            factor = chunk.masses[place, label, member]
            if factor != 0:
                powers = load(chunk.scores, place * n_blocks + block)
                slope = lanes.multiply(powers, constant(factor))
                for family in range(states.shape[1]):
                    row = states[place, family]
                    store(own, row, lanes.add(load(own, row), slope))


@inlined
def _column_sum(masses: Floats, member: int) -> np.float32:
    total = single(0)
    for label in range(len(masses)):
        total += masses[label, member]
    return total


@inlined
def _next_seed(seed: np.uint64) -> np.uint64:
    """Advance Knuth's linear congruential generator of 64 bits."""
    return seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@inlined
def _draw(seed: np.uint64, n: int) -> np.uint64:
    """Take a number below ``n`` from the generator's high bits, which are the random ones."""
    return (seed >> np.uint64(48)) % np.uint64(n)


@inlined
def _exp(x: Floats) -> Floats:
    """Approximate exp(x) for x ≤ 0 as a Taylor polynomial's 32nd power."""
    y = lanes.multiply(lanes.maximum(x, constant(-30)), constant(1 / 32))
    power = constant(1 / 120)
    for coefficient in (1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        power = multiply_add(power, y, constant(coefficient))
    for _ in range(5):
        power = lanes.multiply(power, power)
    return power
