"""Fitting the subgroups' log-weights to the conditional log-likelihood, by minibatch Adam.

A group lasso and dropout keep the subgroups from learning the rows by heart. Noise on the weights,
and decoupled weight decay, do that less well.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pymoo_bn.data.table import EncodedTable
from pymoo_bn.learning.parameters.discriminative.additive.stage import AdditiveFit
from pymoo_bn.learning.parameters.discriminative.batches import batches, indicators
from pymoo_bn.learning.parameters.discriminative.subgroups import kernel
from pymoo_bn.learning.parameters.discriminative.subgroups.basis import basis_for
from pymoo_bn.network.inference.forest import Forest
from pymoo_bn.network.tables.mixture import Subgroups
from pymoo_bn.problems.cll.rows import RowIndex
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.progress import tracked

_BATCH_ROWS = 256
_RATE, _SHARED_RATE = 0.06, 0.1
"""Adam's first learning rate, for the deviations and for the shared part."""
_STEPS_A_ROUND = 16
"""The shared part has far more patterns, so it takes one step for this many of the deviations."""
_SHARED_TIGHTENING = 2.5
"""Beside subgroups, the shared part's prior deviation is the tuned one divided by this."""
_RIDGE = 0.03
"""The ridge penalty on the deviations' coefficients, in nats."""
_START_DEVIATION = 0.1
"""The coefficients start as normal noise of this size, so that the subgroups differ."""
_BLUR_CHANCE, _BLANK_CHANCE = 0.3, 0.04
"""In a smooth fit, the chances that a cell moves to a neighbouring bin, and that it is blanked."""
_DROPPED_SCORE = -30
"""It is added to the score of a subgroup that sits a row out."""
_NOISE_ROWS = 4 * _BATCH_ROWS
"""Noise is drawn once for a run. Each batch takes its own from one of so many random places."""


class Hyperparameters(NamedTuple):
    """How many subgroups a class has, and what keeps them from learning the rows by heart."""

    size: int
    lasso: float = 0.0
    """The penalty, in nats, on the norm of a subgroup's coefficients for one column."""
    dropout: float = 0.0
    """The chance that a subgroup sits a row out."""
    is_smooth: bool = False
    """Whether a cell is now and then moved a bin or blanked, and the patterns have no steps."""


class Fit(NamedTuple):
    """The coefficients of all subgroups, and what they are fitted under."""

    hyperparameters: Hyperparameters
    shared: Floats
    """The coefficients of the additive model's design."""
    coefficients: Floats | None = None
    """The coefficients of the ``Basis``, (n_patterns, n_subgroups), or None before any step."""

    @classmethod
    def undivided(cls, shared: Floats) -> "Fit":
        """Take the additive model's coefficients as one subgroup in each class."""
        return cls(Hyperparameters(size=1), shared)


