"""A SELECT whose rows were carried to a table that its own database cannot name, analysed through a stand-in."""

from __future__ import annotations

import attrs

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import Column, DatasetId, Lineage, Query, Schema, SchemaLookup

_STAND_IN = "lineage_provider_stand_in"


@attrs.frozen
class Transfer:
    query: Query
    table: DatasetId
    schemas: SchemaLookup

    def statement(self) -> str:
        if self.query.into_columns is None:
            return f"CREATE TABLE {_STAND_IN} AS\n{self.query.text}"
        listed = ", ".join(f"{_STAND_IN}{position}" for position in range(len(self.query.into_columns)))
        return f"INSERT INTO {_STAND_IN} {listed and f'({listed})'}\n{self.query.text}"

    def schema(self, dataset: DatasetId) -> Schema | None:
        real = self._real(dataset)
        return None if real != dataset and self.query.into_columns else self.schemas.schema(real)

    def restored(self, lineage: Lineage) -> Lineage:
        """Put the real table and its own spelling of its columns in the stand-in's place."""
        platform = naming.platform(self.table.namespace)
        known = self.schemas.schema(self.table)
        names = {field.name.lower(): field.name for field in known.fields} if known else {}
        for position, name in enumerate(self.query.into_columns or ()):
            names[f"{_STAND_IN}{position}"] = naming.column(platform, name)

        def target(column: Column) -> Column:
            return Column(self.table, names.get(column.name.lower()) or platform.fold(column.name, column=True))

        lineage = lineage.renamed(self._real)
        edges = frozenset(attrs.evolve(edge, target=target(edge.target)) for edge in lineage.edges)
        gaps = tuple(attrs.evolve(gap, reason=gap.reason.replace(_STAND_IN, self.table.name)) for gap in lineage.gaps)
        return attrs.evolve(lineage, edges=edges, gaps=gaps, schemas={}, changes={})  # the job may only have appended

    def _real(self, dataset: DatasetId) -> DatasetId:
        return self.table if dataset.name.lower().endswith(_STAND_IN) else dataset
