"""Tables of a network with hidden nodes that are held as the few small parts they follow from."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pymoo_bn.network.inference.forest import Forest
from pymoo_bn.network.inference.passes import LEAST_WEIGHT, WeightedForest, as_factors
from pymoo_bn.network.inference.propagation import Propagation
from pymoo_bn.network.layout import Layout
from pymoo_bn.network.tables.base import Stored, Tables
from pymoo_bn.network.tables.hidden_nodes import require_forest
from pymoo_bn.network.tables.terms import Terms, family_terms
from pymoo_bn.network.tables.trees import Trees
from pymoo_bn.support.arrays import Floats, Ints, run_starts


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


class Mixture(Tables):
    """A mixture of trees, one for each subgroup and profile, on a layout with their hidden nodes.

    Full rows need the parts alone. The trees are built when a gap or a query first needs them.
    """

    def __init__(self, layout: Layout, subgroups: Subgroups, profiles: Profiles) -> None:
        self.layout, self.subgroups, self.profiles = layout, subgroups, profiles

    @cached_property
    def cells(self) -> Floats:
        cells = self.trees.cells(self.layout)
        cells.flags.writeable = False
        return cells

    def log_joint(self, codes: Ints) -> Floats:
        has_gap = (codes[self._forest.nodes] < 0).any(axis=0)
        if not has_gap.any():
            return self._log_joint_of_full_rows(codes)
        joint = np.empty((codes.shape[1], self.subgroups.shared.shape[1]))
        joint[~has_gap] = self._log_joint_of_full_rows(codes[:, ~has_gap])
        joint[has_gap] = self.trees.log_joint(codes[:, has_gap], self.trees.classes)
        return joint

    @cached_property
    def propagation(self) -> Propagation:
        return self.trees.propagation(self.layout)

    def terms(self) -> Terms:
        forest, subgroups = self._forest, self.subgroups
        tables = family_terms(forest, subgroups.shared)
        if subgroups.deviations.any():
            by_attribute = np.split(subgroups.deviations, forest.state_starts[1:-1])
            for node, deviations in zip(forest.nodes.tolist(), by_attribute, strict=True):
                tables.append(((node,), deviations))
        return Terms(subgroups.classes, subgroups.biases, tables)

    @cached_property
    def trees(self) -> Trees:
        model, (log_factors, shares) = self.subgroups.on(self._forest), self.profiles
        # Normalise each profile into P(attribute | parent, subgroup) and P(subgroup).
        tables = np.empty((*model.weights.shape, len(shares)))
        log_priors = np.empty(tables.shape[1:])
        for profile, factors in enumerate(as_factors(self._forest, log_factors)):
            messages = model.pass_up(factors)
            tables[..., profile] = model.conditionals(factors, messages)
            log_priors[:, profile] = messages.log_priors
        np.maximum(tables, LEAST_WEIGHT, out=tables)
        return self._as_trees(log_priors + np.log(shares), tables.reshape(len(tables), -1))

    def stored(self) -> Stored:
        parts = {
            "classes": self.subgroups.classes,
            "biases": self.subgroups.biases,
            "shares": self.profiles.shares,
            "shared": self.subgroups.shared.T,
            "deviations": self.subgroups.deviations.T,
            "profiles": self.profiles.log_factors,
        }
        mixture = {name: part.tolist() for name, part in parts.items()}
        return Stored({"mixture": mixture}, [{} for _ in self.layout.variables])

    def __reduce__(self) -> tuple[Any, ...]:
        return Mixture, (self.layout, self.subgroups, self.profiles)

    @cached_property
    def _forest(self) -> Forest:
        return require_forest(self.layout)

    def _log_joint_of_full_rows(self, codes: Ints) -> Floats:
        """Compute ln P(class, row) = ln Σ_subgroup weights + ln Σ_profile normalised factors."""
        subgroups, profiles = self._factorised
        of_subgroups = subgroups.log_joint(codes, subgroups.classes)
        return of_subgroups + profiles.log_joint(codes, profiles.classes)

    @cached_property
    def _factorised(self) -> tuple[Trees, Trees]:
        """The subgroups' weights and the profiles' factors, each in the form of trees.

        Neither set is normalised, so they cannot sum an unknown cell out.
        """
        forest, (log_factors, shares) = self._forest, self.profiles
        model, factors = self.subgroups.on(forest), as_factors(forest, log_factors)
        log_priors = np.log(shares) - [model.pass_up(each).log_normaliser for each in factors]
        shape, places = (1, 1, len(shares)), np.arange(len(shares))
        profiles = Trees(forest, shape, places, log_priors, factors.T.copy())
        return self._as_trees(self.subgroups.biases[:, None], model.weights), profiles

    def _as_trees(self, log_priors: Floats, tables: Floats) -> Trees:
        """Place trees whose ``log_priors`` have the shape (n_subgroups, n_profiles)."""
        classes = self.subgroups.classes
        n_classes, n_profiles = int(classes[-1]) + 1, log_priors.shape[1]
        shape = (n_classes, self.subgroups.most_in_a_class, n_profiles)
        within_class = np.arange(len(classes)) - np.searchsorted(classes, classes)
        indices = classes[:, None], within_class[:, None], np.arange(n_profiles)
        places = np.ravel_multi_index(indices, shape).ravel()
        return Trees(self._forest, shape, places, log_priors.ravel(), tables)
