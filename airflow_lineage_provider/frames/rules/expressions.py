"""``eval`` and ``query``, whose expressions are Python but for `quoted names` and @variables."""

import ast
import re
import textwrap
from collections.abc import Hashable

from airflow_lineage_provider.frames.rules.call import Call
from airflow_lineage_provider.frames.rules.rows import chosen
from airflow_lineage_provider.frames.tables import Table
from airflow_lineage_provider.frames.traces import FILTER, NOTHING, TRANSFORMATION, Trace, union

_SPECIAL = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`((?:[^`]|``)*)`|@""")
_VARIABLE, _QUOTED = "__variable_", "__quoted_"


def _parse(text: str) -> list[ast.stmt]:
    def respell(match: re.Match[str]) -> str:
        if match[2] is not None:
            return _QUOTED + match[2].replace("``", "`").encode().hex()
        return match[1] or _VARIABLE

    lines = (line.strip() for line in _SPECIAL.sub(respell, textwrap.dedent(text)).splitlines())
    return ast.parse("\n".join(lines)).body


def _label(name: str) -> str:
    return bytes.fromhex(name.removeprefix(_QUOTED)).decode() if name.startswith(_QUOTED) else name


def _read(call: Call, node: ast.AST, columns: dict[Hashable, Trace]) -> Trace:
    """What an expression reads."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.func.id.startswith(_VARIABLE):
        return union(_read(call, argument, columns) for argument in node.args)  # abs, log and the like
    base = node.value if isinstance(node, ast.Attribute) else node
    if not isinstance(base, ast.Name):
        return union(_read(call, child, columns) for child in ast.iter_child_nodes(node))
    if base.id.startswith(_VARIABLE):
        name = base.id.removeprefix(_VARIABLE)
        value = call.resolve(call.caller.value_of(name))
        if not isinstance(value, Table):
            return call.trace(value)
        column = value.columns.get(node.attr) if isinstance(node, ast.Attribute) and value.ndim == 2 else None
        return (value.values if column is None else column) | (value.rows - call.subject.rows) | call.matching(value)
    label = _label(base.id)
    if label in columns:
        return columns[label]
    if label == "index" or label.startswith("ilevel_"):
        return call.subject.keys
    return NOTHING if label in ("inf", "Inf") else call.subject.named(label)


def _usual(call: Call) -> bool:
    """Whether names mean what they do by default."""
    return not any(call.take(name) for name in ("local_dict", "global_dict", "resolvers", "level", "target"))


def evaluate(call: Call) -> Table | None:
    if not _usual(call):
        return None
    columns, lines, rest = dict(call.subject.columns), _parse(call.arguments["expr"]), call.rest()
    for line in lines:
        if not isinstance(line, ast.Assign | ast.Expr):
            return None
        trace = _read(call, line.value, columns) | rest
        trace = trace if isinstance(line.value, ast.Name) else trace.via(TRANSFORMATION)
        if isinstance(line, ast.Expr):
            return call.table([trace])
        columns[_label(ast.unparse(line.targets[0]))] = trace
    return call.table(columns[label] for label in call.labels)


def query(call: Call) -> Table | None:
    if not _usual(call):
        return None
    (line,) = _parse(call.arguments["expr"])
    return chosen(call, _read(call, line, dict(call.subject.columns)).via(FILTER))
