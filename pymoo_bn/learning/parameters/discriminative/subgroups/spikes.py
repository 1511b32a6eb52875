"""Finding the bins that the additive model's smooth effects cannot follow.

A round sum, a cap or a code for "unknown" can make one bin of a numeric column unlike both of its
neighbours. Such a bin gets an effect of its own.
"""

import numpy as np
from scipy.special import softmax

from pymoo_bn.learning.parameters.discriminative.additive.objective import FreeEffects
from pymoo_bn.learning.parameters.discriminative.batches import MOST_SCORES, indicators
from pymoo_bn.problems.cll.rows import RowIndex
from pymoo_bn.support.arrays import Bools, Floats, Ints

_LEAST_STATISTIC = 6.6
"""χ² with one degree of freedom exceeds this by chance once in a hundred times."""


def find_spikes(
    model: FreeEffects, coefficients: Floats, rows: RowIndex, states: Ints, n_states: int
) -> Bools:
    """Mark the states in which some class's count is far from what a fit expects.

    ``states`` holds the state of each configuration that ``rows`` touch. The test is
    Rao's score test.
    """
    n_classes = rows.n_classes
    log_weights = model.touched_weights(coefficients).reshape(-1, n_classes)
    excess, variances = np.zeros((2, n_states, n_classes))
    n_batch = max(MOST_SCORES // max(n_classes, rows.slots.shape[1]), 1)
    for first in range(0, len(rows.weights), n_batch):
        batch = slice(first, first + n_batch)
        touched, weights = rows.slots[batch] // n_classes, rows.weights[batch, None]
        expected = softmax(indicators(touched, len(states)) @ log_weights, axis=1)
        observed = np.equal.outer(rows.classes[batch], np.arange(n_classes))
        # Each row adds a Bernoulli variable to the count of each class in each of its states.
        by_state = indicators(states[touched], n_states).T
        excess += by_state @ (weights * (observed - expected))
        variances += by_state @ (weights * expected * (1 - expected))

    # Half a row's variance is added, so that one stray row makes no spike.
    statistics = (excess**2 / (variances + 0.5)).max(axis=1)
    return statistics > _LEAST_STATISTIC
