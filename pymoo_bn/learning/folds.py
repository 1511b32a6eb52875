"""Stratified folds that also take a class with a single row."""

import numpy as np

from pymoo_bn.errors import SettingError
from pymoo_bn.support.arrays import Ints
from pymoo_bn.support.checks import whole_number


def assign_folds(classes: Ints, n_folds: int, seed: int, round_index: int) -> Ints:
    """Each row's fold. Folds differ by at most one row, in all and within each class.

    scikit-learn's splitter warns of rare classes, or refuses them.
    """
    if whole_number("folds", n_folds, 2) > len(classes):
        raise SettingError(f"folds is {n_folds:,}, but there are only {len(classes):,} rows.")
    shuffled = np.random.default_rng([seed, round_index]).permutation(len(classes))
    folds = np.empty(len(classes), dtype=np.intp)
    folds[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(folds)) % n_folds
    return folds
