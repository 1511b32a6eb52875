"""What the release wrote opens with this code, and its manual's examples still run.

``.ci/release FOLDER`` prepares the folder, and ``PYMOO_BN_RELEASE`` names it.
"""

import json
import os
import pickle
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from pymoo_bn import load_results, run_suite
from tests.manual import ROOT, examples, pages, run_examples
from tests.release.kept import FITS, answers, assert_same, fitted, opened, predictions

if "PYMOO_BN_RELEASE" not in os.environ:
    pytest.skip("PYMOO_BN_RELEASE names no folder from .ci/release", allow_module_level=True)

RELEASE = Path(os.environ["PYMOO_BN_RELEASE"]).resolve()
KEPT = RELEASE / "kept"
WANTED = json.loads((KEPT / "answers.json").read_text(encoding="utf-8"))


def test_the_release_wrote_them_and_not_the_working_tree():
    assert RELEASE in Path((KEPT / "package.txt").read_text(encoding="utf-8")).resolve().parents


@pytest.mark.filterwarnings("ignore::pymoo_bn.errors.DataWarning")
@pytest.mark.parametrize("name", WANTED)
def test_a_model_or_pickle_gives_the_answers_that_it_gave(name):
    assert_same(answers(opened(KEPT / name)), WANTED[name])


@pytest.mark.filterwarnings("ignore::pymoo_bn.errors.DataWarning")
@pytest.mark.parametrize("name", [name for name in FITS if name != "subgroups"])
def test_a_learner_gives_the_releases_network_from_the_same_seed(name):
    found, wanted = predictions(fitted(name)), WANTED[f"{name}.pickle"]
    assert_same(found, {question: wanted[question] for question in found})


def test_results_open_whole_and_resume_with_nothing_to_run(tmp_path):
    folder = shutil.copytree(KEPT / "results", tmp_path / "results")

    def stored():
        with closing(sqlite3.connect(folder / "results.sqlite")) as db:
            return db.execute("SELECT key, folds, round, fold, seconds FROM structures").fetchall()

    wanted, structures = pd.read_pickle(KEPT / "runs.pickle"), stored()
    assert wanted["improvements"].notna().any() and wanted["recorded"].notna().any()
    pd.testing.assert_frame_equal(load_results(folder, traces=True)[list(wanted)], wanted)
    tally = run_suite(KEPT / "suite.yaml", folder)
    assert (tally.planned, tally.made) == (
        pickle.loads((KEPT / "tally.pickle").read_bytes()).made,
        0,
    )
    pd.testing.assert_frame_equal(load_results(folder, traces=True)[list(wanted)], wanted)
    assert stored() == structures


@pytest.mark.parametrize("page", pages(RELEASE / "source"), ids=lambda page: page.stem)
def test_the_released_manuals_examples_run(page, command):
    today = ROOT / page.relative_to(RELEASE / "source")
    if today.exists() and examples(today) == examples(page):
        pytest.skip("today's manual has the same examples, and its own test runs them")
    run_examples(page, command)
