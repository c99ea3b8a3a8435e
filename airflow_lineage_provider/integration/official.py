"""Living beside apache-airflow-providers-openlineage, and honouring what users told it."""

from __future__ import annotations

import contextlib
import functools
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from airflow_lineage_provider import naming
from airflow_lineage_provider.datasets import Dataset
from airflow_lineage_provider.integration.configuration import option, settings
from airflow_lineage_provider.integration.safety import warn
from airflow_lineage_provider.integration.switches import class_name, param
from airflow_lineage_provider.settings import boolean


def is_active() -> bool:
    plugin = sys.modules.get("airflow.providers.openlineage.plugins.openlineage")
    return bool(plugin and plugin.OpenLineageProviderPlugin.listeners)


def warn_of_double_sending() -> None:
    if is_active() and settings().transport:
        warn(
            "the official OpenLineage provider is active too. If [lineage_provider] transport names its backend, "
            "every run arrives there twice: remove that option, or set [openlineage] disabled."
        )


@contextlib.contextmanager
def handed(task: Any, current: Callable[[str], list[Any]]) -> Iterator[None]:
    """Show its listener the declared datasets, rendered, in the only form that it reads."""
    from openlineage.client import event_v2

    def converted(item: Any) -> Any:
        if not isinstance(item, Dataset):
            return item
        dataset = naming.rewrite(settings().rewrite_rules, item.id)
        return event_v2.Dataset(dataset.namespace, dataset.name)

    kept = task.inlets, task.outlets
    task.inlets, task.outlets = ([converted(item) for item in current(side)] for side in ("inlets", "outlets"))
    try:
        yield
    finally:
        task.inlets, task.outlets = kept


def silences(dag_id: str, dag: Any, task: Any = None) -> bool:
    """Whether the ``[openlineage]`` options, or the DAG's author, switched events off for this DAG or task."""
    selective, rules = _policy()
    scope = {"dag_id": dag_id, **({"task_id": task.task_id, "operator": class_name(task)} if task else {})}
    specific = "emit_task_events" if task else "emit_dag_events"
    if selective:
        marked = [task] if task else [dag, *dag.tasks] if dag else []
        enabled = any(param(owner, "_selective_enable_ol") is True for owner in marked)
        rules = [_rule({}, False), *([_rule(scope, True)] if enabled else []), *rules]
    matching = [rule for rule in rules if _matches(rule, scope) and {"emit", specific} & rule["controls"].keys()]
    # The narrowest scope wins, and among equals the last.
    matching.sort(key=lambda rule: [key in rule["scope"] for key in ("task_id", "dag_id", "operator")])
    verdicts = [rule["controls"] for rule in matching]
    if not any(rule.get("locked") for rule in matching):
        verdicts += [param(owner, "_openlineage_emission_policy") or {} for owner in (dag, task) if owner]
    decided = [verdict.get(specific, verdict.get("emit")) for verdict in verdicts]
    return not next((emit for emit in reversed(decided) if emit is not None), True)


@functools.cache
def _policy() -> tuple[bool, list[Mapping[str, Any]]]:
    operators = (option("openlineage", "disabled_for_operators") or "").split(";")
    rules = [_rule({"operator": name.strip()}, False) for name in operators if name.strip()]
    given = json.loads(option("openlineage", "emission_policy") or "[]")
    rules += [rule for rule in given if isinstance(rule, dict) and {"scope", "controls"} <= rule.keys()]
    return boolean(option("openlineage", "selective_enable") or "false"), rules


def _rule(scope: Mapping[str, str], emit: bool) -> Mapping[str, Any]:
    return {"scope": scope, "controls": {"emit": emit}}


def _matches(rule: Mapping[str, Any], scope: Mapping[str, str]) -> bool:
    same = re.fullmatch if rule.get("match_mode") == "regex" else str.__eq__
    return all(key in scope and same(wanted, scope[key]) for key, wanted in rule["scope"].items())
