"""A network's answers to ``query``, ``next_test``, ``impute`` and ``sample``."""

import threading
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from pymoo_bn.data.labels import GAP_MARKS
from pymoo_bn.data.spread import Spread
from pymoo_bn.data.variable import GAP, UNSEEN
from pymoo_bn.errors import DataError, SettingError
from pymoo_bn.network.inference.bucket_plan import PARTLY_KNOWN
from pymoo_bn.network.inference.evidence import (
    Unknowns,
    encode_classes,
    encode_evidence,
    matched_columns,
)
from pymoo_bn.network.inference.propagation import Evidence
from pymoo_bn.network.queries.given import Finding, FindingReader, Given, as_pairs
from pymoo_bn.network.queries.misfit import Misfit, measure_misfit
from pymoo_bn.network.queries.values import as_values, drawn_numbers, filled, labels_of
from pymoo_bn.network.tables.base import Tables
from pymoo_bn.network.training_rows import TrainingRows
from pymoo_bn.support.arrays import Bools, Floats, Ints
from pymoo_bn.support.checks import checked_seed, listed, real_number, whole_number
from pymoo_bn.support.memory import require_memory
from pymoo_bn.support.progress import tracked
from pymoo_bn.support.warn import warn

_MARGINALS_AT_ONCE = 250_000
_BYTES_A_SAMPLED_CELL = 20
_FILLING_A_BLANK = threading.Lock()


