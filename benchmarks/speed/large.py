"""Time and memory on the three large tables."""

from benchmarks.speed.tables import large_table
from benchmarks.speed.timing import in_own_process, print_table
from pymoo_bn import fit_network

CASES = [(name, "auto") for name in ("adult", "letter", "connect-4")]
CASES += [(name, learner) for name in ("letter", "connect-4") for learner in ("exact", "memetic")]


def fit(name, learner):
    network = fit_network(
        large_table(name), parameters=learner, seed=1, gap_closed=learner == "memetic"
    )
    closed = network.training.gap_closed
    return network.n_cells, network.training.seconds, "" if closed is None else f"{closed:.1%}"


def main():
    rows = []
    for name, learner in CASES:
        if large_table(name) is not None:
            result, peak = in_own_process(fit, name, learner)
            rows.append((f"{name}, {learner}", *result, peak))
    print_table("A fit on all rows", ("", "cells", "seconds", "gap closed", "peak MB"), rows)
