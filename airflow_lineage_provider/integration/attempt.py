"""One try of a task, as seen from inside its own process."""

from __future__ import annotations

import base64
import collections
import contextlib
import functools
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import msgspec
from airflow.sdk import get_current_context

from airflow_lineage_provider.datasets import Dataset
from airflow_lineage_provider.integration import (
    foreign,
    handoff,
    hooks,
    identity,
    inheritance,
    running,
    switches,
    xcoms,
)
from airflow_lineage_provider.integration.declarations import SIDES, Declarations
from airflow_lineage_provider.integration.extractors import Extraction
from airflow_lineage_provider.integration.places import Places
from airflow_lineage_provider.integration.safety import guarded
from airflow_lineage_provider.integration.subjects import Subject, task_subject
from airflow_lineage_provider.integration.succession import before_success
from airflow_lineage_provider.model import Facets, Lineage, Observation, Query, merge

_QUICK = 2
"""Seconds within which nobody can have ended a task by hand, so that a quick one need not ask."""


@attrs.frozen
class Findings:
    """What has been learnt about a run from one source."""

    lineage: Lineage = attrs.field(factory=Lineage)
    queries: tuple[Query, ...] = ()
    run_facets: Facets = attrs.field(factory=dict)
    job_facets: Facets = attrs.field(factory=dict)

    @staticmethod
    def fields(parts: Sequence[Findings]) -> dict[str, Any]:
        """Their union, as the fields of an observation."""
        return {
            "lineage": merge(*(part.lineage for part in parts)),
            "queries": tuple(query for part in parts for query in part.queries),
            "run_facets": {name: facet for part in parts for name, facet in part.run_facets.items()},
            "job_facets": {name: facet for part in parts for name, facet in part.job_facets.items()},
        }


