"""The data sets that come with the package."""

import functools
from importlib import resources
from typing import Any

import pandas as pd
import yaml

from pymoo_bn.support.checks import one_of

_FOLDER = resources.files("pymoo_bn.data") / "builtin"


def load_dataset(name: str) -> pd.DataFrame:
    """One of the paper's data sets. The class is last, named ``class``.

    >>> load_dataset("vote").shape
    (435, 17)

    Categorical columns have the type ``category``, and numeric ones are floats.
    """
    source = _source(one_of("data set", name, dataset_names()))
    with (_FOLDER / f"{source}.csv.gz").open("rb") as file:
        data = pd.read_csv(file, compression="gzip", keep_default_na=False, na_values=[""])
    numeric = _catalog()[source].get("numeric", [])
    numeric = data.columns[:-1] if numeric == "all" else numeric
    return data.astype({column: float if column in numeric else "category" for column in data})


def list_datasets() -> pd.DataFrame:
    """A row per built-in data set: its size, its subject and whom to credit."""
    rows = {}
    for name in dataset_names():
        data, entry = load_dataset(name), _catalog()[_source(name)]
        rows[name] = {
            "rows": len(data),
            "attributes": data.shape[1] - 1,
            "numeric": data.select_dtypes(float).shape[1],
            "classes": data["class"].nunique(),
            "about": entry["about"],
            "credit": entry["credit"],
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("name")


def dataset_names() -> list[str]:
    return list(_catalog())


def _source(name: str) -> str:
    return _catalog()[name].get("same_as", name)


@functools.cache
def _catalog() -> dict[str, dict[str, Any]]:
    return yaml.safe_load((_FOLDER / "catalog.yaml").read_text(encoding="utf-8"))
