"""Merging the subgroups that are nearly empty, or that repeat another."""

import numpy as np
from scipy.special import log_softmax, logsumexp

from pymoo_bn.network.tables.mixture import Subgroups
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.progress import tracked

_TYPICAL_ROWS = 1_000
"""A subgroup is compared with others on so many rows, those in which it is most probable."""
_ALLOWED_RISE = 0.005
"""Merging all subgroups may raise the training loss by this share. Each has an equal part of it."""


def merge_subgroups(
    subgroups: Subgroups, scores: Floats, truth: Ints, may_merge: bool
) -> Subgroups:
    """Merge each subgroup into the most similar of its class, if the loss barely rises.

    ``scores`` holds the log-weights of a sample of rows, (n_rows, n_subgroups), and ``truth`` their
    classes. In the result, each class's subgroups are in order of size, with or without merging.
    """
    merger = _Merger(subgroups, scores, truth)
    if may_merge:
        for subgroup in tracked(np.argsort(merger.masses).tolist(), "merging"):
            merger.try_to_merge(subgroup)
    return merger.largest_first()


class _Merger:
    """The subgroups that are left, and their posteriors on the sample of rows."""

    def __init__(self, subgroups: Subgroups, scores: Floats, truth: Ints) -> None:
        self._classes, self._shared, self._truth = subgroups.classes, subgroups.shared, truth
        self._biases, self._deviations = subgroups.biases.copy(), subgroups.deviations.copy()
        self._is_kept = np.ones(len(self._classes), dtype=bool)
        # P(subgroup | row), of shape (n_subgroups, n_rows). Merging does not normalise it again.
        self._logs = np.ascontiguousarray(log_softmax(scores, axis=1).T)
        self._posteriors = np.exp(self._logs)
        self.masses = self._posteriors.sum(axis=1) + 1e-100
        # A row's loss is ln(sum over all subgroups / sum over those of its class).
        is_true_class = self._classes[:, None] == truth
        self._of_all = self._posteriors.sum(axis=0)
        self._of_true_class = np.where(is_true_class, self._posteriors, 0).sum(axis=0) + 1e-12
        self._loss = np.log(self._of_all / self._of_true_class).sum()
        self._allowance = _ALLOWED_RISE * self._loss / len(self._classes)

    def try_to_merge(self, source: int) -> None:
        """Merge one subgroup into its nearest, unless that raises the loss past the allowance."""
        into = self._nearest(source)
        # The last division stays, so that a network without subgroups is always the additive one.
        if into is None or self._is_kept.sum() == self._classes[-1] + 2:
            return
        # The merged log-weights are the mean of the two by mass, shifted to keep the total mass.
        mass = self.masses[source] + self.masses[into]
        part = self.masses[source] / mass
        mean = part * self._logs[source] + (1 - part) * self._logs[into]
        shift = np.log(mass) - logsumexp(mean)
        merged = np.exp(mean + shift)

        # Find the loss with that subgroup in place of the two.
        change = merged - self._posteriors[source] - self._posteriors[into]
        of_all = self._of_all + change
        of_true_class = self._of_true_class + np.where(
            self._truth == self._classes[source], change, 0
        )
        loss = np.log(np.maximum(of_all, 1e-12) / np.maximum(of_true_class, 1e-12)).sum()
        if loss > self._loss + self._allowance:
            return

        self._is_kept[source] = False
        self._of_all, self._of_true_class, self._loss = of_all, of_true_class, loss
        self._logs[into], self._posteriors[into], self.masses[into] = mean + shift, merged, mass
        biases, deviations = self._biases, self._deviations
        biases[into] = part * biases[source] + (1 - part) * biases[into] + shift
        deviations[:, into] = part * deviations[:, source] + (1 - part) * deviations[:, into]

    def largest_first(self) -> Subgroups:
        """Return the subgroups that are left, by class and then by falling mass."""
        order = np.lexsort((-self.masses, self._classes))
        kept = order[self._is_kept[order]]
        deviations = self._deviations[:, kept]
        return Subgroups(self._classes[kept], self._biases[kept], self._shared, deviations)

    def _nearest(self, source: int) -> int | None:
        """Find the class's subgroup whose rows overlap most, by Bhattacharyya's coefficient."""
        is_candidate = self._is_kept & (self._classes == self._classes[source])
        is_candidate[source] = False
        others = np.flatnonzero(is_candidate)
        if not len(others):
            return None
        own, n_rows = self._posteriors[source], min(_TYPICAL_ROWS, len(self._truth))
        rows = np.argpartition(own, -n_rows)[-n_rows:]
        overlaps = np.sqrt(self._posteriors[np.ix_(others, rows)] * own[rows]).sum(axis=1)
        return int(others[np.argmax(overlaps / np.sqrt(self.masses[others]))])
