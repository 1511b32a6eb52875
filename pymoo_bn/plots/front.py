"""A structure search's front of error against description length."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from pymoo_bn.learning.front import StructureFront
from pymoo_bn.plots.canvas import COLOURS, finish, new_axes
from pymoo_bn.support.files import FilePath

_MOST_SPANS_AWAY = 1.5


def plot_front(front: StructureFront, path: FilePath | None = None) -> Figure:
    """Draw a Pareto front of structures, as error against description length.

    The points are numbered as in ``front.points``. The knee and the two baselines, naive Bayes and
    TAN, are marked.

    Parameters
    ----------
    front : StructureFront
        The result of ``structure_front``.
    path : str or path-like, default=None
        A file to save the picture to, ending in .png, .svg or .pdf.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which pyplot does not manage.

    Raises
    ------
    BNError
        If ``path`` has another extension or cannot be written.

    Examples
    --------
    >>> from pymoo_bn import load_dataset, plot_front, structure_front
    >>> front = structure_front(load_dataset("corral"), seed=1, search_budget=100)
    >>> figure = plot_front(front, "front.svg")
    """
    figure, axes = new_axes()
    mdl, error = ([getattr(point, key) for point in front.points] for key in ("mdl", "error"))
    axes.step(mdl, error, "o-", where="post", color=COLOURS[0], ms=4, lw=1, label="front")
    marked = (
        (f"knee (point {front.knee})", front.points[front.knee], "o", COLOURS[1]),
        ("naive Bayes", front.naive_bayes, "s", COLOURS[2]),
        ("TAN", front.tan, "^", COLOURS[3]),
    )
    low, high = min(*mdl, front.naive_bayes.mdl), max(*mdl, front.naive_bayes.mdl)
    edge = high + _MOST_SPANS_AWAY * (high - low)
    for name, point, marker, colour in marked:
        label = f"{name}: {point.cells:,} cells"
        if low < edge < point.mdl:
            # In its true place, the baseline would squeeze the front into a corner.
            label += f"\noff the scale, at {point.mdl:,.0f}"
            point, marker = point._replace(mdl=high + (high - low) / 5), ">"
        axes.plot(
            point.mdl, point.error, marker, color=colour, mfc="none", ms=11, mew=2, label=label
        )
    axes.margins(0.08)
    axes.autoscale_view()
    last = None
    for number, place in enumerate(zip(mdl, error, strict=True)):
        on_axes = axes.transLimits.transform(place)
        if last is None or abs(on_axes - last).max() > 0.05:  # Crowded numbers would overlap.
            axes.annotate(
                str(number), place, (-6, -10), textcoords="offset points", size=8, ha="right"
            )
            last = on_axes
    axes.set(xlabel="Description length, MDL (nats)", ylabel="Leave-one-out error")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize=9, columnspacing=1)
    return finish(figure, path)
