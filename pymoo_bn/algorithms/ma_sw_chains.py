"""MA-SW-Chains, written with the public hooks alone."""

from typing import Any

import numpy as np

from pymoo_bn.algorithms.core.base import EvolutionaryAlgorithm
from pymoo_bn.algorithms.core.crossovers import blend
from pymoo_bn.algorithms.core.population import ArrayPopulation
from pymoo_bn.algorithms.core.solis_wets import SolisWets
from pymoo_bn.algorithms.core.tunable import real, whole
from pymoo_bn.support.arrays import Floats

# The second parent is chosen from this many random individuals.
N_SUITORS = 3
# This share of the children is mutated, in one gene each.
MUTATION_RATE = 0.125
# A mutation adds up to this many halving terms. The first is this share of the gene's bounds.
MUTATION_BITS = 16
MUTATION_RANGE = 0.1
# A chain has stalled when its latest link gains no more than this.
LEAST_GAIN = 1e-8


class MASWChains(EvolutionaryAlgorithm):
    """A steady-state genetic algorithm with chains of Solis and Wets's local search.

    MA-SW-Chains [1]_ won the CEC 2010 competition on large problems. In turns with the genetic
    algorithm, it searches from the best individual that is new or still improving, and resumes
    that individual's earlier search. When there is none, it restarts around the best. ``ask`` does
    not show the points of the local search.

    Parameters
    ----------
    pop_size : int or None, default=None
        The number of individuals, at least 4. None means 60, cut to a 20th of the budget and to
        2²⁴ genes in all, but at least 20.
    stretch : int, default=500
        The evaluations I_str of one link of a chain.
    local_share : float, default=0.5
        The share r_L/G of the evaluations, in (0, 1], for local search.
    n_offspring : int, default=10
        The children that are made together. The authors' algorithm has 1, which is slower here.
    **options : dict
        Those of ``EvolutionaryAlgorithm``, such as ``sampling``, ``repair`` and ``seed``.

    Attributes
    ----------
    n_restarts : int
        The number of restarts so far.

    Raises
    ------
    BNError
        If a setting is unknown or out of range, or a run starts on a problem without finite bounds.

    References
    ----------
    .. [1] D. Molina, M. Lozano and F. Herrera, "MA-SW-Chains: Memetic Algorithm Based on Local
       Search Chains for Large Scale Continuous Global Optimization", IEEE Congress on Evolutionary
       Computation, 2010.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import MASWChains
    >>> result = minimize(get_problem("sphere", n_var=3), MASWChains(), ("n_eval", 8000), seed=1)
    >>> bool(result.F[0] < 1e-8)
    True
    """

    stretch = whole(1, tuned=(50, 1000))
    local_share = real(0, 1, tuned=(0.1, 0.9), above=True)
    n_offspring = whole(1, tuned=None)

    def __init__(
        self,
        pop_size: int | None = None,
        stretch: int = 500,
        local_share: float = 0.5,
        n_offspring: int = 10,
        **options: Any,
    ) -> None:
        super().__init__(pop_size, **options)
        self.stretch = stretch
        self.local_share = local_share
        self.n_offspring = n_offspring

    def default_size(self, n_var: int, budget: float) -> float:
        return min(60, budget / 20)

    def start(self) -> None:
        self.chains: dict[int, SolisWets] = {}
        self.stalled: set[int] = set()
        self.n_children = self.n_restarts = 0

    def propose(self, n: int) -> Floats:
        rng = self.random_state
        X = self.population.X
        n = self.n_offspring  # A steady state makes a few children, not one for each individual.
        # In negative assortative mating, the second parent is the furthest of a few suitors.
        first = X[rng.integers(len(X), size=n)]
        suitors = X[rng.integers(len(X), size=(n, N_SUITORS))]
        furthest = np.linalg.norm(suitors - first[:, None], axis=2).argmax(axis=1)
        children = blend(rng, first, suitors[np.arange(n), furthest], self.box)
        # BGA mutation moves one gene by ± 0.1 (b − a) Σ α_k 2^−k, where P(α_k = 1) = 1/16.
        (mutated,) = (rng.random(n) < MUTATION_RATE).nonzero()
        genes = rng.integers(X.shape[1], size=len(mutated))
        has_term = rng.random((len(mutated), MUTATION_BITS)) < 1 / MUTATION_BITS
        sizes = np.where(has_term, 0.5 ** np.arange(MUTATION_BITS), 0.0).sum(axis=1)
        signs = rng.choice([-1, 1], len(genes))
        children[mutated, genes] += MUTATION_RANGE * self.spans[genes] * (signs * sizes)
        return children

    def keep_in_bounds(self, trials: Floats) -> Floats:
        return trials.clip(*self.box)

    def absorb(self, trials: ArrayPopulation) -> None:
        # Each child in turn replaces the worst if it is better, which leaves the best of both.
        size = len(self.population)
        kept, dropped = np.split(self.population.joined(trials).ranking(), [size])
        # In the joined ranking, the children are those from size on.
        dropped_rows = dropped[dropped < size]
        kept_children = kept[kept >= size] - size
        self._replace(dropped_rows, trials, kept_children)
        self.n_children += len(trials)

    def search_locally(self) -> None:
        # The genetic algorithm gets n_frec = I_str (1 − r_L/G) / r_L/G evaluations between links.
        if self.n_children * self.local_share < self.stretch * (1 - self.local_share):
            return
        self.n_children = 0
        ranking = self.population.ranking().tolist()
        chosen = next((row for row in ranking if row not in self.stalled), None)
        if chosen is None:
            # Every chain has stalled, so all but the best individual are drawn anew.
            fresh = self.evaluate(self.sample(len(ranking) - 1))
            self._replace(np.array(ranking[1 : 1 + len(fresh)]), fresh, np.arange(len(fresh)))
            self.n_restarts += 1
            return
        if chosen not in self.chains:
            # A new chain's ρ is half the distance to the nearest other individual.
            distances = np.linalg.norm(self.population.X - self.population.X[chosen], axis=1)
            self.chains[chosen] = SolisWets(np.partition(distances, 1)[1] / 2)
        allowance = int(min(self.stretch, self.budget_left))
        gains = self.chains[chosen](self, chosen, allowance)
        if gains.clip(0).sum() <= LEAST_GAIN:
            self.stalled.add(chosen)

    def _replace(self, rows: Any, others: ArrayPopulation, sources: Any) -> None:
        """Replace individuals, and end their chains."""
        self.population.replace(rows, others, sources)
        for row in rows.tolist():
            self.chains.pop(row, None)
            self.stalled.discard(row)
