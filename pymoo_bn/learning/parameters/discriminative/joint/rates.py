"""Moving the profiles so that the class's rate given one column is that of the training rows."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from pymoo_bn.learning.parameters.discriminative.batches import indicators
from pymoo_bn.network.inference.forest import Forest
from pymoo_bn.network.inference.passes import as_factors
from pymoo_bn.network.tables.mixture import Profiles, Subgroups
from pymoo_bn.problems.cll.rows import RowIndex
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.lbfgs import descend

_MOST_GRADIENTS, _TOLERANCE = 40, 1e-5
_LIKELIHOOD_WEIGHT = 0.05
"""The weight of the full rows' likelihood, where each column's rates have a weight of 1."""
_LEAST_CURVATURE = 1e-4
"""A coordinate is scaled by its share of the rows plus this, which evens out the curvature."""
_LONGEST_STEP = 30.0
"""No logarithm moves further than this from EM's result."""
_LARGEST_TILT = 1e-5
"""The size of the finite difference that measures the gradient, in logarithms."""


def rates_of(forest: Forest, touches: sparse.csr_array, rows: RowIndex) -> Floats:
    """Compute the rows' share in each state and class, in shape (n_states, n_classes)."""
    by_class = np.eye(rows.n_classes)[rows.classes] * (rows.weights / rows.weights.sum())[:, None]
    states = indicators(forest.states[:, None], int(forest.state_starts[-1]))
    return states.T @ (touches.T.tocsr() @ by_class)


def match_rates(
    forest: Forest, subgroups: Subgroups, start: Profiles, wanted: Floats, rates: Floats
) -> Profiles:
    """Maximise a composite likelihood over the profiles, by L-BFGS from EM's result::

        Σ rates[state, class] ln P(state, class) + 0.05 × EM's bound on the mean ln P(row)

    EM alone matches pairs of attributes, and leaves the class to chance. ``rates`` has shape
    (n_states, n_classes). ``wanted``, (n_profiles, n_configurations), is the last M-step's target.
    """
    cost = _CompositeCost(forest, subgroups, start, wanted, rates)
    end = descend(cost, np.zeros(len(cost.scales)), _MOST_GRADIENTS, _TOLERANCE)
    factors, shares = cost.profiles_at(end.x)
    return Profiles(np.log(factors), shares)


class _CompositeCost:
    """The negative composite likelihood, at a scaled step from EM's log-factors and log-shares."""

    def __init__(
        self, forest: Forest, subgroups: Subgroups, start: Profiles, wanted: Floats, rates: Floats
    ) -> None:
        self._forest, self._subgroups, self._start, self._rates = forest, subgroups, start, rates
        self._model = subgroups.on(forest)
        # EM's bound needs the rows' share in each profile, and in each of its configurations.
        self._expected = _LIKELIHOOD_WEIGHT * start.shares[:, None] * wanted
        curvatures = np.append(start.shares[:, None] * wanted, start.shares * len(forest.nodes))
        self.scales = (curvatures + _LEAST_CURVATURE) ** -0.5
        # A normaliser is at least one row's weight. Subtracting that keeps the cost above 0.
        least_weight = len(forest.nodes) * np.log(self._model.weights.min())
        self._least_log_normaliser = subgroups.biases.max() + least_weight

    def profiles_at(self, point: Floats) -> tuple[Floats, Floats]:
        """Return the profiles' factors and shares at a point."""
        logs, shares = self._start
        step = np.clip(point * self.scales, -_LONGEST_STEP, _LONGEST_STEP)
        factors = as_factors(self._forest, logs + step[: logs.size].reshape(logs.shape))
        return factors, softmax(np.log(shares) + step[logs.size :])

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """Compute the cost and its gradient."""
        factors, shares = self.profiles_at(point)
        of_rows = self._start.shares
        log_normalisers, configurations, states = self._marginals(factors)

        # P(profile, state, class), and the cost's derivative by P(state, class)
        joints = shares[:, None, None] * self._subgroups.by_class(states)
        joint = joints.sum(axis=0) + 1e-12
        slopes = -self._rates / joint

        # The cost: EM's bound, and then the rates
        excess = log_normalisers - np.log(shares) - self._least_log_normaliser
        cost = _LIKELIHOOD_WEIGHT * (of_rows * excess).sum()
        cost -= (self._expected * np.log(factors)).sum() + (self._rates * np.log(joint)).sum()

        # The rates' derivative by a log-factor is the covariance of its configuration with the
        # slopes. That is how far its marginal moves under a slight tilt towards the slopes.
        size = _LARGEST_TILT / np.abs(slopes).max()
        tilt = np.exp(size * slopes[:, self._subgroups.classes])
        covariances = (self._marginals(factors, tilt)[1] - configurations) / size
        by_factors = (
            shares[:, None] * covariances
            + _LIKELIHOOD_WEIGHT * of_rows[:, None] * configurations
            - self._expected
        )

        # The derivative by the log-shares, taken through their softmax
        by_shares = (joints * slopes).sum(axis=(1, 2)) - _LIKELIHOOD_WEIGHT * of_rows
        by_shares = by_shares - shares * by_shares.sum()
        return cost, np.append(by_factors, by_shares) * self.scales

    def _marginals(
        self, factors: Floats, tilt: Floats | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """Compute each profile's log-normaliser, P(configuration) and P(state, subgroup)."""
        log_normalisers, configurations, states = [], [], []
        for own in factors:
            messages = self._model.pass_up(own, tilt)
            marginals = self._model.pass_down(own, messages)
            log_normalisers.append(messages.log_normaliser)
            configurations.append(marginals.configurations)
            states.append(marginals.states)
        return np.array(log_normalisers), np.array(configurations), np.array(states)
