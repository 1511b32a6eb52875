"""How near the kernel is to a loop that only loads vectors from the cache and multiplies them."""

import functools

import numba

from benchmarks.speed.search import population
from benchmarks.speed.timing import best_seconds, print_table
from pymoo_bn import BNCLLProblem, load_dataset
from pymoo_bn.support.lanes import LANES, aligned_rows, every, load, multiply, store

TABLE_ROWS = (128, 2048)  # 16 and 256 KiB: in the first and the second level of cache
LOADS = 2**18


@numba.njit
def only_multiply(table):
    a = b = c = d = every(1.0)
    for _ in range(LOADS // len(table)):
        for row in range(0, len(table), 4):
            a, b = multiply(a, load(table, row)), multiply(b, load(table, row + 1))
            c, d = multiply(c, load(table, row + 2)), multiply(d, load(table, row + 3))
    store(table, 0, multiply(multiply(a, b), multiply(c, d)))


def measure(name, tables):
    problem = BNCLLProblem(load_dataset(name))
    X, rows, plan = population(problem)[: 12 * LANES], problem._rows, problem._plan
    per_rival = 2 * len(plan.leaves) + 2 * len(plan.pairs) + len(plan.factors) + len(rows.weights)
    loads = (rows.n_classes - 1) * per_rival + len(plan.leaves)
    plain = (
        problem._counts[problem.layout.offsets[-2] :].sum() * rows.n_classes * rows.slots.shape[1]
    )
    cost = problem.cost_of_repaired
    loops = (functools.partial(only_multiply, table) for table in tables)
    kernel, *peaks = best_seconds(lambda: cost(X), *loops)
    shares = (peak / LOADS / (kernel / (12 * loads)) for peak in peaks)
    return name, loads, float(plain / loads), *(f"{share:.0%}" for share in shares)


def main():
    tables = [aligned_rows(n_rows) for n_rows in TABLE_ROWS]
    for table in tables:
        table[:] = 1
    print_table(
        "The kernel's vector loads, how many times more a plain product needs, and its speed",
        ("", "loads", "plain", "of L1 peak", "of L2 peak"),
        [measure(name, tables) for name in ("tic-tac-toe", "chess", "waveform-21", "segment")],
    )
