"""Other libraries read our files and give our posteriors. These need the extra ``peers``."""

import itertools
import re

import numpy as np
import pytest

from benchmarks.speed.queries import questions
from pymoo_bn import BayesianNetwork, fit_network, load_dataset
from pymoo_bn.network.inference.evidence import encode_evidence
from pymoo_bn.network.inference.joint import log_posterior
from tests.awkward import awkward_table
from tests.reference import planted_table

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


def pgmpy_posterior(path):
    """The function that is returned takes nodes by their place in the file."""
    readers = pytest.importorskip("pgmpy.readwrite")
    from pgmpy.inference import VariableElimination

    kind = {".bif": "BIF", ".bifxml": "XMLBIF", ".xdsl": "XDSL"}[path.suffix]
    reader = getattr(readers, f"{kind}Reader")(str(path))
    model = reader.get_model()
    names = list(reader.variable_names if path.suffix == ".bif" else reader.variables)

    def posterior(target, known):
        evidence = {names[node]: model.states[names[node]][state] for node, state in known.items()}
        return VariableElimination(model).query([names[target]], evidence).values

    return posterior, 1e-9


def pyagrum_posterior(path):
    pyagrum = pytest.importorskip("pyagrum")
    if path.suffix == ".xdsl":  # pyAgrum takes the parents in the opposite order to GeNIe.
        text = re.sub(
            "(?<=<parents>)[^<]*", lambda m: " ".join(m[0].split()[::-1]), path.read_text("utf-8")
        )
        path.write_text(text, "utf-8")
    model = pyagrum.loadBN(str(path))

    def posterior(target, known):
        return pyagrum.getPosterior(model, target=target, evs=known).toarray()

    return posterior, 1e-5  # it reads BIF and NET in single precision


@pytest.mark.parametrize(
    ("peer", "extension"),
    [
        *((pgmpy_posterior, extension) for extension in ("bifxml", "bif", "xdsl")),
        *((pyagrum_posterior, extension) for extension in ("bifxml", "bif", "net", "xdsl")),
    ],
)
@pytest.mark.parametrize(
    ("table", "parameters", "n_hidden"),
    [
        (awkward_table, "regularized", 0),
        (lambda: load_dataset("heart"), "auto", 1),
        (lambda: planted_table(0, 1000, 9)[0], "auto", 2),
    ],
    ids=["awkward", "heart", "subgroups"],
)
def test_peers_give_our_posteriors(tmp_path, peer, extension, table, parameters, n_hidden):
    data = table()
    network = fit_network(data, parameters=parameters, seed=1)
    assert len(network.hidden) == n_hidden
    network.save(tmp_path / f"model.{extension}")
    posterior, tolerance = peer(tmp_path / f"model.{extension}")
    layout = network.layout
    codes = encode_evidence(layout, data.head(6))[0]
    codes[layout.target] = codes[0, ::2] = codes[2, ::3] = -1
    ours = np.exp(log_posterior(network.tables.log_joint(codes)))
    order = list(range(len(codes)))
    if extension == "bifxml":
        order.append(order.pop(layout.target))
    elif extension == "xdsl":
        order = [layout.index[name] for name in network.expanded().structure.topological_order]
    for row, wanted in zip(codes[order].T.tolist(), ours, strict=True):
        known = {node: state for node, state in enumerate(row) if state >= 0}
        found = posterior(order.index(layout.target), known)
        np.testing.assert_allclose(found, wanted, atol=tolerance)


def pyagrums_answer(pyagrum, model, name, evidence):
    return pyagrum.getPosterior(model, target=name, evs=evidence).toarray()


def assert_same_queries(pyagrum, network, model):
    for name, states in questions(network):
        labels = {key: network.variable(key).states[state] for key, state in states.items()}
        wanted = pyagrums_answer(pyagrum, model, name, states)
        np.testing.assert_allclose(network.query(name, labels), wanted, atol=1e-6)


@pytest.mark.parametrize(
    "name", ["alarm.bif", "asia.bif", "cancer.bif", "aima-alarm.xml", "dog-problem.xml"]
)
def test_queries_on_public_networks_equal_pyagrums(shared, tmp_path, name):
    pyagrum, path = pytest.importorskip("pyagrum"), shared / "datasets/as-found/networks" / name
    copy = tmp_path / name.replace(".xml", ".bifxml")
    # pyAgrum cannot read past an inline DTD, or comments within a table.
    copy.write_text(re.sub(r"(?s)<!DOCTYPE.*?\]>|<!--.*?-->", "", path.read_text()))
    assert_same_queries(pyagrum, BayesianNetwork.load(path), pyagrum.loadBN(str(copy)))


@pytest.mark.filterwarnings("ignore:This network misstates")
def test_queries_with_subgroups_equal_pyagrums(tmp_path):
    pyagrum = pytest.importorskip("pyagrum")
    network = fit_network(planted_table(0, 1000, 9)[0], seed=1, subgroups="auto")
    network.save(tmp_path / "model.bifxml")
    assert_same_queries(pyagrum, network, pyagrum.loadBN(str(tmp_path / "model.bifxml")))


@pytest.mark.parametrize("extension", ["xdsl", "net"])
def test_pyagrums_own_files_are_read_as_it_means_them(tmp_path, extension):
    pyagrum = pytest.importorskip("pyagrum")
    model = pyagrum.fastBN("a{u|v}->c{p|q}<-b{x|y|z}")
    model.cpt("c").fillWith(np.random.default_rng(0).random(12).tolist()).normalizeAsCPT()
    pyagrum.saveBN(model, str(path := tmp_path / f"model.{extension}"))
    found = BayesianNetwork.load(path).query("c", {"a": "v", "b": "y"})
    np.testing.assert_allclose(found, model.cpt("c")[{"a": "v", "b": "y"}], atol=1e-5)


def test_pyagrum_puts_a_number_in_our_bin(tmp_path):
    pyagrum = pytest.importorskip("pyagrum")
    cuts = {"age": [50, 60], "oldpeak": [0, 1.5], "serum_cholestoral": [1e-7]}
    network = fit_network(load_dataset("heart"), parameters="bayes", cuts=cuts)
    network.save(tmp_path / "model.bifxml")
    model = pyagrum.loadBN(str(tmp_path / "model.bifxml"))
    for name, value in itertools.product(cuts, [-5, 0, 1, 1.5, 1.6, 50, 51, 60, 1000]):
        wanted = network.variable(name).bin(np.array([float(value)]))[0]
        assert model.variable(name).index(str(value)) == wanted
