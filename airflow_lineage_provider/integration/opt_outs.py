"""The official provider's ways to keep a DAG or a task from the backend in the ``[openlineage]`` options."""

import functools
import json
import re
from collections.abc import Mapping
from typing import Any

from airflow_lineage_provider.integration import official
from airflow_lineage_provider.integration.configuration import option
from airflow_lineage_provider.integration.switches import class_name, get_param, set_flag
from airflow_lineage_provider.settings import boolean

Rule = Mapping[str, Any]
"""An entry of ``[openlineage] emission_policy``. The older options are turned into these."""

_ENABLED = "_selective_enable_ol"


def enable_lineage[T](target: T) -> T:
    """Choose this DAG or task under ``[openlineage] selective_enable``, as the official function does."""
    for owner in (target, *getattr(target, "tasks", ())):
        set_flag(owner, _ENABLED)
    return target


def is_opted_out(dag_id: str, dag: Any, task: Any = None) -> bool:
    """Whether the ``[openlineage]`` options, or the DAG's author, switched events off for this DAG or task."""
    selective, rules = _policy()
    scope = {"dag_id": dag_id, **({"task_id": task.task_id, "operator": class_name(task)} if task else {})}
    specific = "emit_task_events" if task else "emit_dag_events"
    if selective:
        marked = [task] if task else [dag, *dag.tasks] if dag else []
        enabled = any(get_param(owner, _ENABLED) is True for owner in marked)
        rules = [_rule({}, False), *([_rule(scope, True)] if enabled else []), *rules]
    matching = [rule for rule in rules if _matches(rule, scope) and {"emit", specific} & rule["controls"].keys()]
    # The narrowest scope wins, and among equals the last.
    matching.sort(key=lambda rule: [key in rule["scope"] for key in ("task_id", "dag_id", "operator")])
    verdicts = [rule["controls"] for rule in matching]
    if not any(rule.get("locked") for rule in matching):
        verdicts += [get_param(owner, "_openlineage_emission_policy") or {} for owner in (dag, task) if owner]
    decided = [verdict.get(specific, verdict.get("emit")) for verdict in verdicts]
    return not next((emit for emit in reversed(decided) if emit is not None), True)


@functools.cache
def _policy() -> tuple[bool, list[Rule]]:
    """Whether ``selective_enable`` is on, and the rules."""
    rules = [_rule({"operator": name}, False) for name in official.listed("disabled_for_operators")]
    given = json.loads(option("openlineage", "emission_policy") or "[]")
    rules += [rule for rule in given if isinstance(rule, dict) and {"scope", "controls"} <= rule.keys()]
    return boolean(option("openlineage", "selective_enable") or "false"), rules


def _rule(scope: Mapping[str, str], emit: bool) -> Rule:
    return {"scope": scope, "controls": {"emit": emit}}


def _matches(rule: Rule, scope: Mapping[str, str]) -> bool:
    same = re.fullmatch if rule.get("match_mode") == "regex" else str.__eq__
    return all(key in scope and same(wanted, scope[key]) for key, wanted in rule["scope"].items())
