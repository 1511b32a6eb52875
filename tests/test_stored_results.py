"""The results in benchmarks/results belong to their suites and to this code."""

import pandas as pd
import pytest
import yaml

from benchmarks import summaries
from benchmarks.repeat import differences, repeated, series_by_names
from benchmarks.summaries import BENCHMARKS, RESULTS, RUN_KEYS, fingerprint, kept
from pymoo_bn import load_results, run_suite
from pymoo_bn.experiments.report.results import NAMES
from pymoo_bn.experiments.running import store as stores
from pymoo_bn.experiments.running.runner import count_pending
from pymoo_bn.experiments.running.work import Job
from pymoo_bn.experiments.suite.loading import load_suite
from pymoo_bn.experiments.suite.schema import Protocol
from pymoo_bn.experiments.suite.specs import Split, planned_runs

WITH_PEERS = ["accuracy"]
"""These suites load only with libraries or tables that the repository lacks."""
SUMMARISED = sorted(path.parent.name for path in RESULTS.glob("*/summary.csv"))


@pytest.mark.parametrize("name", [name for name in SUMMARISED if name not in WITH_PEERS])
def test_a_summary_lacks_no_run_of_its_suite(name):
    suite, summary = load_suite(BENCHMARKS / f"{name}.yaml"), kept(name, "summary.csv")
    planned = {
        names: fingerprint(series.key, suite.protocol)
        for names, series in series_by_names(suite).items()
    }
    assert summary.set_index(NAMES)["fingerprint"].to_dict() == planned
    assert summary["finished"].sum() == suite.n_runs
    assert summary["finished"].nunique() == 1


@pytest.mark.parametrize("name", WITH_PEERS)
def test_a_summary_with_peers_has_every_run_of_each_method_on_each_table(name):
    suite = yaml.safe_load((BENCHMARKS / f"{name}.yaml").read_text(encoding="utf-8"))
    planned = planned_runs(Protocol(**suite["protocol"]), is_function=False)
    finished = kept(name, "summary.csv").pivot(index="problem", columns="method", values="finished")
    assert finished.eq(planned).all(axis=None)


def test_the_papers_store_lacks_no_run():
    with stores.reading(RESULTS / "paper") as store:
        assert count_pending(load_suite(BENCHMARKS / "paper.yaml"), store) == 0


def test_the_medians_of_31_are_one_run_from_each_fold_of_their_suite():
    by_names = series_by_names(load_suite(BENCHMARKS / "paper-31.yaml"))
    medians = kept("paper-31", "median-runs.csv")
    assert len(medians) == len(medians.groupby([*NAMES, "round", "fold"])) == 30 * len(by_names)
    seeds = [
        Job(by_names[tuple(names)], Split(2, round_index, fold), run).seed
        for *names, round_index, fold, run in medians[RUN_KEYS].itertuples(index=False)
    ]
    assert medians["seed"].tolist() == seeds


def test_a_summary_and_its_sample_stand_in_for_the_store(tmp_path, monkeypatch):
    (tmp_path / "s.yaml").write_text(
        "problems: corral\n"
        "algorithms: [bayes, {use: jade, budget: 500}, sklearn.dummy.DummyClassifier]\n"
        "protocol: {runs: 2, cross_validation: {}}"
    )
    monkeypatch.setattr(summaries, "RESULTS", tmp_path)
    monkeypatch.setattr("benchmarks.repeat.BENCHMARKS", tmp_path)
    run_suite(tmp_path / "s.yaml", tmp_path / "s")
    from_store = summaries.series_of("s")
    summaries.write_summary("s")
    (tmp_path / "s" / stores.FILE_NAME).unlink()
    pd.testing.assert_frame_equal(summaries.series_of("s"), from_store, check_dtype=False)
    sample = summaries.sample_of("s")
    assert len(sample) == 12 and differences(sample, repeated("s", sample)).max() == 0


def test_a_run_of_each_of_the_papers_methods_repeats_from_its_seed():
    runs = load_results(RESULTS / "paper")
    assert len(runs) == 19_520 and runs["error"].isna().all()
    small = runs[runs["problem"] == "heart"]
    sample = small.groupby(["algorithm", small["fold"].isna()]).sample(1, random_state=1)
    # The swarm is pymoo's, and may change with its version.
    with stores.reading(RESULTS / "paper") as store:
        again = repeated("paper", sample, structures=store)
    assert differences(sample, again).max() < 1e-6


def test_runs_of_the_default_learner_repeat_from_their_seeds():
    """Between them, these sets have numbers, categories, gaps and more than two classes."""
    runs = kept("additions", "default.csv")
    sample = runs[runs["problem"].isin(["heart", "glass2", "vote", "lymphography", "corral"])]
    again = repeated("additions", sample)
    assert len(sample) == 10 and again["seed"].equals(sample["seed"])
    # Another processor may round otherwise, and L-BFGS may then stop a step earlier or later.
    for column in ("cll", "log_loss"):
        assert again[column].tolist() == pytest.approx(sample[column].tolist(), rel=0.01, abs=0.002)
