"""The other sections' work, done in turns by the working tree and by the release.

.ci/release FOLDER && python -m benchmarks.speed.release FOLDER [WORD ...]

Words choose the cases whose names hold one of them. The cases use only what the release had.
"""

import functools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROUNDS = 7
PLAIN = {"parameters": "regularized"}
SUITE = "problems: {data: [chess, german, vehicle]}\nalgorithms: [jade, lshade, bayes]\n"


@functools.cache
def cases():
    """Each case prepares its input, and returns the call to time."""
    import numpy as np
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    import pymoo_bn as bn
    from benchmarks.speed.queries import ours, questions
    from benchmarks.speed.tables import chain_table, large_table

    warnings.simplefilter("ignore", bn.DataWarning)
    folder = tempfile.TemporaryDirectory()

    def run(problem, algorithm, *termination):
        return lambda: minimize(problem, algorithm, *termination, seed=1)

    def search(name, threads=1):
        problem = bn.BNCLLProblem(bn.load_dataset(name), threads=threads)
        return run(problem, bn.LSHADE(200), ("n_eval", 20_000))

    def fit(tables, **settings):
        return lambda: [bn.fit_network(data, seed=1, **settings) for data in tables]

    def built_in(*names):
        return [bn.load_dataset(name) for name in names or bn.list_datasets().index]

    def classifier(n_rows=0, gaps=0.0):
        data, rng = bn.load_dataset("chess"), np.random.default_rng(0)
        X, model = data.drop(columns="class"), bn.BNClassifier("tan", "bayes")
        many = X.sample(n_rows, replace=True, random_state=0, ignore_index=True)
        many = many.mask(rng.random(many.shape) < gaps)
        model.fit(X, data["class"])
        return lambda: (
            model.predict(many) if n_rows else [model.fit(X, data["class"]) for _ in range(20)]
        )

    def asking(call, name, **settings):
        """``call`` takes a network of one table, 20,000 of its rows, and those rows with gaps."""
        data, rng = bn.load_dataset(name), np.random.default_rng(0)
        network = bn.fit_network(data, seed=1, **settings)
        many = data.sample(20_000, replace=True, random_state=0, ignore_index=True).iloc[:, :-1]
        with_gaps = many.mask(rng.random(many.shape) < 0.2)
        return call(network, many, with_gaps)

    def queries(network, *_):
        return ours(network, list(questions(network, 300)))

    def one_row(network, many, _):
        row = many.iloc[0].to_dict()
        return lambda: [network.predict_proba(row) for _ in range(1000)]

    def reading():
        path = Path(folder.name, "table.csv")
        chain_table(200_000).rename(columns={"a0": "größe"}).to_csv(path, index=False)
        return lambda: bn.read_table(path)

    def command(*words):
        variables = os.environ | {"PYTHONPATH": str(Path(bn.__file__).parents[1])}
        line = [sys.executable, "-m", "pymoo_bn", *words]
        return lambda: subprocess.run(
            line, cwd=folder.name, env=variables, check=True, capture_output=True
        )

    def suite():
        Path(folder.name, "suite.yaml").write_text(SUITE)
        return lambda: bn.run_suite(
            Path(folder.name, "suite.yaml"), tempfile.mkdtemp(dir=folder.name)
        )

    found = {
        **{
            f"search: {name}": functools.partial(search, name)
            for name in ("corral", "chess", "segment")
        },
        "overhead": lambda: run(
            get_problem("sphere", n_var=100), bn.JADE(200), ("n_eval", 100_000)
        ),
        "threads": lambda: search("waveform-21", 2),
        "scaling: regularized": lambda: fit([chain_table(100_000)], **PLAIN),
        "scaling: lshade": lambda: fit([chain_table(100_000)], parameters="lshade", budget=4000),
        "startup": lambda: command("fit", "chess", "--parameters", "lshade"),
        "startup: --help": lambda: command("--help"),
        "classifier: fit": classifier,
        "classifier: predict": lambda: classifier(1_000_000),
        "classifier: gaps": lambda: classifier(1_000_000, 0.1),
        "swarm": lambda: fit(built_in("chess", "vehicle"), structure="pso", parameters="bayes"),
        "exact": lambda: fit(built_in(), parameters="exact"),
        "runner": suite,
        "reading": reading,
        "regularized": lambda: fit(built_in(), **PLAIN),
        "subgroups: fit": lambda: fit(built_in("chess", "vehicle"), subgroups="auto"),
    }
    uses = {
        "queries": queries,
        "one row": one_row,
        "predict": lambda network, many, _: lambda: network.predict_proba(many),
        "gaps": lambda network, _, with_gaps: lambda: network.predict_proba(with_gaps),
        "reasons": lambda network, many, _: lambda: network.reasons(many),
        "impute": lambda network, _, with_gaps: lambda: network.impute(with_gaps[:500]),
    }
    for use, call in uses.items():
        found[f"scoring: {use}"] = functools.partial(asking, call, "vehicle", **PLAIN)
        found[f"subgroups: {use}"] = functools.partial(asking, call, "vehicle", subgroups=8)
    for name in ("adult", "connect-4", "letter"):
        if (data := large_table(name)) is not None:
            found[f"large: {name}"] = functools.partial(fit, [data], **PLAIN)
    return found


def names():
    return list(cases())


@functools.lru_cache(maxsize=1)
def prepared(name):
    call = cases()[name]()
    call()  # The first call may compile.
    return call


def seconds(name):
    call, started = prepared(name), time.perf_counter()
    call()
    return time.perf_counter() - started


def use(package):
    sys.path.insert(0, package)


def both_sides(folder):
    """A process that imports the working tree, and one that imports the release."""
    os.environ["OMP_NUM_THREADS"] = "1"
    packages = str(Path(__file__).parents[2]), str(Path(folder, "package").resolve())
    context = multiprocessing.get_context("spawn")
    return [ProcessPoolExecutor(1, context, use, [package]) for package in packages]


def main(folder, *words):
    sides = both_sides(folder)
    print(f"{'Best seconds of ' + str(ROUNDS):24}{'now':>8}{'release':>9}{'ratio':>7}")
    for name in sides[0].submit(names).result():
        if not words or any(word in name for word in words):
            rounds = [
                [side.submit(seconds, name).result() for side in sides] for _ in range(ROUNDS)
            ]
            now, then = map(min, zip(*rounds, strict=True))
            print(f"{name:24}{now:8.3f}{then:9.3f}{now / then:7.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
