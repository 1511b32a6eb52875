"""The paper's repair and first population, as pymoo operators."""

import math
from typing import Any

import numpy as np
from pymoo.core.repair import Repair
from pymoo.core.sampling import Sampling

from pymoo_bn.errors import SettingError
from pymoo_bn.network.layout import Layout
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit

_EPSILON = float(np.finfo(float).eps)
_STRIDE = 8


class CPTRepair(Repair):
    """Reflect each cell into [0, 1], then divide each table row by its sum.

    θ < 0 becomes |θ| mod 1, and θ > 1 becomes 1 − (θ mod 1). NaN and inf become 0, and a row that
    sums to 0 becomes uniform. Valid tables come back unchanged, to the bit.
    """

    def _do(self, problem: Any, X: Floats, **kwargs: Any) -> Floats:
        return repaired(X, _layout_of(problem, self), in_place=True)


class CPTSampling(Sampling):
    """Each table row is uniform draws divided by their sum."""

    def _do(self, problem: Any, n_samples: int, *, random_state: Any, **kwargs: Any) -> Floats:
        layout = _layout_of(problem, self)
        return repaired(random_state.random((n_samples, layout.n_cells)), layout)


def repaired(X: Floats, layout: Layout, in_place: bool = False) -> Floats:
    if not (in_place and isinstance(X, np.ndarray) and X.dtype == float and X.flags.carray):
        X = np.array(X, dtype=float, order="C")
    if X.ndim != 2 or X.shape[1] != layout.n_cells:
        raise SettingError(
            f"The network has {layout.n_cells:,} cells, but the vectors have shape {X.shape}."
        )
    repair_rows(X, layout.row_starts)
    return X


def _layout_of(problem: Any, operator: object) -> Layout:
    layout = getattr(problem, "layout", None)
    if not isinstance(layout, Layout):
        raise SettingError(
            f"{type(operator).__name__} needs a BNCLLProblem, not {type(problem).__name__}."
        )
    return layout


@jit
def repair_rows(X: Floats, row_starts: Ints) -> None:
    """The loops over all cells run in vector registers; table rows are too short for that."""
    divisors = np.empty(X.shape[1] + _STRIDE)
    for i in range(len(X)):
        x = X[i]
        for cell in range(len(x)):
            size = abs(x[cell])
            fraction = size - np.floor(size) if size < math.inf else 0.0
            reflected = 1.0 - fraction if 1.0 < x[cell] < math.inf else fraction
            x[cell] = 1.0 if x[cell] == 1.0 else reflected
        for row in range(len(row_starts) - 1):
            start, stop = np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])
            total, at = 0.0, start
            while at != stop:
                total, at = total + x[at], at + np.uint64(1)
            if total == 0.0:
                for at in range(start, stop):
                    x[at] = 1.0
                total = float(stop - start)
            # A sum that is 1 but for rounding stays, so that repairing twice is repairing once.
            divisor = total if abs(total - 1.0) > np.int64(stop - start) * _EPSILON else 1.0
            while start < stop:  # what spills over is overwritten by the next row
                for step in range(_STRIDE):
                    divisors[start + np.uint64(step)] = divisor
                start += np.uint64(_STRIDE)
        for cell in range(len(x)):
            x[cell] /= divisors[cell]
