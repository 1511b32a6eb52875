"""Planning one row's bucket elimination: which buckets there are, and where their tables lie.

Each unknown node that matters has a bucket, with a table over the node and its separator: the other
unknown nodes that its factors hold. Two more buckets follow those of the nodes. The *known* bucket
takes the families without an unknown, and the *joint* bucket spans the nodes that are kept.
"""

from typing import NamedTuple

import numpy as np

from pymoo_bn.network.cells import NO_NODE, Families
from pymoo_bn.network.inference.ordering import WIDEST_SCOPE
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import inner, jit

PARTLY_KNOWN = -3
"""The code of a node whose evidence is a likelihood for each state, such as a set of states."""


class Question(NamedTuple):
    """What is asked of each row of evidence."""

    upwards: Ints
    """All nodes, with children before their parents."""
    order: Ints
    """The order of elimination. It holds at least the unknown nodes that matter."""
    state_starts: Ints
    """Where each node's states begin among all states, followed by their number."""
    likelihoods: Floats
    """P(evidence | state) for the nodes that are partly known, of shape (n_states,)."""
    wanted: Ints
    """The nodes whose marginals are wanted."""
    kept: Ints
    """Or else the nodes whose joint distribution is wanted. They must not be fully known."""


class Plan(NamedTuple):
    """The buckets of one row. Each array has an entry for each bucket."""

    matters: Ints
    """Whether a node is asked for or known, or lies above one that is. The others sum to 1."""
    ranks: Ints
    """A node's position in the order of elimination. That of a kept node is the number of nodes."""
    homes: Ints
    """The bucket that takes each node's own table."""
    sequence: Ints
    """The buckets in use, in the order of elimination, with the known bucket first."""
    scopes: Ints
    """Each bucket's nodes, with the fastest varying first, of shape (n_buckets, WIDEST_SCOPE)."""
    widths: Ints
    """The number of those nodes."""
    sizes: Ints
    """The number of cells in a bucket's table."""
    own_sizes: Ints
    """The number of states that a bucket sums out."""
    starts: Ints
    """Where a bucket's table begins in the workspace. Its sums over the node follow it."""
    parents: Ints
    """The bucket that takes those sums, or ``NO_NODE`` if they are a single number."""
    has_logs: Ints
    """Whether a part of the bucket's products has been moved into logarithms."""
    is_revisited: Ints
    """Whether the pass back needs a bucket, for its own answer or for one further down."""
    strides: Ints
    """Room for the strides of one factor, by node. It is 0 between uses."""


@jit
def new_plan(question: Question, n_nodes: int) -> Plan:
    """Make room for the plans of any rows, and rank the nodes."""
    # One block is allocated, since each further allocation takes long to compile.
    block = np.zeros((12, n_nodes + 2), dtype=np.int64)
    plan = Plan(
        matters=block[0],
        ranks=block[1],
        homes=block[2],
        sequence=block[3],
        scopes=np.empty((n_nodes + 2, WIDEST_SCOPE), dtype=np.int64),
        widths=block[4],
        sizes=block[5],
        own_sizes=block[6],
        starts=block[7],
        parents=block[8],
        has_logs=block[9],
        is_revisited=block[10],
        strides=block[11],
    )
    for position in range(len(question.order)):
        plan.ranks[question.order[position]] = position
    for node in question.kept:
        plan.ranks[node] = n_nodes
    return plan


