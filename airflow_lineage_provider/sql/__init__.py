"""SQL text to table and column lineage."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import sqlglot
from sqlglot import exp

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import Gap, Lineage, merge


@attrs.frozen
class Analysis:
    lineage: Lineage

    def to_dict(self) -> dict[str, Any]:
        return {
            "inputs": sorted(map(str, self.lineage.inputs)),
            "outputs": sorted(map(str, self.lineage.outputs)),
            "errors": [gap.reason for gap in self.lineage.gaps],
            "columns": [],
        }


def analyze(
    sql: str | Sequence[str],
    dialect: str | None = None,
    default_database: str | None = None,
    default_schema: str | None = None,
    schemas: Any = None,
    *,
    namespace: str = "",
) -> Analysis:
    platform = naming.platform(namespace, dialect)
    parts = []
    for text in [sql] if isinstance(sql, str) else sql:
        try:
            trees = sqlglot.parse(text, dialect)
        except sqlglot.errors.SqlglotError:
            parts.append(Lineage(gaps=(Gap("The statement could not be parsed"),)))
            continue
        for tree in filter(None, trees):
            target = None if isinstance(tree, exp.Query) else tree.find(exp.Table)
            ctes = {cte.alias for cte in tree.find_all(exp.CTE)}
            inputs, outputs = set(), set()
            for table in tree.find_all(exp.Table):
                if table.name and table.name not in ctes:
                    name = [platform.fold(part.name, part.args.get("quoted", False)) for part in table.parts]
                    dataset = naming.table(namespace, name, default_database, default_schema)
                    (outputs if table is target else inputs).add(dataset)
            sources = dict.fromkeys(outputs, frozenset(inputs))
            parts.append(Lineage(inputs=frozenset(inputs), outputs=frozenset(outputs), sources=sources))
    return Analysis(merge(*parts))
