"""Fitting the profiles to the likelihood of the rows, by expectation-maximisation (EM)."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import softmax

from pymoo_bn.learning.parameters.discriminative.batches import indicators
from pymoo_bn.network.inference.forest import Forest
from pymoo_bn.network.inference.passes import marginals_of_tables
from pymoo_bn.network.tables.mixture import Profiles, Subgroups
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.progress import tracked

_EM_ROUNDS = 12
_SWEEPS, _FIRST_SWEEPS = 2, 6
"""The sweeps of proportional fitting in an M-step. The first one starts far from its target."""
_PRIOR_PER_CONFIGURATION = 0.1
"""The rows, for each configuration, by which a profile's tables lean towards independence."""
_K_MEANS_ROUNDS = 4
_LEAST_LOG, _WEIGHT_OF_LOGS = -6.0, 0.1
"""The first clusters also see ln P(class | row), down to this value and at this weight."""


def fit_profiles(
    forest: Forest,
    subgroups: Subgroups,
    touches: sparse.csr_array,
    weights: Floats,
    n_profiles: int,
    rng: np.random.Generator,
) -> tuple[Profiles, Floats]:
    """Fit up to ``n_profiles`` to rows, whose configurations are marked in the rows of ``touches``.

    Beside the profiles, the result holds the last M-step's target: each profile's share of its rows
    in each configuration, of shape (n_profiles, n_configurations).
    """
    model, by_configuration = subgroups.on(forest), touches.T.tocsr()

    # Rows start in one profile if the subgroups take them for alike.
    posteriors = softmax(touches @ np.log(model.weights) + subgroups.biases, axis=1)
    logs = np.maximum(np.log(subgroups.by_class(posteriors) + 1e-200), _LEAST_LOG)
    points = np.hstack([np.sqrt(posteriors), _WEIGHT_OF_LOGS * logs])
    responsibilities = _k_means(points, weights, n_profiles, rng)

    factors = np.ones((responsibilities.shape[1], len(model.weights)))
    for done in tracked(range(_EM_ROUNDS), "joint model"):
        # M-step: give each profile its share of the rows, and their distribution in each family.
        weighted = responsibilities * weights[:, None]
        masses = weighted.sum(axis=0)
        shares = (masses + 1e-9) / (masses + 1e-9).sum()
        wanted = _smoothed_shares(forest, by_configuration @ weighted, masses)
        for own_factors, own_wanted in zip(factors, wanted, strict=True):
            for _ in range(_SWEEPS if done else _FIRST_SWEEPS):
                model.fit_factors(own_factors, own_wanted)

        # E-step: P(profile | row) ∝ share × Π factors / normaliser. The subgroups' weights cancel.
        log_normalisers = np.array([model.pass_up(each).log_normaliser for each in factors])
        scores = touches @ np.log(factors.T) + np.log(shares) - log_normalisers
        responsibilities = softmax(scores, axis=1)
    return Profiles(np.log(factors), shares), wanted


def _k_means(points: Floats, weights: Floats, n_clusters: int, rng: np.random.Generator) -> Floats:
    """Cluster weighted points, and return an indicator column for each cluster that has any.

    scikit-learn's k-means adds in an order that depends on the number of threads.
    """
    # k-means++: draw each centre by its squared distance from the centres before it.
    distances = np.full((len(points), 1), np.inf)
    for _ in range(n_clusters):
        chances = weights * (np.minimum(distances.min(axis=1), 1e9) + 1e-12)
        centre = points[rng.choice(len(points), p=chances / chances.sum())]
        distances = np.hstack([distances, cdist(points, [centre], "sqeuclidean")])

    # Lloyd's rounds: each point joins its nearest centre, which moves to its points' mean.
    for _ in range(_K_MEANS_ROUNDS):
        clusters = np.unique(distances.argmin(axis=1), return_inverse=True)[1]
        members = indicators(clusters[:, None], clusters.max() + 1)
        centres = members.T @ (points * weights[:, None]) / (members.T @ weights)[:, None]
        distances = cdist(points, centres, "sqeuclidean")
    return members.toarray()


def _smoothed_shares(forest: Forest, counts: Floats, masses: Floats) -> Floats:
    """Turn counts, (n_configurations, n_profiles), into shares, (n_profiles, n_configurations).

    The shares are the marginals of one smoothed tree. An attribute's distribution is thus the same
    in all its families, or proportional fitting could never settle.
    """
    # Each P(attribute | parent) leans towards the attribute's own distribution.
    tables = np.empty(counts.shape)
    for family, size in enumerate(forest.sizes):
        own = slice(forest.starts[family], forest.starts[family + 1])
        pairs = counts[own].reshape(-1, size, len(masses))
        margin = (pairs.sum(axis=0) + 1 / size) / (masses + 1)
        prior = _PRIOR_PER_CONFIGURATION * size
        conditional = (pairs + prior * margin) / (pairs.sum(axis=1, keepdims=True) + prior)
        tables[own] = conditional.reshape(-1, len(masses))

    # P(parent, attribute) = P(parent) P(attribute | parent)
    of_parents = marginals_of_tables(forest, tables).givens
    return np.ascontiguousarray((tables * of_parents[forest.givens()]).T)
