"""The memory of successful F and CR that the SHADE family draws from."""

import numpy as np

from pymoo_bn.algorithms.core.operators import draw_controls
from pymoo_bn.errors import SettingError
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.checks import whole_number

TERMINAL = -np.inf
"""L-SHADE's terminal value ⊥. It gives CR = 0, as its Eq. (1) asks."""
REVIVABLE = -1.0
"""What the authors' code writes for ⊥. It gives CR = 0 too, until the cell is overwritten."""

# A larger memory is surely a mistake. The papers use from 5 to some hundreds of cells.
_MOST_CELLS = 1_000_000


class SuccessHistory:
    """The SHADE family's memory of H cells (M_F, M_CR), which are overwritten in turn.

    Parameters
    ----------
    size : int
        The number H of cells.
    F, CR : float, default=0.5
        The cells' first values. As attributes, they are M_F and M_CR, of shape (size,).

    Attributes
    ----------
    position : int
        The cell to be overwritten next, which the papers call k.

    Examples
    --------
    >>> from pymoo_bn import SuccessHistory
    >>> memory = SuccessHistory(3)
    >>> memory.record(0.7, 0.9)
    >>> memory.F.tolist()
    [0.7, 0.5, 0.5]
    """

    def __init__(self, size: int, F: float = 0.5, CR: float = 0.5) -> None:
        size = whole_number("memory_size", size, 1)
        if size > _MOST_CELLS:
            raise SettingError(f"memory_size must be at most {_MOST_CELLS:,}, not {size:,}.")
        self.F = np.full(size, F)
        self.CR = np.full(size, CR)
        self.position = 0

    def draw(self, rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
        """Draw F and CR for some trials, each pair around one random cell.

        Parameters
        ----------
        rng : numpy.random.Generator
            The algorithm's ``random_state``.
        n : int
            The number of trials.

        Returns
        -------
        F : ndarray of shape (n,)
            Cauchy(M_F, 0.1), redrawn while at most 0 and capped at 1.
        CR : ndarray of shape (n,)
            Normal(M_CR, 0.1), clipped to [0, 1]. A negative cell is terminal, and gives 0.

        Examples
        --------
        >>> from pymoo_bn import AdaptiveDE, SuccessHistory
        >>> class Remembering(AdaptiveDE):
        ...     def start(self):
        ...         self.memory = SuccessHistory(10)
        ...
        ...     def draw_controls(self, n):
        ...         return self.memory.draw(self.random_state, n)
        """
        return draw_controls(rng, self.F, self.CR, n)

    def record(self, F: float, CR: float) -> None:
        """Overwrite cell k and advance k, as in L-SHADE's Algorithm 1.

        Parameters
        ----------
        F, CR : float
            The new values. An M_CR of −inf stays for good.

        Examples
        --------
        >>> from pymoo_bn import SHADE
        >>> class LargestGain(SHADE):
        ...     def adapt(self, F, CR, weights):
        ...         self.memory.record(F[weights.argmax()], CR[weights.argmax()])
        """
        self.F[self.position] = F
        if self.CR[self.position] != TERMINAL:
            self.CR[self.position] = CR
        self.position = (self.position + 1) % len(self.F)
