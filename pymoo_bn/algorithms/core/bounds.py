"""The bounds of a problem's variables, and the ways to bring a gene back inside them."""

import numpy as np
from pymoo.core.problem import Problem

from pymoo_bn.errors import SettingError
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.jit import jit


def box_of(problem: Problem) -> Floats:
    """Return the lower and upper bounds, of shape (2, n_var). A missing bound is infinite."""
    box = np.empty((2, problem.n_var))
    box[0] = -np.inf if problem.xl is None else problem.xl
    box[1] = np.inf if problem.xu is None else problem.xu
    is_ordered = box[0] <= box[1]
    if not is_ordered.all():
        raise SettingError(f"xl is above xu for variable {np.flatnonzero(~is_ordered)[0]}.")
    return box


@jit
def pull_inside(trials: Floats, parents: Floats, box: Floats) -> None:
    """Move each gene that is out of bounds to (bound + parent's gene) / 2, in place.

    This is L-SHADE's Eq. (4), and the rule in JADE's Section II. ``trials`` has shape (n, n_var),
    ``parents`` has shape (N, n_var), and ``box`` holds the lower and upper bounds in shape
    (2, n_var). With more trials than parents, the parents serve again from the first.
    """
    low, high = box[0], box[1]
    for i in range(len(trials)):
        trial, parent = trials[i], parents[i % len(parents)]
        for j in range(len(trial)):
            # The midpoint is computed for every gene, so that the loop needs no branch.
            gene = trial[j]
            clipped = min(max(gene, low[j]), high[j])
            midway = (clipped + parent[j]) / 2
            trial[j] = gene if clipped == gene else midway


def redrawn_inside(rng: np.random.Generator, trials: Floats, low: Floats, spans: Floats) -> Floats:
    """Draw each gene that is out of bounds uniformly between them, in place."""
    rows, genes = ((trials < low) | (trials > low + spans)).nonzero()
    trials[rows, genes] = low[genes] + spans[genes] * rng.random(len(genes))
    return trials
