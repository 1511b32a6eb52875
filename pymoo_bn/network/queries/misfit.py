"""How far a network's simple rates are from those of its training rows."""

from typing import NamedTuple

import numpy as np

from pymoo_bn.errors import TooLargeError
from pymoo_bn.network.inference.propagation import Propagation
from pymoo_bn.network.tables.hidden_nodes import hub_sizes
from pymoo_bn.network.training_rows import TrainingRows
from pymoo_bn.support.arrays import Floats, run_starts

MOST_POINTS_UNWARNED = 2.5
_MOST_OF_CHANCE = 1.25
"""A joint model may be this many times as far from the rows' rates as sampling error puts them."""


class Misfit(NamedTuple):
    points: float
    """The total variation of P(class | one column), averaged over rows and columns, times 100."""
    warning: str
    """What to tell a user, or "" if the misfit is small."""


def errors_by_chance(totals: Floats, stated: Floats) -> Floats:
    """Bound the mean error in each state's counts of the classes, where ``stated`` is right."""
    # A binomial count is off by √(2 n p (1 − p) / π) on average.
    errors: Floats = np.sqrt(2 / np.pi * totals[:, None] * stated * np.abs(1 - stated))
    return _MOST_OF_CHANCE * errors


def measure_misfit(propagation: Propagation, rows: TrainingRows) -> Misfit:
    """Compare the rates. Where that costs too much, the columns nearest the roots stand for all."""
    layout = propagation.layout
    nodes = layout.upwards[np.isin(layout.upwards, layout.attributes)].tolist()
    while nodes:
        try:
            joint = propagation.with_class(nodes, propagation.no_evidence(), only_if_cheap=True)
            break
        except TooLargeError:
            nodes = nodes[(len(nodes) + 1) // 2 :]

    # Keep the states of those columns that occur in the training rows.
    owners = np.repeat(np.arange(len(layout.variables)), layout.families.sizes)
    states = np.flatnonzero(np.isin(owners, layout.attributes))
    is_used = np.isin(owners[states], nodes) & rows.rates.any(axis=1)
    if not is_used.any():
        return Misfit(0.0, "")
    states, counts = states[is_used], rows.rates[is_used]

    # The total variation between the stated P(class | state) and the rows' own, weighted by rows
    totals, starts = counts.sum(axis=1), run_starts(owners[states])
    stated = joint[states] / np.maximum(joint[states].sum(axis=1, keepdims=True), 1e-300)
    rates = counts / totals[:, None]
    errors = np.abs(stated - rates) * totals[:, None]

    def in_points(errors: Floats) -> float:
        by_column = np.add.reduceat(errors.sum(axis=1), starts) / np.add.reduceat(totals, starts)
        return 100 * float(by_column.mean()) / 2

    points, by_chance = in_points(errors), in_points(errors_by_chance(totals, stated))
    is_chance = hub_sizes(layout)[2] > 1 and points <= by_chance
    if points <= MOST_POINTS_UNWARNED or (is_chance and not rows.has_class_weights):
        return Misfit(points, "")

    # The example is the state with the largest squared error and, on a tie, the rarer class.
    worst = int((errors * np.abs(stated - rates)).sum(axis=1).argmax())
    label = int((errors[worst] * (1 - 1e-6 * counts.sum(axis=0) / totals.sum())).argmax())
    node, target = owners[states[worst]], layout.variables[layout.target]
    state = layout.variables[node].states[states[worst] - layout.state_starts[node]]
    if rows.has_class_weights:
        advice = "Class weights shift every rate, so fit without them, and set costs instead."
    else:
        advice = 'With enough rows, the default, parameters="auto", gets such rates right.'
    return Misfit(
        points,
        f"This network misstates P({target.name} | one column) by {points:.1f} points on average: "
        f"where {layout.variables[node].name!r} is {state!r}, it gives {target.states[label]!r} "
        f"{stated[worst, label]:.0%}, and the training rows have {rates[worst, label]:.0%}. "
        + advice,
    )
