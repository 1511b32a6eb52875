"""How well probabilities rank the rows of one test set.

scikit-learn is imported on use, since it is slow to import and most commands do not need it.
"""

import numpy as np

from pymoo_bn.support.arrays import Bools, Floats


def curve(probabilities: Floats, is_event: Bools, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """List each distinct probability, falling, with the events and the others at or above it."""
    falling, places = np.unique(-probabilities, return_inverse=True)
    events = np.bincount(places, np.where(is_event, weights, 0)).cumsum()
    others = np.bincount(places, np.where(is_event, 0, weights)).cumsum()
    return -falling, events, others


def auc_and_average_precision(
    probabilities: Floats, is_event: Bools, weights: Floats
) -> tuple[float, float]:
    """Compute the areas under the ROC and precision-recall curves, or NaN for one class."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    if not (weights[is_event].any() and weights[~is_event].any()):
        return np.nan, np.nan
    return (
        float(roc_auc_score(is_event, probabilities, sample_weight=weights)),
        float(average_precision_score(is_event, probabilities, sample_weight=weights)),
    )
