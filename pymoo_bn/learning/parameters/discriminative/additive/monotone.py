"""Columns whose effect on the event may only rise, or only fall.

Such a column has no interaction, and its main effect is a sum of steps of one sign.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pymoo_bn.data.columns import Column, by_column
from pymoo_bn.data.decision import require_event
from pymoo_bn.data.table import EncodedTable
from pymoo_bn.errors import SettingError
from pymoo_bn.network.layout import Layout
from pymoo_bn.network.structure import Structure


def directions(table: EncodedTable, monotone: Mapping[Column, Any] | None) -> dict[int, int]:
    """Check the user's directions, and return those that are 1 or -1 by node."""
    found = {}
    for name, direction in by_column(list(table.schema.kinds), monotone, "monotone").items():
        if direction not in (1, 0, -1) or name == table.target:
            raise SettingError(
                f"monotone maps attributes to 1 or -1, not {name!r} to {direction!r}."
            )
        if direction and name in table.names:
            require_event(table.decision.positive, "monotone")
            if any(
                isinstance(label, str) for label in table.variables[table.names.index(name)].labels
            ):
                raise SettingError(
                    f"{name!r} cannot be monotone: its categories have no order. Use numbers."
                )
            found[table.names.index(name)] = int(np.sign(direction))
    return found


def with_lone_children(layout: Layout, nodes: Mapping[int, int]) -> Layout:
    """Leave these nodes the class's arc alone. In true tables, any other arc is an interaction."""
    if not nodes:
        return layout
    names, target = (
        {layout.variables[node].name for node in nodes},
        layout.variables[layout.target].name,
    )
    edges = [edge for edge in layout.structure.edges if names.isdisjoint(edge)]
    return Layout(
        layout.variables, Structure([*edges, *((target, name) for name in names)]), target
    )
