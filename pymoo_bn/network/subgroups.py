"""Listing the subgroups: each one's class, its share of the rows, and the values that mark it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pymoo_bn.data.variable import Variable
from pymoo_bn.network.inference.joint import log_posterior
from pymoo_bn.network.layout import Layout
from pymoo_bn.network.tables.base import Tables
from pymoo_bn.network.tables.hidden_nodes import forest_of, hub_sizes
from pymoo_bn.network.training_rows import TrainingRows
from pymoo_bn.network.wording import bins_in_words
from pymoo_bn.support.arrays import Floats, Ints, run_starts

_MOST_CONDITIONS, _MOST_CATEGORIES = 4, 3
_COLUMNS_TRIED = 12
_LEAST_EXCESS = 0.15
"""A condition's probability in the subgroup must exceed that in all other rows by this much."""
_LEAST_SHARE_OF_BEST_CONDITION, _LEAST_SHARE_OF_BEST_CATEGORY = 0.5, 0.25
"""A further condition, or a further category in one, needs this share of the best one's excess."""


class _Condition(NamedTuple):
    excess: float
    text: str


def has_subgroups(layout: Layout) -> bool:
    """Tell whether a network divides some class into subgroups that can be listed."""
    return hub_sizes(layout)[1] > 1 and forest_of(layout) is not None


def worth_listing(
    subgroups: pd.DataFrame, rows: TrainingRows, layout: Layout, most: int
) -> pd.DataFrame:
    """Keep so many of the largest subgroups, without those that hold less than a training row."""
    shares = subgroups["share"]
    n_rows = rows.counts[layout.target,].sum() if rows.counts else np.inf
    return subgroups[
        (shares >= 1 / n_rows) & (shares.rank(method="first", ascending=False) <= most)
    ]


def subgroup_posteriors(tables: Tables, codes: Ints, index: pd.Index) -> pd.DataFrame:
    """Compute P(subgroup | row) for encoded rows."""
    joint = tables.trees.log_joint(codes, tables.trees.subgroups)
    return pd.DataFrame(np.exp(log_posterior(joint)), index, _names(tables))


def describe_subgroups(tables: Tables) -> pd.DataFrame:
    """Compare each subgroup's distribution of each attribute with that of all other rows."""
    layout, trees = tables.layout, tables.trees

    # Sum the profiles out, for P(subgroup) and P(state, subgroup).
    starts, priors = run_starts(trees.subgroups), np.exp(trees.log_priors)
    shares = np.add.reduceat(priors, starts)
    joint = np.add.reduceat(trees.marginals() * priors, starts, axis=1)

    # A state's excess is P(state | subgroup) − P(state | any other subgroup).
    inside = joint / np.maximum(shares, 1e-300)
    outside = (joint.sum(axis=1, keepdims=True) - joint) / np.maximum(1 - shares, 1e-12)
    texts = [_marks(layout, trees.forest.state_starts, excess) for excess in (inside - outside).T]

    classes = pd.Index(layout.variables[layout.target].states).take(trees.classes[starts])
    return pd.DataFrame({"class": classes, "share": shares, "values": texts}, _names(tables))


def _names(tables: Tables) -> pd.Index:
    """Name each subgroup by its class and its number within that class."""
    labels = tables.layout.variables[tables.layout.target].states
    classes, numbers = np.divmod(np.unique(tables.trees.subgroups), tables.trees.shape[1])
    names = [f"{labels[c]} #{number + 1}" for c, number in zip(classes, numbers, strict=True)]
    return pd.Index(names, name="subgroup")


def _marks(layout: Layout, state_starts: Ints, excess: Floats) -> str:
    """Write the few conditions that most set one subgroup apart, from all its states' excess."""
    if not layout.attributes:
        return ""
    # A column's total variation bounds what any condition on it can reach.
    bounds = np.add.reduceat(np.maximum(excess, 0), state_starts[:-1])
    conditions = []
    for at in np.argsort(-bounds, kind="stable")[:_COLUMNS_TRIED]:
        variable = layout.variables[layout.attributes[at]]
        own = excess[state_starts[at] : state_starts[at + 1]]
        conditions.append(_best_bins(variable, own) or _best_categories(variable, own))
    conditions.sort(reverse=True)
    least = max(_LEAST_EXCESS, _LEAST_SHARE_OF_BEST_CONDITION * conditions[0].excess)
    return "; ".join(each.text for each in conditions[:_MOST_CONDITIONS] if each.excess >= least)


def _best_bins(variable: Variable, excess: Floats) -> _Condition | None:
    """Find the run of bins with the most excess, or None if a single state says more."""
    if not variable.cuts:
        return None
    # The best run ends where the running sum is furthest above its lowest point so far.
    n_bins = len(variable.cuts) + 1
    sums = np.cumsum([0, *excess[:n_bins]])
    high = int(np.argmax(sums - np.minimum.accumulate(sums)))
    low = int(np.argmin(sums[: high + 1]))
    total = sums[high] - sums[low]
    if high - low in (0, n_bins) or (variable.gap_state and total < excess[-1]):
        return None
    words = bins_in_words(variable, low, high)
    if low > 0 and high < n_bins:
        words = f"from {words}"
    return _Condition(total, f"{variable.name} {words}")


def _best_categories(variable: Variable, excess: Floats) -> _Condition:
    """Find the few categories with the most excess or, for a numeric column, the one state."""
    best, *others = np.argsort(-excess, kind="stable")[: 1 if variable.cuts else _MOST_CATEGORIES]
    least = min(_LEAST_SHARE_OF_BEST_CATEGORY * excess[best], excess[best])
    kept = [best, *(state for state in others if excess[state] >= least)]
    if len(kept) == variable.size - 1 > 1:
        text = f"{variable.name} != {variable.states[np.argmin(excess)]}"
    else:
        labels = " or ".join(str(variable.states[state]) for state in sorted(kept))
        text = f"{variable.name} = {labels}"
    return _Condition(excess[kept].sum(), text)
