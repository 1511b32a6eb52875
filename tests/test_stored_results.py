"""The results in benchmarks/results belong to their suites and to this code."""

import pytest

from benchmarks.repeat import BENCHMARKS, differences, repeated
from pymoo_bn import load_results
from pymoo_bn.experiments.running import store as stores
from pymoo_bn.experiments.running.runner import count_pending
from pymoo_bn.experiments.suite.loading import load_suite


@pytest.mark.parametrize(
    "name",
    [
        "additions",
        "gradients",
        "large",
        "penalty",
        "as-coded",
        "local-optima",
        "paper-round-1",
    ],
)
def test_a_stored_suite_lacks_no_run(name):
    with stores.reading(BENCHMARKS / "results" / name) as store:
        assert count_pending(load_suite(BENCHMARKS / f"{name}.yaml"), store) == 0


def test_a_run_of_each_of_the_papers_methods_repeats_from_its_seed():
    runs = load_results(BENCHMARKS / "results" / "paper")
    assert len(runs) == 19_520 and runs["error"].isna().all()
    small = runs[runs["problem"] == "heart"]
    sample = small.groupby(["algorithm", small["fold"].isna()]).sample(1, random_state=1)
    # The swarm is pymoo's, and may change with its version.
    again = repeated("paper", sample, with_structures=False)
    assert differences(sample, again).max() < 1e-6


def test_runs_of_the_default_learner_repeat_from_their_seeds():
    """Between them, these sets have numbers, categories, gaps and more than two classes."""
    runs = load_results(BENCHMARKS / "results" / "additions")
    names = ["heart", "glass2", "vote", "lymphography", "corral"]
    chosen = runs[(runs["algorithm"] == "regularized") & runs["problem"].isin(names)]
    sample = chosen.groupby("problem").head(2)
    again = repeated("additions", sample)
    # Another processor may round otherwise, and L-BFGS may then stop a step earlier or later.
    for column in ("cll", "log_loss"):
        assert again[column].tolist() == pytest.approx(sample[column].tolist(), rel=0.01, abs=0.002)
