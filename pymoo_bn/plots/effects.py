"""What matters to a network, and how."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pymoo_bn.data.labels import Label
from pymoo_bn.data.variable import Variable
from pymoo_bn.network.effects.summary import Effects
from pymoo_bn.network.model import BayesianNetwork
from pymoo_bn.network.wording import state_in_words
from pymoo_bn.plots.canvas import COLOURS, finish, plain
from pymoo_bn.support.files import FilePath

_MOST_TERMS, _MOST_CURVES, _MOST_CATEGORIES, _MOST_CLASSES, _MOST_TICKS = 12, 6, 10, 4, 5


def plot_effects(
    effects: Effects | BayesianNetwork,
    path: FilePath | None = None,
    *,
    columns: Sequence[str] | None = None,
    toward: Label | None = None,
) -> Figure:
    """Draw the most important terms, and below them the leading columns' effects.

    Parameters
    ----------
    effects : Effects or BayesianNetwork
        The result of ``network.effects()``, or the network itself.
    path : str or path-like, default=None
        A file to save the picture to, ending in .png, .svg or .pdf.
    columns : list of str, default=None
        The columns whose effects to draw. By default they are the six most important.
    toward : class label, default=None
        The class that a positive effect favours. By default it is the event or, without one, each
        of the four classes that a column moves most.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which pyplot does not manage.

    Raises
    ------
    BNError
        If there is no such column or class, or ``path`` has another extension or cannot be written.

    Examples
    --------
    >>> from pymoo_bn import fit_network, load_dataset, plot_effects
    >>> network = fit_network(load_dataset("heart"), seed=1)
    >>> figure = plot_effects(network, "age.svg", columns=["age"])
    """
    effects = effects.effects() if isinstance(effects, BayesianNetwork) else effects
    wanted = [columns] if isinstance(columns, str) else columns
    names = list(effects.by_column.index[:_MOST_CURVES] if wanted is None else wanted)
    terms, n_rows = list(effects._strengths().items())[:_MOST_TERMS], math.ceil(len(names) / 2)
    heights = [0.9 + 0.22 * len(terms), 2.4 * n_rows + 0.1]
    figure = Figure(figsize=(9, sum(heights)), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=heights)  # type: ignore[misc]
    axes = top.add_subplot()
    labels = [" × ".join(map(plain, members)) for members, _ in terms]
    axes.barh(range(len(terms)), [size for _, size in terms], color=COLOURS[0])
    axes.set_yticks(range(len(terms)), labels, size=9)
    axes.invert_yaxis()
    axes.set_xlabel("Importance: the mean size of the effect on the log-odds")
    for place, name in enumerate(names, 1):
        _draw_main(bottom.add_subplot(n_rows, 2, place), effects, name, toward)
    for each in figure.axes:
        each.spines[["top", "right"]].set_visible(False)
    return finish(figure, path)


def interactions_figure(effects: Effects, pairs: Sequence[tuple[str, ...]]) -> Figure:
    """Draw some pairs' interactions as grids: for the event, or the class that each moves most."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    largest = 1e-9
    for place, (a, b) in enumerate(pairs, 1):
        axes, table, side = (
            figure.add_subplot(1, 2, place),
            effects.interaction(a, b),
            effects._side(None),
        )
        label = (
            table.abs().mean(axis=1).groupby(level=0).mean().idxmax()
            if side is None
            else effects._target.states[side]
        )
        kept = [_shown_states(effects, name) for name in (a, b)]
        values = effects.interaction(a, b, toward=label).to_numpy()[np.ix_(*kept)]
        nodes = effects._node(a), effects._node(b)
        counts = effects._counts[min(nodes), max(nodes)]
        values = np.where(
            (counts if nodes[0] < nodes[1] else counts.T)[np.ix_(*kept)] > 0, values, np.nan
        )
        # A weak pair must not look as strong as the one beside it.
        largest = max(np.nan_to_num(np.abs(values)).max(), largest)
        axes.set_facecolor("0.85")
        image = axes.imshow(
            values, "RdBu_r", vmin=-largest, vmax=largest, aspect="auto", origin="lower"
        )
        for axis, name, states in zip((axes.yaxis, axes.xaxis), (a, b), kept, strict=True):
            variable = _variable(effects, name)
            ticks = np.arange(len(states))[:: math.ceil(len(states) / _MOST_CATEGORIES)]
            axis.set_ticks(ticks, [_state(variable, states[at]) for at in ticks], size=8)
            axis.set_label_text(plain(name), size=9)
        for text in axes.get_xticklabels():
            text.set(rotation=40, ha="right")
        figure.colorbar(image, ax=axes).set_label(f"toward {plain(label)}", size=9)
    return figure


def _draw_main(axes: Axes, effects: Effects, name: str, toward: Label | None) -> None:
    """Draw a curve over a column's bins, or a dot for each of its most frequent categories."""
    variable, states, side = (
        _variable(effects, name),
        _shown_states(effects, name),
        effects._side(toward),
    )
    labels = list(effects._target.states)
    tables = {
        label: effects.main(name, toward=label).iloc[states]
        for label in (labels if side is None else [labels[side]])
    }
    sizes = pd.Series([(t["effect"].abs() * t["rows"]).sum() for t in tables.values()])
    places, n_bins = np.arange(len(states)), len(variable.cuts or ()) + 1
    for number, at in enumerate(sizes.nlargest(_MOST_CLASSES).index):
        label, table = list(tables.items())[at]
        effect = table["effect"].to_numpy()
        style: dict[str, Any] = {"color": COLOURS[number], "label": plain(label)}
        spread = table["spread"].to_numpy() if "spread" in table and side is not None else None
        if not variable.cuts:
            axes.errorbar(effect, places, xerr=spread, fmt="o", **style)
            continue
        axes.plot(places[:n_bins], effect[:n_bins], ".-", **style)
        axes.plot(places[n_bins:], effect[n_bins:], "o", color=COLOURS[number])
        if spread is not None:
            axes.fill_between(
                places[:n_bins], (effect - spread)[:n_bins], (effect + spread)[:n_bins], alpha=0.15
            )
    meaning = "effect on each class" if side is None else f"toward {plain(labels[side])} →"
    if variable.cuts:
        ticks = np.unique(np.linspace(0, len(states) - 1, _MOST_TICKS).round().astype(int))
        axes.set_xticks(
            ticks, [_state(variable, at) for at in ticks], size=8, rotation=20, ha="right"
        )
        axes.axhline(0, color="0.6", lw=0.8)
        axes.set_ylabel(meaning, size=9)
    else:
        axes.set_yticks(places, [_state(variable, at) for at in states], size=8)
        axes.set_ylim(len(states) - 0.5, -0.5)
        axes.axvline(0, color="0.6", lw=0.8)
        axes.set_xlabel(meaning, size=9)
    axes.set_title(plain(name), size=10, weight="bold")
    if side is None:
        axes.legend(fontsize=7, frameon=False, ncols=2)


def _variable(effects: Effects, name: str) -> Variable:
    return effects._layout.variables[effects._node(name)]


def _shown_states(effects: Effects, name: str) -> list[int]:
    """List all bins, or the most frequent categories in their own order."""
    rows = effects._counts[effects._node(name),]
    most = len(rows) if _variable(effects, name).cuts else _MOST_CATEGORIES
    return sorted(np.argsort(-rows, kind="stable")[:most].tolist())


def _state(variable: Variable, at: int) -> str:
    return plain(state_in_words(variable, at))
