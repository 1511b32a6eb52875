"""Boxes and arrows for a network's graph, without Graphviz."""

import itertools
import math
from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from pymoo_bn.errors import TooLargeError
from pymoo_bn.network.model import BayesianNetwork
from pymoo_bn.network.structure import Edge, Structure
from pymoo_bn.plots.canvas import COLOURS, shortened
from pymoo_bn.plots.fonts import families_for, without_glyph_warnings
from pymoo_bn.plots.layers import place

MAX_DRAWN_NODES = 300

# Lengths are in points, which are also the units of the axes.
FONT_SIZE, SMALL_FONT_SIZE = 9, 8
NAME_HEIGHT = 18
_ROW_HEIGHT = 27
_COLUMN_GAP = 36
_MARGIN = 14
_CLASS_ARROW = 32

Point = tuple[float, float]


class Boxes:
    """How the nodes and arcs of a diagram look."""

    key = ""
    """A line of explanation under the picture."""

    def size(self, name: str) -> Point:
        return text_width(shortened(name)) + 16, NAME_HEIGHT

    def draw(self, axes: Axes, name: str, left_middle: Point, width: float) -> None:
        raise NotImplementedError

    def arc_width(self, arc: Edge) -> float:
        return 0.9


def diagram(
    network: BayesianNetwork, structure: Structure, boxes_of: Callable[[BayesianNetwork], Boxes]
) -> Figure:
    """Draw a network's arcs, or those between some of its nodes, with parents to the left."""
    target = network.target
    if len(structure.nodes) > MAX_DRAWN_NODES:
        raise TooLargeError(
            f"The network has {len(structure.nodes):,} nodes, and a picture takes up to "
            f"{MAX_DRAWN_NODES}. Export it as DOT for Graphviz."
        )
    hubs = [target, *(name for name in network.hidden if name in structure.nodes)]
    boxes = boxes_of(network)
    sizes = {node: boxes.size(node) for node in {*structure.nodes, *hubs}}
    attributes = [node for node in structure.nodes if node not in hubs]
    others = [edge for edge in structure.edges if edge[0] not in hubs]
    n_hub_arcs = len(hubs) * len(attributes) + math.comb(len(hubs), 2)
    framed = (
        bool(attributes and (others or hubs[1:]))
        and len(structure.edges) - len(others) == n_hub_arcs
    )
    if framed:
        structure = Structure(others, attributes)
    heights = {node: 1 + (sizes[node][1] - NAME_HEIGHT) / _ROW_HEIGHT for node in structure.nodes}
    placement = place(structure, heights)

    widths = [0.0] * (max(placement.column.values()) + 1)
    for node, column in placement.column.items():
        widths[column] = max(widths[column], sizes[node][0])
    last_row = max(
        [row + (heights[node] - 1) / 2 for node, row in placement.row.items()]
        + list(itertools.chain(*placement.routes.values()))
    )
    gap = _COLUMN_GAP + 2 * last_row / max(heights.values())  # Steep arcs need more room.
    band = max(sizes[hub][1] for hub in hubs) + _CLASS_ARROW
    inset, top, least_width = _MARGIN, _MARGIN + NAME_HEIGHT / 2, 0.0
    if framed:  # The frame has a margin of its own, and the hubs stand in a band above it.
        inset = 2 * _MARGIN
        top = inset + band + NAME_HEIGHT / 2
        hubs_width = sum(sizes[hub][0] + _COLUMN_GAP for hub in hubs) - _COLUMN_GAP
        least_width = inset + hubs_width + text_width(_caption(hubs)) + 16
    lefts = list(itertools.accumulate((width + gap for width in widths), initial=inset))
    width = max(lefts[-1] - gap, least_width) + inset
    height = top + last_row * _ROW_HEIGHT + NAME_HEIGHT / 2 + inset

    full_width = max(width, text_width(boxes.key, SMALL_FONT_SIZE) + 2 * _MARGIN)
    full_height = height + _MARGIN if boxes.key else height
    figure = Figure(figsize=(full_width / 72, full_height / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, full_width), ylim=(full_height, 0))
    axes.set_axis_off()
    if framed:
        _draw_frame(axes, boxes, hubs, band, (width, height))
    for (parent, child), route in placement.routes.items():
        passed = [placement.row[parent], *route, placement.row[child]]
        stops = [
            (lefts[column], lefts[column] + widths[column], top + row * _ROW_HEIGHT)
            for column, row in enumerate(passed, placement.column[parent])
        ]
        colour = COLOURS[0] if parent == target else "0.3"
        _draw_arc(axes, stops, colour, boxes.arc_width((parent, child)))
    for node, column in placement.column.items():
        corner = (lefts[column], top + placement.row[node] * _ROW_HEIGHT)
        boxes.draw(axes, node, corner, widths[column])
    if boxes.key:
        axes.text(_MARGIN, height + 2, boxes.key, size=SMALL_FONT_SIZE, color="0.3", va="center")
    return figure


