from pathlib import Path

import pytest
from hypothesis import given, settings

from pymoo_bn import BNError, DataWarning, load_dataset
from pymoo_bn.experiments.suite.algorithm_entries import evaluations
from pymoo_bn.experiments.suite.loading import load_suite
from tests.awkward import damaged
from tests.reference import seeds

ROOT = Path(__file__).parents[2]
SUITE = """\
problems:
  - data: [corral, heart]
    structures: [nb, {use: kdb, max_parents: 1}]
algorithms:
  - bayes
  - use: jade
    c: 1e-2
    budget: {generations_per_column: 2}
protocol:
  runs: 3
  cross_validation: {rounds: 2, folds: 5}
"""


def test_runs_are_counted_and_numbers_read_as_people_mean_them(write):
    suite = load_suite(write(SUITE + "name: no"))
    assert (suite.name, suite.n_runs) == ("no", 2 * 2 * 2 * (3 + 10))
    assert suite.algorithms[1].settings == {"c": 0.01}
    assert evaluations(suite.algorithms[1], n_columns=7, n_var=1) == 2 * 200 * 7


def test_paths_are_relative_to_the_file_that_holds_them(write, tmp_path):
    write("problems: [{data: table.csv, target: A0}]", "parts/problems.yaml")
    load_dataset("corral").to_csv(tmp_path / "parts" / "table.csv", index=False)
    suite = load_suite(
        write("problems: {include: parts/problems.yaml, structures: nb}\nalgorithms: GA")
    )
    (problem,) = suite.problems
    assert (problem.name, problem.settings["target"], problem.structures[0].use) == (
        "table",
        "A0",
        "nb",
    )


def test_the_papers_suite_is_its_protocol():
    suite = load_suite(ROOT / "benchmarks" / "paper.yaml")
    assert suite.n_runs == 20 * 2 * (5 + 3) * (31 + 15 * 2)
    budgets = [evaluations(algorithm, n_columns=1, n_var=1) for algorithm in suite.algorithms]
    assert budgets == [5000, 5000, 2000, 2000, 2000, None, None, None]


@pytest.mark.filterwarnings("ignore:.*compas.*spell them alike")
@pytest.mark.parametrize("path", sorted(ROOT.glob("benchmarks/*.yaml")), ids=lambda path: path.stem)
def test_every_suite_in_the_repository_loads(path):
    if path.stem.startswith("accuracy"):
        pytest.importorskip("catboost")
    if path.stem.startswith("accuracy-") and not (ROOT / "data" / "weather.csv.gz").is_file():
        pytest.skip("its tables are not part of the repository")
    assert load_suite(path).n_runs > 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("protocol", "protocl", "line 9: Unknown key 'protocl'. Did you mean 'protocol'"),
        ("folds", "fold", "line 11: Unknown key 'fold'. Did you mean 'folds'"),
        ("structures", "structure", "line 3: .*Did you mean 'structures'"),
        ("heart", "hart", "line 2: 'hart' is neither.*Did you mean 'heart'"),
        ("[nb", "[nbb", "line 3: Unknown structure learner 'nbb'. Did you mean 'nb'"),
        ("max_parents", "parents", "line 3: .*no setting 'parents'. Did you mean 'max_parents'"),
        ("max_parents: 1", "required: [[A00, A1]]", "line 3: .*Did you mean 'A0'"),
        ("- bayes", "- sklearn.svm.LinearSVC", "line 5: .*predict_proba"),
        ("use: jade", "use: jad", "line 6: Unknown parameter learner 'jad'. Did you mean 'jade'"),
        ("c: 1e-2", "popsize: 50", "line 7: .*Did you mean 'pop_size'"),
        ("c: 1e-2", "c: 0,5", "line 6: c must be a number"),
        ("c: 1e-2", "archive: no", "line 6: archive must be True or False, not 'no'"),
        ("- bayes", "- {use: GA, popsize: 9}", "line 5: .*Did you mean 'pop_size'"),
        ("- bayes", "- {use: bayes, budget: 9}", "line 5: 'bayes' has no setting 'budget'"),
        ("- bayes", "- jade", "line 6: 'jade' also stands in suite.yaml, line 5"),
        ("- bayes", "- nowhere.module:Thing", "line 5: .*cannot be imported"),
        ("- bayes", "- fractions.Fraction", "line 5: .*neither a pymoo algorithm nor"),
        ("- bayes", "- include: suite.yaml", "line 5: The includes form a cycle"),
        ("- bayes", "- other.yaml", "line 5: There is no file"),
        ("- bayes", "- !!python/object/apply:os.getcwd []", "line 5: The tag"),
        ("runs: 3", "runs: 3\n  runs: 4", "line 11: The key 'runs' is also in line 10"),
        ("runs: 3", "runs: true", "line 10: runs should be a number"),
        ("runs: 3", "runs: 1e12", "at most 100,000,000"),
        ("  runs", "\truns", "line 10: .*use spaces, not tabs"),
        ("folds: 5", "folds: 200", "128 rows, for 200 folds"),
        ("generations_per_column", "generations", "line 8: Unknown key 'generations'"),
        ("problems:", "version: 2\nproblems:", "line 1: .*Upgrade"),
        ("runs: 3", "runs: &a [*a]", "limits are 20 levels"),
    ],
)
def test_a_mistake_is_reported_with_file_and_line(write, old, new, message):
    with pytest.raises(BNError, match=f"suite.yaml, .*{message}"):
        load_suite(write(SUITE.replace(old, new)))


def test_a_test_function_takes_only_algorithms(write):
    with pytest.raises(BNError, match="Did you mean 'rastrigin'"):
        load_suite(write("problems: {function: rastrigan}\nalgorithms: JADE"))
    with pytest.raises(BNError, match="'lshade' needs a table.*LSHADE"):
        load_suite(write("problems: {function: sphere}\nalgorithms: lshade"))


@settings(max_examples=200)
@given(seeds)
def test_a_damaged_suite_loads_or_gets_our_own_error(tmp_path, recwarn, seed):
    (tmp_path / "suite.yaml").write_bytes(damaged(SUITE.encode(), seed))
    try:
        assert load_suite(tmp_path / "suite.yaml").n_runs > 0
    except BNError as error:
        assert "suite.yaml" in str(error)


def test_a_suite_in_a_code_page_is_told_to_be_saved_as_utf_8(tmp_path):
    text = "name: Şanlıurfa ve Muğla\nproblems: corral\nalgorithms: bayes\n"
    (tmp_path / "suite.yaml").write_bytes(text.encode("cp1254"))
    with pytest.warns(DataWarning, match=r"save the file as UTF-8\.$"):
        assert load_suite(tmp_path / "suite.yaml").name == "Şanlıurfa ve Muğla"
