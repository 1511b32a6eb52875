"""NL-SHADE-RSP and L-SRTDE against minionpy's, two-sidedly, on CEC2017 at D = 10.

python -m benchmarks.replication.peer [NAME ...] [--runs N] [--jobs N] [--functions 5 7 ...]

The names are lsrtde, nlshadersp and nlshadersp-slips. It needs the extra ``benchmarks``.
"""

import argparse
import functools
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from pymoo.optimize import minimize
from scipy.stats import mannwhitneyu

from benchmarks.replication.__main__ import CEC_ZERO, Competition
from pymoo_bn import LSRTDE, NLSHADERSP

ALPHA = 0.05  # The level of significance, for all the functions together.
BUDGET = 100_000  # The competition's 10,000 evaluations per variable.
FUNCTIONS = [1, *range(3, 31)]  # The competition withdrew F2.


class SlippingNLSHADERSP(NLSHADERSP):
    """As in minionpy 1.9, every success is credited with the last individual's F and CR."""

    def adapt(self, F, CR, weights):
        super().adapt(np.full_like(F, self.F[-1]), np.full_like(CR, self.CR[-1]), weights)


# minionpy's own defaults differ from the authors', and stop a run early.
_AUTHORS = {"memory_size": 200, "archive_size_ratio": 2.1, "x_tol": -1.0}
PAIRS = {
    "lsrtde": (LSRTDE, "LSRTDE", {"x_tol": -1.0}),
    "nlshadersp": (NLSHADERSP, "NLSHADE_RSP", _AUTHORS),
    "nlshadersp-slips": (SlippingNLSHADERSP, "NLSHADE_RSP", _AUTHORS),
}


def errors(name, number, seed):
    """Our final error and minionpy's."""
    import minionpy

    def stop_at_zero(algorithm):
        if algorithm.best_cost < CEC_ZERO:
            algorithm.termination.terminate()

    kind, peer, options = PAIRS[name]
    problem = Competition("CEC2017Functions", number)
    ours = minimize(problem, kind(), ("n_eval", BUDGET), seed=seed, callback=stop_at_zero).F[0]
    bounds = [(-100, 100)] * problem.n_var
    run = getattr(minionpy, peer)(problem.function, bounds, None, BUDGET, None, seed, options)
    return [e if e >= CEC_ZERO else 0.0 for e in (ours, run.optimize().fun - problem.optimum)]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", default=list(PAIRS))
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--functions", type=int, nargs="+", default=FUNCTIONS)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for name in arguments.names:
            print(f"\n{name}: our mean error, minionpy's, and the rank-sum test's p")
            for number in arguments.functions:
                runs = pool.map(
                    functools.partial(errors, name, number), range(1, arguments.runs + 1)
                )
                # Runs that end in one local optimum differ by rounding alone.
                ours, theirs = np.transpose(list(runs)).round(6)
                p = np.nan_to_num(mannwhitneyu(ours, theirs).pvalue, nan=1)
                verdict = "DIFFERS" if p < ALPHA / len(FUNCTIONS) else ""
                print(
                    f"F{number:<3}{ours.mean():10.3g}{theirs.mean():10.3g}{p:10.2g}",
                    verdict,
                    flush=True,
                )


if __name__ == "__main__":
    main()
