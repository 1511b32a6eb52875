"""Summing a row's unknown cells out for prediction, by variable elimination in logarithms.

``buckets.py`` gives the same numbers, but is 19 to 33 times slower at this job. It plans a whole
network for each row and class, where this touches only the families that have an unknown member.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from pymoo_bn.errors import TooLargeError
from pymoo_bn.network.cells import NO_NODE, UNKNOWN, Families, locate_row
from pymoo_bn.network.inference.ordering import (
    MAX_ELIMINATION_CELLS,
    WIDEST_SCOPE,
    cells_for_shared_order,
    own_order,
    shared_order,
)
from pymoo_bn.network.layout import Layout
from pymoo_bn.support.arrays import Bools, Floats, Ints
from pymoo_bn.support.jit import inlined, uncounted

_STEPS_BETWEEN_PAUSES = 10_000_000
"""Compiled code returns after about so many additions, so that Python notices Ctrl-C."""
_NO_FACTOR = -1


class _Graph(NamedTuple):
    """The families that hold each node: ``holders[holder_starts[v]:holder_starts[v + 1]]``.

    The node's own family comes first, and then its children's.
    """

    upwards: Ints
    """The attributes that are unknown in some row, with children before their parents."""
    holder_starts: Ints
    holders: Ints


class _Factors(NamedTuple):
    """One row's factors. Each is a strided view of the workspace, over the class and unknowns."""

    starts: Ints
    class_strides: Ints
    widths: Ints
    """The number of unknown variables in each factor's scope."""
    scopes: Ints
    """Those variables, of shape (n_factors, WIDEST_SCOPE)."""
    strides: Ints
    """The stride of each of them, in the same shape."""
    following: Ints
    """The next factor in the same bucket, or ``_NO_FACTOR``. A bucket is a linked list."""
    addresses: Ints
    """While a variable is summed out: the factor's cell in which it has its first state."""
    summed_strides: Ints
    """While a variable is summed out: its stride in the factor."""


class _Variables(NamedTuple):
    """What the elimination notes for each node."""

    ranks: Ints
    """Its position in the order of elimination."""
    buckets: Ints
    """The first factor that waits for it to be summed out, or ``_NO_FACTOR``."""
    is_barren: Bools
    """Whether it is unknown, with nothing known below it."""
    last_rows: Ints
    """The last row in which its table became a factor."""
    states: Ints
    """Its state in the cell that is being written. It is 0 between factors."""


def sum_out_unknowns(layout: Layout, logs: Floats, codes: Ints, scores: Floats) -> None:
    """Add ln Σ_u Π P(node | parents) to ``scores``, where u runs over a row's unknown attributes.

    The product is over the families that have an unknown attribute in that row. ``logs`` has shape
    (n_cells,) and ``codes`` has shape (n_nodes, n_rows). ``scores``, of shape (n_rows, n_classes),
    changes in place.
    """
    has_unknown = codes.min(axis=1) < 0
    has_unknown[layout.target] = False
    graph, shared = _graph_of(layout, has_unknown), _shared_order(layout)
    shared = shared[has_unknown[shared]]

    # The large workspace is cheap, since the system only supplies the pages that are written to.
    workspace = np.empty(len(logs) + MAX_ELIMINATION_CELLS)
    workspace[: len(logs)] = logs
    small_workspace = workspace[: len(logs) + cells_for_shared_order(layout)]

    def eliminate(order: Ints, room: Floats, first: int, stop: int) -> tuple[int, int]:
        scratch = _new_scratch(layout, order)
        return _eliminate_rows(
            layout.families, layout.target, graph, order, codes, scratch, room, scores, first, stop
        )

    # One order serves most rows. A row for which it is costly gets an order of its own, and
    # neither choice depends on the other rows.
    row = 0
    while row < len(scores):
        row, costly_node = eliminate(shared, small_workspace, row, len(scores))
        if costly_node == NO_NODE:
            continue
        is_unknown = (codes[:, row] < 0) & has_unknown
        order = own_order(layout, is_unknown, ~is_unknown)
        fits = order.n_cells * scores.shape[1] <= MAX_ELIMINATION_CELLS
        if not fits or eliminate(order.nodes, workspace, row, row + 1)[1] != NO_NODE:
            name = layout.variables[costly_node].name
            raise TooLargeError(
                f"Summing out the unknown cells of row {row + 1:,} takes more than "
                f"{MAX_ELIMINATION_CELLS:,} cells, at {name!r}. Fill in some of them, or use a "
                "structure with fewer arcs."
            )
        row += 1