class Descent:
    """The loss −CLL + penalties, for one table and the additive model that was tuned on it."""

    def __init__(
        self, table: EncodedTable, forest: Forest, additive: AdditiveFit, rng: np.random.Generator
    ) -> None:
        self.n_rows_seen = 0
        self._model, self._rng = additive.model, rng
        self._n_classes = additive.rows.n_classes
        self._basis = functools.cache(functools.partial(basis_for, table))
        self._precisions = self._model.precisions(additive.deviation / _SHARED_TIGHTENING)
        # The design has a row for each of the forest's configurations, and one more among them for
        # the class's prior. Its state is the bias, which follows the attributes' states.
        self._prior_row = int(forest.starts[table.target_index])
        self._n_states = int(forest.state_starts[-1])
        state_of_row = np.insert(forest.states, self._prior_row, self._n_states)
        self._touched_states = state_of_row[self._model.configurations]
        self._state_of_slot = self._touched_states.repeat(self._n_classes).astype(np.uint32)

    def run(self, start: Fit, rows: RowIndex, n_steps: int) -> Fit:
        """Descend from ``start``, at a rate that falls along a cosine."""
        settings, rng = start.hyperparameters, self._rng
        basis, n_subgroups = self._basis(not settings.is_smooth), settings.size * self._n_classes
        forward, backward = _as_arrays(basis.matrix), _as_arrays(basis.matrix.T.tocsr())
        n_basis_rows, n_patterns = basis.matrix.shape

        # Adam's state: the coefficients, and the means of their gradient and of its square
        state = np.zeros((3, n_patterns, n_subgroups), np.float32)
        coefficients, gradient = state[0], np.empty_like(state[0])
        if start.coefficients is None:
            coefficients[:] = rng.normal(0, _START_DEVIATION, coefficients.shape)
        else:
            coefficients[:] = start.coefficients
        shared = _SharedAdam(start.shared)
        deviations, by_deviations = np.empty((2, n_basis_rows, n_subgroups), np.float32)
        dropped, chosen = self._draw_noise(settings, n_subgroups, rows.slots.shape[1])

        n_rounds = max(n_steps // _STEPS_A_ROUND, 1)
        batch_share = _BATCH_ROWS / rows.weights.sum()  # A batch bears this share of a penalty.
        stream, step = batches(rows.weights, _BATCH_ROWS, rng), 0
        for done in tracked(range(n_rounds), "subgroups"):
            pace = (1 + math.cos(math.pi * done / n_rounds)) / 2
            lasso = settings.lasso
            if start.coefficients is None:
                # The lasso grows from 0, or it would empty the subgroups before they differ.
                lasso *= min(2 * done / n_rounds, 1) ** 2
            penalties = _RIDGE * batch_share, lasso * batch_share

            # Step the deviations, batch by batch, while the shared part's gradient adds up.
            logs = self._model.touched_weights(shared.coefficients).astype(np.float32)
            weights = kernel.LogWeights(logs, deviations)
            gradients = kernel.LogWeights(np.zeros_like(logs), by_deviations)
            for offset in rng.integers(_NOISE_ROWS, size=_STEPS_A_ROUND).tolist():
                step += 1
                noise = kernel.Noise(dropped[offset:], chosen[offset:], basis.stand_ins)
                kernel.multiply(forward, coefficients, deviations)
                by_deviations.fill(0)
                kernel.add_gradients(
                    rows, next(stream), self._state_of_slot, noise, weights, gradients
                )
                kernel.multiply(backward, by_deviations, gradient)
                kernel.adam_step(state, gradient, basis.groups, *penalties, _RATE * pace, step)

            # Step the shared part once, under its ridge.
            by_class = gradients.shared.reshape(-1, self._n_classes).astype(float)
            slope = self._model.to_coefficients(by_class)
            slope += _STEPS_A_ROUND * batch_share * self._precisions * shared.coefficients
            shared.step(slope, _SHARED_RATE * pace)
        self.n_rows_seen += step * _BATCH_ROWS
        return Fit(settings, shared.coefficients, coefficients.copy())

    def scores(self, fit: Fit, rows: RowIndex) -> Floats:
        """Compute each subgroup's log-weight for each row, in shape (n_rows, n_classes, size)."""
        touches = indicators(rows.slots // self._n_classes, len(self._touched_states))
        shared = touches @ self._model.touched_weights(fit.shared).reshape(-1, self._n_classes)
        own = touches @ self._deviations(fit)[self._touched_states]
        return shared[..., None] + own.reshape(*shared.shape, -1)

    def subgroups(self, fit: Fit, scale: float = 1.0) -> Subgroups:
        """Write a fit out as log-weights, all multiplied by ``scale``."""
        classes = np.arange(self._n_classes).repeat(fit.hyperparameters.size)
        shared = scale * self._model.all_weights(fit.shared)
        deviations = scale * self._deviations(fit)
        biases = deviations[-1] + shared[self._prior_row, classes]
        return Subgroups(classes, biases, np.delete(shared, self._prior_row, 0), deviations[:-1])

    def configurations(self, rows: RowIndex) -> Ints:
        """Find the forest's configurations that each row has, in shape (n_rows, n_attributes)."""
        found = self._model.configurations[rows.slots // self._n_classes]
        found = found[found != self._prior_row].reshape(len(found), -1)
        return np.where(found > self._prior_row, found - 1, found)

    def _deviations(self, fit: Fit) -> Floats:
        """Compute the deviations and then the biases, in shape (n_states + 1, n_subgroups)."""
        settings = fit.hyperparameters
        if fit.coefficients is None:
            return np.zeros((self._n_states + 1, settings.size * self._n_classes))
        deviations = (self._basis(not settings.is_smooth).matrix @ fit.coefficients).astype(float)
        if settings.is_smooth:  # Training blanked some cells, so this is a deviation's mean there.
            deviations[: self._n_states] *= 1 - _BLANK_CHANCE
        return deviations[: self._n_states + 1]

    def _draw_noise(
        self, settings: Hyperparameters, n_subgroups: int, n_families: int
    ) -> tuple[Floats, Ints]:
        """Draw a stock of ``Noise.dropped`` and ``Noise.chosen``."""
        n_rows = _NOISE_ROWS + _BATCH_ROWS
        is_dropped = self._rng.random((n_rows, n_subgroups)) < settings.dropout
        # The chances of the bin below, of the bin above and of a blank
        chances = np.zeros(3)
        if settings.is_smooth:
            chances[:] = _BLUR_CHANCE / 2, _BLUR_CHANCE / 2, _BLANK_CHANCE
        chosen = self._rng.choice(4, n_rows * n_families, p=[1 - chances.sum(), *chances])
        return np.where(is_dropped, _DROPPED_SCORE, 0).astype(np.float32), chosen.astype(np.uint8)


class _SharedAdam:
    """Adam for the shared part. Its steps are few, so its moments forget quickly."""

    def __init__(self, start: Floats) -> None:
        self.coefficients = start.copy()
        self._mean, self._square = np.zeros((2, *start.shape))
        self._n_steps = 0

    def step(self, slope: Floats, rate: float) -> None:
        self._n_steps += 1
        self._mean = 0.7 * self._mean + 0.3 * slope
        self._square = 0.95 * self._square + 0.05 * slope**2
        # The rate, corrected for the moments' start at 0
        length = rate * (1 - 0.95**self._n_steps) ** 0.5 / (1 - 0.7**self._n_steps)
        self.coefficients -= length * self._mean / np.sqrt(self._square + 1e-12)


def _as_arrays(matrix: sparse.csr_array) -> kernel.Matrix:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
