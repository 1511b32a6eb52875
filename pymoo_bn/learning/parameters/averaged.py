"""Bayesian tables, averaged over the presence of each arc from the class."""

import numpy as np
from scipy.special import expit, gammaln, logit

from pymoo_bn.data.task import Task
from pymoo_bn.learning.parameters.learned import Learned
from pymoo_bn.network.counting import count_cells, estimate
from pymoo_bn.network.layout import Layout
from pymoo_bn.network.tables.dense import Dense
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.checks import real_number


def manb(task: Task, layout: Layout, *, alpha: float = 1.0, arc_prior: float = 0.5) -> Learned:
    """Mix each table with the one that ignores the class, by the posterior of the class's arc.

    On naive Bayes, this is the model averaging of Dash and Cooper (2002) over all 2ⁿ sets of
    attributes. On any other structure, the arcs between attributes stay.
    """
    alpha = real_number("alpha", alpha, 0, 1e6, above=True)
    prior_odds = logit(real_number("arc_prior", arc_prior, 0, 1))
    counts = count_cells(layout, task.table)
    cells = estimate(layout, counts, alpha)
    for node, parents in enumerate(layout.parents):
        if layout.target in parents:  # The class is the last parent.
            joined, table = layout.table(counts, node), layout.table(cells, node)
            apart = joined.sum(axis=-2, keepdims=True)
            share = expit(prior_odds + _log_evidence(joined, alpha) - _log_evidence(apart, alpha))
            without = (apart + alpha) / (apart + alpha).sum(axis=-1, keepdims=True)
            table[:] = share * table + (1 - share) * without
    return Learned(Dense(layout, cells))


def _log_evidence(counts: Floats, alpha: float) -> float:
    """Compute a table's log marginal likelihood, under a Dirichlet prior of α in each cell."""
    row_prior = alpha * counts.shape[-1]
    of_rows = gammaln(row_prior) - gammaln(row_prior + counts.sum(axis=-1))
    return float(of_rows.sum() + np.sum(gammaln(alpha + counts) - gammaln(alpha)))
