"""The parts that a mixture's tables follow from: the subgroups' weights, and the profiles."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

from pymoo_bn.network.inference.forest import Forest
from pymoo_bn.network.inference.passes import WeightedForest, as_factors
from pymoo_bn.support.arrays import Floats, Ints, run_starts
from pymoo_bn.support.progress import tracked

_SWEEPS_AFTER_MERGING = 12


class Subgroups(NamedTuple):
    """The log-weights that settle P(class, subgroup | full row), which is a softmax of::

    bias[s] + Σ over the attributes of shared[configuration, class of s] + deviations[state, s]
    """

    classes: Ints
    """The class of each subgroup s, rising, of shape (n_subgroups,)."""
    biases: Floats
    """The shape is (n_subgroups,)."""
    shared: Floats
    """The shape is (n_configurations, n_classes)."""
    deviations: Floats
    """The shape is (n_states, n_subgroups)."""

    @property
    def most_in_a_class(self) -> int:
        return int(np.bincount(self.classes).max())

    def scaled(self, factor: float) -> "Subgroups":
        """Multiply all log-weights by a factor. One below 1 makes the predictions less sure."""
        parts = self.biases, self.shared, self.deviations
        return Subgroups(self.classes, *(factor * part for part in parts))

    def on(self, forest: Forest) -> WeightedForest:
        """Put the weights on the attributes' forest, with a lane for each subgroup."""
        logs = self.shared.take(self.classes, axis=1) + self.deviations[forest.states]
        return WeightedForest.of_logs(forest, logs, self.biases)

    def by_class(self, values: Floats) -> Floats:
        """Sum the last axis, of subgroups, within each class."""
        return np.add.reduceat(values, run_starts(self.classes), axis=-1)


class Profiles(NamedTuple):
    """The factors that make a joint model of the subgroups' weights.

    A profile multiplies those weights by factors that ignore class and subgroup, which leaves
    P(class, subgroup | full row) alone. The joint model mixes the profiles, each normalised.
    """

    log_factors: Floats
    """The shape is (n_profiles, n_configurations)."""
    shares: Floats
    """P(profile), of shape (n_profiles,)."""

    def merged(self, model: WeightedForest, n_left: int) -> "Profiles":
        """Merge the most similar profiles until so many are left.

        ``model`` holds the subgroups' weights. Each family keeps its overall distribution.
        """
        factors, shares = as_factors(model.forest, self.log_factors), self.shares.copy()
        marginals = np.array(
            [model.pass_down(own, model.pass_up(own)).configurations for own in factors]
        )
        left = list(range(len(shares)))
        while len(left) > n_left:
            # Ward's criterion, on Hellinger distances
            distances = squareform(pdist(np.sqrt(marginals[left]), "sqeuclidean"))
            costs = distances / np.add.outer(1 / shares[left], 1 / shares[left])
            np.fill_diagonal(costs, np.inf)
            pair = [left[at] for at in np.unravel_index(costs.argmin(), costs.shape)]
            marginals[pair[0]] = np.average(marginals[pair], axis=0, weights=shares[pair])
            shares[pair[0]] = shares[pair].sum()
            left.remove(pair[1])

        for profile in tracked(left, "profiles"):
            if shares[profile] != self.shares[profile]:
                for _ in range(_SWEEPS_AFTER_MERGING):
                    model.fit_factors(factors[profile], marginals[profile])
        return Profiles(np.log(factors[left]), shares[left])
