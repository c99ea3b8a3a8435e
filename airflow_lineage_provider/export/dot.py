"""Lineage as a Graphviz graph."""

import html

from airflow_lineage_provider.export.diagram import Box, draw
from airflow_lineage_provider.model import Lineage
from airflow_lineage_provider.store import Graph


def render(subject: Graph | Lineage) -> str:
    diagram = draw(subject)
    ports = {part.id: f"{box.id}:{part.id}" for box in diagram.boxes for part in box.parts}
    lines = ["rankdir=LR", "node [shape=box]", *map(_box, diagram.boxes)]
    for arrow in diagram.arrows:
        looks = [f"label=<{_text(arrow.label)}>"] if arrow.label else []
        looks += ["style=dashed"] * arrow.dashed + ["dir=none"] * (not arrow.directed)
        ends = " -> ".join(ports.get(end, end) for end in (arrow.start, arrow.end))
        lines.append(f"{ends} [{', '.join(looks)}]" if looks else ends)
    return "digraph lineage {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _box(box: Box) -> str:
    if not box.parts:
        return f"{box.id} [label=<{_text(box.label)}>{', style=rounded' * box.is_job}]"
    rows = "".join(f'<tr><td port="{part.id}">{_text(part.label)}</td></tr>' for part in box.parts)
    title = f"<tr><td><b>{_text(box.label)}</b></td></tr>"
    return f'{box.id} [shape=plain, label=<<table border="0" cellborder="1" cellspacing="0">{title}{rows}</table>>]'


def _text(text: str) -> str:
    r"""Graphviz expands \N and the like even in an HTML label."""
    return html.escape(text or " ").replace("\\", "\\\\")
