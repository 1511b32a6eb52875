"""The query against predict_proba. Set PYMOO_BN_POSTGRES to a connection string to try that too."""

import os
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest

from pymoo_bn import BNError, fit_network, load_dataset
from pymoo_bn.network.formats import sql
from tests.reference import planted_table, random_mixture, random_network

pytestmark = pytest.mark.filterwarnings("ignore::pymoo_bn.errors.DataWarning")
TABLE = 'the "rows"; --'
_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(params=["SQLite", "DuckDB", "PostgreSQL"])
def run(request, tmp_path):
    """Loads rows into an engine, and returns what a network's query makes of them."""
    if request.param == "PostgreSQL" and "PYMOO_BN_POSTGRES" not in os.environ:
        pytest.skip("PYMOO_BN_POSTGRES is not set")

    def run(network, rows):
        if request.param == "PostgreSQL":
            import psycopg2

            db, mark = psycopg2.connect(os.environ["PYMOO_BN_POSTGRES"]).cursor(), "%s"
        else:
            db, mark = (
                (sqlite3 if request.param == "SQLite" else duckdb).connect(":memory:").cursor(),
                "?",
            )
        rows = rows.assign(key=range(len(rows)))
        kinds = ", ".join(
            f"{quoted(name)} {_TYPES.get(c.dtype.kind, 'TEXT')}" for name, c in rows.items()
        )
        db.execute(f"CREATE TEMPORARY TABLE {quoted(TABLE)} ({kinds})")
        cells = (
            rows.astype(object)
            .map(lambda c: str(c) if isinstance(c, pd.Timestamp) else c)
            .astype(object)
        )
        values = cells.where(rows.notna(), None).to_numpy().tolist()
        db.executemany(
            f"INSERT INTO {quoted(TABLE)} VALUES ({', '.join([mark] * rows.shape[1])})", values
        )
        network.save(tmp_path / "model.sql", table=TABLE, keep=["key"])
        db.execute((tmp_path / "model.sql").read_text(encoding="utf-8"))
        found = pd.DataFrame(db.fetchall(), columns=[column[0] for column in db.description])
        assert list(found) == ["key", *(f"p_{label}" for label in network.classes)]
        return found.set_index("key").sort_index().to_numpy(dtype=float)

    return run


def test_awkward_text_gaps_and_values_on_a_cut(run):
    rng, n = np.random.default_rng(0), 300
    labels = ["it's", 'a "b"', "x'); DROP TABLE t; --", "故障", "back\\slash", "*/ 50%"]
    data = pd.DataFrame(
        {
            'größe "net"; --': rng.normal(size=n) / 3,
            "o'clock": rng.choice(labels, n),
            "code": rng.integers(3, size=n),
            "is new": rng.random(n) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(400, size=n), "D"),
        }
    )
    size = data.columns[0]
    data["y"] = np.where(
        data[size] + data["is new"] / 3 > 0.2, "да; 'yes'", rng.choice(['"no"', "maybe"], n)
    )
    data.loc[:20, size] = np.nan
    network = fit_network(data, seed=1)
    cuts = np.array(network.variable(size).cuts)
    edges = np.concatenate([cuts, np.nextafter(cuts, 9), np.nextafter(cuts, -9)])
    rows = pd.concat([data[:80], data[: len(edges)].assign(**{size: edges})], ignore_index=True)
    rows.loc[0, "o'clock"], rows.loc[1, "o'clock"], rows.loc[2, "code"] = "unseen", None, 7
    found = run(network, rows)
    assert np.isnan(found[:3]).all()
    np.testing.assert_allclose(found[3:], network.predict_proba(rows[3:], strict=True), atol=1e-9)


@pytest.mark.parametrize("draw", [random_network, random_mixture])
def test_any_structure(run, draw):
    for seed in range(6):
        network, data, _ = draw(seed)
        np.testing.assert_allclose(
            run(network, data[:12]), network.predict_proba(data[:12]), atol=1e-9
        )


def test_fitted_subgroups(run):
    data = planted_table(0, 600)[0]
    network = fit_network(data, subgroups=5, seed=1)
    np.testing.assert_allclose(run(network, data[:30]), network.predict_proba(data[:30]), atol=1e-9)


def test_classes_whose_scores_do_not_fit_into_one_step(run, monkeypatch):
    data = load_dataset("lymphography")
    network = fit_network(data, subgroups=4, seed=1)
    monkeypatch.setattr(sql, "_groups_of_classes", lambda *_: [range(1), range(1, 3), range(3, 4)])
    np.testing.assert_allclose(run(network, data[:30]), network.predict_proba(data[:30]), atol=1e-9)


def test_no_step_of_a_query_on_many_classes_passes_the_limit_on_columns(tmp_path):
    data = pd.DataFrame({"a": np.arange(600) % 7, "y": [f"c{at % 200}" for at in range(600)]})
    fit_network(data, subgroups=6, penalty=1, seed=1).save(tmp_path / "model.sql")
    steps = (tmp_path / "model.sql").read_text().split("SELECT")
    assert 600 < max(step.count(",\n") + 1 for step in steps) <= 1600


def test_what_an_engine_could_not_run_is_refused(tmp_path):
    wide = pd.DataFrame(np.random.default_rng(0).integers(2, size=(30, 1700)))
    with pytest.raises(BNError, match="PostgreSQL takes 1,600"):
        fit_network(wide, structure="nb", parameters="bayes").save(tmp_path / "m.sql")
    with pytest.raises(BNError, match="cannot tell 'p_A' from 'p_a'"):
        fit_network(wide[[0]].assign(y=["a", "A"] * 15)).save(tmp_path / "m.sql")
    assert not list(tmp_path.iterdir())
