"""Each kind of thing that users keep, and what they would ask of it later.

The release runs this file to write them, so it may use only what the release made public:

python kept.py FOLDER
"""

import json
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import pymoo_bn as bn

FORMATS = ["json", "xmlbif", "bif", "net", "xdsl"]
ALGORITHMS = [
    *("ClassicDE", "JADE", "SHADE", "LSHADE", "JSO", "NLSHADERSP", "LSRTDE"),
    *("SHADEILS", "MemeticLSHADE", "MOS", "MASWChains", "builtin_de"),
]
FITS = {
    "regularized": {"parameters": "regularized"},
    "subgroups": {
        "parameters": "regularized",
        "subgroups": 2,
        "positive": "high",
        "threshold": 0.2,
    },
    "costs": {"structure": "kdb", "parameters": "regularized", "costs": {"mid": 4}},
    "evolved subgroups": {"parameters": "lshade", "subgroups": 2, "budget": 400},
    "mle": {"parameters": "mle"},
    "bayes": {"parameters": "bayes"},
    "awnb": {"parameters": "awnb"},
    "de": {"parameters": "de", "budget": 600},
    "jade": {"parameters": "jade", "budget": 600, "gap_closed": True},
    "lshade": {"parameters": "lshade", "budget": 600},
}
"""The settings of the networks. Those of the first four are saved in every format."""
SUITE = """
problems:
  - {data: table.csv, structures: [tan, {use: kdb, max_parents: 1}]}
  - {data: table.csv, name: weighted, sample_weight: visits, ignore: member}
  - {data: corral, structures: [{use: [[class, A0], [class, A1]], name: given}]}
  - {function: sphere, n_var: 3}
algorithms:
  - bayes
  - regularized
  - {use: JADE, budget: 200}
  - sklearn.dummy.DummyClassifier
protocol: {cross_validation: {hidden: 0.2}, record: [F, CR, size, diversity, best]}
"""


