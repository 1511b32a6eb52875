"""The shape of a network with hidden nodes.

The class is the parent of ``subgroup``, and both are parents of ``profile``. Either hidden node may
be absent. These are the *hubs*: each is a parent of every attribute. The attributes form a forest.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from pymoo_bn.data.columns import unused_name
from pymoo_bn.data.variable import Variable
from pymoo_bn.errors import SettingError, StructureError, TooLargeError
from pymoo_bn.network.cells import NO_NODE
from pymoo_bn.network.inference.forest import Forest, build_forest
from pymoo_bn.network.layout import MAX_CELLS, Layout
from pymoo_bn.network.structure import Structure, without
from pymoo_bn.support.checks import listed, whole_number

ROLES = ("subgroup", "profile")
MAX_SUBGROUPS = 256


def hubs_of(layout: Layout) -> list[int | None]:
    """Return the nodes of the class, the subgroup and the profile, with None for an absent one."""
    by_role = {layout.variables[node].hidden: node for node in layout.hidden}
    return [layout.target, *map(by_role.get, ROLES)]


def hub_sizes(layout: Layout) -> tuple[int, int, int]:
    """Count the classes, the subgroups and the profiles, with 1 for an absent node."""
    sizes = [1 if hub is None else layout.variables[hub].size for hub in hubs_of(layout)]
    return sizes[0], sizes[1], sizes[2]


def forest_of(layout: Layout) -> Forest | None:
    """Find the attributes' forest, or return None if the network has another shape.

    Each attribute's family holds at most one parent, so its states are the attribute's own.
    """
    hubs, attributes = [hub for hub in hubs_of(layout) if hub is not None], layout.attributes
    if len(hubs) + len(attributes) != len(layout.variables) or layout.target in layout.hidden:
        return None
    for place, hub in enumerate(hubs):
        if set(layout.parents[hub]) != set(hubs[:place]):
            return None
    places = {node: place for place, node in enumerate(attributes)}
    families, hosts = [], []
    for node in attributes:
        parents = [parent for parent in layout.parents[node] if parent in places]
        has_all_hubs = len(layout.parents[node]) == len(parents) + len(hubs)
        if len(parents) > 1 or not has_all_hubs:
            return None
        families.append((*parents, node))
        hosts.append(places[parents[0]] if parents else NO_NODE)
    sizes = [variable.size for variable in layout.variables]
    return build_forest(families, sizes, hosts, range(len(attributes))[::-1])


def require_forest(layout: Layout) -> Forest:
    """Find the attributes' forest, or refuse a structure that cannot take subgroups."""
    forest = forest_of(layout)
    if forest is not None:
        return forest
    message = (
        "Subgroups need the class as a parent of every attribute, and at most one more parent "
        "for each. Use the structure 'tan', 'tan-aic', 'tan-bic', 'tan-hc' or 'nb'."
    )
    without_class = [
        layout.variables[node].name
        for node in layout.attributes
        if layout.target not in layout.parents[node]
    ]
    if without_class:
        message += f" Add the class's arcs to {listed(without_class)}, or ignore those columns."
    raise StructureError(message)


def checked_subgroups(subgroups: Any, layout: Layout) -> int:
    """Check a number of subgroups in each class, and that the network would not be too large."""
    if isinstance(subgroups, str):
        raise SettingError(
            f"subgroups must be a whole number, not {subgroups!r}. The learner 'regularized' also "
            "takes 'auto'."
        )
    size = whole_number("subgroups", subgroups, 1)
    if size > MAX_SUBGROUPS or size * layout.n_cells > MAX_CELLS:
        raise TooLargeError(
            f"{size:,} subgroups in a class are too many: the limits are {MAX_SUBGROUPS}, and "
            f"{MAX_CELLS:,} cells where each takes {layout.n_cells:,}."
        )
    return size


def with_hidden(layout: Layout, sizes: Iterable[int], taken: Iterable[str]) -> Layout:
    """Add the hidden nodes that have more than one state, under names that are not ``taken``.

    ``sizes`` holds the number of subgroups in a class, and perhaps the number of profiles.
    """
    variables, edges = list(layout.variables), layout.structure.edges
    hubs, names = [variables[layout.target].name], [*layout.index, *taken]
    for role, size in zip(ROLES, sizes, strict=False):
        if size > 1:
            name = unused_name(role, names)
            edges += [(hub, name) for hub in hubs]
            edges += [(name, variables[node].name) for node in layout.attributes]
            variables.append(Variable(name, tuple(range(1, size + 1)), hidden=role))
            hubs.append(name)
    return Layout(variables, Structure(edges), hubs[0])


def with_fewer_profiles(layout: Layout, n_left: int) -> Layout:
    """Cut the node ``profile`` down to so many states, or drop it if one is left."""
    variables = [
        replace(variable, labels=variable.labels[:n_left])
        if variable.hidden == "profile"
        else variable
        for variable in layout.variables
    ]
    dropped = [v.name for v in variables if v.hidden == "profile" and n_left == 1]
    kept = [variable for variable in variables if variable.name not in dropped]
    return Layout(kept, without(layout.structure, dropped), variables[layout.target].name)


def without_hidden(structure: Structure, columns: Collection[str]) -> Structure:
    """Drop the nodes that ``with_hidden`` named, so that a network's arcs can be used again."""
    hidden = [name for name in structure.nodes if name.rstrip("_") in ROLES and name not in columns]
    return without(structure, hidden)
