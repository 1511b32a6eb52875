"""Building tables again from the fields of a model's JSON."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from pymoo_bn.data.variable import MAX_STATES
from pymoo_bn.errors import FormatError
from pymoo_bn.network.layout import Layout
from pymoo_bn.network.tables.base import Tables
from pymoo_bn.network.tables.dense import Dense, Expanded
from pymoo_bn.network.tables.hidden_nodes import forest_of, hub_sizes
from pymoo_bn.network.tables.mixture import Mixture
from pymoo_bn.network.tables.mixture_parts import Profiles, Subgroups
from pymoo_bn.support.arrays import Floats

_LogWeight = Annotated[float, Field(ge=-1e6, le=1e6)]


class _StoredMixture(BaseModel):
    """The parts of a mixture. Each matrix has a row for each class, subgroup or profile."""

    classes: list[Annotated[int, Field(ge=0, le=MAX_STATES)]]
    biases: list[_LogWeight]
    shares: list[Annotated[float, Field(gt=0, le=1)]]
    shared: list[list[_LogWeight]]
    deviations: list[list[_LogWeight]]
    profiles: list[list[_LogWeight]]

    def fits(self, layout: Layout) -> bool:
        """Tell whether every part has the size that the nodes ask for."""
        forest = forest_of(layout)
        if forest is None or not layout.attributes:
            return False
        n_classes, most_subgroups, n_profiles = hub_sizes(layout)
        n_configurations, n_states = forest.starts[-1], forest.state_starts[-1]
        by_class = np.bincount(np.array(self.classes, dtype=np.int64), minlength=n_classes)
        return bool(
            self.classes == sorted(self.classes)
            and len(by_class) == n_classes
            and by_class.min() > 0
            and by_class.max() == most_subgroups
            and len(self.shares) == n_profiles
            and abs(sum(self.shares) - 1) < 1e-9
            and len(self.biases) == len(self.classes)
            and list(map(len, self.shared)) == [n_configurations] * n_classes
            and list(map(len, self.deviations)) == [n_states] * len(self.classes)
            and list(map(len, self.profiles)) == [n_configurations] * n_profiles
        )


class StoredTables(BaseModel):
    """The fields that ``Tables.stored`` adds to a model's JSON, beside those of its nodes."""

    mixture: _StoredMixture | None = None
    expanded: bool = False

    def restore(self, layout: Layout, read_cells: Callable[[], Floats]) -> Tables:
        """Build the tables from these fields or, if there are none, from the nodes' own cells."""
        parts = self.mixture
        if parts is None:
            return (Expanded if self.expanded else Dense)(layout, read_cells())
        if not parts.fits(layout):
            raise FormatError("The model is damaged: its mixture does not fit its nodes.")
        subgroups = Subgroups(
            np.array(parts.classes, dtype=np.int64),
            np.array(parts.biases),
            np.array(parts.shared).T.copy(),
            np.array(parts.deviations).T.copy(),
        )
        profiles = Profiles(np.array(parts.profiles), np.array(parts.shares))
        return Mixture(layout, subgroups, profiles)
