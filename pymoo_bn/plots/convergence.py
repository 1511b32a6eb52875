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
    """Draw one run, a list of runs, or a dict of them by name. ``path`` saves PNG, SVG or PDF.

    A run is a network from ``fit_network``, or a pymoo result made with ``save_history=True``.
    """
    if isinstance(runs, Mapping):
        named = list(runs.items())
    else:
        named = [(_name(run), run) for run in (runs if isinstance(runs, list | tuple) else [runs])]
    figure, axes = new_axes()
    for (name, run), colour in zip(named, itertools.cycle(COLOURS)):
        spent, cll = zip(*_trace(run), strict=True)
        outcome = getattr(getattr(run, "training", None), "outcome", "")
        is_penalised = "penalty" in outcome or getattr(
            getattr(run, "problem", None), "penalty", False
        )
        label = f"{plain(name)}{', less its penalty' * bool(is_penalised)}: {cll[-1]:,.2f}"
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
    if isinstance(run, BayesianNetwork):
        return run.training.parameters if run.training else "network"
    return type(getattr(run, "algorithm", run)).__name__


def _trace(run: Any) -> list[tuple[int, float]]:
    if isinstance(run, BayesianNetwork) and run.training and run.training.trace:
        return list(run.training.trace)
    if getattr(run, "history", None):
        return [(step.evaluator.n_eval, -step.opt.get("F").min()) for step in run.history]
    raise SettingError(
        "There is no convergence to plot: that needs parameters from a search, such as 'lshade', "
        "or a pymoo result made with save_history=True."
    )
