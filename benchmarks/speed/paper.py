"""A sample of paper.yaml, run in turns by the working tree and by the release.

.ci/release FOLDER && python -m benchmarks.speed.paper FOLDER [N]

The suite's stored times are laid end to end, and the work at N evenly spaced moments is the sample.
So each part weighs what it does in the suite, and the mean ratio of times estimates the suite's.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.speed.release import both_sides

ROOT = Path(__file__).parents[2]
N_SAMPLED = 24
LEAST_SECONDS = 1.0
"""Short runs are repeated for this long, so that opening a suite and its store counts little."""
_TIMES = """
SELECT problem, structure, algorithm, folds > 0 AS is_folded, sum(seconds) AS seconds, count() AS n
FROM (SELECT * FROM plan GROUP BY series) JOIN runs USING (series) GROUP BY 1, 2, 3, 4
UNION ALL
SELECT problem, structure, '', folds > 0, sum(seconds), count()
FROM (SELECT * FROM plan JOIN series ON series = id GROUP BY structure_key) AS owner
JOIN structures ON structure_key = structures.key GROUP BY 1, 2, 3, 4
"""


def sample(n):
    from pymoo_bn.experiments.running import store

    with store.reading(ROOT / "benchmarks/results/paper") as stored:
        parts = pd.read_sql(_TIMES, stored.db)
    # In this order each method gets its share of the sample, spread over small and large networks.
    parts = parts.sort_values(["algorithm", "seconds"], kind="stable")
    moments = (np.arange(n) + 0.5) / n * parts["seconds"].sum()
    sampled = parts.iloc[np.searchsorted(parts["seconds"].cumsum(), moments)]
    # Each part stands for so many of its runs.
    return sampled.assign(weight=parts["seconds"].sum() / n * sampled["n"] / sampled["seconds"])


def suites(part):
    """A suite that only learns the part's structures, and then one that also makes its runs."""
    files = [ROOT / "algorithms" / f"{name}.yaml" for name in ("paper", "generative")]
    entries = {e["name"]: e for f in files for e in yaml.safe_load(f.read_text())["algorithms"]}
    count = min(int(np.ceil(LEAST_SECONDS * part.n / part.seconds)), part.n)
    protocol = {"runs": count}
    if part.is_folded:
        protocol = {"runs": 0, "cross_validation": {"rounds": (count + 1) // 2}}
    shared = {
        "problems": {"data": part.problem, "structures": part.structure},
        "protocol": protocol,
    }
    return [shared | {"algorithms": entries[name]} for name in ("ML", part.algorithm) if name]


def last_timed(steps):
    """Run suites into one folder, and return the last one's seconds and results."""
    from pymoo_bn import load_results, run_suite

    with tempfile.TemporaryDirectory() as folder:
        for step in steps:
            Path(folder, "suite.yaml").write_text(yaml.safe_dump(step))
            started = time.perf_counter()
            run_suite(Path(folder, "suite.yaml"), folder)
        seconds = time.perf_counter() - started
        columns = ["seed", "cells", "evaluations", "cll", "accuracy", "log_loss"]
        return seconds, load_results(folder)[columns].astype(float).to_numpy()


def main(folder, n=N_SAMPLED):
    sides, ratios, n_same, minutes = both_sides(folder), [], 0, np.zeros(2)
    compiling = {
        "problems": {"data": ["glass2", "lymphography"], "structures": ["tan", "pso"]},
        "algorithms": [{"use": name, "budget": 2000} for name in ("de", "jade", "lshade")],
        "protocol": {"cross_validation": {"rounds": 1}},
    }
    for waiting in [side.submit(last_timed, [compiling]) for side in sides]:
        waiting.result()
    print(f"{'Seconds':56}{'now':>7}{'release':>9}{'ratio':>7}  same")
    for part in sample(int(n)).itertuples():
        (now, ours), (then, theirs) = (s.submit(last_timed, suites(part)).result() for s in sides)
        is_same = np.allclose(ours, theirs, rtol=1e-12, atol=0, equal_nan=True)
        ratios.append(now / then)
        if is_same:
            n_same += 1
        minutes += np.array([now, then]) * part.weight / len(ours) / 60
        name = f"{part.problem}, {part.structure}, {part.algorithm or 'search'}"
        if part.is_folded:
            name += ", folds"
        print(f"{name:56}{now:7.2f}{then:9.2f}{now / then:7.2f}  {is_same}", flush=True)
    print(
        f"The suite is {1 / np.mean(ratios):.2f} times faster. {n_same} of {n} results are equal."
    )
    print("Here it would take {:.0f} core-minutes, and the release {:.0f}.".format(*minutes))


if __name__ == "__main__":
    main(*sys.argv[1:])
