"""The best CLL against the evaluations spent."""

import itertools
from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from pymoo_bn.errors import SettingError
from pymoo_bn.network.model import BayesianNetwork
from pymoo_bn.plots.canvas import COLOURS, finish, new_axes, plain
from pymoo_bn.support.files import FilePath


def plot_convergence(runs: Any, path: FilePath | None = None) -> Figure:
    """Draw the best conditional log-likelihood (CLL) of runs against the evaluations spent.

    For a network, a dashed line marks the CLL of Bayesian estimation as the baseline. A run's
    penalty, if it has one, is taken off its CLL.

    Parameters
    ----------
    runs : BayesianNetwork, pymoo Result, or a list or dict of those
        The runs to draw; a dict's keys name them in the legend. A network must come from
        ``fit_network`` with "elr", "exact" or an evolutionary learner. A result must come from
        ``minimize`` with ``save_history=True``.
    path : str or path-like, default=None
        A file to save the picture to, ending in .png, .svg or .pdf.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which pyplot does not manage.

    Raises
    ------
    BNError
        If a run has no record of its convergence, or ``path`` has another extension or cannot be
        written.

    Examples
    --------
    >>> from pymoo_bn import fit_network, load_dataset, plot_convergence
    >>> data = load_dataset("corral")
    >>> runs = [fit_network(data, parameters=name, budget=1000, seed=1) for name in ("de", "jade")]
    >>> figure = plot_convergence(runs, "de_and_jade.svg")
    """
    if isinstance(runs, Mapping):
        named = list(runs.items())
    else:
        named = [(_name(run), run) for run in (runs if isinstance(runs, list | tuple) else [runs])]
    if not named:
        raise SettingError("There are no runs to plot.")
    figure, axes = new_axes()
    for (name, run), colour in zip(named, itertools.cycle(COLOURS)):
        spent, cll = zip(*_trace(run), strict=True)
        outcome = getattr(getattr(run, "training", None), "outcome", "")
        is_penalised = "penalty" in outcome or getattr(
            getattr(run, "problem", None), "penalty", False
        )
        proviso = ", less its penalty" if is_penalised else ""
        label = f"{plain(name)}{proviso}: {cll[-1]:,.2f}"
        axes.step(spent, cll, where="post", color=colour, label=label, marker="o", markevery=[-1])
    trainings = [getattr(run, "training", None) for _, run in named]
    for cll_of_counts in sorted({round(t.generative_cll, 2) for t in trainings if t}):
        label = f"generative: {cll_of_counts:,.2f}"
        axes.axhline(cll_of_counts, color="0.4", linestyle="--", linewidth=1, label=label)
    axes.set(xlabel="Evaluations", ylabel="Best CLL on the training rows (nats)")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.legend(loc="lower right")
    return finish(figure, path)


def _name(run: Any) -> str:
    """Name a run after its parameter learner, or after its algorithm's class."""
    if isinstance(run, BayesianNetwork):
        return run.training.parameters if run.training else "network"
    return type(getattr(run, "algorithm", run)).__name__


def _trace(run: Any) -> list[tuple[int, float]]:
    """Return a run's pairs of evaluations spent and best CLL."""
    if isinstance(run, BayesianNetwork) and run.training and run.training.trace:
        return list(run.training.trace)
    if getattr(run, "history", None):
        return [(step.evaluator.n_eval, -step.opt.get("F").min()) for step in run.history]
    raise SettingError(
        "There is no convergence to plot: that needs parameters from a search, such as 'lshade', "
        "or a pymoo result made with save_history=True."
    )
