"""Choosing the number of subgroups and their penalties on held-out rows."""

from typing import NamedTuple

import numpy as np

from pymoo_bn.learning.parameters.discriminative.additive.tuning import Folds
from pymoo_bn.learning.parameters.discriminative.subgroups.descent import (
    Descent,
    Fit,
    Hyperparameters,
)
from pymoo_bn.problems.cll.rows import RowIndex
from pymoo_bn.support.arrays import Floats


class _Penalties(NamedTuple):
    """``Hyperparameters`` without the size."""

    lasso: float
    dropout: float
    is_smooth: bool = False


_FIRST_PENALTIES = _Penalties(1.0, 0.25)
_LOOSER_PENALTIES = [_Penalties(0.25, 0.2), _Penalties(0.03, 0.0, is_smooth=True)]
_TIGHTER_PENALTIES = [_Penalties(2.5, 0.3), _Penalties(8.0, 0.3), _Penalties(25.0, 0.3)]
_SCALES = (1.0, 0.9, 0.8, 0.7)
"""The factors on all log-weights that are tried, since a loose fit can be too sure."""

_FIRST_SIZE, _FIRST_SIZE_IN_ALL = 32, 256
"""The most subgroups that are tried at first, in a class and in all classes together."""
_LARGE_SIZE, _LARGE_SIZE_IN_ALL = 64, 1024
"""The same for a second try, where loose penalties lower the loss by ``_GAIN_FOR_LARGE_SIZE``."""
_GAIN_FOR_LARGE_SIZE = 0.1
_SMALL_SIZE = 8
"""Sizes are multiples of this, which fills the vector lanes. Dropout needs at least so many."""

_LEAST_GAIN, _LEAST_STANDARD_ERRORS = 0.003, 1.5
"""Subgroups must lower the held-out loss by this share, and by so many standard errors."""
_LEAST_LOSS = 2.0
"""With a held-out loss below so many nats in all, the additive model leaves nothing to gain."""
_NEGLIGIBLE_SHARE = 0.002
"""A simpler result is preferred if it costs no more than this share of the loss."""
_FEWEST_STEPS, _STANDARD_STEPS, _MOST_STEPS = 320, 1000, 16_000


class Trial(NamedTuple):
    """A fit on the first fold, and how the like fits on all folds predict their held-out rows."""

    fit: Fit
    scale: float
    """The best of ``_SCALES``."""
    row_losses: Floats
    loss: float


