"""Reads the files in ``cases/``. A case is:

    == dialect [database.schema]: what it shows
    given orders: id total          (a table's columns; "learned" in place of "given" for a schema from an earlier run)
    INSERT INTO ...                 (any number of lines)
    --> orders users => report      (all inputs => all outputs)
    --> spend <- orders.total       (all DIRECT edges; the table may be left out if there is one output)
    --> gap: part of the reason     (all gaps)

If any source has a subtype, as in ``orders.id:JOIN``, all do, and INDIRECT edges are listed too; ``!`` marks masking.
Letter case is ignored.
"""

import re
from pathlib import Path

import attrs

from airflow_lineage_provider.model import Field, Schema
from airflow_lineage_provider.sql import analyze


@attrs.define
class Case:
    title: str
    dialect: str | None
    defaults: list
    sql: str = ""
    schemas: dict = attrs.field(factory=dict)
    tables: tuple = ()
    edges: list = attrs.field(factory=list)
    gaps: list = attrs.field(factory=list)

    def schema(self, dataset):
        return self.schemas.get(dataset.name.lower())

    def analysis(self):
        return analyze(self.sql, self.dialect, *self.defaults, self).to_dict()

    def differences(self):
        found = self.analysis()
        inputs, outputs = (set(side.lower().split()) for side in self.tables)
        typed = any(re.search(r":[A-Z_]+!?$", source) for _, source in self.edges)
        prefix = f"{min(outputs)}." if len(outputs) == 1 else ""
        edges = {f"{prefix}{target} <- {source}".lower() for target, source in self.edges}
        actual = {
            f"{e['target']} <- {e['source']}{':' + e['subtype'] + '!' * ('masking' in e) if typed else ''}".lower()
            for e in found["columns"]
            if typed or e["type"] == "DIRECT"
        }
        differences = {
            "inputs": inputs ^ set(map(str.lower, found["inputs"])),
            "outputs": outputs ^ set(map(str.lower, found["outputs"])),
            "missing edges": edges - actual,
            "extra edges": actual - edges,
            "missing gaps": [gap for gap in self.gaps if not any(gap in error for error in found["errors"])],
            "extra gaps": [error for error in found["errors"] if not any(gap in error for gap in self.gaps)],
        }
        return {kind: sorted(items) for kind, items in differences.items() if items}


def _case(file, text):
    heading, *lines = text.strip().split("\n")
    dialect, defaults, title = re.fullmatch(r"(\w+) ?(\S*): (.*)", heading).groups()
    defaults = [part or None for part in defaults.partition(".")[::2]]
    case = Case(f"{file}: {dialect}: {title}", None if dialect == "any" else dialect, defaults)
    for line in lines:
        if schema := re.fullmatch(r"(given|learned) (\S+): (.*)", line):
            case.schemas[schema[2]] = Schema(tuple(map(Field, schema[3].split())), schema[1] == "learned")
        elif line.startswith("--> gap: "):
            case.gaps.append(line.removeprefix("--> gap: "))
        elif line.startswith("-->") and "<-" in line:
            for item in line[3:].split(";"):
                target, sources = item.split("<-")
                case.edges += [(target.strip(), source) for source in sources.split()]
        elif line.startswith("-->"):
            case.tables = line[3:].split("=>")
        else:
            case.sql += f"{line}\n"
    return case


CASES = [
    _case(path.stem, text)
    for path in sorted(Path(__file__).with_name("cases").glob("*.txt"))
    for text in re.split(r"(?m)^== ", path.read_text())[1:]
]
