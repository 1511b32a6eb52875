"""The rival that local-optima.yaml needs."""

import numpy as np

from pymoo_bn import EvolutionaryAlgorithm
from pymoo_bn.algorithms.core.local import follow_gradient


class RestartedLBFGS(EvolutionaryAlgorithm):
    """Descents from fresh samples, until the budget is spent. The best end point is kept."""

    min_size = 2

    def __init__(self, descents=np.inf, **options):
        super().__init__(2, **options)
        self.descents = descents

    def propose(self, n):
        return self.sample(2)[1:]  # The first of a generative sample has no noise.

    def absorb(self, trials):
        self.latest = self.population.ranking()[-1]
        self.population.replace([self.latest], trials, [0])

    def search_locally(self):
        follow_gradient(self, self.latest, self.budget_left)
        self.descents -= 1
        if not self.descents:
            self.termination.terminate()
