"""How an algorithm describes itself to the compiled generations."""

from typing import NamedTuple

from pymoo_bn.support.arrays import Floats

FIXED = 0
"""F and CR never change, and the mutation is rand/1, as in ``ClassicDE``."""
MEANS = 1
"""F and CR are drawn around two means, and the mutation is current-to-pbest/1, as in ``JADE``."""
HISTORY = 2
"""F and CR are drawn from a success history, with JADE's mutation, as in ``LSHADE``."""


class Rule(NamedTuple):
    """An algorithm's settings, and its memory of F and CR, which the generations update."""

    adaptation: int
    """One of ``FIXED``, ``MEANS`` and ``HISTORY``."""
    F: Floats
    """The fixed F or JADE's μ_F, of shape (1,), or L-SHADE's M_F, of shape (H,)."""
    CR: Floats
    """The same for CR."""
    ties_replace: bool
    invert_CR: bool
    p: float = 0.0
    """The share of the population from which x_pbest is drawn."""
    archive_rate: float = 0.0
    avoid_self: bool = False
    """Whether x_pbest must differ from the parent."""
    c: float = 0.0
    """The rate at which JADE's means adapt."""
    cell: int = 0
    """The memory's cell to overwrite next."""
    terminal_CR: float = 0.0
    """What a cell of M_CR becomes when every successful CR was 0."""
    first_size: int = 0
    """The size from which the population shrinks to ``last_size``, or 0 if it does not."""
    last_size: int = 0
