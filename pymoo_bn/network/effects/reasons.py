"""Each row's log-odds as a baseline and one share for each column."""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from pymoo_bn.network.layout import Members
from pymoo_bn.network.tables.terms import Terms
from pymoo_bn.support.arrays import Floats, Ints, run_starts

_QUADRATURE_POINTS = 12
_MOST_SCORES = 2**19
"""A batch of rows holds at most so many scores."""


def contrasts(n_classes: int) -> Floats:
    """Return the matrix whose row c turns the classes' scores into what is said of class c.

    That is the log-odds for two classes, and otherwise the score less the mean over the classes.
    """
    return (np.eye(n_classes) - 1 / n_classes) * (2 if n_classes == 2 else 1)


def shares_by_class(terms: Terms, codes: Ints) -> Iterator[tuple[slice, int, Floats]]:
    """Yield rows, a term's position, and that term's part in each class's score on those rows.

    The gradient is integrated along the straight line from the baseline to the row (Aumann and
    Shapley), so a term's part is a weighted mean over the class's subgroups.
    """
    n_batch = max(_MOST_SCORES // len(terms.classes), 1)
    for first in range(0, codes.shape[1], n_batch):
        rows = slice(first, first + n_batch)
        total = sum(_entries(members, table, codes[:, rows]) for members, table in terms.tables)
        weights = _mean_posteriors(terms, np.asarray(total))
        for place, (members, table) in enumerate(terms.tables):
            found = _entries(members, table, codes[:, rows]) * weights
            yield rows, place, np.add.reduceat(found, run_starts(terms.classes), axis=1)


def reasons_by_node(
    terms: Terms,
    sizes: Floats,
    codes: Ints,
    joint: Floats,
    toward: Ints,
    against: Ints | None = None,
) -> Floats:
    """Compute each node's reason and then the baseline, in shape (n_nodes + 1, n_rows).

    ``terms`` is purified, ``sizes`` comes from ``typical_sizes``, and ``joint`` holds the rows' log
    joints. A row's reasons sum to the log-odds of its class in ``toward`` against that in
    ``against`` or, without one, to what ``contrasts`` says of the former.
    """
    n_classes = joint.shape[1]
    matrix = contrasts(n_classes) if against is None else np.eye(n_classes)

    def weights(rows: slice | Ints) -> Floats:
        """Return what each class's score counts in each of these rows."""
        if against is None:
            return matrix[toward[rows]]
        return matrix[toward[rows]] - matrix[against[rows]]

    # A node's reason is its main effect, and an equal share of each of its interactions.
    reasons = np.zeros((len(codes) + 1, len(joint)))
    if terms.is_additive:
        for members, table in terms.tables:
            shares = np.einsum("...c,tc->...t", table, matrix / len(members))
            share = _entries(members, shares, codes, toward)
            if against is not None:
                share -= _entries(members, shares, codes, against)
            for member in members:
                reasons[member] += share
    else:
        for rows, place, by_class in shares_by_class(terms, codes):
            members = terms.tables[place][0]
            reasons[members, rows] += np.einsum("rc,rc->r", by_class, weights(rows)) / len(members)

    # The baseline comes from each class's score where every term is 0.
    baselines = (matrix * np.logaddexp.reduceat(terms.biases, run_starts(terms.classes))).sum(
        axis=1
    )
    reasons[-1] = baselines[toward]
    if against is not None:
        reasons[-1] -= baselines[against]

    # The rest is what the known cells say through the unknown ones, which share it by their size.
    attributes = np.array([m[0] for m, _ in terms.tables if len(m) == 1], dtype=np.intp)
    is_unknown = codes[attributes] < 0
    with_gaps = np.flatnonzero(is_unknown.any(axis=0))
    if len(with_gaps):
        parts = np.where(is_unknown[:, with_gaps], sizes[attributes, None] + 1e-12, 0)
        log_odds = (joint[with_gaps] * weights(with_gaps)).sum(axis=1)
        rest = log_odds - reasons[:, with_gaps].sum(axis=0)
        reasons[np.ix_(attributes, with_gaps)] += rest * parts / parts.sum(axis=0)
    return reasons


def typical_sizes(terms: Terms, counts: dict[Members, Floats], n_nodes: int) -> Floats:
    """Measure how far each node's terms set the scores apart, as a mean over the counted rows."""
    sizes = np.zeros(n_nodes)
    for members, table in terms.tables:
        spreads = np.abs(table - table.mean(axis=-1, keepdims=True)).mean(axis=-1)
        sizes[list(members)] += np.average(spreads, weights=counts[members]) / len(members)
    return sizes


def _entries(members: Members, table: Floats, codes: Ints, last: Ints | None = None) -> Floats:
    """Look each row up in a table, with 0 where a member is unknown. ``last`` picks one score."""
    states = [codes[member] for member in members]
    index = tuple(states if last is None else [*states, last])
    places = np.ravel_multi_index(index, table.shape[: len(index)], mode="clip")
    found = table.reshape(-1, *table.shape[len(index) :]).take(places, axis=0)
    for own in states:
        found[own < 0] = 0
    return found


def _mean_posteriors(terms: Terms, totals: Floats) -> Floats:
    """Average P(subgroup | class) along the line from the biases to the biases plus ``totals``."""
    points, sizes = np.polynomial.legendre.leggauss(_QUADRATURE_POINTS)
    means = np.zeros(totals.shape)
    for own in np.split(np.arange(len(terms.classes)), run_starts(terms.classes)[1:]):
        # Integrate by Gauss-Legendre quadrature, moved from [-1, 1] to [0, 1].
        biases, change = terms.biases[own], totals[:, own].T
        mean = sum(
            size / 2 * softmax(biases[:, None] + (1 + point) / 2 * change, axis=0)
            for point, size in zip(points, sizes, strict=True)
        )
        # A slight tilt removes the quadrature's error, so that the shares sum to the whole.
        whole = np.logaddexp.reduce(biases[:, None] + change) - np.logaddexp.reduce(biases)
        integral = (mean * change).sum(axis=0)
        spread = change - integral
        variance = (mean * spread**2).sum(axis=0) + 1e-12
        means[:, own] = (mean * (1 + spread * (whole - integral) / variance)).T
    return means
