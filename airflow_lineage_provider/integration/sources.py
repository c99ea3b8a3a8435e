"""All that tells what a running task read and wrote. Every source is merged, and one that fails costs only itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import attrs

from airflow_lineage_provider.integration import foreign, hooks
from airflow_lineage_provider.integration.declarations import Declarations
from airflow_lineage_provider.integration.extractors import Extracted, Extraction
from airflow_lineage_provider.integration.places import Places
from airflow_lineage_provider.integration.safety import describe, warn
from airflow_lineage_provider.model import Facets, Gap, Lineage, Query, merge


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
        self.places = Places()
        self.declarations = Declarations(ti, context, self.places)
        self.added: list[Findings] = []
        """What the task's own code has reported."""
        self._ti = ti
        self._collected = hooks.Collected()
        self._extraction = Extraction(ti)
        self._extracted: list[Query] = []

    def everything(self, state: str) -> Findings:
        answers = [_or_gap("an extractor's answer", self._answer, each) for each in self._extraction.run(state)]
        self._extracted = [query for answer in answers for query in answer.queries]
        return Findings.union(*answers, self.witnessed())

    def witnessed(self) -> Findings:
        """All but what extractors say, which another process can ask again."""
        declared = _or_gap("inlets and outlets", lambda: Findings(self.declarations.lineage()))
        return Findings.union(_or_gap("what hooks reported", self._hooked), *self.added, declared)

    def statements(self) -> list[hooks.Statement]:
        """The SQL that hooks ran, but for the operator's own, which an extractor has given."""
        return self._split_statements()[0]

    def _split_statements(self) -> tuple[list[hooks.Statement], list[hooks.Statement]]:
        others: list[hooks.Statement] = []
        operators: list[hooks.Statement] = []
        for statement in self._collected.statements(self.places):
            (operators if self._is_operators(statement) else others).append(statement)
        return others, operators

    def _is_operators(self, statement: hooks.Statement) -> bool:
        held = any(statement.hook is value for value in vars(self._ti.task).values()) if self._extracted else False
        return held and any(query.into or statement.is_part_of(query.text) for query in self._extracted)

    def _answer(self, extracted: Extracted) -> Findings:
        lineage = self.declarations.lineage_of(extracted.inlets, extracted.outlets, expected=True)
        facets = map(foreign.plain_facets, (extracted.run_facets, extracted.job_facets))
        return Findings(merge(lineage, Lineage(gaps=tuple(extracted.gaps))), tuple(extracted.queries), *facets)

    def _hooked(self) -> Findings:
        statements, operators = self._split_statements()
        assets = self.declarations.lineage_of(*map(self._collected.assets, ("inputs", "outputs")))
        gaps = Lineage(gaps=(*self._collected.gaps(), *hooks.doubts(statements)))
        own = [each for each in operators if each.query_id]
        return Findings(
            merge(assets, *(statement.files for statement in statements), gaps),
            tuple(statement.query for statement in statements),
            own[0].facets() if len(own) == 1 else {},
        )


def _or_gap(what: str, find: Callable[..., Findings], *arguments: object) -> Findings:
    try:
        return find(*arguments)
    except Exception as error:
        warn(reason := f"Could not read {what}: {describe(error)}")
        return Findings(Lineage(gaps=(Gap(reason),)))
