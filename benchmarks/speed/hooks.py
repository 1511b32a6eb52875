"""What a hook in NumPy costs beside pymoo's DE, and what recording adds to a run."""

import functools
import itertools

from pymoo.optimize import minimize

from benchmarks.speed.overhead import BUDGETS, Trivial
from benchmarks.speed.peers import POP_SIZE
from benchmarks.speed.timing import best_seconds, print_table
from pymoo_bn import JADE, LSHADE, BNCLLProblem, builtin_de, load_dataset
from pymoo_bn.algorithms.core.tracing import RECORDS, Recorder, run_traced


class InNumPy(JADE):
    def mutate(self, F):
        X, (r1, r2, r3) = self.population.X, self.draw_others(len(F), 3).T
        return X[r1] + F[:, None] * (X[r2] - X[r3])


class Subclass(LSHADE):
    """Like any user's variant, it runs on the hooks and not in compiled generations."""


def main():
    rows = []
    for n_var, budget in BUDGETS.items():
        problem, limit = Trivial(n_var=n_var, xl=0.0, xu=1.0), ("n_eval", budget // 4)
        kinds = (JADE, InNumPy, builtin_de)
        runs = (functools.partial(minimize, problem, k(POP_SIZE), limit, seed=1) for k in kinds)
        times = [1e6 * seconds / limit[1] for seconds in best_seconds(*runs, rounds=3)]
        rows.append((f"D = {n_var}", *times, f"{times[1] / times[2]:.0%}"))
    header = ("", "JADE", "with mutate in NumPy", "pymoo's DE", "share")
    print_table("µs per evaluation of a trivial objective", header, rows)

    rows = []
    for name, kind in itertools.product(("corral", "chess", "vehicle"), (LSHADE, Subclass)):
        problem = BNCLLProblem(load_dataset(name))

        def run(is_recorded, problem=problem, kind=kind):
            recorder = Recorder(RECORDS) if is_recorded else None
            run_traced(
                problem, kind(POP_SIZE), ("n_eval", problem.suggested_budget), 1, None, recorder
            )

        plain, recorded = best_seconds(
            *(functools.partial(run, b) for b in (False, True)), rounds=9
        )
        rows.append((f"{name}, {kind.__name__}", 1000 * plain, f"{recorded / plain - 1:+.1%}"))
    print_table("An L-SHADE run", ("", "ms", "with improvements and all five traces"), rows)
