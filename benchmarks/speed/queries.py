"""A query beside pyAgrum's and pgmpy's, on the networks in data/networks and one with subgroups.

Each library loads the same file and builds its engine once. Every query has fresh evidence.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks.speed.tables import large_table
from benchmarks.speed.timing import best_seconds, geometric_means, in_own_process, print_table
from pymoo_bn import BayesianNetwork, DataWarning, fit_network

N_QUERIES = 30


def questions(network, n_queries=N_QUERIES):
    """Each asks for one variable, given the states of a third of the others in a sampled row."""
    rng, rows = np.random.default_rng(0), network.sample(n_queries, seed=0)
    states = {name: network.variable(name).encode(rows[name]).tolist() for name in rows}
    for row in range(n_queries):
        asked, *others = rng.permutation(list(rows)).tolist()
        yield asked, {name: states[name][row] for name in others[: max(len(others) // 3, 1)]}


def ours(network, asked):
    labelled = [
        (name, {key: network.variable(key).states[state] for key, state in given.items()})
        for name, given in asked
    ]
    return lambda: [network.query(name, given) for name, given in labelled]


def pyagrums(path, asked, engine):
    import pyagrum

    model = pyagrum.loadBN(str(path))
    inference = getattr(pyagrum, engine)(model)
    inference.setNumberOfThreads(1)

    def answer(name, given):
        inference.setEvidence(given)
        inference.setTargets({name})
        inference.makeInference()
        return inference.posterior(name).toarray()

    return lambda model=model: [answer(*each) for each in asked]


def pgmpys(path, asked):
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import XMLBIFReader

    model = XMLBIFReader(str(path)).get_model()
    inference = VariableElimination(model)
    labelled = [(n, {k: model.states[k][state] for k, state in g.items()}) for n, g in asked]
    return lambda: [inference.query([n], g, show_progress=False).values for n, g in labelled]


def compared(label, network):
    asked = list(questions(network))
    with tempfile.TemporaryDirectory() as folder:
        network.save(path := Path(folder, "network.bifxml"))
        engines = [pyagrums(path, asked, e) for e in ("LazyPropagation", "VariableElimination")]
        rivals = [ours(network, asked), *engines, pgmpys(path, asked)]
    error = max(np.abs(a - b).max() for a, b in zip(rivals[0](), rivals[1](), strict=True))
    own, *of_pyagrum, of_pgmpy = best_seconds(*rivals)
    return label, f"{error:.0e}", 1e6 * own / N_QUERIES, min(of_pyagrum) / own, of_pgmpy / own


def ask_everything(path):
    warnings.simplefilter("ignore", DataWarning)
    network = BayesianNetwork.load(path)
    ours(network, list(questions(network)))()
    network.next_test()
    network.impute(network.sample(1000, seed=0).iloc[:, ::2])


def main():
    warnings.simplefilter("ignore")
    paths = sorted(Path("data/networks").glob("*"))
    rows = [compared(path.name, BayesianNetwork.load(path)) for path in paths]
    if (data := large_table("magic")) is not None:
        network = fit_network(data, seed=1)
        rows.append(compared(f"magic with subgroups, {network.n_cells:,} cells", network))
        with tempfile.TemporaryDirectory() as folder:
            network.save(path := Path(folder, "network.json"))
            print(
                f"\nAsking magic's network takes {in_own_process(ask_everything, path)[1]:.0f} MB"
            )
    if rows:
        header = ("network", "difference", "µs", "pyAgrum's best / ours", "pgmpy / ours")
        print_table("One query", header, [*rows, geometric_means("geometric mean", rows, 2)])
