"""The families of a network as a forest of junction trees, in plain arrays for compiled code.

A family is a node with its parents. In a junction tree, the parents of each node all lie in one
other family, its host. In a TAN, the host is simply the family of the one attribute parent.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pymoo_bn.network.cells import NO_NODE
from pymoo_bn.support.arrays import Bools, Ints


class Forest(NamedTuple):
    """Some families, numbered from 0, and how messages pass between them.

    Three things are numbered across all families, one family after the other:

    - A *configuration* gives each member of a family a value. The node's own varies fastest.
    - A *given* gives each of the parents a value. A family without parents has one.
    - A *state* is as much of a configuration as the family's guests depend on. That is the node's
      own value or, if some guest also has another member as a parent, the whole configuration.

    One further state, after all the others, stands in as the host of the roots.
    """

    nodes: Ints
    """The layout's node for each family."""
    hosts: Ints
    """Each family's host, or ``NO_NODE`` for a root."""
    sizes: Ints
    """The number of values of each family's own node."""
    starts: Ints
    """Where each family's configurations begin, followed by their number."""
    given_starts: Ints
    """The same for the givens."""
    state_starts: Ints
    """The same for the states."""
    states: Ints
    """The state of each configuration."""
    link_starts: Ints
    """Where each family's rows of ``links`` begin, followed by their number."""
    links: Ints
    """Each state of a family's host, beside the family's given in that state: (n_links, 2)."""
    walk: Ints
    """A depth-first walk, which visits each family twice: before its guests, and after them."""
    is_entering: Bools
    """Whether each step of the walk is the first visit."""

    def givens(self) -> Ints:
        """Return the given of each configuration."""
        lengths = self.sizes.repeat(np.diff(self.given_starts))
        return np.arange(len(lengths)).repeat(lengths)


def build_forest(
    families: Sequence[Sequence[int]],
    sizes: Sequence[int],
    hosts: Sequence[int],
    order: Sequence[int],
) -> Forest:
    """Index families, each given as its parents and then its node, which all index ``sizes``.

    ``hosts`` holds positions in ``families``. The walk takes the guests of one host in ``order``.
    """
    guests: dict[int, list[int]] = {family: [] for family in range(NO_NODE, len(families))}
    for family in order:
        guests[hosts[family]].append(family)

    # The members that make up each family's state. A parent with one value tells a guest nothing.
    state_members = []
    for family, members in enumerate(families):
        parents = {parent for guest in guests[family] for parent in families[guest][:-1]}
        needs_all = any(sizes[parent] > 1 for parent in parents - {members[-1]})
        state_members.append(members if needs_all else members[-1:])

    def starts_of(member_sets: Sequence[Sequence[int]]) -> Ints:
        counts = [math.prod(sizes[member] for member in members) for members in member_sets]
        return np.cumsum([0, *counts], dtype=np.int64)

    given_starts = starts_of([members[:-1] for members in families])
    state_starts = starts_of(state_members)
    states, links = [np.empty(0, dtype=np.int64)], [np.empty((0, 2), dtype=np.int64)]
    for family, members in enumerate(families):
        states.append(state_starts[family] + _project(members, state_members[family], sizes))
        if hosts[family] == NO_NODE:
            links.append(np.array([[state_starts[-1], given_starts[family]]]))
        else:
            givens = _project(state_members[hosts[family]], members[:-1], sizes)
            host_states = state_starts[hosts[family]] + np.arange(len(givens))
            links.append(np.column_stack([host_states, given_starts[family] + givens]))

    walk, is_entering = _depth_first(guests)
    return Forest(
        nodes=np.array([members[-1] for members in families], dtype=np.int64),
        hosts=np.array(hosts, dtype=np.int64),
        sizes=np.array([sizes[members[-1]] for members in families], dtype=np.int64),
        starts=starts_of(families),
        given_starts=given_starts,
        state_starts=state_starts,
        states=np.concatenate(states),
        link_starts=np.cumsum([len(rows) for rows in links], dtype=np.int64),
        links=np.concatenate(links),
        walk=walk,
        is_entering=is_entering,
    )


def _project(members: Sequence[int], kept: Sequence[int], sizes: Sequence[int]) -> Ints:
    """For each combination of the members' values, find the position of that of ``kept``.

    In both, the last member varies fastest. Any of ``kept`` that is no member must have one value.
    """
    strides, stride = {}, 1
    for member in reversed(kept):
        strides[member] = stride
        stride *= sizes[member]
    positions = np.zeros(1, dtype=np.int64)
    for member in members:
        steps = strides.get(member, 0) * np.arange(sizes[member])
        positions = np.add.outer(positions, steps).ravel()
    return positions


def _depth_first(guests: dict[int, list[int]]) -> tuple[Ints, Bools]:
    """List the family at each step of a depth-first walk, and whether the step enters it."""
    walk, entries = [], []
    pending = [(root, True) for root in reversed(guests[NO_NODE])]
    while pending:
        family, is_entering = pending.pop()
        walk.append(family)
        entries.append(is_entering)
        if is_entering:
            pending.append((family, False))
            pending.extend((guest, True) for guest in reversed(guests[family]))
    return np.array(walk, dtype=np.int64), np.array(entries, dtype=bool)
