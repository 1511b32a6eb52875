"""From the subgroups' log-weights to a network: fit the profiles, and add the hidden nodes."""

import numpy as np

from pymoo_bn.data.task import Task
from pymoo_bn.learning.parameters.discriminative.batches import MOST_SCORES, indicators, subsample
from pymoo_bn.learning.parameters.discriminative.joint.profiles import fit_profiles
from pymoo_bn.learning.parameters.discriminative.joint.rates import match_rates, rates_of
from pymoo_bn.learning.parameters.discriminative.subgroups.stage import SubgroupFit
from pymoo_bn.network.tables.hidden_nodes import with_hidden
from pymoo_bn.network.tables.mixture import Mixture

_MOST_CELLS = 8_000_000
"""The cells that the expanded tables may have, unless the subgroups alone take more."""
_MOST_PROFILES, _ROWS_A_PROFILE = 8, 40
_MOST_ROWS = 30_000
_DECIMALS = 3
"""The profiles' logarithms are rounded, which keeps the file small."""


def fit_joint(task: Task, fit: SubgroupFit, rng: np.random.Generator) -> Mixture:
    """Fit as many profiles as the rows and the memory allow, on a sample of the rows."""
    forest, subgroups = fit.forest, fit.subgroups
    by_memory = _MOST_CELLS // (fit.layout.n_cells * subgroups.most_in_a_class)
    by_rows = int(fit.rows.weights.sum()) // _ROWS_A_PROFILE
    n_profiles = max(min(by_memory, by_rows, _MOST_PROFILES), 1)
    widest = max(len(subgroups.classes), len(forest.nodes))
    rows = subsample(fit.rows, min(_MOST_ROWS, MOST_SCORES // widest), rng)
    touches = indicators(fit.configurations(rows), int(forest.starts[-1]))

    profiles, wanted = fit_profiles(forest, subgroups, touches, rows.weights, n_profiles, rng)
    profiles = match_rates(forest, subgroups, profiles, wanted, rates_of(forest, touches, rows))
    profiles = profiles._replace(log_factors=profiles.log_factors.round(_DECIMALS))

    sizes = subgroups.most_in_a_class, len(profiles.shares)
    return Mixture(with_hidden(fit.layout, sizes, task.table.schema.kinds), subgroups, profiles)