def text_width(text: str, size: float = FONT_SIZE) -> float:
    font = FontProperties(family=families_for(text)[0], size=size)
    with without_glyph_warnings():
        return text_to_path.get_text_width_height_descent(text, font, False)[0]


def draw_box(axes: Axes, corner: Point, size: Point, fill: str) -> None:
    shape = "round,pad=0,rounding_size=5"
    axes.add_patch(FancyBboxPatch(corner, *size, shape, fc=fill, ec="0.3", lw=0.8))


def draw_name(axes: Axes, name: str, left_middle: Point, width: float, fill: str | None) -> None:
    """Draw a name in a box. Without a ``fill``, it has the colours of the class."""
    x, y = left_middle
    draw_box(axes, (x, y - NAME_HEIGHT / 2), (width, NAME_HEIGHT), fill or COLOURS[0])
    style = {"size": FONT_SIZE, "color": "black" if fill else "white", "parse_math": False}
    axes.text(x + width / 2, y, shortened(name), style, ha="center", va="center")


def _draw_arc(
    axes: Axes, stops: list[tuple[float, float, float]], colour: str, width: float
) -> None:
    """Draw an arc through each column's (left, right, y): level inside one, curved between two."""
    points, codes = [(stops[0][1], stops[0][2])], [Path.MOVETO]
    for (_, start, y_start), (end, through, y_end) in itertools.pairwise(stops):
        is_last = end == stops[-1][0]
        bend_end = end - 8 if is_last else end  # The arrow's head needs a level stretch.
        middle = (start + bend_end) / 2
        points += [(middle, y_start), (middle, y_end), (bend_end, y_end)]
        points.append((end if is_last else through, y_end))
        codes += [Path.CURVE4] * 3 + [Path.LINETO]
    axes.add_patch(_arrow(Path(points, codes), colour, width))


def _caption(hubs: list[str]) -> str:
    return (
        "parents of every node in the frame" if hubs[1:] else "a parent of every node in the frame"
    )


def _draw_frame(axes: Axes, boxes: Boxes, hubs: list[str], band: float, corner: Point) -> None:
    """Draw the class and any hidden nodes, each with one arrow to a frame for the attributes."""
    frame_top, middle = _MARGIN + band, _MARGIN + (band - _CLASS_ARROW) / 2
    size = (corner[0] - 2 * _MARGIN, corner[1] - frame_top - _MARGIN)
    shape = "round,pad=0,rounding_size=8"
    axes.add_patch(FancyBboxPatch((_MARGIN, frame_top), *size, shape, fc="#f1f7fb", ec=COLOURS[0]))
    left, first = 2.0 * _MARGIN, boxes.size(hubs[0])
    for place_in_row, hub in enumerate(hubs):
        (width, height), n_earlier = boxes.size(hub), len(axes.patches)
        boxes.draw(axes, hub, (left, middle), width)
        x = left + width / 2
        axes.add_patch(_arrow(Path([(x, middle + height / 2), (x, frame_top)]), COLOURS[0], 1.6))
        if place_in_row:
            axes.patches[n_earlier].set_linestyle("--")
            axes.add_patch(
                _arrow(Path([(left - _COLUMN_GAP, middle), (left, middle)]), COLOURS[0], 0.8)
            )
        if place_in_row == 2:
            start = (2 * _MARGIN + first[0] / 2, middle - first[1] / 2)
            points = [start, (start[0], 0), (left, -4), (x - width / 4, middle - height / 2)]
            axes.add_patch(_arrow(Path(points, [Path.MOVETO, *[Path.CURVE4] * 3]), COLOURS[0], 0.8))
        left += width + _COLUMN_GAP
    y = frame_top - _CLASS_ARROW / 2
    axes.text(x + 8, y, _caption(hubs), size=SMALL_FONT_SIZE, color=COLOURS[0], va="center")


def _arrow(path: Path, colour: str, width: float) -> FancyArrowPatch:
    return FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=9, color=colour, lw=width)
