"""Discriminative parameter learning as a pymoo problem."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pymoo.core.problem import Problem

from pymoo_bn.data.columns import Column
from pymoo_bn.data.encoding import as_table
from pymoo_bn.data.table import EncodedTable
from pymoo_bn.errors import SettingError, StructureError
from pymoo_bn.network.binding import StructureLike, bind
from pymoo_bn.network.model import BayesianNetwork
from pymoo_bn.problems.kernel import LANES, population_loss
from pymoo_bn.problems.operators import CPTRepair, CPTSampling, repair_rows, repaired
from pymoo_bn.problems.plan import plan_products
from pymoo_bn.problems.rows import index_rows
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.memory import require_memory
from pymoo_bn.support.threads import checked_threads

EVALUATIONS_PER_COLUMN = 2_000
"""The paper's budget: 200 individuals for 10 generations per column."""


class BNCLLProblem(Problem):
    """Choose a network's probability tables to maximise the conditional log-likelihood.

    >>> from pymoo.optimize import minimize
    >>> from pymoo_bn import LSHADE, load_dataset
    >>> data = load_dataset("corral")
    >>> problem = BNCLLProblem(data, structure="tan")
    >>> result = minimize(problem, LSHADE(), seed=1)
    >>> network = problem.network(result.X)
    >>> bool(abs(network.cll(data) + result.F[0]) < 1e-9)
    True

    Every table cell is a gene in [0, 1], and ``F`` is −CLL in nats, summed over the rows. The
    problem repairs what it evaluates and hands the repaired genes back, so any algorithm returns
    valid tables.

    ``target`` names the class column; the default is the last. ``structure`` is ``"nb"``,
    ``"tan"``, a ``Structure``, or ``(parent, child)`` pairs. The other settings say how columns
    become states (``categorical``, ``numeric``, ``ignore``, ``discretizer``, ``bins``) and rows
    are weighed (``sample_weight``).
    """

    def __init__(
        self,
        data: pd.DataFrame | EncodedTable,
        target: Column | None = None,
        structure: StructureLike = "tan",
        *,
        threads: int = 1,
        **data_settings: Any,
    ) -> None:
        self.threads = checked_threads(threads)
        table = as_table(data, target, data_settings, type(self).__name__)
        table, self.layout = bind(table, structure)
        self.structure = self.layout.structure
        self.left_out = table.left_out
        self.size_note = self.layout.describe_largest()
        require_memory(8 * LANES * self.layout.n_cells, "Evaluating the network", self.size_note)
        self.rows = index_rows(self.layout, table)
        self._plan = plan_products(self.rows)
        self.suggested_repair = CPTRepair()
        self.suggested_sampling = CPTSampling()
        self.suggested_budget = EVALUATIONS_PER_COLUMN * table.n_columns
        super().__init__(n_var=self.layout.n_cells, n_obj=1, xl=0.0, xu=1.0, vtype=float)

    def network(self, x: ArrayLike) -> BayesianNetwork:
        """The network that one vector stands for, repaired as in evaluation."""
        if x is None:
            raise SettingError("network() needs a vector, not None: the run has no solution.")
        X = np.atleast_2d(np.asarray(x, dtype=float))
        if len(X) != 1:
            raise SettingError(
                f"network() takes one vector, not {len(X):,}. Pick one, such as "
                "result.X[result.F.argmin()]."
            )
        return BayesianNetwork(self.layout, repaired(X, self.layout)[0], self.left_out)

    def vector(self, network: BayesianNetwork) -> Floats:
        """The genes of a network with this problem's structure and states."""
        ours, theirs = self.layout, network.layout
        if ours.structure != theirs.structure or ours.target != theirs.target:
            raise StructureError("The network's arcs or class differ from the problem's.")
        for wanted, found in zip(ours.variables, theirs.variables, strict=True):
            if wanted != found:
                raise StructureError(
                    f"The network's column order or states differ from the problem's, "
                    f"at {wanted.name!r}."
                )
        return network.cells.copy()

    @property
    def cost_of_repaired(self) -> Callable[[Floats], Floats] | None:
        """A way past ``evaluate`` and its copies, unless the user has hooked into that."""
        is_hooked = self.callback is not None or any(
            name in vars(self) or getattr(type(self), name) is not getattr(BNCLLProblem, name)
            for name in ("evaluate", "do", "_evaluate")
        )
        return None if is_hooked else self._cost

    def repair_in_place(self, X: Floats) -> None:
        repair_rows(X, self.layout.row_starts)

    def _cost(self, X: Floats) -> Floats:
        return population_loss(X, self.rows, self._plan, self.threads)

    def _evaluate(self, X: Floats, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        out["X"] = repaired(X, self.layout)
        out["F"] = self._cost(out["X"])

    def __deepcopy__(self, memo: dict[int, Any]) -> "BNCLLProblem":
        # save_history copies the problem in every generation, and the rows never change.
        return copy.copy(self)
