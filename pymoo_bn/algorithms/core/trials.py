"""Mutation and binomial crossover, in one pass over a trial's genes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pymoo_bn.algorithms.core.hashing import DRAW_BITS, hashed_draw, if_drawn_below
from pymoo_bn.support.arrays import Bools, Floats, Ints
from pymoo_bn.support.jit import inlined, inner, jit, uncounted
from pymoo_bn.support.lanes import LANES, add, every, load_run, multiply, store_run, subtract
from pymoo_bn.support.threads import in_parts

# This many genes stay in the processor's cache between being built and being repaired.
_GENES_PER_PASS = 2**16
# Fewer genes than this are done before another thread has woken.
_GENES_PER_THREAD = 2**14


class Recipe(NamedTuple):
    """Every random choice behind a generation's trials, with an entry for each trial.

    The mutant is x_a + s (x_b − x_c) + s' (x_d − x_e). Trials can be built from it in any order.
    """

    donors: Ints
    """The indices a to e, of shape (n, 5). Past the population's end they go on in the archive."""
    first_scale: Floats
    """The factor s."""
    second_scale: Floats
    """The factor s'."""
    CR: Floats
    keys: Ints
    """The 64 random bits that decide each trial's crossover."""


def build_and_repair(
    X: Floats,
    archive: Floats,
    recipe: Recipe,
    kept_genes: Bools | None,
    repair: Callable[[Floats], None] | None,
    threads: int,
) -> Floats:
    """Build and repair all the trials, a few at a time, on as many ``threads`` as pay off.

    ``kept_genes``, of shape (n, n_var), marks any genes that must be the parent's whatever the
    recipe says. The other arguments are those of ``build_trials``.
    """
    n, n_var = len(recipe.keys), X.shape[1]
    trials = np.empty((n, n_var))
    trials_per_pass = LANES * max(_GENES_PER_PASS // (LANES * n_var), 1)

    def build(part: int, n_parts: int) -> None:
        end = n * (part + 1) // n_parts
        for start in range(n * part // n_parts, end, trials_per_pass):
            stop = min(start + trials_per_pass, end)
            build_trials(X, archive, recipe, trials, start, stop)
            if kept_genes is not None:
                np.copyto(trials[start:stop], X[start:stop], where=kept_genes[start:stop])
            if repair is not None:
                repair(trials[start:stop])

    in_parts(build, min(threads, 1 + trials.size // _GENES_PER_THREAD))
    return trials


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
        a = _donor(X, archive, donors[0])
        b = _donor(X, archive, donors[1])
        c = _donor(X, archive, donors[2])
        d = _donor(X, archive, donors[3])
        e = _donor(X, archive, donors[4])
        build_trial(trials[i], X[i], (a, b, c, d, e), recipe, i)


@inner
def build_trial(
    trial: Floats, parent: Floats, donors: tuple[Floats, ...], recipe: Recipe, i: int
) -> None:
    """Fill ``trial`` by entry ``i`` of the recipe, from its parent and its donors."""
    a, b, c, d, e = donors
    first_scale, second_scale = recipe.first_scale[i], recipe.second_scale[i]
    has_second_difference = recipe.donors[i, 3] != recipe.donors[i, 4]
    key = recipe.keys[i]
    n_var = len(trial)
    threshold, forced = _crossover_of(key, recipe.CR[i], n_var)

    # Genes go 16 at a time where there are that many, and then only the forced gene is left to do.
    if n_var >= LANES:
        for gene in range(0, n_var, LANES):
            j = min(gene, n_var - LANES)  # The last step may repeat some genes.
            # The mutation: v = x_a + s (x_b − x_c) + s' (x_d − x_e).
            difference = subtract(load_run(b, j), load_run(c, j))
            mutants = add(load_run(a, j), multiply(every(first_scale), difference))
            if has_second_difference:
                difference = subtract(load_run(d, j), load_run(e, j))
                mutants = add(mutants, multiply(every(second_scale), difference))
            # The crossover: u_j = v_j with probability CR, and else x_j.
            store_run(trial, j, if_drawn_below(key, j, threshold, mutants, load_run(parent, j)))
        start, stop = forced, forced + 1
    else:
        start, stop = 0, n_var

    for j in range(start, stop):
        mutant = a[j] + first_scale * (b[j] - c[j]) + second_scale * (d[j] - e[j])
        # JADE's Eq. (4): u_j = v_j with probability CR or if j = j_rand, and else x_j.
        is_taken = (hashed_draw(key, j) < threshold) | (j == forced)
        trial[j] = mutant if is_taken else parent[j]


@jit
def cross(parents: Floats, mutants: Floats, CR: Floats, keys: Ints) -> None:
    """Turn mutants into trials in place, by the binomial crossover of ``build_trial``."""
    for i in range(len(mutants)):
        parent, trial = parents[i], mutants[i]
        key = keys[i]
        threshold, forced = _crossover_of(key, CR[i], len(trial))
        for j in range(len(trial)):
            # With both genes read first, and | in place of "or", the loop needs no branch.
            of_mutant, of_parent = trial[j], parent[j]
            is_taken = (hashed_draw(key, j) < threshold) | (j == forced)
            trial[j] = of_mutant if is_taken else of_parent


@inlined
def _donor(X: Floats, archive: Floats, index: int) -> Floats:
    return X[index] if index < len(X) else archive[index - len(X)]


@inner
def _crossover_of(key: int, rate: float, n_var: int) -> tuple[np.int32, Any]:
    """Return the draw below which a gene is the mutant's, and the gene j_rand that always is."""
    threshold = np.int32(min(max(rate, 0.0), 1.0) * 2**DRAW_BITS)
    # The draws 0 to n_var − 1 belong to the genes. The next one is scaled to choose j_rand.
    forced = (np.int64(hashed_draw(key, n_var)) * n_var) >> DRAW_BITS
    return threshold, forced
