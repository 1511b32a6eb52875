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
    _repair_in_place(X, layout.row_starts)
    return X


def _layout_of(problem: Any, operator: object) -> Layout:
    layout = getattr(problem, "layout", None)
    if not isinstance(layout, Layout):
        raise SettingError(
            f"{type(operator).__name__} needs a BNCLLProblem, not {type(problem).__name__}."
        )
    return layout


@jit
def _repair_in_place(X: Floats, row_starts: Ints) -> None:
    for x in X:
        for cell in range(len(x)):
            size = abs(x[cell])
            fraction = size - np.floor(size) if size < math.inf else 0.0
            reflected = 1.0 - fraction if 1.0 < x[cell] < math.inf else fraction
            x[cell] = 1.0 if x[cell] == 1.0 else reflected
        for row in range(len(row_starts) - 1):
            start, stop = np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])
            total = 0.0
            for cell in range(start, stop):
                total += x[cell]
            if total == 0.0:
                x[start:stop] = 1.0 / (stop - start)
                continue
            # A sum that is 1 but for rounding stays, so that repairing twice is repairing once.
            divisor = total if abs(total - 1.0) > (stop - start) * _EPSILON else 1.0
            for cell in range(start, stop):
                x[cell] /= divisor
