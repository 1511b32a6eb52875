"""The learners by name: the same in Python, on the command line and in YAML.

This module imports none of them, so that listing the names is instant.
"""

import inspect
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple

DEFAULT_STRUCTURE = "tan"
DEFAULT_PARAMETERS = "lshade"


class Learner(NamedTuple):
    """A function in this package. Its keyword-only arguments are the learner's settings."""

    path: str
    summary: str

    def load(self) -> Callable[..., Any]:
        return resolve_name(f"pymoo_bn.learning.{self.path}")


STRUCTURE_LEARNERS = {
    "nb": Learner("trees:nb", "naive Bayes"),
    "tan": Learner("trees:tan", "tree-augmented naive Bayes, by Chow-Liu"),
}

PARAMETER_LEARNERS = {
    "mle": Learner("generative:mle", "maximum likelihood"),
    "bayes": Learner("generative:bayes", "Bayesian estimation"),
    "de": Learner("evolutionary:de", "DE/rand/1/bin, as in the paper"),
    "jade": Learner("evolutionary:jade", "JADE, as in the paper"),
    "lshade": Learner("evolutionary:lshade", "L-SHADE, as in the paper"),
}


def settings_of(learner: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(learner).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
