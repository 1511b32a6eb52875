"""Structures that follow from counts alone."""

from pymoo_bn.learning.task import Task
from pymoo_bn.network import chow_liu
from pymoo_bn.network.structure import Structure


def nb(task: Task) -> Structure:
    return chow_liu.naive_bayes(task.table)


def tan(task: Task) -> Structure:
    return chow_liu.tan(task.table)
