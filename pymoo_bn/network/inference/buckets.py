"""Bucket elimination that keeps its buckets, so that a pass back gives marginals or samples.

The tables have a column for each lane. A lane is one network of a mixture, and all lanes share
their arcs, so one vectorised pass serves them all. An ordinary network is a single lane.
``bucket_plan.py`` says which buckets a row has.
"""

import math
from typing import NamedTuple

import numpy as np

from pymoo_bn.network.cells import NO_NODE, UNKNOWN, Families, locate_row
from pymoo_bn.network.inference.bucket_plan import (
    PARTLY_KNOWN,
    Plan,
    Question,
    arrange,
    locate_factor,
    locate_sums,
    new_plan,
)
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import inner, jit

_LEAST_PRODUCT = 1e-150
"""A bucket's products move into logarithms below this, before a further factor can underflow."""
_CELLS_BETWEEN_PAUSES = 20_000_000
"""Compiled code returns after about so many cells, so that Python notices Ctrl-C."""


class _Workspace(NamedTuple):
    products: Floats
    """The buckets' tables, each followed by its sums, of shape (n_cells, n_lanes)."""
    spare: Floats
    """The same shape. It takes logarithms on the way up, and posteriors on the way back."""
    addresses: Ints
    """For each cell of one bucket, that of a factor."""


@jit
def propagate(
    families: Families,
    question: Question,
    tables: Floats,
    log_priors: Floats,
    codes: Ints,
    most_cells: int,
    log_evidence: Floats,
    answers: Floats,
) -> tuple[int, bool]:
    """Mix these lanes' answers into those of any earlier lanes, row by row.

    ``tables`` has shape (n_cells, n_lanes), ``log_priors`` (n_lanes,) and ``codes`` (n_rows,
    n_nodes). ``log_evidence``, of shape (n_rows,), and ``answers`` change in place. A row of
    ``answers`` is the joint table of the kept nodes or, without any, has a place for every state.

    The result is the number of rows done, and whether the next would need over ``most_cells``.
    """
    n_nodes, n_lanes, n_steps = codes.shape[1], len(log_priors), 0
    plan, space = new_plan(question, n_nodes), _new_workspace(n_nodes, n_lanes)
    shares = np.empty((1, n_lanes))[0]
    for row in range(len(codes)):
        if n_steps > _CELLS_BETWEEN_PAUSES:
            return row, False
        n_buckets, n_cells = arrange(families, question, codes[row], plan, most_cells)
        if n_cells > most_cells:
            return row, True
        if n_cells > len(space.addresses):
            space = _new_workspace(n_cells, n_lanes)
        sequence = plan.sequence[:n_buckets]
        n_steps += (n_cells + n_nodes) * n_lanes

        of_these = _collect(
            families, question, tables, log_priors, codes[row], plan, sequence, space, shares
        )
        if of_these == -np.inf:
            continue

        # P(evidence) is the sum over the earlier lanes and these. Each side counts by its share.
        of_earlier = log_evidence[row]
        total = max(of_these, of_earlier) + math.log1p(math.exp(-abs(of_these - of_earlier)))
        log_evidence[row] = total
        earlier_share, own_share = math.exp(of_earlier - total), math.exp(of_these - total)
        for place in range(answers.shape[1]):
            answers[row, place] *= earlier_share
        for lane in range(n_lanes):
            shares[lane] *= own_share
        _distribute(families.sizes, question, plan, sequence, space, shares, answers[row])
    return len(codes), False


@jit
def draw(
    families: Families,
    question: Question,
    tables: Floats,
    log_priors: Floats,
    codes: Ints,
    uniforms: Floats,
    drawn: Ints,
) -> None:
    """Draw rows from these lanes, given the one row of evidence in ``codes``, which must fit.

    ``uniforms`` has shape (n_wanted, n_nodes + 1). ``drawn``, (n_wanted, n_nodes), is filled.
    """
    n_nodes, sizes = len(codes), families.sizes
    plan = new_plan(question, n_nodes)
    n_buckets, n_cells = arrange(families, question, codes, plan, UNKNOWN)
    sequence = plan.sequence[:n_buckets]
    space, shares = _new_workspace(n_cells, len(log_priors)), np.empty((1, len(log_priors)))
    _collect(families, question, tables, log_priors, codes, plan, sequence, space, shares[0])
    for row in range(len(drawn)):
        # Draw the lane. The slice has the type of the other weights, so _pick compiles once.
        lane, states = _pick(shares[0, ::1], uniforms[row, n_nodes]), drawn[row]
        for node in range(n_nodes):
            states[node] = max(codes[node], 0)
        # Draw each bucket's node given its separator, last bucket first, without the known bucket.
        for node in sequence[:0:-1]:
            cell, stride = plan.starts[node], 1
            for member in plan.scopes[node, : plan.widths[node]]:
                cell += stride * states[member]
                stride *= sizes[member]
            weights = space.products[cell : cell + sizes[node], lane]
            states[node] = _pick(weights, uniforms[row, node])
        # Draw the nodes with no evidence below them from their own tables, parents first.
        for node in question.upwards[::-1]:
            if not plan.matters[node]:
                cell = _first_cell(families, node, states)
                states[node] = _pick(tables[cell : cell + sizes[node], lane], uniforms[row, node])


