"""Lineage as a Mermaid flowchart."""

import re

from airflow_lineage_provider.export.diagram import Box, draw
from airflow_lineage_provider.model import Lineage
from airflow_lineage_provider.store import Graph

_LINES = {(False, True): "-->", (True, True): "-.->", (True, False): "-.-"}  # by dashed and directed
# Mermaid reads Markdown and HTML even inside quotes, so all but plain words is written as a character code.
_SPECIAL = re.compile(r"[^\w ./,()-]|(?<![^\W_])_|_(?![^\W_])|^[- ]|(?<=\d)[.)](?= )")


def render(subject: Graph | Lineage) -> str:
    diagram = draw(subject)
    lines = [line for box in diagram.boxes for line in _box(box)]
    for arrow in diagram.arrows:
        label = f"|{_quoted(arrow.label)}|" if arrow.label else ""
        lines.append(f"{arrow.start} {_LINES[arrow.dashed, arrow.directed]}{label} {arrow.end}")
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _box(box: Box) -> list[str]:
    label = _quoted(box.label)
    if box.parts:
        return [f"subgraph {box.id}[{label}]", *(f"  {line}" for part in box.parts for line in _box(part)), "end"]
    return [f"{box.id}([{label}])" if box.is_job else f"{box.id}[{label}]"]


def _quoted(text: str) -> str:
    return '"' + _SPECIAL.sub(lambda match: f"#{ord(match[0])};", text or " ") + '"'
