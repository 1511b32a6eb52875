"""Stratified folds, for cross-validation and for the default learner's inner tuning alike.

A row stays in one fold with its whole weight, since a case on both sides would reward learning by
heart. Only where a table's rows repeat by chance do a row's copies go to the folds one by one.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pymoo_bn.data.kinds import are_whole, guess_kind
from pymoo_bn.data.labels import factorize
from pymoo_bn.data.schema import TypedTable
from pymoo_bn.data.table import EncodedTable
from pymoo_bn.errors import SettingError
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.checks import whole_number

_LEAST_SHARE_OF_RECURRING = 0.2
_FEW_PATTERNS, _MANY_COPIES = 30, 10
_LEAST_CASES_A_FOLD = 20  # With fewer, a fold might be left empty.


def split_weights(
    classes: Ints, weights: Floats, cases: Floats | None, n_folds: int, fold: int, seed: Any
) -> tuple[Floats, Floats]:
    """Divide each row's weight between training and one held-out fold.

    ``cases`` is the number of separate cases in each row, or None to keep each row whole.
    """
    if cases is None:
        is_out = assign_folds(classes, n_folds, seed) == fold
        return np.where(is_out, 0.0, weights), np.where(is_out, weights, 0.0)
    chances = np.full(n_folds, 1 / n_folds)
    n_out = np.random.default_rng(seed).multinomial(cases.astype(np.int64), chances)[:, fold]
    return (cases - n_out) * (weights / cases), n_out * (weights / cases)


def assign_folds(classes: Ints, n_folds: int, seed: Any) -> Ints:
    """Deal the rows to folds that differ by at most one row, in all and within each class.

    scikit-learn's splitter would warn of rare classes, or refuse them.
    """
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    folds = np.empty(len(classes), dtype=np.intp)
    folds[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(folds)) % n_folds
    return folds


def separate_cases(attributes: Iterable[Ints], copies: Floats, n_possible: float) -> Floats | None:
    """Return ``copies`` if the rows repeat by chance, and None if they may be copies of one case.

    No two rows may agree in both class and attributes. Chance shows itself by attributes that
    recur under another class, or by so few patterns of attributes that they must repeat.
    """
    if not 1 < copies.max() <= 2**53:
        return None
    patterns = _patterns(attributes, len(copies))
    n_classes, total = np.bincount(patterns), copies.sum()
    recurs = copies[n_classes[patterns] > 1].sum() >= _LEAST_SHARE_OF_RECURRING * total
    is_crowded = len(n_classes) < min(_FEW_PATTERNS, total / _MANY_COPIES)
    return copies if recurs or is_crowded or 2 * len(n_classes) >= n_possible else None


def copies_by_chance(
    table: EncodedTable, attributes: Iterable[Ints], classes: Ints, weights: Floats
) -> Floats | None:
    """Apply ``separate_cases`` to an encoded table's distinct rows, of these total weights."""
    copies = np.maximum(np.round(weights / table.class_factors[classes]), 1)
    return separate_cases(
        attributes, copies, math.prod(table.sizes[table.attribute_nodes].tolist())
    )


class Folding:
    """The folds of a typed table. Each row that the table lists is a case of its own."""

    def __init__(self, table: TypedTable, n_folds: int, seed: int) -> None:
        self._table, self.n_folds, self._seed = table, whole_number("folds", n_folds, 2), seed
        self._classes = table.class_variable().encode(table.columns[table.schema.target])
        self.cases = self._counted_cases()
        if self.cases is None and n_folds > table.n_rows:
            raise SettingError(f"folds is {n_folds:,}, but there are only {table.n_rows:,} rows.")

    def fold(self, round_index: int, fold: int) -> list[TypedTable]:
        """Return the training rows and the held-out rows."""
        table, seed = self._table, [self._seed, round_index]
        weights = np.ones(table.n_rows) if table.weights is None else table.weights
        sides = split_weights(self._classes, weights, self.cases, self.n_folds, fold, seed)
        return [table.reweighted(side) for side in sides]

    def _counted_cases(self) -> Floats | None:
        """Return the number of separate cases in each row, or None if rows must stay whole.

        Weights can be counts of cases only if they are whole, and the table lists no row twice.
        """
        schema, columns, weights = self._table
        least = _LEAST_CASES_A_FOLD * self.n_folds
        if weights is None or not are_whole(weights) or weights.sum() < least:
            return None
        names = [
            name for name in schema.named("categorical", "numeric", "date") if name != schema.target
        ]
        ignored = [
            n for n in schema.named("ignored") if guess_kind(columns[n]).kind != "identifier"
        ]
        codes = {name: factorize(columns[name])[0] for name in (*names, *ignored, schema.target)}
        if _patterns(codes.values(), len(weights)).max() + 1 < len(weights):
            return None
        sizes = [math.inf if name in schema.unbinned else len(set(codes[name])) for name in names]
        return separate_cases((codes[name] for name in names), weights, math.prod(sizes))


def _patterns(columns: Iterable[Ints], n_rows: int) -> Ints:
    """Give each row a number that equal rows share, by a hash of 64 bits."""
    keys = np.zeros(n_rows, dtype=np.uint64)
    for codes in columns:
        keys = keys * np.uint64(0x9E3779B97F4A7C15) + codes.astype(np.uint64)
    return pd.factorize(keys)[0]
