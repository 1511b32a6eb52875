"""Writing a network's graph, without its tables, in Graphviz's DOT language."""

from pymoo_bn.network.formats.parts import Parts
from pymoo_bn.support.terminal import printable


def write(parts: Parts) -> str:
    layout, structure = parts.layout, parts.tables.structure
    lines = ["digraph classifier {", "  rankdir=LR;", "  node [shape=box, style=rounded];"]
    styles = {layout.target: "bold"} | dict.fromkeys(layout.hidden, "dashed")
    for name in structure.nodes:
        node = layout.index[name]
        style = f', style="rounded,{styles[node]}"' if node in styles else ""
        lines.append(f"  {_quoted(name)} [label={_label(name)}{style}];")
    for parent, child in structure.edges:
        style = " [color=gray]" if layout.index[parent] in styles else ""
        lines.append(f"  {_quoted(parent)} -> {_quoted(child)}{style};")
    return "\n".join([*lines, "}\n"])


def _quoted(text: str) -> str:
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _label(text: str) -> str:
    return _quoted(text.replace("&", "&amp;"))  # Graphviz expands entities in any label.
