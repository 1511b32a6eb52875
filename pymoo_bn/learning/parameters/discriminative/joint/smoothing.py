"""From a profile's few rows to the distribution that it should have in each family.

A table of 25 by 25 bins has more cells than a profile has rows. Leaning towards independence would
blur every close relation between two columns, which is what tells an absent column from the others.
A profile therefore leans on the relation in all rows, and on its own neighbouring bins.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import matrix_power

from pymoo_bn.data.variable import Variable
from pymoo_bn.learning.parameters.discriminative.batches import indicators
from pymoo_bn.network.cells import NO_NODE
from pymoo_bn.network.inference.forest import Forest
from pymoo_bn.network.inference.passes import marginals_of_tables
from pymoo_bn.support.arrays import Floats

_PRIOR_OF_ALL_ROWS, _PRIOR_OF_A_PROFILE, _PRIOR_OF_A_MARGIN = 0.5, 4.0, 0.5
"""The weights of the priors, in rows for each value of the attribute."""
_INDEPENDENT_SHARE, _COMMON_SHARE = 0.02, 0.6
"""The prior of all rows has this share of independence, and a profile's this share of all rows'."""
_SPILL, _BINS_FOR_FULL_SPILL = 0.17, 24
"""A blur moves this share of a bin's rows to each neighbour, and less where the bins are wider."""
_BLURS_OF_ALL_ROWS, _SCALINGS = 3, 3
_STRENGTHS = 2.0 ** np.arange(-4, 8)
"""The weights of independence, in rows, among which each table of all rows chooses."""
_TINY = 1e-9


class Smoother:
    """It smooths counts of shape (n_configurations, n_profiles), given those of all rows."""

    def __init__(self, forest: Forest, variables: Sequence[Variable], of_all_rows: Floats) -> None:
        self._forest, self._givens = forest, forest.givens()
        self._by_given = indicators(self._givens[:, None], self._givens[-1] + 1).T.tocsr()
        self._by_state = indicators(forest.states[:, None], forest.state_starts[-1]).T.tocsr()
        self._n_values = forest.sizes.repeat(np.diff(forest.starts))[:, None]
        self._n_values_by_state = forest.sizes.repeat(forest.sizes)[:, None]
        self._blurs = _blurs(forest, variables)

        # In all rows, P(attribute | parent) leans on the blurred counts.
        counts = of_all_rows[:, None]
        of_givens, of_states = self._by_given @ counts + _TINY, self._by_state @ counts
        total = of_states[: forest.sizes[0]].sum()
        self._margins = (of_states + 1 / self._n_values_by_state) / (total + 1)
        prior = _INDEPENDENT_SHARE * of_givens[self._givens] * self._margins[forest.states]
        prior += self._blurred(counts, _BLURS_OF_ALL_ROWS)
        prior = self._scaled(prior, of_givens, total * self._margins, 3 * _SCALINGS)
        common = self._conditionals(counts, of_givens, prior, _PRIOR_OF_ALL_ROWS)

        # A loose relation also leans on independence, or an unseen pair would seem impossible.
        totals, strengths = of_givens[self._givens], self._strengths(counts)
        self._common = (totals * common + strengths * self._margins[forest.states]) / (
            totals + strengths
        )

    def shares(self, counts: Floats, masses: Floats) -> Floats:
        """Compute each profile's share of its rows in each configuration, with a row a profile.

        The shares are the marginals of one smoothed tree. An attribute's distribution is thus the
        same in all its families, or proportional fitting could never settle.
        """
        # Each attribute's own distribution leans on that in all rows.
        of_givens, weight = (
            self._by_given @ counts + _TINY,
            _PRIOR_OF_A_MARGIN * self._n_values_by_state,
        )
        of_states = (self._by_state @ counts + weight * self._margins) / (masses + weight)
        of_states *= masses + _TINY

        # The prior mixes the relation in all rows with the profile's own, at the profile's margins.
        common = self._scaled(self._common * of_givens[self._givens], of_givens, of_states, 1)
        prior = _COMMON_SHARE * common + (1 - _COMMON_SHARE) * self._blurred(counts, 1)
        prior = self._scaled(prior, of_givens, of_states, _SCALINGS)
        tables = self._conditionals(counts, of_givens, prior, _PRIOR_OF_A_PROFILE)

        # P(parent, attribute) = P(parent) P(attribute | parent)
        tables *= marginals_of_tables(self._forest, tables).givens[self._givens]
        return np.ascontiguousarray(tables.T)

    def _strengths(self, counts: Floats) -> Floats:
        """Weigh independence in each table, in rows, by the leave-one-out likelihood."""
        starts, margins = self._forest.starts, self._margins[self._forest.states]

        # A row that is left out takes its part of its cell's blurred count with it.
        own_part = np.minimum(counts, 1)
        for blur in self._blurs:
            own_part *= matrix_power(blur, _BLURS_OF_ALL_ROWS).diagonal()[:, None]
        blurred = self._blurred(counts, _BLURS_OF_ALL_ROWS)
        others = np.maximum(blurred - own_part, 0)
        totals = np.maximum((self._by_given @ blurred)[self._givens] - own_part, 0)

        # Each table takes the strength under which the other rows predict each row best.
        chances = (others + _STRENGTHS * margins) / (totals + _STRENGTHS)
        best = np.add.reduceat(counts * np.log(chances), starts[:-1]).argmax(axis=1)
        strengths: Floats = _STRENGTHS[best].repeat(np.diff(starts))[:, None]
        return strengths

    def _conditionals(
        self, counts: Floats, of_givens: Floats, prior: Floats, weight: float
    ) -> Floats:
        """Estimate P(attribute | parent) from counts, and a prior that has the same givens."""
        totals, n_prior = of_givens[self._givens], weight * self._n_values
        return (counts + n_prior * prior / totals) / (totals + n_prior)

    def _blurred(self, counts: Floats, n_times: int) -> Floats:
        for blur in self._blurs * n_times:
            counts = blur @ counts
        return counts

    def _scaled(self, counts: Floats, of_givens: Floats, of_states: Floats, n_times: int) -> Floats:
        """Scale each table's columns and rows in turn towards these totals, as Sinkhorn does."""
        counts = counts + 1e-30
        for _ in range(n_times):
            counts *= (of_states / (self._by_state @ counts))[self._forest.states]
            counts *= (of_givens / (self._by_given @ counts))[self._givens]
        return counts


def _blurs(forest: Forest, variables: Sequence[Variable]) -> list[sparse.csr_array]:
    """Build the matrices that blur all tables, along the attribute's bins and its parent's."""
    n_bins = np.array([len(variables[node].cuts or ()) + 1 for node in forest.nodes])
    families = np.arange(len(n_bins)).repeat(np.diff(forest.starts))
    places, sizes = np.arange(len(families)), forest.sizes[families]
    parents_values, own_values = np.divmod(places - forest.starts[families], sizes)
    parents_bins = np.where(forest.hosts == NO_NODE, 1, n_bins[forest.hosts])[families]

    blurs = []
    for values, bins, strides in (
        (own_values, n_bins[families], 1),
        (parents_values, parents_bins, sizes),
    ):
        # Each bin but the last exchanges rows with the next.
        has_next = values + 1 < bins
        spills = _SPILL * np.minimum(bins / _BINS_FOR_FULL_SPILL, 1) ** 2
        pairs = places[has_next], (places + strides)[has_next]
        upwards = sparse.csr_array((spills[has_next], pairs), (len(places), len(places)))
        moved = upwards + upwards.T
        blurs.append(sparse.csr_array(moved + sparse.diags(1 - moved.sum(axis=1))))
    return blurs
