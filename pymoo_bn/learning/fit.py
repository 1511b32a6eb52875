"""From a table to a structure, and on to a trained network."""

import functools
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from pymoo_bn.data.columns import Column
from pymoo_bn.data.encoding import DATA_SETTINGS, encode_table
from pymoo_bn.data.table import EncodedTable
from pymoo_bn.errors import SettingError
from pymoo_bn.learning.generative import bayes
from pymoo_bn.learning.registry import (
    DEFAULT_PARAMETERS,
    DEFAULT_STRUCTURE,
    PARAMETER_LEARNERS,
    STRUCTURE_LEARNERS,
    settings_of,
)
from pymoo_bn.learning.task import Learned, Task
from pymoo_bn.network.binding import StructureLike, bind
from pymoo_bn.network.inference import training_cll
from pymoo_bn.network.model import BayesianNetwork
from pymoo_bn.network.structure import Structure
from pymoo_bn.network.training import Training
from pymoo_bn.support.checks import checked_seed, known_arguments, one_of


def learn_structure(
    data: pd.DataFrame,
    method: str = DEFAULT_STRUCTURE,
    *,
    target: Column | None = None,
    seed: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Structure:
    """The arcs that a structure learner finds, the class's included.

    >>> from pymoo_bn import load_dataset
    >>> learn_structure(load_dataset("corral"), "nb").edges[:2]
    [('class', 'A0'), ('class', 'A1')]
    """
    step = structure_step(one_of("structure learner", method, STRUCTURE_LEARNERS))
    known_arguments(f"The structure {method!r}", settings, [*step.settings, *DATA_SETTINGS])
    return step.run(settings, _task(data, target, seed, progress, settings))


def fit_network(
    data: pd.DataFrame,
    target: Column | None = None,
    *,
    structure: StructureLike = DEFAULT_STRUCTURE,
    parameters: Any = DEFAULT_PARAMETERS,
    seed: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> BayesianNetwork:
    """Learn bins, structure and probability tables from a DataFrame.

    >>> from pymoo_bn import load_dataset
    >>> network = fit_network(load_dataset("vote"), parameters="lshade", seed=1)
    >>> network.training.cll > network.training.generative_cll
    True

    ``structure`` is a learner's name, a ``Structure``, a network whose arcs to take, or
    ``(parent, child)`` pairs. ``parameters`` is a learner's name or any pymoo algorithm. Each
    further setting goes to whichever takes it: the data (``categorical``, ``discretizer``, ...)
    or one of the two learners (``alpha``, ``budget``, ``pop_size``, ...).
    """
    steps = structure_step(structure), parameter_step(parameters)
    known_arguments(
        f"Fitting {steps[0].name} with {steps[1].name}",
        settings,
        [*steps[0].settings, *steps[1].settings, *DATA_SETTINGS],
    )
    return train(_task(data, target, seed, progress, settings), *steps, settings)


@dataclass(frozen=True)
class Step:
    """A learner, ready to run."""

    name: str
    function: Callable[..., Any]

    @property
    def settings(self) -> list[str]:
        return settings_of(self.function)

    def run(self, settings: dict[str, Any], *arguments: Any) -> Any:
        """Call it with those of ``settings`` that are its own."""
        own = {name: settings[name] for name in self.settings if name in settings}
        return self.function(*arguments, **own)


def structure_step(structure: StructureLike) -> Step:
    if isinstance(structure, str):
        name = one_of("structure learner", structure, STRUCTURE_LEARNERS)
        return Step(name, STRUCTURE_LEARNERS[name].load())
    return Step("given arcs", lambda task: structure)


def parameter_step(parameters: Any) -> Step:
    if isinstance(parameters, str):
        name = one_of("parameter learner", parameters, PARAMETER_LEARNERS)
        return Step(name, PARAMETER_LEARNERS[name].load())
    # Imported here, so that counting does not wait for pymoo.
    from pymoo_bn.learning.evolutionary import Algorithm, evolve

    if not isinstance(parameters, Algorithm):
        raise SettingError(
            f"parameters must be one of {', '.join(PARAMETER_LEARNERS)}, or a pymoo algorithm "
            f"object such as LSHADE(); not {parameters!r}."
        )
    return Step(type(parameters).__name__.lstrip("_"), functools.partial(evolve, parameters))


def train(
    task: Task, structure: Step, parameters: Step, settings: dict[str, Any]
) -> BayesianNetwork:
    started = time.perf_counter()
    table, layout = bind(task.table, structure.run(settings, task))
    task = replace(task, table=table)
    learned: Learned = parameters.run(settings, task, layout)
    training = Training(
        structure=structure.name,
        parameters=parameters.name,
        seed=task.seed,
        n_rows=table.n_rows,
        seconds=time.perf_counter() - started,
        cll=training_cll(layout, learned.cells, table),
        generative_cll=training_cll(layout, bayes(task, layout).cells, table),
        evaluations=learned.evaluations,
        trace=learned.trace,
    )
    return BayesianNetwork(learned.layout, learned.cells, table.left_out, training)


def seed_or_fresh(seed: int | None) -> int:
    checked = checked_seed(seed)
    return 1 + secrets.randbelow(2**31 - 1) if checked is None else checked


def encode(data: pd.DataFrame, target: Column | None, settings: dict[str, Any]) -> EncodedTable:
    return encode_table(data, target, **{k: v for k, v in settings.items() if k in DATA_SETTINGS})


def _task(
    data: pd.DataFrame,
    target: Column | None,
    seed: int | None,
    progress: bool,
    settings: dict[str, Any],
) -> Task:
    return Task(encode(data, target, settings), seed_or_fresh(seed), progress)
