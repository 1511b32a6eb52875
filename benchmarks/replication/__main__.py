"""Our algorithms against their authors' published tables, two-sidedly.

python -m benchmarks.replication TABLES [NAME ...] [--runs N] [--jobs N] [--function F22]

The names are jade, shade, shade-child, lshade, lshade-revived and jso.
TABLES is a folder with the CSV files that docs/algorithms.md describes. The CEC functions need the
extra ``benchmarks``. The exit status is 1 if a result differs from its table.
"""

import argparse
import csv
import functools
import math
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

from benchmarks.replication.classic import Classic
from pymoo_bn import JADE, JSO, LSHADE, SHADE
from pymoo_bn.support.terminal import text_table

# Two means agree if they are less than this many standard errors apart.
LARGEST_Z = 4
# The CEC competitions count a smaller error as 0.
CEC_ZERO = 1e-8


class ChildArchivingSHADE(SHADE):
    """Archives the winning trial, not the replaced parent. SHADE's own table fits this version."""

    def _select(self, trials):
        archive = self.parent_archive
        archive.update = lambda _, *rest: type(archive).update(archive, trials.X, *rest)
        super()._select(trials)


CLASSIC = {
    "jade": (JADE, "jade_archive"),
    "shade": (SHADE, "shade"),
    "shade-child": (ChildArchivingSHADE, "shade"),
}
CEC = {
    "lshade": (LSHADE, "CEC2014Functions", "lshade_cec2014_published.csv"),
    "lshade-revived": (
        functools.partial(LSHADE, revive_terminal=True),
        "CEC2014Functions",
        "lshade_cec2014_published.csv",
    ),
    "jso": (JSO, "CEC2017Functions", "jso_cec2017_authors_summary.csv"),
}


class Competition(Problem):
    def __init__(self, suite, number, n_var=10):
        import minionpy

        self.function = getattr(minionpy, suite)(number, n_var)
        self.optimum = 100 * number
        super().__init__(n_var=n_var, xl=-100.0, xu=100.0)

    def _evaluate(self, X, out, *args, **kwargs):
        out["F"] = np.array(self.function(X.tolist())) - self.optimum


def classic_errors(name, function, checkpoints, seed):
    """The best value after each number of generations, the first population not counted."""
    problem = Classic(function, seed)
    errors = []
    algorithm = CLASSIC[name][0](100).setup(problem, termination=("n_gen", 10**6), seed=seed)
    for generations in checkpoints:
        while algorithm.evaluator.n_eval < 100 * (1 + generations):
            algorithm.next()
        errors.append(algorithm.best_cost)
    return errors


def cec_error(name, number, seed):
    def stop_at_zero(algorithm):
        if algorithm.best_cost < CEC_ZERO:
            algorithm.termination.terminate()

    kind, suite, _ = CEC[name]
    error = minimize(Competition(suite, number), kind(), seed=seed, callback=stop_at_zero).F[0]
    return error if error >= CEC_ZERO else 0.0


def verdict(errors, printed_mean, deviation, n_published):
    """How the means compare, and whether they agree.

    By z, allowing for the printed digits. Where the deviation is nil or exceeds the mean, z says
    little: small means then agree within a tenth of the decades that the run has covered,
    and at least one decade.
    """
    mean, ours = float(printed_mean), float(np.mean(errors))
    # The published mean may be off by half of its last printed digit.
    digits = len(printed_mean.lower().partition("e")[0].replace(".", "").lstrip("0"))
    rounding = 0.5 * 10 ** (math.floor(math.log10(mean)) + 1 - digits) if mean else 0.0
    distance = math.copysign(max(abs(ours - mean) - rounding, 0), ours - mean)
    spread = math.sqrt(deviation**2 / n_published + np.var(errors, ddof=1) / len(errors))
    if spread:
        z = distance / spread
    elif distance:
        z = math.inf
    else:
        z = 0.0
    if mean / 1e6 < deviation <= mean or ours == mean:
        return f"z = {z:+.1f}", abs(z) < LARGEST_Z
    if min(ours, mean) <= 0 or mean > 1e-5:  # a count of stuck runs, or rounding at the optimum
        return f"z = {z:+.1f}", abs(z) < LARGEST_Z or max(ours, mean) < 1e-11
    decades = math.log10(ours / mean)
    return f"{decades:+.1f} decades", abs(decades) <= max(1, -math.log10(mean) / 10)


def compare(name, tables, seeds, run_all, function=None):
    """Yields a case's name, the published mean, ours, the distance and the verdict."""
    file = CEC[name][2] if name in CEC else "jade_shade_classic_D30_published.csv"
    rows = list(csv.DictReader((tables / file).read_text().splitlines()))
    rows = [row for row in rows if not function or row["func"].lstrip("f") == function[1:]]
    if name in CEC:
        for row in (row for row in rows if row["D"] == "10"):
            errors = list(run_all(functools.partial(cec_error, name, int(row["func"])), seeds))
            found = verdict(errors, row["mean"], float(row["std"]), 51)
            yield f"F{row['func']}", float(row["mean"]), np.mean(errors), *found
        return
    column = CLASSIC[name][1]
    for function in dict.fromkeys(row["func"] for row in rows):
        cases = [row for row in rows if row["func"] == function]
        checkpoints = [int(row["generations"]) for row in cases]
        runs = run_all(functools.partial(classic_errors, name, function, checkpoints), seeds)
        for row, errors in zip(cases, np.transpose(list(runs)), strict=True):
            mean, deviation = row[f"{column}_mean"], float(row[f"{column}_std"])
            found = verdict(errors, mean, deviation, 50)
            yield f"{function} at {row['generations']}", float(mean), errors.mean(), *found


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("names", nargs="*", default=[*CLASSIC, *CEC])
    parser.add_argument("--runs", type=int, default=25)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--function")
    arguments = parser.parse_args()
    all_agree = True
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for name in arguments.names:
            seeds = range(1, arguments.runs + 1)
            found = list(compare(name, arguments.tables, seeds, pool.map, arguments.function))
            rows = [
                (case, f"{published:.3g}", f"{ours:.3g}", distance, "" if agrees else "DIFFERS")
                for case, published, ours, distance, agrees in found
            ]
            if not all(agrees for *_, agrees in found):
                all_agree = False
            print(text_table([(name, "published", "ours", "", ""), *rows]), "\n", flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