class QueryEngine:
    """The questions to one network. ``node_of`` finds a node by name, or says why there is none."""

    def __init__(
        self,
        tables: Tables,
        rows: TrainingRows,
        left_out: Collection[str],
        node_of: Callable[[Any], int],
    ) -> None:
        self._tables, self._layout, self._rows = tables, tables.layout, rows
        self._left_out, self._node_of = left_out, node_of
        self._readers: dict[int, FindingReader] = {}
        self._blanks: dict[int, tuple[Floats, pd.Series]] = {}

    @cached_property
    def misfit(self) -> Misfit | None:
        if not self._rows.rates.size:
            return None
        return measure_misfit(self._tables.propagation, self._rows)

    def warn_of_misfit(self) -> None:
        if self.misfit and self.misfit.warning:
            warn(self.misfit.warning)

    def findings(self, given: Given, as_row: bool = False) -> dict[int, Finding]:
        """Read evidence by node. In a row, gaps and the class are unknown."""
        findings: dict[int, Finding] = {}
        left_out = []
        for name, value in as_pairs(given, self._layout.index):
            if str(name) in self._left_out:
                left_out.append(name)
                continue
            node = self._node_of(name)
            is_gap = as_row and (
                pd.isna(value) is True or (isinstance(value, str) and value in GAP_MARKS)
            )
            if is_gap or (as_row and node == self._layout.target):
                continue
            finding = (reader := self.reader(node)).read(value)
            if finding.state >= 0 or finding.likelihoods is not None:
                findings[node] = (
                    reader.both(findings[node], finding) if node in findings else finding
                )
        if left_out and not as_row:
            warn(f"The evidence on {listed(left_out)} is ignored: the network leaves that out.")
        return findings

    def reader(self, node: int) -> FindingReader:
        if node not in self._readers:
            self._readers[node] = FindingReader(self._layout.variables[node], self._spread(node))
        return self._readers[node]

    def distribution(self, nodes: list[int], findings: dict[int, Finding]) -> Floats:
        """Compute P(nodes | findings), flat, with the last node varying fastest."""
        return self._tables.propagation.joint(nodes, self._evidence(findings))

    def query(self, variable: Any, given: Given) -> pd.Series:
        is_one = isinstance(variable, str) or not pd.api.types.is_list_like(variable)
        nodes = [self._node_of(name) for name in ([variable] if is_one else variable)]
        if not nodes or len(set(nodes)) < len(nodes):
            raise SettingError(f"Name one variable or several different ones, not {variable!r}.")
        probabilities = self.distribution(nodes, self.findings(given))
        self.warn_of_misfit()
        if len(nodes) > 1:
            index = pd.MultiIndex.from_product([self._blank(node)[1].index for node in nodes])
            return pd.Series(probabilities, index, name="probability", copy=False)
        # Building a Series would take longer than a small query does, and copying one does not.
        values, series = self._blank(nodes[0])
        with _FILLING_A_BLANK:
            values[:] = probabilities
            return series.copy()

    def next_test(self, row: Given, costs: Mapping[Any, float] | None) -> pd.Series:
        layout, findings = self._layout, self.findings(row, as_row=True)
        if costs is not None and not isinstance(costs, Mapping | pd.Series):
            raise SettingError(f"costs must map columns to their costs, not be {costs!r}.")
        prices = {
            self._node_of(name): real_number(f"The cost of {name!r}", cost, 0, above=True)
            for name, cost in ({} if costs is None else costs).items()
            if str(name) not in self._left_out
        }
        nodes = [n for n in layout.attributes if n not in findings or findings[n].state < 0]
        joint = self._tables.propagation.with_class(nodes, self._evidence(findings))
        # I(column; class) = H(column) + H(class) − H(column, class)
        terms = entr(joint.sum(axis=1)) - entr(joint).sum(axis=1)
        starts = layout.state_starts[:-1]
        nats = np.add.reduceat(terms, starts) + entr(np.add.reduceat(joint, starts)).sum(axis=1)
        worth = nats[nodes].clip(0).round(14) / np.array([prices.get(n, 1.0) for n in nodes])
        order = np.argsort(-worth, kind="stable")
        names = pd.Index([layout.variables[nodes[at]].name for at in order], name="column")
        return pd.Series(worth[order], names, name="nats per cost" if prices else "nats")

    def impute(self, data: pd.DataFrame) -> pd.DataFrame:
        layout, columns = self._layout, matched_columns(self._layout.index, data)
        codes, unknowns = encode_evidence(layout, data)
        has_class = layout.variables[layout.target].name in columns
        codes[layout.target] = encode_classes(layout, data) if has_class else GAP
        nodes = [*layout.attributes, layout.target] if has_class else layout.attributes
        for node in nodes:
            if (variable := layout.variables[node]).gap_state:
                codes[node, codes[node] == variable.size - 1] = GAP
        Unknowns(unseen=unknowns.unseen, example=unknowns.example).report(strict=False)
        nodes = [node for node in nodes if (codes[node] == GAP).any()]
        best, result = self._likeliest(codes, nodes), data.copy()
        for node in nodes:
            name, is_gap = layout.variables[node].name, codes[node] == GAP
            column = columns.get(name, pd.Series(None, data.index, name=name, dtype=object))
            values = self._typical(node, best[node, is_gap], column, codes[node])
            result[column.name] = filled(column, is_gap, values).array
        outside = [n for n in self._left_out if n in columns and columns[n].hasnans]
        if outside:
            warn(f"The gaps in {listed(outside)} stay, since the network leaves that out.")
        return result

    def sample(self, n: int, seed: int | None, given: Given) -> pd.DataFrame:
        layout, findings = self._layout, self.findings(given)
        n, rng = whole_number("n", n, 0), np.random.default_rng(checked_seed(seed))
        n_bytes = n * len(layout.variables) * _BYTES_A_SAMPLED_CELL
        require_memory(n_bytes, f"A sample of {n:,} rows", "Draw it in parts.")
        codes, columns = self._tables.propagation.sample(n, self._evidence(findings), rng), {}
        for node in (*layout.attributes, layout.target):
            variable, within = layout.variables[node], findings.get(node, Finding()).numbers
            if spread := self._spread(node):
                column = drawn_numbers(variable, spread, codes[node], within, rng)
            else:
                column = labels_of(variable, codes[node])
            columns[variable.name] = column
        self.warn_of_misfit()
        return pd.DataFrame(columns, copy=False)

    def _evidence(self, findings: dict[int, Finding]) -> Evidence:
        evidence = self._tables.propagation.no_evidence()
        for node, (state, likelihoods, _) in findings.items():
            evidence.codes[0, node] = state if likelihoods is None else PARTLY_KNOWN
            if likelihoods is not None:
                evidence.likelihoods[self._layout.states_of(node)] = likelihoods
        return evidence

    def _likeliest(self, codes: Ints, nodes: list[int]) -> Ints:
        """Find each gap's most probable state, other than those for gaps and for rare levels."""
        layout, best, has_gap = self._layout, codes.copy(), (codes[nodes] == GAP).any(axis=0)
        rows, propagation = np.flatnonzero(has_gap), self._tables.floored_propagation
        step = 1 + _MARGINALS_AT_ONCE // layout.state_starts[-1]
        for first in tracked(range(0, len(rows), step), "rows"):
            batch = rows[first : first + step]
            known = np.ascontiguousarray(
                np.where(codes[:, batch] == UNSEEN, GAP, codes[:, batch]).T
            )
            evidence = propagation.no_evidence()._replace(codes=known)
            log_evidence, marginals = propagation.marginals(nodes, evidence)
            if log_evidence.min() == -np.inf:
                row = batch[log_evidence.argmin()] + 1
                raise DataError(f"Row {row:,} is impossible: the network gives it probability 0.")
            for node in nodes:
                variable = layout.variables[node]
                n_values = variable.n_values
                if variable.pooled:  # The last label stands for many categories, and is no answer.
                    n_values -= 1
                of_values = marginals[:, layout.states_of(node)][:, : max(n_values, 1)]
                best[node, batch] = of_values.argmax(axis=1)
        return best

    def _typical(self, node: int, states: Ints, column: pd.Series, codes: Ints) -> pd.Series:
        """Return each bin's median, or each label as the column's other rows spell it."""
        variable = self._layout.variables[node]
        if spread := self._spread(node):
            return as_values(variable, spread, spread.quartiles[states, 2])
        spellings = np.array(variable.labels, dtype=object)
        seen, rows = np.unique(codes, return_index=True)
        is_state: Bools = seen >= 0
        spellings[seen[is_state]] = column.iloc[rows[is_state]].to_numpy(dtype=object)
        return pd.Series(spellings[states])

    def _spread(self, node: int) -> Spread | None:
        if self._layout.variables[node].cuts is None:
            return None
        return self._rows.spread(self._layout, node)

    def _blank(self, node: int) -> tuple[Floats, pd.Series]:
        """Return an array, and a Series over a node's states that shares its memory."""
        if node not in self._blanks:
            variable = self._layout.variables[node]
            index = pd.Index([*variable.states], name=variable.name)
            values = np.zeros(variable.size)
            self._blanks[node] = values, pd.Series(values, index, name="probability", copy=False)
        return self._blanks[node]
