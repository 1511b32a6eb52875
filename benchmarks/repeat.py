"""Make a random sample of the stored runs again from their seeds, structures included.

python -m benchmarks.repeat [SUITE ...] [--runs N]
"""

import argparse
import contextlib
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from pymoo_bn import BNError, load_results, run_suite

BENCHMARKS = Path(__file__).parent
KEYS = ["problem", "structure", "algorithm", "round", "fold", "run"]
VALUES = ["seed", "cells", "evaluations", "cll", "accuracy", "log_loss"]
TOLERANCE = 1e-9
_SERIES = "SELECT series FROM plan WHERE (problem, structure, algorithm) = (?, ?, ?)"
_SPLIT = "(folds > 0, round, fold) = (?, ?, ?)"


def repeated(name: str, sample: pd.DataFrame, with_structures: bool = True) -> pd.DataFrame:
    """These rows of ``load_results``, struck from a copy of the store and then run again."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(BENCHMARKS / "results" / name / "results.sqlite", folder)
        with contextlib.closing(sqlite3.connect(copy)) as db, db:
            for *names, round_index, fold, run in sample[KEYS].itertuples(index=False):
                split = (0, 0, 0) if pd.isna(fold) else (1, int(round_index), int(fold))
                db.execute(
                    f"DELETE FROM runs WHERE series = ({_SERIES}) AND {_SPLIT} AND run = ?",
                    [*names, *split, int(run)],
                )
                if with_structures:
                    key = f"SELECT structure_key FROM series WHERE id = ({_SERIES})"
                    db.execute(
                        f"DELETE FROM structures WHERE key = ({key}) AND {_SPLIT}", [*names, *split]
                    )
        tally = run_suite(BENCHMARKS / f"{name}.yaml", folder)
        assert tally.made == len(sample.drop_duplicates("seed")), tally
        return sample[KEYS].merge(load_results(folder), "left").set_axis(sample.index)


def differences(stored: pd.DataFrame, again: pd.DataFrame) -> pd.Series:
    """Each run's largest, relative to the stored value where that is above 1."""
    old, new = (runs[VALUES].astype(float).fillna(0) for runs in (stored, again))
    return ((new - old).abs() / np.maximum(old.abs(), 1)).max(axis=1)


def main() -> int:
    stored = sorted(path.parent.name for path in BENCHMARKS.glob("results/*/results.sqlite"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=stored, metavar="SUITE")
    parser.add_argument("--runs", type=int, default=20, metavar="N", help="of each suite")
    arguments = parser.parse_args()
    status = 0
    for name in arguments.suites:
        try:
            runs = load_results(BENCHMARKS / "results" / name)
            sample = runs.sample(min(arguments.runs, len(runs)), random_state=1)
            found = differences(sample, repeated(name, sample))
        except BNError as error:
            print(f"{name}: not checked. {error}")
            status = 1
            continue
        is_same = found <= TOLERANCE
        print(f"{name}: {is_same.sum()} of {len(found)} repeat, {(found == 0).sum()} to the bit")
        if not is_same.all():
            print(sample[KEYS].assign(difference=found)[~is_same].to_string(index=False))
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
