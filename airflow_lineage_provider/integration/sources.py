"""Merges every account of what a running task read and wrote. A source that fails becomes a gap."""

from collections.abc import Callable
from typing import Any

import attrs

from airflow_lineage_provider.integration import foreign, hooks
from airflow_lineage_provider.integration.declarations import Declarations
from airflow_lineage_provider.integration.engines import EngineLog
from airflow_lineage_provider.integration.extraction import Extraction
from airflow_lineage_provider.integration.extractors import Extracted
from airflow_lineage_provider.integration.places import Places
from airflow_lineage_provider.integration.safety import Problems, describe
from airflow_lineage_provider.integration.statements import Statement, session_gaps
from airflow_lineage_provider.model import Facets, Lineage, Query, merge


@attrs.frozen
class Findings:
    lineage: Lineage = attrs.field(factory=Lineage)
    queries: tuple[Query, ...] = ()
    run_facets: Facets = attrs.field(factory=dict)
    job_facets: Facets = attrs.field(factory=dict)

    @staticmethod
    def union(*parts: Findings) -> Findings:
        return Findings(
            merge(*(part.lineage for part in parts)),
            tuple(query for part in parts for query in part.queries),
            {name: facet for part in parts for name, facet in part.run_facets.items()},
            {name: facet for part in parts for name, facet in part.job_facets.items()},
        )

    def fields(self) -> dict[str, Any]:
        """As arguments of an observation."""
        return attrs.asdict(self, recurse=False)


class Sources:
    def __init__(self, ti: Any, context: Any) -> None:
        self._ti = ti
        self._problems = Problems()
        self.places = Places()
        self.declarations = Declarations(ti, context, self.places, self._problems)
        self.reported: list[Findings] = []
        """What the task's own code has reported."""
        self._collected = hooks.Collected()
        self.engine_log = EngineLog(self._collected.count_statements)
        self._extraction = Extraction(ti, self._problems)
        self._extracted_queries: list[Query] = []

    def everything(self, state: str) -> Findings:
        answers = [self._or_gap("an extractor's answer", self._from_extractor, a) for a in self._extraction.run(state)]
        self._extracted_queries = [query for answer in answers for query in answer.queries]
        return Findings.union(*answers, self.without_extractors())

    def without_extractors(self) -> Findings:
        """What only this process knows. Another can ask the extractors again."""
        declared = self._or_gap("inlets and outlets", lambda: Findings(self.declarations.lineage()))
        from_hooks = self._or_gap("what hooks reported", self._from_hooks)
        return Findings.union(from_hooks, *self.reported, declared, Findings(Lineage(gaps=self._problems.gaps)))

    def statements(self) -> list[Statement]:
        """The SQL that hooks and engines ran, but for the operator's own, which an extractor has given."""
        return self._split_statements()[0]

    def _split_statements(self) -> tuple[list[Statement], list[Statement]]:
        """Those that no extractor gave, and those that one did."""
        others: list[Statement] = []
        extracted: list[Statement] = []
        script = "\n;".join(query.text for query in self._extracted_queries)
        for statement in self.engine_log.among(self._collected.statements(self.places)):
            (extracted if self._was_extracted(statement, script) else others).append(statement)
        return others, extracted

    def _was_extracted(self, statement: Statement, script: str) -> bool:
        if not (queries := self._extracted_queries):
            return False
        if statement.hook and any(statement.hook is value for value in vars(self._ti.task).values()):
            return statement.is_part_of(script) or any(query.into for query in queries)
        return attrs.evolve(statement.query, session=None, rows=None) in queries  # a sensor keeps no hook

    def _from_extractor(self, extracted: Extracted) -> Findings:
        lineage = self.declarations.lineage_of(extracted.inlets, extracted.outlets)
        facets = map(foreign.plain_facets, (extracted.run_facets, extracted.job_facets))
        return Findings(merge(lineage, Lineage(gaps=tuple(extracted.gaps))), tuple(extracted.queries), *facets)

    def _from_hooks(self) -> Findings:
        statements, extracted = self._split_statements()
        inputs, outputs = map(self._collected.assets, ("inputs", "outputs"))
        assets = self.declarations.lineage_of(inputs, outputs, ignore_unknown=True)
        gaps = Lineage(gaps=(*self._collected.gaps(), *self.engine_log.gaps(), *session_gaps(statements)))
        with_ids = [statement for statement in extracted if statement.query_id]
        return Findings(
            merge(assets, *(statement.files for statement in statements), gaps),
            tuple(statement.query for statement in statements),
            with_ids[0].facets() if len(with_ids) == 1 else {},
        )

    def _or_gap(self, what: str, find: Callable[..., Findings], *arguments: object) -> Findings:
        try:
            return find(*arguments)
        except Exception as error:
            self._problems.note(f"Could not read {what}: {describe(error)}")
            return Findings()
