"""What users' programs and stored files rely on.

After adding to the public surface, record it with: python -m tests.test_compatibility
"""

import inspect
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pymoo_bn
from pymoo_bn import BayesianNetwork, load_results, run_suite
from pymoo_bn.algorithms.catalog import MULTI_OBJECTIVE, SINGLE_OBJECTIVE
from pymoo_bn.cli.main import build_parser
from pymoo_bn.data.encoding import DATA_SETTINGS
from pymoo_bn.experiments import schema
from pymoo_bn.learning.registry import PARAMETER_LEARNERS, STRUCTURE_LEARNERS, settings_of
from tests.awkward import awkward_table

FIXTURES = Path(__file__).parent / "fixtures"
WITH_FOREIGN_ARGUMENTS = ("BNError", "DataWarning", "CPTRepair", "CPTSampling")
WITH_MEMBERS = ("BayesianNetwork", "Structure", "StructureFront", "Explanation")


def arguments(function):
    """Positional ones with their place, since callers rely on that too."""
    parameters = inspect.signature(function).parameters.values()
    return [
        parameter.name if parameter.kind is parameter.KEYWORD_ONLY else f"{place}:{parameter.name}"
        for place, parameter in enumerate(parameters)
        if parameter.kind is not parameter.VAR_KEYWORD
    ]


def public_surface():
    public = {name: getattr(pymoo_bn, name) for name in pymoo_bn.__all__}
    surface = {
        name: [] if name in WITH_FOREIGN_ARGUMENTS else arguments(value)
        for name, value in public.items()
    }
    for owner in WITH_MEMBERS:
        for name, member in inspect.getmembers(public[owner]):
            if not name.startswith("_"):
                surface[f"{owner}.{name}"] = arguments(member) if callable(member) else []
    for name, learner in (STRUCTURE_LEARNERS | PARAMETER_LEARNERS).items():
        surface[f"learner {name}"] = settings_of(learner.load())
    for name, parser in build_parser()._subparsers._group_actions[0].choices.items():
        surface[f"command {name}"] = list(parser._option_string_actions)
    for name, model in vars(schema).items():
        if inspect.isclass(model) and model.__module__ == schema.__name__ and model.model_fields:
            surface[f"suite {name}"] = list(model.model_fields)
    names = {"data settings": DATA_SETTINGS, "algorithms": [*SINGLE_OBJECTIVE, *MULTI_OBJECTIVE]}
    return {name: sorted(found) for name, found in (surface | names).items()}


def test_nothing_public_is_lost_or_added_by_accident():
    recorded = json.loads((FIXTURES / "public.json").read_text())
    assert public_surface() == {name: words.split() for name, words in recorded.items()}


@pytest.mark.parametrize("name", ["model.json", "model.xmlbif", "model.bif"])
def test_a_version_1_model_predicts_as_it_did(name):
    network = BayesianNetwork.load(FIXTURES / "version1" / name)
    wanted = pd.read_csv(FIXTURES / "version1" / "posteriors.csv")
    np.testing.assert_allclose(
        network.predict_proba(awkward_table())[list(wanted)], wanted, rtol=1e-12
    )
    if name == "model.json":
        assert network.training.gap_closed > 0.9 and network.training.trace[-1][0] == 3000


def test_version_1_results_open_and_resume(tmp_path):
    folder = shutil.copytree(FIXTURES / "version1", tmp_path / "copy")
    results, wanted = load_results(folder), pd.read_csv(folder / "runs.csv")
    for column in wanted.select_dtypes("number"):
        np.testing.assert_allclose(results[column].astype(float), wanted[column], rtol=1e-12)
    assert results["algorithm"].tolist() == wanted["algorithm"].tolist()
    assert run_suite(folder / "suite.yaml", folder).made == 0


if __name__ == "__main__":
    lines = {name: " ".join(words) for name, words in public_surface().items()}
    (FIXTURES / "public.json").write_text(json.dumps(lines, indent=1) + "\n")
