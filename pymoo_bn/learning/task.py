"""What a learner is given, and what a parameter learner returns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pymoo_bn.data.table import EncodedTable
from pymoo_bn.network.layout import Layout
from pymoo_bn.network.structure import Edge
from pymoo_bn.network.training import Optimum
from pymoo_bn.support.arrays import Floats


@dataclass(frozen=True)
class Task:
    """A structure learner is ``f(task, *, settings) -> Structure``, and a parameter learner
    ``f(task, layout, *, settings) -> Learned``."""

    table: EncodedTable
    seed: int
    progress: bool = False
    uncut_arcs: tuple[Edge, ...] = ()
    """The arcs of numeric columns that got no cut, for a learner that brings its own bins."""

    @property
    def pymoo_seed(self) -> int:
        """The seed within [1, 2³¹): pymoo's CMA-ES does not repeat with 0, and refuses more."""
        if 1 <= self.seed < 2**31:
            return self.seed
        return int(np.random.default_rng(self.seed).integers(1, 2**31))


class Learned(NamedTuple):
    layout: Layout
    cells: Floats
    evaluations: int = 0
    trace: tuple[tuple[int, float], ...] = ()
    outcome: str = ""
    optimum: Optimum | None = None
    table: EncodedTable | None = None
    """The training rows again, if the learner has chosen other bins."""
