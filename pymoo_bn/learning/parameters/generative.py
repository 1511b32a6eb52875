"""The generative learners, which estimate the tables by counting."""

from pymoo_bn.data.table import EncodedTable
from pymoo_bn.data.task import Task
from pymoo_bn.learning.parameters.learned import Learned
from pymoo_bn.network.counting import count_cells, estimate
from pymoo_bn.network.inference.joint import training_cll
from pymoo_bn.network.layout import Layout
from pymoo_bn.network.tables.dense import Dense
from pymoo_bn.support.checks import real_number


def mle(task: Task, layout: Layout) -> Learned:
    """Estimate the tables by maximum likelihood, as relative frequencies."""
    return bayes(task, layout, alpha=0.0)


def bayes(task: Task, layout: Layout, *, alpha: float = 1.0) -> Learned:
    """Estimate each cell as (N + α) / (N of its parents + r α), for a node with r states."""
    alpha = real_number("alpha", alpha, 0, 1e100)
    return Learned(Dense(layout, estimate(layout, count_cells(layout, task.table), alpha)))


def generative_cll(table: EncodedTable, layout: Layout) -> float:
    """Compute the training CLL of Bayesian estimation with α = 1, the learners' baseline."""
    cells = estimate(layout, count_cells(layout, table), 1.0)
    return training_cll(Dense(layout, cells).log_joint(table.codes), table)