@functools.lru_cache(maxsize=4)
def _shared_order(layout: Layout) -> Ints:
    return shared_order(layout, np.arange(len(layout.variables)) != layout.target)


def _graph_of(layout: Layout, has_unknown: Bools) -> _Graph:
    starts, members = layout.families.starts, layout.families.members
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    holders = owners[np.lexsort((owners != members, members))]
    holder_starts = np.cumsum([0, *np.bincount(members)])
    return _Graph(layout.upwards[has_unknown[layout.upwards]], holder_starts, holders)


def _new_scratch(layout: Layout, order: Ints) -> tuple[_Factors, _Variables, Floats]:
    """Make room for a row's factors, and for the terms of one sum."""
    n_nodes = len(layout.variables)
    n_factors = 2 * n_nodes  # Each node has its table, and the sum over its states.
    starts, class_strides, widths, following, addresses, summed = np.empty((6, n_factors), np.int64)
    scopes, strides = np.empty((2, n_factors, WIDEST_SCOPE), np.int64)
    factors = _Factors(starts, class_strides, widths, scopes, strides, following, addresses, summed)
    variables = _Variables(
        ranks=np.zeros(n_nodes, np.int64),
        buckets=np.full(n_nodes, _NO_FACTOR, np.int64),
        is_barren=np.zeros(n_nodes, bool),
        last_rows=np.full(n_nodes, -1, np.int64),
        states=np.zeros(n_nodes, np.int64),
    )
    variables.ranks[order] = np.arange(len(order))
    return factors, variables, np.empty((2, layout.families.sizes.max()))


@uncounted
def _eliminate_rows(
    families: Families,
    target: int,
    graph: _Graph,
    order: Ints,
    codes: Ints,
    scratch: tuple[_Factors, _Variables, Floats],
    workspace: Floats,
    scores: Floats,
    first_row: int,
    stop_row: int,
) -> tuple[int, int]:
    """Run bucket elimination, row by row, over the families that have an unknown attribute.

    Each variable v in ``order`` replaces the log factors f in its bucket by ln Σ_v exp(Σ f). A
    factor over the class alone is added to ``scores``. ``workspace`` begins with the logarithms of
    all cells, and the rest of it takes the new factors.

    The result is the first row that is not done, and the variable at which its workspace ran out,
    or ``NO_NODE`` if it is only time for a pause. The steps are inlined, because passing the arrays
    to a function would cost more than a small bucket does.
    """
    factors, variables, numbers = scratch
    terms, of_row = numbers[0], numbers[1]
    n_classes, n_steps = scores.shape[1], 0
    for row in range(first_row, stop_row):
        if n_steps > _STEPS_BETWEEN_PAUSES:
            return row, NO_NODE
        n_steps += len(order)
        n_factors = _fill_buckets(families, target, graph, codes, row, factors, variables)
        if n_factors == 0:
            continue

        free = families.offsets[-1]
        for label in range(n_classes):
            of_row[label] = 0.0
        for node in order:
            if variables.buckets[node] == _NO_FACTOR:
                continue
            # Sum the node out of its bucket, into a new factor at the workspace's free end.
            new, room = n_factors, len(workspace) - free
            factors.starts[new] = free
            n_cells = _join_scopes(families.sizes, n_classes, node, new, room, factors, variables)
            if n_cells > room:
                return row, node
            for cell in range(free, free + n_cells, n_classes):
                _address_bucket(node, factors, variables)
                for label in range(n_classes):
                    workspace[cell + label] = _log_sum(
                        families.sizes[node],
                        variables.buckets[node],
                        label,
                        factors,
                        workspace,
                        terms,
                    )
                _next_configuration(families.sizes, new, factors, variables)
            variables.buckets[node] = _NO_FACTOR
            n_steps += n_cells * families.sizes[node]

            # The new factor waits in a later bucket, unless only the class is left in it.
            if factors.widths[new] > 0:
                _put_in_bucket(new, factors, variables)
                n_factors += 1
                free += n_cells
            else:
                for label in range(n_classes):
                    of_row[label] += workspace[free + label]
        for label in range(n_classes):
            scores[row, label] += of_row[label]
    return stop_row, NO_NODE


