"""One try of a task, as seen from inside its own process."""

import base64
import collections
import contextlib
import functools
import threading
import time
from collections.abc import Iterable
from typing import Any

import attrs
import msgspec
from airflow.sdk import get_current_context

from airflow_lineage_provider.datasets import Dataset
from airflow_lineage_provider.integration import (
    before_success,
    engines,
    handoff,
    identity,
    inheritance,
    running,
    switches,
    xcoms,
)
from airflow_lineage_provider.integration.declarations import Declarations
from airflow_lineage_provider.integration.safety import guarded
from airflow_lineage_provider.integration.sources import Findings, Sources
from airflow_lineage_provider.integration.statements import with_sessions
from airflow_lineage_provider.integration.subjects import Subject, task_subject
from airflow_lineage_provider.model import Gap, Lineage, Observation, Query, merge

_TOO_QUICK_TO_BE_MARKED = 2
"""A task that succeeds within this many seconds does not ask Airflow whether someone changed its state."""

_UNCOMMITTED = Gap("This statement ran, but its task then failed, so it may have been rolled back")


class Attempt:
    def __init__(self, ti: Any) -> None:
        self.ti = ti
        self.context = _context_of(ti)
        self.sources = Sources(ti, self.context)
        self.recording = not (switches.is_disabled(ti.task.dag, ti.task) or switches.has_disabled_class(ti.task))
        self.inherited_from = False
        self.manual_queries: list[Findings] = []
        """What ``emit_query_lineage`` reported: other runs' lineage, but still for downstream tasks to inherit."""
        self._began = time.monotonic()
        self._counts: collections.Counter[str] = collections.Counter()
        self._lock = threading.Lock()
        self._deferred_before = False

    @property
    def declarations(self) -> Declarations:
        return self.sources.declarations

    @functools.cached_property
    def subject(self) -> Subject:
        looped = getattr(self.ti, "loop", None) is not None
        return task_subject(self.context["dag_run"], self.ti, self.ti.task, looped=looped)

    def add(self, lineage: Lineage, queries: Iterable[Query] = ()) -> None:
        self.sources.reported.append(Findings(lineage, tuple(queries)))

    def child_name(self, kind: str) -> str:
        with self._lock:
            self._counts[kind] += 1
            return f"{self.subject.run.job.name}.{kind}.{self._counts[kind]}"

    def start(self) -> None:
        """Runs again each time that the task resumes from a deferral or a reschedule."""
        self.declarations.resolve()
        self.inherited_from = inheritance.is_inherited_from(self.ti.task.dag.task_dict[self.ti.task_id])
        if self.inherited_from or self.declarations.aliased():
            before_success.install(self.ti.task)
        if not self.recording:
            return
        engines.watch()
        with guarded("recall what was seen before the task deferred"):
            self._restore_after_deferral()
        rescheduled = self.context.get("task_reschedule_count") and getattr(self.ti.task, "reschedule", False)
        if not (self._deferred_before or rescheduled):
            self._close_previous_try()
            # Not now: a START that is later than a close by hand would open the run again.
            started = identity.plain_time(self.ti.start_date)
            handoff.send(self.subject.observed("START", started, **self.sources.everything("running").fields()))

    def pass_on_outlets(self) -> None:
        """Called when the task's work has succeeded, at the last moment before downstream tasks can start."""
        self.declarations.attach_to_aliases()
        if self.inherited_from:
            parts = [self.sources.everything("running"), *self.manual_queries] if self.recording else []
            found = Findings.union(*parts)
            outlets = [outlet for outlet in self.declarations.current("outlets") if isinstance(outlet, Dataset)]
            inheritance.push_outlets(self.ti, outlets, found.lineage, found.queries)

    def close(self, state: str, error: BaseException | str | None) -> None:
        if not self.recording:
            return
        plain_success = state == "success" and not self._deferred_before
        found = self.sources.everything(state)
        self._send_statements(failed=state in ("failed", "up_for_retry"))
        if not plain_success or time.monotonic() - self._began > _TOO_QUICK_TO_BE_MARKED:
            state = self._state_to_report(state)
        if not state:
            return
        handoff.send(self.subject.ended(state, error=error, **found.fields()))
        if self.subject.sent_by_official and not self.subject.opted_out:
            self._send_what_official_misses(state, found)
        if not plain_success:
            with contextlib.suppress(Exception):  # Airflow 3.4 refuses it for a try that has been superseded
                self.ti.xcom_push(key=xcoms.CLOSED, value=self.subject.run.id)

    def pause(self, state: str) -> None:
        """The process ends but the run goes on, perhaps on another machine."""
        self._send_statements(failed=False)
        if state != "up_for_reschedule":  # which clears XCom, and starts the task's code afresh
            seen = self.subject.observed("RUNNING", **self.sources.without_extractors().fields())
            record = base64.b64encode(msgspec.msgpack.encode(handoff.redacted(seen))).decode()
            self.ti.xcom_push(key=xcoms.PAUSED, value={"record": record, "counts": dict(self._counts)})

    def _restore_after_deferral(self) -> None:
        if not getattr(self.ti._ti_context_from_server, "next_method", None):
            return
        if kept := self.ti.xcom_pull(task_ids=self.ti.task_id, key=xcoms.PAUSED, map_indexes=self.ti.map_index):
            self._deferred_before = True
            self._counts.update(kept["counts"])
            seen = msgspec.msgpack.decode(base64.b64decode(kept["record"]), type=Observation)
            self.sources.reported.append(Findings(seen.lineage, seen.queries, seen.run_facets, seen.job_facets))

    def _close_previous_try(self) -> None:
        """A try that is cleared while it waits, or killed on being cleared, just vanishes."""
        if (number := self.ti.try_number - 1) > 0 and getattr(self.ti, "loop", None) is None:
            run = identity.task_run_of(self.context["dag_run"], self.ti, looped=False, try_number=number)
            airflow_run = self.subject.airflow_run | {"tryNumber": number, "logUrl": None}
            handoff.send(attrs.evolve(self.subject, run=run, airflow_run=airflow_run).superseded())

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

    def _send_statements(self, *, failed: bool) -> None:
        """Hooks report a statement before they commit it, and do not say when it ran."""
        with guarded("report the hooks' SQL"):
            statements = self.sources.statements()
            for statement, queries in zip(statements, with_sessions(statements), strict=True):
                child = self.subject.query(self.child_name("query"), sent_by_official=self.subject.sent_by_official)
                observation = child.observed(
                    "FAIL" if failed else "COMPLETE",
                    started=identity.now(),
                    details={"rowCount": statement.query.rows},
                    lineage=merge(statement.files, Lineage(gaps=(_UNCOMMITTED,))) if failed else statement.files,
                    queries=queries,
                    run_facets=statement.facets(),
                )
                handoff.send(observation)

    def _send_what_official_misses(self, state: str, found: Findings) -> None:
        """The official provider reads declared datasets only if it finds no others, and knows none of our sources."""
        lineage, declared = found.lineage, self.declarations.lineage()
        has_methods = any(name.startswith("get_openlineage_facets") for name in dir(self.ti.task))
        more = (lineage.inputs, lineage.outputs, lineage.edges) != (declared.inputs, declared.outputs, declared.edges)
        if found.queries or more or (has_methods and (declared.inputs or declared.outputs)):
            child = self.subject.query(f"{self.subject.run.job.name}.lineage")
            whole = child.ended(state, started=identity.now(), lineage=lineage, queries=found.queries)
            handoff.send(attrs.evolve(whole, audience="borrowed"))


def attempt_of(ti: Any) -> Attempt:
    """The attempt for the task instance that this process runs, begun on first use."""
    if not running.attempt or running.attempt.ti is not ti:
        running.attempt = Attempt(ti)
        if running.attempt.recording:
            with guarded("reach the relay"):
                handoff.begin()
    return running.attempt


def _context_of(ti: Any) -> Any:
    with contextlib.suppress(RuntimeError):  # terminal listeners run outside it
        if (context := get_current_context())["ti"] is ti:
            return context
    return ti.get_template_context()
