"""How well a network predicts rows that it has not seen."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pymoo_bn.data.kinds import are_whole
from pymoo_bn.data.labels import Label
from pymoo_bn.data.schema import TypedTable
from pymoo_bn.data.variable import Variable
from pymoo_bn.learning.evaluation.ranking import auc_and_average_precision
from pymoo_bn.network.inference.evidence import Unknowns, encode_evidence
from pymoo_bn.network.inference.joint import log_posterior
from pymoo_bn.network.model import BayesianNetwork
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.migrations import Versioned

LEAST_PROBABILITY = 1e-15
"""Where log-loss is clipped, so that one impossible row does not make it infinite."""


class Truth(NamedTuple):
    """The true class of each held-out row, as an index, and the rows' weights if they have any."""

    classes: Ints
    weights: Floats | None = None

    @classmethod
    def of(cls, target: Variable, held_out: TypedTable) -> "Truth":
        """Read the classes and weights of held-out rows, with the class codes of ``target``."""
        return cls(target.encode(held_out.columns[target.name]), held_out.weights)


def accuracy_and_log_loss(
    probabilities: Floats, truth: Truth, predicted: Ints | None = None
) -> tuple[float, float]:
    """Compute the weighted accuracy and log-loss of probabilities of shape (n_rows, n_classes)."""
    of_truth = probabilities[np.arange(len(probabilities)), truth.classes]
    is_right = (probabilities.argmax(axis=1) if predicted is None else predicted) == truth.classes
    losses = -np.log(np.maximum(of_truth, LEAST_PROBABILITY))
    accuracy, log_loss = (np.average(found, weights=truth.weights) for found in (is_right, losses))
    return float(accuracy), float(log_loss)


class _Tested(NamedTuple):
    probabilities: Floats
    truth: Ints
    weights: Floats
    predicted: Ints
    rows: pd.Index | None


