"""Mutation and binomial crossover, in one pass over a trial's genes."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import inlined, inner, jit, uncounted
from pymoo_bn.support.lanes import (
    LANES,
    add,
    every,
    load_run,
    multiply,
    spread,
    store_run,
    subtract,
)

_WORD = ir.IntType(32)


class Recipe(NamedTuple):
    """Every random choice behind a generation's trials, with an entry for each trial.

    The mutant is x_a + s (x_b − x_c) + s' (x_d − x_e). Trials can be built from it in any order.
    """

    donors: Ints
    """The indices a to e, of shape (n, 5). One of N or more points into the archive."""
    first_scale: Floats
    second_scale: Floats
    CR: Floats
    keys: Ints
    """The 64 random bits that decide each trial's crossover."""


@uncounted
def build_trials(
    X: Floats, archive: Floats, recipe: Recipe, trials: Floats, start: int, stop: int
) -> None:
    """Fill ``trials[start:stop]`` as the recipe says.

    The population ``X`` has shape (N, n_var), ``archive`` has shape (n_archived, n_var), and
    ``trials`` has shape (n, n_var). All are contiguous. The parent of trial i is ``X[i]``.
    """
    for i in range(start, stop):
        donors = recipe.donors[i]
        for donor in donors:
            if not 0 <= donor < len(X) + len(archive):
                raise IndexError("A donor is neither in the population nor in the archive.")
        a, b, c = (
            _donor(X, archive, donors[0]),
            _donor(X, archive, donors[1]),
            _donor(X, archive, donors[2]),
        )
        d, e = _donor(X, archive, donors[3]), _donor(X, archive, donors[4])
        build_trial(trials[i], X[i], (a, b, c, d, e), recipe, i)


@inner
def build_trial(
    trial: Floats, parent: Floats, donors: tuple[Floats, ...], recipe: Recipe, i: int
) -> None:
    """Fill ``trial`` by entry ``i`` of the recipe, from its parent and its donors."""
    a, b, c, d, e = donors
    first, second, key = recipe.first_scale[i], recipe.second_scale[i], recipe.keys[i]
    threshold, forced = _crossover_of(key, recipe.CR[i], len(trial))
    # JADE's Eq. (4): u_j = v_j with probability CR or if j = j_rand, and else x_j.
    start, stop, has_second = 0, len(trial), recipe.donors[i, 3] != recipe.donors[i, 4]
    if stop >= LANES:
        for gene in range(0, stop, LANES):
            j = min(gene, stop - LANES)  # The last step may repeat some genes.
            step = multiply(every(first), subtract(load_run(b, j), load_run(c, j)))
            mutants = add(load_run(a, j), step)
            if has_second:
                further = subtract(load_run(d, j), load_run(e, j))
                mutants = add(mutants, multiply(every(second), further))
            store_run(trial, j, _crossed(key, j, threshold, mutants, load_run(parent, j)))
        start, stop = forced, forced + 1
    for j in range(start, stop):
        mutant = a[j] + first * (b[j] - c[j]) + second * (d[j] - e[j])
        trial[j] = mutant if (hashed_draw(key, j) < threshold) | (j == forced) else parent[j]


@jit
def cross(parents: Floats, mutants: Floats, CR: Floats, keys: Ints) -> None:
    """Turn mutants into trials in place, by the binomial crossover of ``build_trial``."""
    for i in range(len(mutants)):
        parent, trial, key = parents[i], mutants[i], keys[i]
        threshold, forced = _crossover_of(key, CR[i], len(trial))
        for j in range(len(trial)):
            mutant, own = trial[j], parent[j]
            trial[j] = mutant if (hashed_draw(key, j) < threshold) | (j == forced) else own


@inlined
def _donor(X: Floats, archive: Floats, index: int) -> Floats:
    return X[index] if index < len(X) else archive[index - len(X)]


@inner
def _crossover_of(key: int, rate: float, n_var: int) -> tuple[np.int32, Any]:
    """Return the draw below which a gene is the mutant's, and the gene that always is."""
    forced = np.int64(hashed_draw(key, n_var)) * n_var >> 30
    return np.int32(min(max(rate, 0.0), 1.0) * 2**30), forced


def _emit_draws(builder: Any, key: Any, gene: Any, n: int) -> Any:
    """Emit 30 random bits for each of ``n`` genes from ``gene`` on, by hashing them with a key.

    A hash runs in vector registers, where a generator's stream would not. The multipliers are
    those of MurmurHash3's finaliser.
    """
    words = ir.VectorType(_WORD, n)

    def low_word(value: Any) -> Any:
        return spread(builder, builder.trunc(value, _WORD), n)

    def mixed(bits: Any, shift: int, multiplier: int) -> Any:
        folded = builder.xor(bits, builder.lshr(bits, words([shift] * n)))
        return builder.mul(folded, words([multiplier] * n))

    bits = builder.add(low_word(builder.add(key, gene)), words(list(range(n))))
    bits = builder.xor(mixed(bits, 16, 0x85EBCA6B), low_word(builder.lshr(key, key.type(32))))
    return builder.lshr(mixed(mixed(bits, 13, 0xC2B2AE35), 16, 0x85EBCA6B), words([2] * n))


@intrinsic
def hashed_draw(typing: Any, key: Any, gene: Any) -> Any:
    """In compiled code, hash a trial's key and a gene's number into 30 random bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(
            _emit_draws(builder, arguments[0], arguments[1], 1), _WORD(0)
        )

    return types.int32(types.uint64, types.int64), build


@intrinsic
def _crossed(typing: Any, key: Any, gene: Any, threshold: Any, mutants: Any, own: Any) -> Any:
    """Choose 16 genes from ``gene`` on: the mutant's where the draw is below the threshold."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        draws = _emit_draws(builder, arguments[0], arguments[1], LANES)
        is_below = builder.icmp_signed("<", draws, spread(builder, arguments[2], LANES))
        return builder.select(is_below, *arguments[3:])

    return own(types.uint64, types.int64, types.int32, mutants, own), build
