"""P(class | full row) as sums of small tables."""

from typing import NamedTuple

import numpy as np

from pymoo_bn.network.cells import NO_NODE
from pymoo_bn.network.inference.forest import Forest
from pymoo_bn.network.layout import Members
from pymoo_bn.support.arrays import Floats, Ints

Term = tuple[Members, Floats]
"""Some attributes, and a table with an axis for each of them and a last one for the scores."""


class Terms(NamedTuple):
    """One score or several for each class, whose softmax is the posterior.

    A score is its bias plus one entry of each table. Where the scores of each class agree in a
    table, its last axis may have one entry for each class instead.
    """

    classes: Ints
    """The class of each score, rising."""
    biases: Floats
    tables: list[Term]

    @property
    def is_additive(self) -> bool:
        """Whether each class has a single score."""
        return len(self.classes) == self.classes[-1] + 1

    def for_each_score(self, table: Floats) -> Floats:
        """Give a table an entry for each score, if it has one for each class."""
        return table if table.shape[-1] == len(self.classes) else table[..., self.classes]


def family_terms(forest: Forest, logs: Floats) -> list[Term]:
    """Split an array with a row for each configuration into a term for each attribute."""
    terms: list[Term] = []
    for family, node in enumerate(forest.nodes.tolist()):
        table = logs[forest.starts[family] : forest.starts[family + 1]]
        if forest.hosts[family] == NO_NODE:
            terms.append(((node,), table))
            continue
        parent = int(forest.nodes[forest.hosts[family]])
        pairs = table.reshape(-1, forest.sizes[family], logs.shape[1])
        # The members of a term are in rising order.
        if parent < node:
            terms.append(((parent, node), pairs))
        else:
            terms.append(((node, parent), np.swapaxes(pairs, 0, 1)))
    return terms