@dataclass
class Scores(Versioned):
    """One learner's results on one or more test sets, such as the folds of a cross-validation.

    ``compare_learners`` returns one for each pair of a structure and a parameter learner.

    Parameters
    ----------
    classes : list
        The class labels, in the order of the confusion matrix.
    accuracies : list of float, default=[]
        For each test set, the share of its rows that were classified correctly.
    log_losses : list of float, default=[]
        For each test set, the mean of −ln P(true class | row), in nats. A probability below 1e-15
        counts as 1e-15.
    seconds : list of float, default=[]
        For each test set, the time that training took, with the structure search.
    positive : class label, default=None
        The event, to which ``auc`` and ``average_precision`` refer. Without one, they are means
        over the classes, each against the rest.

    Attributes
    ----------
    accuracy : float
        The mean of ``accuracies``.
    log_loss : float
        The mean of ``log_losses``.
    confusion : DataFrame of shape (n_classes, n_classes)
        The number or weight of rows in all test sets, by true class (down) and predicted class
        (across).
    baseline : float
        The accuracy of always predicting the test rows' most frequent class.
    auc, average_precision, brier : float
        Means over the test sets.
    by_class : DataFrame of shape (n_classes, 2)
        Each class's ``precision`` and ``recall``.
    predictions : DataFrame
        Each held-out row's probabilities.

    Examples
    --------
    >>> from pymoo_bn import compare_learners, load_dataset
    >>> scores = compare_learners(load_dataset("vote"), parameters="bayes", seed=1)["tan + bayes"]
    >>> round(scores.accuracy, 2), round(scores.baseline, 2), round(scores.auc, 2)
    (0.94, 0.61, 0.98)
    """

    classes: list[Label]
    accuracies: list[float] = field(default_factory=list)
    log_losses: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    positive: Label | None = None

    def __post_init__(self) -> None:
        self._confusion = np.zeros((len(self.classes), len(self.classes)))

    @property
    def accuracy(self) -> float:
        """The mean accuracy over the test sets, from 0 to 1."""
        return float(np.mean(self.accuracies))

    @property
    def log_loss(self) -> float:
        """The mean log-loss over the test sets, in nats per row."""
        return float(np.mean(self.log_losses))

    @property
    def confusion(self) -> pd.DataFrame:
        """The rows' weight over all test sets, by true class (down) and prediction (across)."""
        true, predicted = (pd.Index(self.classes, name=name) for name in ("true", "predicted"))
        is_whole = are_whole(self._confusion)
        counts = self._confusion.astype(np.int64 if is_whole else float)
        return pd.DataFrame(counts, index=true, columns=predicted)

    @property
    def baseline(self) -> float:
        """The accuracy of always predicting the test rows' most frequent class."""
        return float(self._confusion.sum(axis=1).max() / self._confusion.sum())

    @property
    def auc(self) -> float:
        """The mean area under the ROC curve, over the test sets that have both sides."""
        return self._areas()[0]

    @property
    def average_precision(self) -> float:
        """The mean area under the precision-recall curve, over the same test sets."""
        return self._areas()[1]

    @property
    def brier(self) -> float:
        """The mean squared error of the probabilities: summed over the classes, halved for two."""
        n = len(self.classes)
        errors = [
            np.average(((t.probabilities - np.eye(n)[t.truth]) ** 2).sum(axis=1), weights=t.weights)
            for t in self._tests
        ]
        return float(pd.Series(errors, dtype=float).mean()) / (2 if n == 2 else 1)

    @property
    def by_class(self) -> pd.DataFrame:
        """Each class's precision and recall, or NaN where it was never predicted or never true."""
        counts, right = (
            pd.DataFrame(self._confusion, self.classes, self.classes),
            np.diag(self._confusion),
        )
        return pd.DataFrame(
            {"precision": right / counts.sum(axis=0), "recall": right / counts.sum(axis=1)}
        )

    @property
    def predictions(self) -> pd.DataFrame:
        """Each held-out row under its own index: its test set, class, prediction and P(class)."""
        labels, parts = pd.Index(self.classes), []
        for number, test in enumerate(self._tests):
            facts = {
                "test set": number,
                "true": labels.take(test.truth),
                "prediction": labels.take(test.predicted),
            }
            found = {
                f"P({label})": column
                for label, column in zip(labels, test.probabilities.T, strict=True)
            }
            parts.append(pd.DataFrame(facts | found, test.rows))
        return pd.concat(parts)

    @cached_property
    def _tests(self) -> list[_Tested]:
        return []

    def _areas(self) -> list[float]:
        events = [at for at, label in enumerate(self.classes) if self.positive in (None, label)]
        areas = [
            auc_and_average_precision(t.probabilities[:, at], t.truth == at, t.weights)
            for t in self._tests
            for at in events
        ]
        return pd.DataFrame(areas, columns=[0, 1], dtype=float).mean().tolist()

    def add(
        self,
        probabilities: Floats,
        truth: Truth,
        seconds: float,
        predicted: Ints | None = None,
        index: pd.Index | None = None,
    ) -> None:
        """Record the predictions on one more test set.

        ``compare_learners`` fills the scores with this method, which is not part of the public API.

        Parameters
        ----------
        probabilities : ndarray of shape (n_rows, n_classes)
            The predicted probabilities, with the columns in the order of ``classes``.
        truth : Truth
            Each row's true class, as an index into ``classes``, and its weight if it has one.
        seconds : float
            The time that training took.
        predicted : ndarray of shape (n_rows,), default=None
            The predictions, as indices into ``classes``, if they are not the most probable ones.
        index : pandas.Index, default=None
            The rows' index, for ``predictions``.
        """
        predicted = probabilities.argmax(axis=1) if predicted is None else predicted
        accuracy, log_loss = accuracy_and_log_loss(probabilities, truth, predicted)
        self.accuracies.append(accuracy)
        self.log_losses.append(log_loss)
        self.seconds.append(seconds)
        weights = np.ones(len(predicted)) if truth.weights is None else truth.weights
        self._tests.append(_Tested(probabilities, truth.classes, weights, predicted, index))
        np.add.at(self._confusion, (truth.classes, predicted), weights)


def class_probabilities(
    network: BayesianNetwork, data: pd.DataFrame, classes: list[Label]
) -> tuple[Floats, Unknowns]:
    """Compute P(class | row) with a column for each of ``classes``, and count what was summed out.

    A class that the network never saw has the probability 0.
    """
    codes, unknowns = encode_evidence(network.layout, data)
    posterior = np.exp(log_posterior(network.tables.log_joint(codes)))
    return in_class_order(posterior, network.variable(network.target), classes), unknowns


def decided(network: BayesianNetwork, probabilities: Floats, classes: list[Label]) -> Ints:
    """Apply a network's threshold or costs to probabilities that have a column for each class."""
    if network.threshold is None and network.costs is None:
        return probabilities.argmax(axis=1)
    states = network.variable(network.target).encode(pd.Series(classes, dtype=object))
    places = np.argsort(states)[np.count_nonzero(states < 0) :]
    return places[network._decision.decide(probabilities[:, places])]


def in_class_order(probabilities: Floats, known: Variable, classes: list[Label]) -> Floats:
    """Turn a column for each state of ``known`` into one for each of ``classes``, 0 if unknown."""
    states = known.encode(pd.Series(classes, dtype=object))
    return np.where(states >= 0, probabilities[:, np.maximum(states, 0)], 0.0)