class HyperparameterSearch:
    """A search on inner folds. ``additive`` holds the additive model's coefficients in each."""

    def __init__(self, descent: Descent, folds: Folds, additive: list[Floats]) -> None:
        self._descent, self._folds, self._additive = descent, folds, additive
        self._weights = np.concatenate([held_out.weights for _, held_out in folds])

    def best_of_size(self, size: int, n_tighter: int = len(_TIGHTER_PENALTIES)) -> Trial:
        """Loosen the penalties, or else tighten them, for as long as the held-out loss falls."""
        first = self._try(_with_size(_FIRST_PENALTIES, size))
        best = self._follow(first, _LOOSER_PENALTIES)
        if best is first:
            best = self._follow(first, _TIGHTER_PENALTIES[:n_tighter])
        return best

    def best_up_to(self, most: int) -> Trial | None:
        """Find the best trial of up to ``most`` subgroups a class, or None if none helps."""
        additive = self._score([Fit.undivided(shared) for shared in self._additive], (1.0,))
        if additive.loss < _LEAST_LOSS:
            return None
        size = min(self._share_of_a_class(_FIRST_SIZE_IN_ALL), _FIRST_SIZE, most)
        best = self.best_of_size(
            size, n_tighter=1
        )  # Tighter ones come close to the additive model.
        if not self._is_clearly_better(best, additive):
            return None

        # Where loose penalties gain much, more subgroups may gain more. Elsewhere, fewer may do.
        found = best.fit.hyperparameters
        large_size = min(self._share_of_a_class(_LARGE_SIZE_IN_ALL), _LARGE_SIZE, most)
        is_loose = found.lasso < _FIRST_PENALTIES.lasso
        gains_much = best.loss < (1 - _GAIN_FOR_LARGE_SIZE) * additive.loss
        if is_loose and gains_much and size < large_size:
            larger = self._try(found._replace(size=large_size))
            if larger.loss < best.loss:
                return larger
        elif not found.is_smooth:
            smaller = self._try(Hyperparameters(min(size, _SMALL_SIZE), 2 * found.lasso))
            if smaller.loss <= (1 + _NEGLIGIBLE_SHARE) * best.loss:
                return smaller
        return best

    def _share_of_a_class(self, in_all: int) -> int:
        """Divide a number of subgroups among the classes, in multiples of the small size."""
        n_classes = self._folds[0][0].n_classes
        return _SMALL_SIZE * max(in_all // n_classes // _SMALL_SIZE, 1)

    def _follow(self, best: Trial, path: list[_Penalties]) -> Trial:
        """Go from a trial along a path of penalties, for as long as each lowers the loss."""
        for penalties in path:
            trial = self._try(_with_size(penalties, best.fit.hyperparameters.size))
            if trial.loss >= best.loss:
                break
            best = trial
        return best

    def _try(self, settings: Hyperparameters) -> Trial:
        """Fit each fold's training rows from its additive model, and score the held-out rows."""
        fits = [
            self._descent.run(Fit(settings, shared), training, n_steps(training))
            for (training, _), shared in zip(self._folds, self._additive, strict=True)
        ]
        return self._score(fits, _SCALES)

    def _score(self, fits: list[Fit], scales: tuple[float, ...]) -> Trial:
        """Score the folds' fits, and shrink their log-weights for as long as that clearly helps."""
        held_out = [
            (self._descent.scores(fit, rows), rows)
            for fit, (_, rows) in zip(fits, self._folds, strict=True)
        ]

        def at_scale(scale: float) -> Trial:
            losses = np.concatenate([_losses(scale * scores, rows) for scores, rows in held_out])
            return Trial(fits[0], scale, losses, float((losses * self._weights).sum()))

        best = at_scale(scales[0])
        for scale in scales[1:]:
            trial = at_scale(scale)
            if trial.loss > (1 - _NEGLIGIBLE_SHARE) * best.loss:
                break
            best = trial
        return best

    def _is_clearly_better(self, trial: Trial, baseline: Trial) -> bool:
        """Test the summed gain against its standard error, from the rows' paired differences."""
        gain = baseline.loss - trial.loss
        residuals = baseline.row_losses - trial.row_losses - gain / self._weights.sum()
        standard_error = (self._weights * residuals**2).sum() ** 0.5
        least = max(_LEAST_GAIN * baseline.loss, _LEAST_STANDARD_ERRORS * standard_error)
        return bool(gain > least)


def n_steps(rows: RowIndex) -> int:
    """Choose the steps of one run: about a thousand, fewer on few rows and more on very many."""
    n_rows = len(rows.weights)
    for_few_rows = min(max(n_rows // 3, _FEWEST_STEPS), _STANDARD_STEPS)
    for_many_rows = min(n_rows // 32, _MOST_STEPS)  # This makes eight passes over the rows.
    return max(for_few_rows, for_many_rows)


def _with_size(penalties: _Penalties, size: int) -> Hyperparameters:
    # Dropout needs subgroups to spare, which stand in for one another.
    dropout = penalties.dropout if size >= _SMALL_SIZE else 0.0
    return Hyperparameters(size, penalties.lasso, dropout, penalties.is_smooth)


def _losses(scores: Floats, rows: RowIndex) -> Floats:
    """Compute −ln P(class | row) from scores of shape (n_rows, n_classes, size)."""
    by_class = np.exp(scores - scores.max(axis=(1, 2), keepdims=True)).sum(axis=2)
    return -np.log(by_class[np.arange(len(scores)), rows.classes] / by_class.sum(axis=1) + 1e-300)