@inner
def _pick(weights: Floats, uniform: float) -> int:
    """Choose a position in proportion to its weight, and never one of weight 0."""
    remaining, chosen = 0.0, 0
    for weight in weights:
        remaining += uniform * weight
    for place in range(len(weights)):
        if weights[place] > 0 and remaining >= 0:
            remaining -= weights[place]
            chosen = place
    return chosen


@jit
def _new_workspace(n_cells: int, n_lanes: int) -> _Workspace:
    # Every array is allocated with two axes, since each further kind takes long to compile.
    products, spare = np.empty((2 * n_cells, n_lanes)), np.empty((2 * n_cells, n_lanes))
    return _Workspace(products, spare, np.empty((1, n_cells), dtype=np.int64)[0])


@inner
def _collect(
    families: Families,
    question: Question,
    tables: Floats,
    log_priors: Floats,
    codes: Ints,
    plan: Plan,
    sequence: Ints,
    space: _Workspace,
    shares: Floats,
) -> float:
    """Fill the buckets and sum each into its parent.

    The result is ln P(evidence, these lanes), and ``shares`` gets each lane's share of that.
    """
    n_nodes, n_lanes = len(codes), len(shares)
    log_masses, largest = shares, -np.inf
    for lane in range(n_lanes):
        log_masses[lane] = log_priors[lane]
    # The known bucket goes first and alone, since a given class rules most of a mixture out.
    for is_known in (True, False):
        buckets = sequence[:1] if is_known else sequence[1:]
        for bucket in buckets:
            for cell in range(plan.starts[bucket], plan.starts[bucket] + plan.sizes[bucket]):
                for lane in range(n_lanes):
                    space.products[cell, lane] = 1.0
        for node in range(n_nodes):
            if plan.matters[node] and (plan.homes[node] == n_nodes) == is_known:
                _multiply_by_table(families, question, tables, codes, plan, space, node)
        for bucket in buckets:
            _sum_out(families.sizes, plan, space, bucket, log_masses)
        largest = -np.inf
        for log_mass in log_masses:
            largest = max(largest, log_mass)
        if largest == -np.inf:
            return largest

    # The shares are the softmax of ln P(evidence, lane).
    total = 0.0
    for lane in range(n_lanes):
        shares[lane] = math.exp(log_masses[lane] - largest)
        total += shares[lane]
    for lane in range(n_lanes):
        shares[lane] /= total
    return largest + math.log(total)


@inner
def _multiply_by_table(
    families: Families,
    question: Question,
    tables: Floats,
    codes: Ints,
    plan: Plan,
    space: _Workspace,
    node: int,
) -> None:
    """Multiply a node's table, and any likelihoods of its states, into its home bucket."""
    home, products = plan.homes[node], space.products
    for at in range(families.starts[node], families.starts[node + 1]):
        plan.strides[families.members[at]] = families.strides[at]
    locate_factor(families.sizes, plan, home, _first_cell(families, node, codes), space.addresses)
    for at in range(families.starts[node], families.starts[node + 1]):
        plan.strides[families.members[at]] = 0
    _multiply(plan, space, home, tables)
    if codes[node] == PARTLY_KNOWN:
        for cell in range(plan.sizes[home]):
            # The node varies fastest in its own table.
            state = (space.addresses[cell] - families.offsets[node]) % families.sizes[node]
            likelihood = question.likelihoods[question.state_starts[node] + state]
            for lane in range(products.shape[1]):
                products[plan.starts[home] + cell, lane] *= likelihood


@inner
def _first_cell(families: Families, node: int, codes: Ints) -> int:
    """Find a row's cell in a node's table, with any unknown member in its first state."""
    return locate_row(families, node, NO_NODE, codes[:, None], 0)[0] & (UNKNOWN - 1)


