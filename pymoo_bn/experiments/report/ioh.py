"""Runs in the format of IOHanalyzer and iohinspector."""

import itertools
import json
import math
from collections.abc import Iterator
from typing import Any

from pymoo_bn.experiments.report.anytime import History
from pymoo_bn.experiments.report.page import Page
from pymoo_bn.support.files import replacing, write_text

_FORMAT_VERSION = "0.3.18"  # Readers take this for the version of ioh that wrote the files.
_MOST_DIMENSIONS = 2**16 - 1


class Export:
    """A folder for each algorithm, with a description and a data file for each case."""

    def __init__(self, page: Page, suite: str) -> None:
        self._page, self._suite = page, suite
        self._functions: dict[str, int] = {}
        self._algorithms: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self._functions)

    def add(self, series: Any, runs: Iterator[History]) -> None:
        """Write one row of the summary. Values are errors, where the optimum is known."""
        if (first := next(runs, None)) is None:
            return
        size = int(series.n_var if series.is_function else series.cells)
        name, size = series.case.removesuffix(f" ({size})"), min(size, _MOST_DIMENSIONS)
        number = self._functions.setdefault(name, len(self._functions) + 1)
        place = self._algorithms.setdefault(series.algorithm, len(self._algorithms) + 1)
        folder = f"ioh/algorithm{place}"
        data, listed = f"data_f{number}/IOHprofiler_f{number}_DIM{size}.dat", []
        offset = 0.0 if math.isnan(series.least_cost) else series.least_cost
        with replacing(self._page.path(f"{folder}/{data}")) as file:
            for run in itertools.chain([first], runs):
                rows = list(
                    zip(
                        run.evaluations.astype(int).tolist(),
                        (run.costs - offset).tolist(),
                        strict=True,
                    )
                )
                # Readers find the start of a run by its evaluation 1.
                if not rows or rows[0][0] > 1:
                    rows.insert(0, (1, math.inf))
                best = {"evals": rows[-1][0], "y": min(rows[-1][1], 1e308)}
                best["x"] = (
                    run.traces["best"].tolist() if run.traces and "best" in run.traces else []
                )
                listed.append({"instance": 1, "evals": run.spent, "best": best})
                if run.spent > rows[-1][0]:
                    rows.append((run.spent, rows[-1][1]))
                file.write(
                    "".join(["evaluations raw_y\n", *(f"{n} {y:.12g}\n" for n, y in rows)]).encode()
                )
        description = {
            "version": _FORMAT_VERSION,
            "suite": self._suite,
            "function_id": number,
            "function_name": name,
            "maximization": False,
            "algorithm": {"name": series.algorithm, "info": "pymoo-bn"},
            "attributes": ["evaluations", "raw_y"],
            "scenarios": [{"dimension": size, "path": data, "runs": listed}],
        }
        path = self._page.path(f"{folder}/IOHprofiler_f{number}_DIM{size}.json")
        write_text(path, json.dumps(description))
