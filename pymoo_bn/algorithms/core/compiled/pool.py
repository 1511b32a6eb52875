"""The state of a run in compiled generations: all its vectors as rows of one matrix.

An individual, an archived parent and a trial are each the number of a row. To replace a parent or
to archive it is then to copy one number. The scorer transposes each batch of trials into lanes,
which is as fast as storing the population gene by gene.
"""

from typing import NamedTuple

import numpy as np

from pymoo_bn.algorithms.core.archive import ParentArchive
from pymoo_bn.algorithms.core.compiled.rule import Rule
from pymoo_bn.algorithms.core.operators import round_half_up
from pymoo_bn.algorithms.core.population import ArrayPopulation
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.lanes import aligned_matrix

# These are the places in Pool.counts. A tuple's fields cannot change, but an array's entries can.
SIZE = 0
"""The number of individuals."""
ARCHIVED = 1
"""The number of archived parents."""
SPENT = 2
"""The evaluations spent."""
GENERATION = 3
"""The number of the next generation."""
CELL = 4
"""The cell of the success history to overwrite next."""
PAUSE = 5
"""The generations that must pass before trials are screened again."""
_N_COUNTS = 6


class Pool(NamedTuple):
    """The vectors ``X``, and which of their rows are the population and the archive.

    The arrays keep their length when the population shrinks. ``counts`` says how much is in use.
    """

    X: Floats
    """Its rows are padded past ``n_var``, so that each starts on a cache line."""
    n_var: int
    members: Ints
    """The row of each individual."""
    archived: Ints
    """The row of each archived parent."""
    cost: Floats
    """The cost of each individual."""
    born: Ints
    """The generation that made each individual."""
    ranking: Ints
    """The individuals, from best to worst."""
    counts: Ints


def make_pool(
    population: ArrayPopulation, archive: ParentArchive, rule: Rule, spent: int, generation: int
) -> Pool:
    """Copy the population and the archive into a pool that also has room for all the trials."""
    n, n_var = population.X.shape
    most_archived = max(round_half_up(rule.archive_rate * n), len(archive))
    n_rows = 2 * n + most_archived
    X = aligned_matrix(n_rows, n_var)
    X[:n, :n_var] = population.X
    X[n : n + len(archive), :n_var] = archive.X

    counts = np.empty(_N_COUNTS, dtype=np.int64)
    counts[SIZE] = n
    counts[ARCHIVED] = len(archive)
    counts[SPENT] = spent
    counts[GENERATION] = generation
    counts[CELL] = rule.cell
    counts[PAUSE] = 1  # The first generation shows whether few enough trials win.
    return Pool(
        X=X,
        n_var=n_var,
        members=np.arange(n, dtype=np.int64),
        archived=np.arange(n, n_rows, dtype=np.int64),
        cost=population.cost.copy(),
        born=population.born.copy(),
        ranking=population.ranking().copy(),
        counts=counts,
    )


def population_in(pool: Pool) -> ArrayPopulation:
    """Copy the population out of a pool."""
    n = pool.counts[SIZE]
    population = ArrayPopulation._from_costs(pool.X[pool.members[:n], : pool.n_var], pool.cost[:n])
    population.born = pool.born[:n]
    population._ranking = pool.ranking[:n]
    return population


def archive_in(pool: Pool) -> ParentArchive:
    """Copy the archive out of a pool."""
    rows = pool.archived[: pool.counts[ARCHIVED]]
    return ParentArchive.of(pool.X[rows, : pool.n_var])
