"""A column's effect in a few words."""

import numpy as np

from pymoo_bn.errors import StructureError, TooLargeError
from pymoo_bn.network.effects.explainer import Explainer
from pymoo_bn.network.effects.summary import Effects
from pymoo_bn.network.wording import state_in_words

_LEAST_SHARE = 0.02
"""A state with fewer of the rows is too rare to stand for its column."""


def effects_if_any(explainer: Explainer) -> Effects | None:
    """Return the effects, or None for a network from elsewhere whose marginals are out of reach."""
    try:
        return explainer.effects
    except (TooLargeError, StructureError):
        return None


def effect_in_words(effects: Effects, column: str) -> str:
    """Say where a column most raises and lowers a class: the event, or the most moved."""
    node = effects._node(column)
    variable = effects._layout.variables[node]
    means, rows = effects._means[node,], effects._counts[node,]

    # Leave the rare states out, but keep at least the two most frequent.
    fewest_rows = min(_LEAST_SHARE * rows.sum(), np.sort(rows)[-2:][0])
    common = np.flatnonzero((rows >= fewest_rows) & ~np.isnan(means[:, 0]))
    side = effects._side(None)
    if side is None:
        side = int(np.ptp(means[common], axis=0).argmax())
    low, high = common[means[common, side].argmin()], common[means[common, side].argmax()]
    difference = means[high, side] - means[low, side]
    if difference < 0.01:
        return "next to no effect of its own"

    event = f"{effects._target.name} is {effects._target.states[side]}"
    raising, lowering = state_in_words(variable, high), state_in_words(variable, low)
    return f"{raising} (against {lowering}): {_ratio(difference)} times the odds that {event}"


def _ratio(log_ratio: float) -> str:
    ratio = np.exp(min(log_ratio, 20))
    if ratio < 10:
        return f"{ratio:.1f}"
    return f"{ratio:.0f}" if ratio < 1000 else "over 1,000"
