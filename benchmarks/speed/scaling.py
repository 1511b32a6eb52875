"""Time and memory as the rows and the cells grow."""

import time

from benchmarks.speed.tables import chain_table, rules_table
from benchmarks.speed.timing import in_own_process, print_table
from pymoo_bn import fit_network

SEARCH = {"parameters": "lshade", "budget": 4000}
CASES = (
    ("L-SHADE", 100_000, 3, SEARCH),
    ("ten times the rows", 1_000_000, 3, SEARCH),
    ("L-SHADE", 10_000, 6, SEARCH),
    ("ten times the cells", 10_000, 19, SEARCH),
    ("regularized", 100_000, 3, {"parameters": "regularized"}),
    ("ten times the rows", 1_000_000, 3, {"parameters": "regularized"}),
    ("the default", 100_000, 3, {}),
    ("ten times the rows", 1_000_000, 3, {}),
    ("the default, on numbers", 100_000, None, {}),
    ("ten times the rows", 1_000_000, None, {}),
)


def fit(n_rows, n_states, settings):
    fit_network(chain_table(300), seed=1, **settings)  # loads the compiled code
    data = chain_table(n_rows, n_states=n_states) if n_states else rules_table(n_rows)
    started = time.perf_counter()
    return fit_network(data, seed=1, **settings).n_cells, time.perf_counter() - started


def main():
    rows = []
    for label, n_rows, n_states, settings in CASES:
        (cells, seconds), peak = in_own_process(fit, n_rows, n_states, settings)
        ratios = (seconds / rows[-1][3], peak / rows[-1][4]) if len(rows) % 2 else ("", "")
        rows.append((label, f"{n_rows:,}", cells, seconds, peak, *ratios))
    header = ("", "rows", "cells", "seconds", "peak MB", "time", "memory")
    print_table("A fit on 40 columns, and its ratios to the row above", header, rows)