def table():
    """Numbers with gaps, a column that gets no supervised cut, dates, codes, truths and text."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=150)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        40 * truth + rng.integers(60, size=150), "D"
    )
    return pd.DataFrame(
        {
            "größe": np.where(rng.random(150) < 0.1, np.nan, truth + rng.normal(size=150)).round(3),
            "noise": rng.normal(size=150).round(3),
            "joined": days.strftime("%d/%m/%Y"),
            "visits": rng.integers(1, 4, size=150),
            "member": rng.random(150) < 0.2 + 0.3 * truth,
            "plan": rng.choice(["a, b", "<=5", "table"], 150),
            "class": np.array(["low", "mid", "high"])[truth],
        }
    )


def new_rows():
    rows = table().drop(columns="class").head(20)
    return rows.mask(np.random.default_rng(1).random(rows.shape) < 0.2)


def fitted(name):
    return bn.fit_network(table(), seed=1, **FITS[name])


def in_mid_run(name, problem):
    algorithm = getattr(bn, name)(20).setup(problem, termination=("n_eval", 600), seed=1)
    for _ in range(6):
        algorithm.next()
    return algorithm


def objects():
    data, corral = table(), bn.load_dataset("corral")
    networks = {name: fitted(name) for name in FITS}
    helped = bn.BNCLLProblem(corral, encoding="log", init="generative", penalty=0.5)
    asked = in_mid_run("JADE", helped)
    asked.ask()
    return {
        **networks,
        "classifier": bn.BNClassifier(random_state=0).fit(data.iloc[:, :-1], data["class"]),
        "explanation": networks["regularized"].explain(new_rows()),
        "reasons": networks["subgroups"].reasons(new_rows()),
        "effects": networks["subgroups"].effects(),
        "scores": bn.compare_learners(data, parameters="bayes", seed=1)["tan + bayes"],
        "front": bn.structure_front(corral, seed=1, search_budget=100),
        "structure problem": bn.BNStructureProblem(corral),
        "problem": bn.BNCLLProblem(data, subgroups=2, positive="low", threshold=0.2),
        "result": minimize(helped, bn.JADE(20), ("n_gen", 3), seed=1, save_history=True),
        "run with options": in_mid_run("LSHADE", helped),
        "run between ask and tell": asked,
        "run on a function": in_mid_run("SHADEILS", get_problem("rastrigin", n_var=4)),
        **{f"run of {name}": in_mid_run(name, bn.BNCLLProblem(corral)) for name in ALGORITHMS},
    }


def predictions(network):
    """What a network predicts and decides, and its tables."""
    columns = [name for name in network.nodes if name in table()]
    arcs = [arc for arc in network.edges if set(arc) <= set(columns)]
    return {
        "posteriors": network.predict_proba(new_rows()).to_numpy().tolist(),
        "decisions": repr(network.predict(new_rows()).tolist()),
        "cll": network.cll(table()),
        "cells": network.cells.tolist(),
        "parts": repr([arcs, network.classes, network.left_out]),
        "states": repr([network.variable(name).states for name in columns]),
    }


def knowledge_of_rows(network):
    """What follows from the record that a network keeps of its training rows."""
    return {
        "event": repr([network.positive, network.threshold, network.hidden]),
        "reasons": network.reasons(table().dropna()[:20]).contributions.to_numpy().tolist(),
        "misfit": network.misfit or 0.0,
        "query": network.query("class", {"größe": ">0.9"}).tolist(),
    }


def answers(thing):
    """A dict of plain values, which the working tree must give too."""
    if isinstance(thing, bn.BayesianNetwork):
        return predictions(thing) | knowledge_of_rows(thing) | {"training": repr(thing.training)}
    if isinstance(thing, bn.BNClassifier):
        return answers(thing.network_) | {"predicted": repr(thing.predict(new_rows()).tolist())}
    if isinstance(thing, bn.BNCLLProblem):
        return answers(thing.network(np.random.default_rng(0).random(thing.n_var)))
    if isinstance(thing, bn.Explanation):
        return {
            "terms": thing.contributions.to_numpy().tolist(),
            "sum": thing.log_odds.tolist(),
            "sides": repr([thing.prediction.tolist(), thing.against.tolist()]),
        }
    if isinstance(thing, bn.StructureFront):
        return {"table": thing.table.to_csv(), "knee": repr(thing.structure().edges)}
    if isinstance(thing, bn.BNStructureProblem):
        return {"F": thing.evaluate(np.random.default_rng(0).random((5, thing.n_var))).tolist()}
    if hasattr(thing, "importance"):
        return {"importance": thing.importance.tolist(), "rows": list(thing.main("plan")["rows"])}
    if hasattr(thing, "confusion"):
        return {"accuracy": thing.accuracy, "confusion": thing.confusion.to_csv()}
    if hasattr(thing, "history") and not hasattr(thing, "run"):
        return {
            "best": [step.opt[0].f for step in thing.history],
            "cll": thing.problem.network(thing.X).cll(bn.load_dataset("corral")),
        }
    result = thing.run()
    return {"X": result.X.tolist(), "F": result.F.tolist()}


def opened(path):
    if path.suffix != ".pickle":
        return bn.BayesianNetwork.load(path)
    # What has opened can be stored again.
    return pickle.loads(pickle.dumps(pickle.loads(path.read_bytes())))


def assert_same(found, wanted, tolerance=1e-9):
    for question, answer in wanted.items():
        if isinstance(answer, str):
            assert found[question] == answer, question
        else:
            np.testing.assert_allclose(
                found[question], answer, tolerance, tolerance / 1000, err_msg=question
            )


def write(folder):
    things = objects()
    for name, thing in things.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing))
    for name in list(FITS)[:4]:
        for extension in FORMATS:
            things[name].save(folder / f"{name}.{extension}")
    found = {path.name: answers(opened(path)) for path in sorted(folder.iterdir())}
    (folder / "answers.json").write_text(json.dumps(found), encoding="utf-8")

    table().to_csv(folder / "table.csv", index=False)
    (folder / "suite.yaml").write_text(SUITE, encoding="utf-8")
    tally = bn.run_suite(folder / "suite.yaml", folder / "results")
    assert tally.made == tally.planned, tally
    (folder / "tally.pickle").write_bytes(pickle.dumps(tally))
    bn.load_results(folder / "results", traces=True).to_pickle(folder / "runs.pickle")
    (folder / "package.txt").write_text(bn.__file__, encoding="utf-8")


if __name__ == "__main__":
    warnings.simplefilter("ignore", bn.DataWarning)
    write(Path(sys.argv[1]))
