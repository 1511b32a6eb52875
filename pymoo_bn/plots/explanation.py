"""A picture of one row's prediction, with a bar for each reason."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pymoo_bn.errors import SettingError
from pymoo_bn.network.effects.explanation import Explanation
from pymoo_bn.plots.canvas import COLOURS, finish, new_axes, percent, plain
from pymoo_bn.support.checks import whole_number
from pymoo_bn.support.files import FilePath

_MOST_BARS = 14
_LEAST_SHOWN = 0.005


def plot_explanation(
    explanation: Explanation, path: FilePath | None = None, *, row: int = 0
) -> Figure:
    """Draw one row's reasons, toward one class or as the contrast of two.

    Bars to the right favour the class that reasons are toward, or else the predicted one. The
    largest terms, up to 14, have a bar each, and the rest share one. A contrast shows its baseline
    too, so that its bars add up to the log-odds.

    Parameters
    ----------
    explanation : Explanation
        The result of ``network.reasons(data)`` or ``network.explain(data)``.
    path : str or path-like, default=None
        A file to save the picture to, ending in .png, .svg or .pdf.
    row : int, default=0
        The row to draw, by its position from 0 and not by its index label.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which pyplot does not manage.

    Raises
    ------
    BNError
        If there is no such row, or ``path`` has another extension or cannot be written.

    Examples
    --------
    >>> from pymoo_bn import fit_network, load_dataset, plot_explanation
    >>> data = load_dataset("vote")
    >>> why = fit_network(data, parameters="bayes").explain(data.head(3))
    >>> figure = plot_explanation(why, "second_row.svg", row=1)
    """
    if whole_number("row", row, 0) >= len(explanation.prediction):
        raise SettingError(
            f"row is {row}, but there are {len(explanation.prediction)}, counted from 0."
        )
    terms = explanation.contributions.iloc[row]
    if explanation.toward is not None:
        terms = terms.iloc[:-1]
    terms = terms[terms != 0].sort_values(key=abs, ascending=False, kind="stable")
    n_shown = min(int((terms.abs() >= _LEAST_SHOWN).sum()), _MOST_BARS)
    labels = [_label(explanation, name, row) for name in terms.index[:n_shown]]
    values = terms.iloc[:n_shown].tolist()
    if len(terms) > n_shown:
        labels.append(f"{len(terms) - n_shown} more")
        values.append(terms.iloc[n_shown:].sum())

    margin = 0.07 * max((len(line) for label in labels for line in label.splitlines()), default=0)
    figure, axes = new_axes(5.5 + margin, 1.7 + 0.36 * len(values))
    bars = axes.barh(
        range(len(values)), values, color=[COLOURS[int(value < 0)] for value in values]
    )
    axes.bar_label(bars, fmt=lambda value: f"{round(value, 2) + 0.0:+.2f}", padding=3, size=8)
    axes.set_yticks(range(len(values)), labels, size=8.5)
    axes.invert_yaxis()
    axes.axvline(0, color="0.2", lw=0.8)
    axes.use_sticky_edges = False
    axes.margins(0.14, 0.02)
    if explanation.toward is not None:
        toward = plain(explanation.toward.iloc[row])
        now, usual = (
            percent(each.iloc[row])
            for each in (explanation.probability, explanation.base_rate)
            if each is not None
        )
        for bar, value in zip(bars, values, strict=True):
            bar.set_color(COLOURS[int(value > 0)])
        axes.set_xlabel(f"Effect on the log-odds: to the right, more likely {toward}", wrap=True)
        figure.suptitle(f"P({toward}) = {now}, base rate {usual}", size=11, wrap=True)
        return finish(figure, path)
    won, lost = plain(explanation.prediction.iloc[row]), plain(explanation.against.iloc[row])
    is_long = len(won + lost) > 30
    axes.set_xlabel(
        f"Log-odds (nats)\nleft: {lost}\nright: {won}"
        if is_long
        else f"Log-odds (nats): left for {lost}, right for {won}"
    )
    log_odds = terms.sum()
    if log_odds >= 0:
        title = f"{won} is {_times(log_odds)} times as likely as {lost}"
    else:
        title = (
            f"The threshold or costs choose {won}; {lost} is {_times(-log_odds)} times as likely"
        )
    figure.suptitle(title, size=11, wrap=True)
    return finish(figure, path)


def _label(explanation: Explanation, name: str, row: int) -> str:
    """Label an attribute's term with its value in the row, and any other term with its name."""
    if name not in explanation.states:
        return plain(name)
    value = explanation.values[name].iloc[row] if name in explanation.values else None
    if pd.isna(value):
        value = "unknown"
    elif isinstance(value, float):
        value = f"{value:.6g}"
    return f"{plain(name)} = {plain(value)}"


def _times(log_odds: float) -> str:
    """Write log-odds as a ratio, to three significant figures."""
    if log_odds > np.log(1e6):
        return "over a million"
    return f"{float(f'{np.exp(log_odds):.3g}'):,.12g}"