@inner
def arrange(
    families: Families, question: Question, codes: Ints, plan: Plan, most_cells: int
) -> tuple[int, int]:
    """Fill the plan for one row. Return its numbers of buckets and of cells, or too many cells."""
    sizes, n_nodes = families.sizes, len(codes)
    matters, ranks, sequence = plan.matters, plan.ranks, plan.sequence
    known, joint = n_nodes, n_nodes + 1

    # At first, a node's bucket spans that node alone, and the two further buckets nothing.
    for node in range(n_nodes):
        matters[node] = codes[node] >= 0 or codes[node] == PARTLY_KNOWN or ranks[node] == n_nodes
        plan.scopes[node, 0], plan.widths[node], plan.sizes[node] = node, 1, sizes[node]
        plan.is_revisited[node] = False
    for node in question.wanted:
        matters[node] = plan.is_revisited[node] = True
    plan.is_revisited[joint] = True
    plan.widths[known], plan.sizes[known] = 0, 1
    plan.widths[joint], plan.sizes[joint] = 0, 1

    # The joint bucket spans the kept nodes, with the last of them varying fastest.
    for at in range(len(question.kept) - 1, -1, -1):
        _widen_bucket(question.kept[at : at + 1], codes, sizes, plan, most_cells)

    # Find the home of each table that matters. Its parents then matter too.
    for node in question.upwards:
        if matters[node]:
            family = families.members[families.starts[node] : families.starts[node + 1]]
            for member in family:
                matters[member] = True
            home = _widen_bucket(family, codes, sizes, plan, most_cells)
            plan.homes[node] = known if home == NO_NODE else home

    # List the buckets in use.
    sequence[0], n_buckets = known, 1
    for node in question.order:
        if matters[node] and codes[node] < 0 and ranks[node] < n_nodes:
            sequence[n_buckets] = node
            n_buckets += 1
    if len(question.kept):
        sequence[n_buckets] = joint
        n_buckets += 1

    # A node's bucket sends its sums on to a later one. The two further buckets sum to one number.
    n_cells, free = 0, 0
    for bucket in sequence[:n_buckets]:
        size = plan.sizes[bucket]
        if bucket < n_nodes:
            separator = plan.scopes[bucket][1 : plan.widths[bucket]]
            parent = _widen_bucket(separator, codes, sizes, plan, most_cells)
            plan.own_sizes[bucket] = sizes[bucket]
        else:
            parent = NO_NODE
            plan.own_sizes[bucket] = size
        plan.parents[bucket] = parent
        if parent != NO_NODE and plan.is_revisited[bucket]:
            plan.is_revisited[parent] = True
        plan.has_logs[bucket] = False
        plan.starts[bucket] = free
        free += size + size // plan.own_sizes[bucket]
        n_cells += size
    return n_buckets, n_cells


@inner
def _widen_bucket(nodes: Ints, codes: Ints, sizes: Ints, plan: Plan, most_cells: int) -> int:
    """Add a factor's unknown nodes to the bucket of the first among them, and return that bucket.

    The result is ``NO_NODE`` if all nodes are known. A bucket past ``most_cells`` stops growing.
    """
    first, n_nodes = NO_NODE, len(codes)
    for node in nodes:
        if codes[node] < 0 and (first == NO_NODE or plan.ranks[node] < plan.ranks[first]):
            first = node
    if first == NO_NODE:
        return NO_NODE
    is_kept = plan.ranks[first] == n_nodes
    bucket = n_nodes + 1 if is_kept else first
    for node in nodes:
        if codes[node] >= 0 or sizes[node] == 1 or plan.sizes[bucket] > most_cells:
            continue
        is_new = True
        for place in range(plan.widths[bucket]):
            is_new &= plan.scopes[bucket, place] != node
        if is_new:
            plan.scopes[bucket, plan.widths[bucket]] = node
            plan.widths[bucket] += 1
            plan.sizes[bucket] *= sizes[node]
    return bucket


@inner
def locate_factor(sizes: Ints, plan: Plan, bucket: int, first: int, addresses: Ints) -> None:
    """For each cell of a bucket, find that of a factor at ``first`` with ``plan.strides``."""
    addresses[0], n_found = first, 1
    for member in plan.scopes[bucket, : plan.widths[bucket]]:
        # Each further state of the member repeats the addresses so far, one stride on.
        for cell in range(n_found * (sizes[member] - 1)):
            addresses[n_found + cell] = addresses[cell] + plan.strides[member]
        n_found *= sizes[member]


@inner
def locate_sums(sizes: Ints, plan: Plan, bucket: int, addresses: Ints) -> None:
    """For each cell of a bucket's parent, find the one of the bucket's sums that it takes."""
    separator, stride = plan.scopes[bucket, 1 : plan.widths[bucket]], 1
    for member in separator:
        plan.strides[member] = stride
        stride *= sizes[member]
    first_sum = plan.starts[bucket] + plan.sizes[bucket]
    locate_factor(sizes, plan, plan.parents[bucket], first_sum, addresses)
    for member in separator:
        plan.strides[member] = 0
