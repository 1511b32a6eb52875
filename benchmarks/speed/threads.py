"""Two threads against one. Two unrelated kernels show what the machine can give."""

import functools

from pymoo.optimize import minimize

from benchmarks.speed.search import POP_SIZE, population
from benchmarks.speed.tables import large_table
from benchmarks.speed.timing import best_seconds, print_table
from pymoo_bn import LSHADE, BNCLLProblem, load_dataset
from pymoo_bn.support.threads import in_parts


def measure(name, data, budget):
    problems = [BNCLLProblem(data, threads=threads) for threads in (1, 2)]
    X, results = population(problems[0]), set()

    def run(problem):
        algorithm = LSHADE(POP_SIZE, p=0.05, archive_rate=1.0)
        results.add(minimize(problem, algorithm, ("n_eval", budget), seed=1).X.tobytes())

    one, two = (problem.cost_of_repaired for problem in problems)
    alone, shared, side_by_side = best_seconds(
        lambda: one(X), lambda: two(X), lambda: in_parts(lambda *_: one(X), 2), rounds=30
    )
    whole = best_seconds(*(functools.partial(run, problem) for problem in problems), rounds=5)
    assert len(results) == 1
    return name, 2 * alone / side_by_side, alone / shared, whole[0] / whole[1]


def main():
    rows = [measure("waveform-21", load_dataset("waveform-21"), 44_000)]
    if (data := large_table("connect-4")) is not None:
        rows.append(measure("connect-4", data, 4_000))
    print_table(
        "Two threads, times faster than one",
        ("", "two unrelated kernels", "kernel", "L-SHADE run"),
        rows,
    )
