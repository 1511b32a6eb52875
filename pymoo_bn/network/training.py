"""The record of how a network was trained."""

from dataclasses import dataclass, field
from typing import NamedTuple

_LEAST_GAP = 1e-6


class Optimum(NamedTuple):
    """The best CLL of free log-weights on a structure, which no network on it can pass."""

    cll: float
    is_attainable: bool
    """Whether probability tables can reach it. If not, it is only an upper bound."""
    converged: bool


def gap_closed(cll: float, generative_cll: float, optimum: float) -> float | None:
    """0 at the Bayesian estimate and 1 at the optimum. None where those two are the same."""
    gap = optimum - generative_cll
    return (cll - generative_cll) / gap if gap > _LEAST_GAP * max(-generative_cll, 1) else None


@dataclass(frozen=True)
class Training:
    """CLL is over the training rows, in nats."""

    structure: str
    parameters: str
    seed: int
    """The one given or, if none was, the one drawn. It repeats the run."""
    n_rows: int
    cll: float
    generative_cll: float
    """That of Bayesian estimation with α = 1, on the same structure."""
    evaluations: int
    seconds: float
    outcome: str = ""
    """What the learner says of its result, such as "global optimum, converged"."""
    optimum: Optimum | None = None
    trace: tuple[tuple[int, float], ...] = field(default=(), repr=False)
    """Evaluations spent and the best CLL less any penalty, at each improvement and at the end."""

    @property
    def gap_closed(self) -> float | None:
        """The share of the way from ``generative_cll`` to ``optimum``, where that is known."""
        return self.optimum and gap_closed(self.cll, self.generative_cll, self.optimum.cll)