@inner
def _multiply(plan: Plan, space: _Workspace, bucket: int, factor: Floats) -> None:
    """Multiply a bucket by a factor's cells at the addresses. Tiny products move to logarithms."""
    products, logs, addresses = space
    first, size = plan.starts[bucket], plan.sizes[bucket]
    is_small = False
    for cell in range(size):
        own, source = products[first + cell], factor[addresses[cell]]
        for lane in range(len(own)):
            product = own[lane] * source[lane]
            own[lane] = product
            is_small |= (product > 0) & (product < _LEAST_PRODUCT)
    if is_small:
        for cell in range(first, first + size):
            for lane in range(products.shape[1]):
                earlier = logs[cell, lane] if plan.has_logs[bucket] else 0.0
                logs[cell, lane] = earlier + math.log(products[cell, lane])
                products[cell, lane] = 1.0
        plan.has_logs[bucket] = True


@inner
def _sum_out(sizes: Ints, plan: Plan, space: _Workspace, bucket: int, log_scales: Floats) -> None:
    """Sum a bucket over its node, and multiply its parent, or else the scales, by the sums."""
    products, logs, n_lanes = space.products, space.spare, len(log_scales)
    first, size, n_states = plan.starts[bucket], plan.sizes[bucket], plan.own_sizes[bucket]

    # Bring any logarithms back, as products relative to the lane's largest.
    if plan.has_logs[bucket]:
        for lane in range(n_lanes):
            largest = -np.inf
            for cell in range(first, first + size):
                logs[cell, lane] += math.log(products[cell, lane])
                largest = max(largest, logs[cell, lane])
            log_scales[lane] += largest
            for cell in range(first, first + size):
                if largest == -np.inf:
                    products[cell, lane] = 0.0
                else:
                    products[cell, lane] = math.exp(logs[cell, lane] - largest)

    # Sum over the node's states, for each configuration of the separator.
    for given in range(size // n_states):
        sums = products[first + size + given]
        for lane in range(n_lanes):
            sums[lane] = 0.0
        for cell in range(first + given * n_states, first + (given + 1) * n_states):
            for lane in range(n_lanes):
                sums[lane] += products[cell, lane]

    # Send the sums on.
    if plan.parents[bucket] == NO_NODE:
        for lane in range(n_lanes):
            log_scales[lane] += math.log(products[first + size, lane])
    else:
        locate_sums(sizes, plan, bucket, space.addresses)
        _multiply(plan, space, plan.parents[bucket], products)


@inner
def _distribute(
    sizes: Ints,
    question: Question,
    plan: Plan,
    sequence: Ints,
    space: _Workspace,
    shares: Floats,
    answer: Floats,
) -> None:
    """Turn the buckets into posteriors, last one first, and add their marginals to ``answer``."""
    products, spare, addresses = space
    n_lanes = len(shares)
    for bucket in sequence[::-1]:
        if not plan.is_revisited[bucket]:
            continue
        first, size, n_states = plan.starts[bucket], plan.sizes[bucket], plan.own_sizes[bucket]
        parent, first_sum, n_sums = plan.parents[bucket], first + size, size // n_states

        # Beside the sums goes the separator's posterior, summed from that of the parent.
        if parent == NO_NODE:
            for lane in range(n_lanes):
                spare[first_sum, lane] = shares[lane]
        else:
            for cell in range(first_sum, first_sum + n_sums):
                for lane in range(n_lanes):
                    spare[cell, lane] = 0.0
            locate_sums(sizes, plan, bucket, addresses)
            for cell in range(plan.sizes[parent]):
                posterior, source = spare[addresses[cell]], products[plan.starts[parent] + cell]
                for lane in range(n_lanes):
                    posterior[lane] += source[lane]

        # P(node, separator | evidence) = product × P(separator | evidence) / sum
        for cell in range(first_sum, first_sum + n_sums):
            for lane in range(n_lanes):
                spare[cell, lane] /= max(products[cell, lane], 1e-300)
        place = 0 if len(question.kept) else question.state_starts[bucket]
        by_lane = spare[first]
        for state in range(n_states):
            for lane in range(n_lanes):
                by_lane[lane] = 0.0
            for given in range(n_sums):
                own, ratios = products[first + given * n_states + state], spare[first_sum + given]
                for lane in range(n_lanes):
                    own[lane] *= ratios[lane]
                    by_lane[lane] += own[lane]
            # The answer is the sum over the separator and the lanes.
            total = 0.0
            for lane in range(n_lanes):
                total += by_lane[lane]
            answer[place + state] += total
