"""Rewriting the scores in a form that the direction of the arcs cannot change."""

import functools
import itertools

import numpy as np

from pymoo_bn.network.layout import Members
from pymoo_bn.network.tables.terms import Terms
from pymoo_bn.support.arrays import Floats

_SMOOTHING = 1e-3
"""The share of an interaction's weight that is spread as if its columns were independent."""


def purified(terms: Terms, counts: dict[Members, Floats], attributes: list[int]) -> Terms:
    """Rewrite the scores as a baseline, a main effect for each attribute, and interactions.

    Under the weights ``counts``, every slice of an interaction and every main effect has the mean 0
    (Lengerich and others 2020). The main effects come first, in the attributes' order.
    """
    # Add up the tables over the same attributes.
    margins = {node: _shares(counts[node,]) for node in attributes}
    parts: dict[Members, Floats] = {
        (node,): np.zeros((len(margins[node]), len(terms.classes))) for node in attributes
    }
    for members, table in terms.tables:
        parts[members] = parts.get(members, 0) + terms.for_each_score(table)

    # What all scores have in common cancels, and may be large enough to cost digits.
    parts = {members: part - part.mean(axis=-1, keepdims=True) for members, part in parts.items()}

    # Move as much of each interaction as main effects can express into those main effects.
    for members in list(parts)[len(attributes) :]:
        own_margins = [margins[member] for member in members]
        independent = functools.reduce(np.multiply.outer, own_margins)
        weights = _shares(counts[members], 0) + _SMOOTHING * independent
        for axis, main in enumerate(_additive_fit(parts[members], weights, own_margins)):
            parts[members[axis],] += main
            other_axes = [other for other in range(len(members)) if other != axis]
            parts[members] -= np.expand_dims(main, other_axes)

    # Move the mean of each main effect into the baseline.
    biases = terms.biases.copy()
    for node in attributes:
        mean = (margins[node][:, None] * parts[node,]).sum(axis=0)
        biases += mean
        parts[node,] -= mean
    return Terms(terms.classes, biases, list(parts.items()))


def _shares(counts: Floats, least: float = 1e-9) -> Floats:
    shares = counts / max(counts.sum(), 1e-300) + least
    return shares / max(shares.sum(), 1e-300)


def _additive_fit(table: Floats, weights: Floats, margins: list[Floats]) -> list[Floats]:
    """Fit a sum of main effects to a table, by weighted least squares.

    Moving means back and forth would take thousands of rounds where columns nearly agree.
    """
    # Build the normal equations, gram @ effects = sums, with a block for each axis.
    axes, starts = range(weights.ndim), np.cumsum([0, *weights.shape])
    blocks = list(itertools.starmap(slice, itertools.pairwise(starts)))
    gram, sums = np.zeros((starts[-1], starts[-1])), np.empty((starts[-1], table.shape[-1]))
    for a in axes:
        others = tuple(b for b in axes if b != a)
        sums[blocks[a]] = (weights[..., None] * table).sum(axis=others)
        gram[blocks[a], blocks[a]] = np.diag(weights.sum(axis=others))
        if a > 0:  # Only the first effect may have a mean, which makes the solution unique.
            gram[blocks[a], blocks[a]] += np.outer(margins[a], margins[a])
        for b in range(a):
            of_pair = weights.sum(axis=tuple(c for c in others if c != b))
            gram[blocks[b], blocks[a]], gram[blocks[a], blocks[b]] = of_pair, of_pair.T

    # Solve them with a unit diagonal, since the states' weights differ by many orders.
    scales = np.diag(gram)[:, None] ** -0.5
    effects = scales * np.linalg.solve(scales * gram * scales.T, scales * sums)
    return np.split(effects, starts[1:-1])
