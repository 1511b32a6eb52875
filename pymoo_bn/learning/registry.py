"""The learners by name: the same in Python, on the command line and in YAML.

This module imports none of them, so that listing the names is instant.
"""

import inspect
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple

DEFAULT_STRUCTURE = "tan"
DEFAULT_PARAMETERS = "regularized"

RUN_SETTINGS = ("budget", "encoding", "init", "penalty", "threads")
"""What a learner that runs a pymoo algorithm takes as ``**run``."""


class Learner(NamedTuple):
    """A function in this package. Its keyword-only arguments are the learner's settings."""

    path: str
    summary: str
    has_trace: bool = False
    """Whether it records its convergence."""

    def load(self) -> Callable[..., Any]:
        return resolve_name(f"pymoo_bn.learning.{self.path}")


STRUCTURE_LEARNERS = {
    "nb": Learner("trees:nb", "naive Bayes"),
    "tan": Learner("trees:tan", "tree-augmented naive Bayes, by Chow-Liu"),
    "tan-aic": Learner("trees:tan_aic", "the Chow-Liu forest of the best AIC"),
    "tan-bic": Learner("trees:tan_bic", "the Chow-Liu forest of the best BIC"),
    "tan-hc": Learner("greedy:tan_hc", "TAN by hill-climbing on leave-one-out accuracy"),
    "kdb": Learner("greedy:kdb", "k-dependence, with up to max_parents parents"),
    "pso": Learner("pso:pso", "the knee of a swarm's front of error against MDL"),
}

PARAMETER_LEARNERS = {
    "regularized": Learner("regularized.learner:regularized", "penalised CLL, for new rows"),
    "mle": Learner("generative:mle", "maximum likelihood"),
    "bayes": Learner("generative:bayes", "Bayesian estimation"),
    "awnb": Learner("weighted:awnb", "Bayesian tables, weighted by depth in decision trees"),
    "wanbia": Learner("weighted:wanbia", "Bayesian tables, weighted to maximise CLL"),
    "dfe": Learner("dfe:dfe", "discriminative frequency estimates"),
    "elr": Learner("gradient:elr", "a local optimum of CLL, by gradient", has_trace=True),
    "exact": Learner(
        "gradient:exact", "the global optimum of CLL, where the structure allows", has_trace=True
    ),
    "de": Learner("evolutionary:de", "DE/rand/1/bin, as in the paper", has_trace=True),
    "jade": Learner("evolutionary:jade", "JADE, as in the paper", has_trace=True),
    "lshade": Learner("evolutionary:lshade", "L-SHADE, as in the paper", has_trace=True),
    "memetic": Learner("evolutionary:memetic", "L-SHADE with gradient steps", has_trace=True),
}


def settings_of(learner: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(learner).parameters.values()
    named = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    passes_on = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    return [*named, *RUN_SETTINGS] if passes_on else named