class Attempt:
    def __init__(self, ti: Any) -> None:
        self.ti = ti
        self.places = Places()
        self.recording = not (switches.is_disabled(ti.task.dag, ti.task) or switches.has_disabled_class(ti.task))
        self.added: list[Findings] = []
        self.manual_writes: list[Findings] = []
        """What ``emit_query_lineage`` reported: other runs' lineage, but still for heirs to inherit."""
        self.has_heirs = False
        self._began = time.monotonic()
        self._collected = hooks.Collected()
        self._extraction = Extraction(ti)
        self._counts: collections.Counter[str] = collections.Counter()
        self._lock = threading.Lock()
        self._bequest: dict[str, Any] | None = None
        self._deferred_before = False

    @functools.cached_property
    def context(self) -> Any:
        with contextlib.suppress(RuntimeError):  # terminal listeners run outside it
            if (context := get_current_context())["ti"] is self.ti:
                return context
        return self.ti.get_template_context()

    @functools.cached_property
    def declarations(self) -> Declarations:
        return Declarations(self.ti, self.context, self.places)

    @functools.cached_property
    def subject(self) -> Subject:
        looped = getattr(self.ti, "loop", None) is not None
        return task_subject(self.context["dag_run"], self.ti, self.ti.task, looped=looped)

    def add(self, lineage: Lineage, queries: Iterable[Query] = ()) -> None:
        self.added.append(Findings(lineage, tuple(queries)))

    def child_name(self, kind: str) -> str:
        with self._lock:
            self._counts[kind] += 1
            return f"{self.subject.run.job.name}.{kind}.{self._counts[kind]}"

    def start(self) -> None:
        """Runs again each time that the task resumes from a deferral or a reschedule."""
        for side in SIDES:
            self.declarations.resolved(side)
        self.has_heirs = inheritance.has_heirs(self.ti.task.dag.task_dict[self.ti.task_id])
        if self.has_heirs or self.declarations.aliased():
            before_success(self.ti.task)
        if not self.recording:
            return
        with guarded("recall what was seen before the task deferred"):
            self._recall()
        if self._deferred_before or (
            self.context.get("task_reschedule_count") and getattr(self.ti.task, "reschedule", 0)
        ):
            return
        if self.ti.try_number > 1 and getattr(self.ti, "loop", None) is None:  # a try that is cleared just vanishes
            last = identity.task_run_of(
                self.context["dag_run"], self.ti, looped=False, try_number=self.ti.try_number - 1
            )
            airflow_run = self.subject.airflow_run | {"tryNumber": self.ti.try_number - 1, "logUrl": None}
            subject = attrs.evolve(self.subject, run=last, airflow_run=airflow_run)
            handoff.send(subject.ended("cleared", from_outside=True, only_if_open=True))
        handoff.send(self.subject.observed("START", **Findings.fields(self._findings("running"))))

    def succeeding(self) -> None:
        """The last moment at which downstream tasks cannot yet have started."""
        self.declarations.announce()
        if not self.has_heirs:
            return
        found = Findings.fields([*self._findings("running"), *self.manual_writes] if self.recording else [])
        outlets = [outlet for outlet in self.declarations.current("outlets") if isinstance(outlet, Dataset)]
        bequest = inheritance.bequest(self.ti, outlets, found["lineage"], found["queries"])
        if bequest != self._bequest and bequest["datasets"]:
            self.ti.xcom_push(key=xcoms.OUTLETS, value=bequest)
            self._bequest = bequest

    def close(self, state: str, error: BaseException | str | None) -> None:
        if not self.recording:
            return
        plain_success = state == "success" and not self._deferred_before
        if not plain_success or time.monotonic() - self._began > _QUICK:
            state = self._state_to_report(state)
        self._send_statements()
        if not state:
            return
        fields = Findings.fields(self._findings(state))
        handoff.send(self.subject.ended(state, error=error, **fields))
        if self.subject.covered and not self.subject.opted_out:
            self._supplement(state, fields)
        if not plain_success:
            with contextlib.suppress(Exception):  # Airflow 3.4 refuses it for a try that has been superseded
                self.ti.xcom_push(key=xcoms.CLOSED, value=self.subject.run.id)

    def pause(self, state: str) -> None:
        """The process ends but the run goes on, perhaps on another machine."""
        if not self.recording:
            return
        self._send_statements()
        if state != "up_for_reschedule":  # which clears XCom, and starts the task's code afresh
            seen = self.subject.observed("RUNNING", **Findings.fields(self._findings(state, extracting=False)))
            record = base64.b64encode(msgspec.msgpack.encode(handoff.redacted(seen))).decode()
            self.ti.xcom_push(key=xcoms.PAUSED, value={"record": record, "counts": dict(self._counts)})

    def _recall(self) -> None:
        if not getattr(self.ti._ti_context_from_server, "next_method", None):
            return
        if kept := self.ti.xcom_pull(task_ids=self.ti.task_id, key=xcoms.PAUSED, map_indexes=self.ti.map_index):
            self._deferred_before = True
            self._counts.update(kept["counts"])
            seen = msgspec.msgpack.decode(base64.b64decode(kept["record"]), type=Observation)
            self.added.append(Findings(seen.lineage, seen.queries, seen.run_facets, seen.job_facets))

    def _state_to_report(self, state: str) -> str:
        """Empty if a server has ended the run already, as when someone marks a running task."""
        with contextlib.suppress(Exception):  # unable to ask, the task's own account stands
            known = xcoms.states(self.ti, [self.ti.task_id], self.ti.map_index).get(xcoms.state_key(self.ti))
            if known == "restarting":
                return "cleared"
            if known in ("success", "failed", "skipped") and (
                known != state or self.subject.run.id in xcoms.pull_all(self.ti, self.ti.task_id, xcoms.CLOSED)
            ):
                return ""
        return state

    def _findings(self, state: str, *, extracting: bool = True) -> list[Findings]:
        """Every source is merged. One that fails costs only itself."""
        found = []
        if extracting:
            for extracted in self._extraction.run(state):
                with guarded("read an extractor's answer"):
                    lineage = self.declarations.lineage_of(extracted.inlets, extracted.outlets)
                    facets = map(foreign.plain_facets, (extracted.run_facets, extracted.job_facets))
                    gaps = Lineage(gaps=tuple(extracted.gaps))
                    found.append(Findings(merge(lineage, gaps), tuple(extracted.queries), *facets))
        with guarded("read what hooks reported"):
            statements = self._statements()
            assets = self.declarations.lineage_of(*map(self._collected.assets, ("inputs", "outputs")))
            lineage = merge(assets, *(s.files for s in statements), Lineage(gaps=tuple(self._collected.gaps())))
            found.append(Findings(lineage, tuple(s.query for s in statements), self._own_query_id()))
        return [*found, *self.added, Findings(self.declarations.lineage())]

    def _statements(self, *, own: bool = False) -> list[hooks.Statement]:
        """An operator whose SQL an extractor gave would otherwise report it twice, through its own hooks too."""
        held = {id(value) for value in vars(self.ti.task).values()} if self._extraction.gave_queries else set()
        return [s for s in self._collected.statements(self.places) if (id(s.hook) in held) == own]

    def _own_query_id(self) -> Facets:
        own = [statement for statement in self._statements(own=True) if statement.query_id]
        return own[0].facets() if len(own) == 1 else {}

    def _send_statements(self) -> None:
        with guarded("report the hooks' SQL"):
            statements = self._statements()
            for position, statement in enumerate(statements):
                child = self.subject.query(self.child_name("query"), covered=self.subject.covered)
                handoff.send(
                    child.observed(
                        "COMPLETE",
                        started=identity.now(),
                        details={"rowCount": statement.query.rows},
                        lineage=statement.files,
                        queries=hooks.in_session(statements, position),
                        run_facets=statement.facets(),
                    )
                )

    def _supplement(self, state: str, fields: dict[str, Any]) -> None:
        """The official provider reports only the first source that it finds, so give its backend the whole."""
        lineage, declared = fields["lineage"], self.declarations.lineage()
        only_declared = not fields["queries"] and (lineage.inputs, lineage.outputs) == (
            declared.inputs,
            declared.outputs,
        )
        has_methods = any(name.startswith("get_openlineage_facets") for name in dir(self.ti.task))
        if not only_declared or ((lineage.inputs or lineage.outputs) and (has_methods or lineage.edges or self.added)):
            child = self.subject.query(f"{self.subject.run.job.name}.lineage")
            whole = child.ended(state, started=identity.now(), lineage=lineage, queries=fields["queries"])
            handoff.send(attrs.evolve(whole, audience="borrowed"))


def attempt_of(ti: Any) -> Attempt:
    """The attempt for the task instance that this process runs, begun on first use."""
    if not running.attempt or running.attempt.ti is not ti:
        running.attempt = Attempt(ti)
        if running.attempt.recording:
            with guarded("reach the relay"):
                handoff.begin()
    return running.attempt