@inlined
def _fill_buckets(
    families: Families,
    target: int,
    graph: _Graph,
    codes: Ints,
    row: int,
    factors: _Factors,
    variables: _Variables,
) -> int:
    """Make a factor of each table with an unknown member, and return their number."""
    n_factors, is_barren = 0, variables.is_barren
    for node in graph.upwards:
        is_barren[node] = codes[node, row] < 0
        if not is_barren[node]:
            continue
        # An unknown node with nothing known below it sums to 1, and its table is left out.
        first, stop = graph.holder_starts[node], graph.holder_starts[node + 1]
        for at in range(first + 1, stop):
            is_barren[node] &= is_barren[graph.holders[at]]
        if is_barren[node]:
            continue
        for at in range(first, stop):
            owner = graph.holders[at]
            if is_barren[owner] or variables.last_rows[owner] == row:
                continue
            variables.last_rows[owner] = row
            # The known members fix where the factor starts, and the unknown ones are its scope.
            address, class_stride = locate_row(families, owner, target, codes, row)
            factors.starts[n_factors] = address & (UNKNOWN - 1)
            factors.class_strides[n_factors] = class_stride
            factors.widths[n_factors] = 0
            for place in range(families.starts[owner], families.starts[owner + 1]):
                member = families.members[place]
                is_unknown = member != target and codes[member, row] < 0
                if is_unknown and (families.sizes[member] > 1 or member == node):
                    _add_to_scope(n_factors, member, families.strides[place], factors)
            _put_in_bucket(n_factors, factors, variables)
            n_factors += 1
    return n_factors


@inlined
def _add_to_scope(factor: int, variable: int, stride: int, factors: _Factors) -> None:
    place = factors.widths[factor]
    factors.scopes[factor, place] = variable
    factors.strides[factor, place] = stride
    factors.widths[factor] = place + 1


@inlined
def _put_in_bucket(factor: int, factors: _Factors, variables: _Variables) -> None:
    """Put a factor in the bucket of the one of its variables that is summed out first."""
    first = factors.scopes[factor, 0]
    for place in range(1, factors.widths[factor]):
        if variables.ranks[factors.scopes[factor, place]] < variables.ranks[first]:
            first = factors.scopes[factor, place]
    factors.following[factor] = variables.buckets[first]
    variables.buckets[first] = factor


@inlined
def _join_scopes(
    sizes: Ints,
    n_classes: int,
    node: int,
    new: int,
    room: int,
    factors: _Factors,
    variables: _Variables,
) -> int:
    """Let the factor ``new`` span the class, fastest, and the other variables of a node's bucket.

    The result is its number of cells, or some number above ``room`` if it does not fit.
    """
    factors.class_strides[new], factors.widths[new] = 1, 0
    n_cells, factor = n_classes, variables.buckets[node]
    while factor != _NO_FACTOR:
        for place in range(factors.widths[factor]):
            member = factors.scopes[factor, place]
            is_new = member != node and sizes[member] > 1 and n_cells <= room
            for earlier in range(factors.widths[new]):
                is_new &= factors.scopes[new, earlier] != member
            if is_new:
                _add_to_scope(new, member, n_cells, factors)
                n_cells *= sizes[member]
        factor = factors.following[factor]
    return n_cells


@inlined
def _address_bucket(node: int, factors: _Factors, variables: _Variables) -> None:
    """Find the cell of each factor in a node's bucket, at the other variables' current states."""
    factor = variables.buckets[node]
    while factor != _NO_FACTOR:
        address = factors.starts[factor]
        for place in range(factors.widths[factor]):
            member, stride = factors.scopes[factor, place], factors.strides[factor, place]
            if member == node:
                factors.summed_strides[factor] = stride
            else:
                address += variables.states[member] * stride
        factors.addresses[factor] = address
        factor = factors.following[factor]


@inlined
def _log_sum(
    n_states: int,
    first_factor: int,
    label: int,
    factors: _Factors,
    workspace: Floats,
    terms: Floats,
) -> float:
    """Compute ln Σ_state exp(Σ of a bucket's factors) for one class, at the factors' addresses."""
    for state in range(n_states):
        terms[state] = 0.0
    factor = first_factor
    while factor != _NO_FACTOR:
        # Unsigned addresses spare the check for a negative one.
        address = np.uint64(factors.addresses[factor] + label * factors.class_strides[factor])
        stride = np.uint64(factors.summed_strides[factor])
        for state in range(n_states):
            terms[state] += workspace[address]
            address += stride
        factor = factors.following[factor]
    largest = -np.inf
    for state in range(n_states):
        largest = max(largest, terms[state])
    total = 0.0
    for state in range(n_states):
        total += math.exp(terms[state] - largest)
    return largest + math.log(total)


@inlined
def _next_configuration(sizes: Ints, factor: int, factors: _Factors, variables: _Variables) -> None:
    """Step the states of a factor's variables on, as an odometer does."""
    for place in range(factors.widths[factor]):
        member = factors.scopes[factor, place]
        variables.states[member] += 1
        if variables.states[member] < sizes[member]:
            break
        variables.states[member] = 0
