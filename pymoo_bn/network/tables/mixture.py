"""Tables of a network with hidden nodes that are held as the few small parts they follow from."""

from functools import cached_property
from typing import Any

import numpy as np

from pymoo_bn.errors import TooLargeError
from pymoo_bn.network.inference.forest import Forest
from pymoo_bn.network.inference.passes import LEAST_WEIGHT, as_factors
from pymoo_bn.network.inference.propagation import Propagation
from pymoo_bn.network.layout import MAX_CELLS, Layout
from pymoo_bn.network.tables.base import Stored, Tables
from pymoo_bn.network.tables.dense import Expanded
from pymoo_bn.network.tables.hidden_nodes import hub_sizes, require_forest, with_fewer_profiles
from pymoo_bn.network.tables.mixture_parts import Profiles, Subgroups
from pymoo_bn.network.tables.terms import Terms, family_terms
from pymoo_bn.network.tables.trees import Trees
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.warn import warn

_MOST_EXPANDED_CELLS = 16_000_000
"""Past this, the expanded tables have fewer profiles. A file takes about 20 bytes for a cell."""


class Mixture(Tables):
    """A mixture of trees, one for each subgroup and profile, on a layout with their hidden nodes.

    Full rows need the parts alone. The trees are built when a gap or a query first needs them.
    """

    def __init__(self, layout: Layout, subgroups: Subgroups, profiles: Profiles) -> None:
        self.layout, self.subgroups, self.profiles = layout, subgroups, profiles

    @cached_property
    def cells(self) -> Floats:
        return self.expanded().cells

    @property
    def n_cells(self) -> int:
        return self._expanded_layout.n_cells

    @property
    def n_free_parameters(self) -> int:
        """The parts' free numbers. With one profile and no division, they are a TAN's."""
        forest, n_subgroups = self._forest, len(self.subgroups.classes)
        n_classes, n_profiles = self.subgroups.shared.shape[1], len(self.profiles.shares)
        of_a_tree = 1 + int(forest.starts[-1] - forest.given_starts[-1])
        of_deviations = 1 + int(forest.state_starts[-1]) - len(forest.nodes)
        # Weights count only by their differences: between classes, and within a class.
        n_trees = n_classes - 1 + n_profiles
        return n_trees * of_a_tree + (n_subgroups - n_classes) * of_deviations - 1

    def expanded(self) -> Tables:
        layout, source = self._expanded_layout, self
        if layout.n_cells > MAX_CELLS:
            raise TooLargeError(
                f"With its hidden nodes, the network has {layout.n_cells:,} cells, and the limit "
                f"is {MAX_CELLS:,}. Save it as JSON, or fit it with fewer subgroups."
            )
        n_profiles, n_left = len(self.profiles.shares), hub_sizes(layout)[2]
        if n_left < n_profiles:
            warn(
                f"The expanded network has fewer profiles, {n_left} of {n_profiles}, to keep its "
                f"tables within {_MOST_EXPANDED_CELLS:,} cells. P(class | full row) is the same, "
                "but answers from a few columns are less exact. JSON keeps all."
            )
            profiles = self.profiles.merged(self.subgroups.on(self._forest), n_left)
            source = Mixture(layout, self.subgroups, profiles)
        return Expanded(layout, source.trees.cells(layout))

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

    @cached_property
    def _expanded_layout(self) -> Layout:
        """The layout with as many of the profiles as fit."""
        layout, n_profiles = self.layout, len(self.profiles.shares)
        n_left = max(_MOST_EXPANDED_CELLS * n_profiles // layout.n_cells, 1)
        if n_left >= n_profiles:
            return layout
        return with_fewer_profiles(layout, n_left)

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
