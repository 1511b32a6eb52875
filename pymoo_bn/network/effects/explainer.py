"""A network's effects, reasons and contrasts, from its purified scores."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from pymoo_bn.data.columns import unused_name
from pymoo_bn.data.decision import Decision, class_position, rarer_class
from pymoo_bn.data.labels import Label
from pymoo_bn.data.variable import CODE_TYPE, GAP
from pymoo_bn.network.effects.explanation import Explanation
from pymoo_bn.network.effects.purification import purified
from pymoo_bn.network.effects.reasons import reasons_by_node, typical_sizes
from pymoo_bn.network.effects.summary import Effects
from pymoo_bn.network.inference.evidence import matched_columns
from pymoo_bn.network.inference.joint import log_posterior
from pymoo_bn.network.layout import Members
from pymoo_bn.network.tables.base import Tables
from pymoo_bn.network.tables.terms import Terms
from pymoo_bn.network.training_rows import TrainingRows, counted_sets
from pymoo_bn.support.arrays import Floats, Ints

_FEWEST_SAMPLED_ROWS, _MOST_SAMPLED_ROWS = 2_000, 20_000
_MOST_SAMPLED_TERMS = 20_000_000
"""A sampled row costs an entry of each table for each score, so large networks get fewer rows."""


class Explainer:
    """What one network says of its columns. Each part is computed once, on first use."""

    def __init__(self, tables: Tables, rows: TrainingRows, decision: Decision) -> None:
        self._tables, self._rows, self._decision = tables, rows, decision
        self._layout = tables.layout
        self._target = self._layout.variables[self._layout.target]

    @cached_property
    def base_rates(self) -> Floats:
        """Each class's share of the training rows or, without counts, its probability."""
        if self._rows.counts:
            totals = self._rows.counts[self._layout.target,]
        else:
            totals = self._joint_with_class(())
        return totals / totals.sum()

    @cached_property
    def positive(self) -> int | None:
        """The event: the class that was named, or else the rarer of two."""
        named = self._decision.positive
        return rarer_class(self.base_rates) if named is None else named

    @cached_property
    def effects(self) -> Effects:
        terms, sample = self._purified, None
        if not terms.is_additive:
            # A term's part then depends on the whole row, and is averaged over rows that are drawn.
            n_affordable = _MOST_SAMPLED_TERMS // max(len(terms.tables) * len(terms.classes), 1)
            n_rows = min(max(n_affordable, _FEWEST_SAMPLED_ROWS), _MOST_SAMPLED_ROWS)
            propagation = self._tables.propagation
            sample = propagation.sample(n_rows, propagation.no_evidence(), np.random.default_rng(0))
        return Effects(self._layout, terms, self._counts, self.positive, sample)

    def reasons(self, data: pd.DataFrame, codes: Ints, toward: Label | None) -> Explanation:
        """Explain encoded rows toward one class: the given one, the event, or each prediction."""
        joint = self._tables.log_joint(codes)
        probabilities = np.exp(log_posterior(joint))
        predicted = self._decision.decide(probabilities)
        side = self.positive if toward is None else class_position(self._target, toward)
        sides = predicted if side is None else np.full(len(joint), side)
        rivals = 1 - sides if self._target.size == 2 else None
        reasons = reasons_by_node(self._purified, self._sizes, codes, joint, sides)
        return replace(
            self._explanation(data, codes, reasons, predicted, rivals),
            toward=self._labels(sides, data.index, "toward"),
            probability=pd.Series(probabilities[np.arange(len(joint)), sides], data.index),
            base_rate=pd.Series(self.base_rates[sides], data.index),
        )

    def contrast(self, data: pd.DataFrame, codes: Ints, against: Label | None) -> Explanation:
        """Explain each encoded row's prediction against a class, or the likeliest other one."""
        joint = self._tables.log_joint(codes)
        predicted = self._decision.decide(np.exp(log_posterior(joint)))
        is_predicted = np.arange(self._target.size) == predicted[:, None]
        rivals = np.where(is_predicted, -np.inf, joint).argmax(axis=1)
        if against is not None:
            named = class_position(self._target, against)
            rivals = np.where(predicted == named, rivals, named)
        reasons = reasons_by_node(self._purified, self._sizes, codes, joint, predicted, rivals)
        return self._explanation(data, codes, reasons, predicted, rivals)

    def _explanation(
        self, data: pd.DataFrame, codes: Ints, reasons: Floats, predicted: Ints, rivals: Ints | None
    ) -> Explanation:
        """Label the result of ``reasons_by_node``."""
        attributes, index = self._layout.attributes, data.index
        variables = [self._layout.variables[node] for node in attributes]
        names = [variable.name for variable in variables]
        columns = matched_columns(names, data)
        states = {
            variable.name: pd.Categorical.from_codes(
                np.maximum(codes[node], -1), pd.Index(variable.states, object)
            )
            for node, variable in zip(attributes, variables, strict=True)
        }
        terms = [*names, unused_name("baseline", names)]
        return Explanation(
            prediction=self._labels(predicted, index, self._target.name),
            against=self._labels(rivals, index, "against"),
            contributions=pd.DataFrame(reasons[[*attributes, -1]].T, index, terms, copy=False),
            states=pd.DataFrame(states, index),
            values=pd.DataFrame({n: columns[n].array for n in names if n in columns}, index),
        )

    def _labels(self, classes: Ints | None, index: pd.Index, name: str) -> pd.Series:
        labels = None if classes is None else pd.Index(self._target.states).take(classes)
        return pd.Series(labels, index, name=name)

    @cached_property
    def _purified(self) -> Terms:
        return purified(self._tables.terms(), self._counts, self._layout.attributes)

    @cached_property
    def _sizes(self) -> Floats:
        return typical_sizes(self._purified, self._counts, len(self._layout.variables))

    @cached_property
    def _counts(self) -> dict[Members, Floats]:
        """The training rows' counts or, for a network that has kept none, its own marginals."""
        if self._rows.counts:
            return self._rows.counts
        of_class, *of_attributes = counted_sets(self._layout)
        marginals = {of_class: self._joint_with_class(())}
        for members in of_attributes:
            marginals[members] = self._joint_with_class(members).sum(axis=-1)
        return marginals

    def _joint_with_class(self, members: Members) -> Floats:
        """Compute P(members, class), with an axis for each, from a row for each of their states."""
        shape = self._layout.shape_of(members)
        n_rows = math.prod(shape)
        codes = np.full((len(self._layout.variables), n_rows), GAP, dtype=CODE_TYPE)
        codes[list(members)] = np.indices(shape).reshape(len(shape), n_rows)
        return np.exp(self._tables.log_joint(codes)).reshape(*shape, -1)
