"""The choice that ``parameters="auto"`` makes, of a learner whose every answer is right.

``regularized`` predicts best, but only its joint model gives right answers from a few columns, and
that needs naive Bayes or a TAN. On any other structure, counts are what a query can trust.
"""

from typing import Any

from pymoo_bn.data.table import EncodedTable
from pymoo_bn.learning.parameters.bins import bins_for_counts
from pymoo_bn.learning.steps import Step, parameter_step
from pymoo_bn.network.structure import as_edges
from pymoo_bn.network.tables.hidden_nodes import forest_of
from pymoo_bn.structures.binding import bind


def chosen_learner(
    structure: Step, settings: dict[str, Any], table: EncodedTable
) -> tuple[Step, dict[str, Any]]:
    """Choose a parameter learner, and return it with its settings.

    The choice comes before the search, as the learner's bins do, and so is the same in all folds.
    """
    regularized = parameter_step("regularized")
    if _gives_a_tan(structure, settings, table) and settings.get("gaps") != "skip":
        # A column also decides which subgroup a row is in, so its effect could turn.
        return regularized, {"subgroups": 1 if settings.get("monotone") else "auto"} | settings
    if any(settings.get(name) not in (None, {}) for name in regularized.all_settings):
        return regularized, settings
    return parameter_step("backoff"), settings


def _gives_a_tan(structure: Step, settings: dict[str, Any], table: EncodedTable) -> bool:
    """Tell whether each attribute is sure to have the class as a parent, and at most one more."""
    if structure.is_given:
        _, layout = bind(bins_for_counts(table), structure.run(settings, None))
        return forest_of(layout) is not None
    own = structure.own(settings)
    barred = [parent for parent, _ in as_edges(own.get("forbidden") or ())]
    if table.target in barred or own.get("optional_class_arcs"):
        return False
    return structure.is_tan or own.get("max_parents") in (0, 1)
