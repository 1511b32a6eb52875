"""The record of how a network was trained."""

from dataclasses import dataclass, field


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
    trace: tuple[tuple[int, float], ...] = field(default=(), repr=False)
    """Evaluations spent and the best CLL, at each generation that improved it and at the end."""
