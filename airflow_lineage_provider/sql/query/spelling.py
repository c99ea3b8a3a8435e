"""The names that a query writes, and those that the database gives to columns which have none."""

import re

from sqlglot import exp

from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.relations import GeneratedName
from airflow_lineage_provider.sql.session import Session
from airflow_lineage_provider.sql.text.tokens import UNKNOWN, Name


def name_of(node: exp.Expr, scope: Scope) -> str:
    """An identifier's name as the database stores it."""
    if type(node) is exp.Identifier:
        return scope.session.platform.fold(node.args["this"], node.args.get("quoted", False), column=True)
    if isinstance(node, (exp.Column, exp.ColumnDef)):
        return name_of(node.this, scope)
    return f"${node.name}" if isinstance(node, exp.Parameter) else scope.session.column_name(node.name, quoted=True)


def dotted(node: exp.Expr, scope: Scope) -> list[str] | None:
    """The parts of a name such as ``a.b.c``, if the node is nothing more."""
    if isinstance(node, exp.Identifier):
        return [name_of(node, scope)]
    if isinstance(node, exp.Column):
        return parts_of(node, scope)
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        start = dotted(node.this, scope)
        return start and [*start, name_of(node.expression, scope)]
    return None


def parts_of(node: exp.Column, scope: Scope) -> list[str]:
    args = node.args
    if args.get("table") is None:
        return [name_of(args["this"], scope)]
    parts = (args.get("catalog"), args.get("db"), args["table"], args["this"])
    return [name_of(part, scope) for part in parts if part]


def table_name(node: exp.Table) -> Name:
    name: Name = []
    for part in (node.args.get("catalog"), node.args.get("db"), node.this):
        if part is not None:
            name += map(_part, part.flatten()) if isinstance(part, exp.Dot) else [_part(part)]
    return name


def _part(node: exp.Expr | str) -> tuple[str, bool]:
    if isinstance(node, str):
        return node, False
    if isinstance(node, exp.Placeholder):
        return UNKNOWN, False
    args = node.args
    mark = (
        "@" if isinstance(node, exp.Parameter) else "##" if args.get("global_") else "#" * bool(args.get("temporary"))
    )
    return mark + node.name, bool(args.get("quoted") or args.get("is_string"))


def column_names(node: exp.Expr, scope: Scope) -> list[str]:
    alias = node.args.get("alias")
    return [name_of(column, scope) for column in alias.columns] if isinstance(alias, exp.TableAlias) else []


def output_name(node: exp.Expr, at: int, scope: Scope) -> str:
    """The name that the database gives to an item of the select list."""
    session = scope.session
    if isinstance(node, (exp.Alias, exp.Subquery)) and (alias := node.args.get("alias")):
        return name_of(alias.this if isinstance(alias, exp.TableAlias) else alias, scope)
    inner = node
    while isinstance(inner, (exp.Paren, exp.Cast, exp.Window, exp.Filter, exp.Collate)):
        inner = inner.this
    if isinstance(inner, (exp.Column, exp.Parameter)):
        return name_of(inner, scope)
    if isinstance(inner, exp.Dot) and isinstance(inner.expression, exp.Identifier):
        return name_of(inner.expression, scope)
    if session.grammar.is_a("postgres"):
        return GeneratedName(_postgres_name(inner, scope))
    return GeneratedName(_default_name(node, inner, at, session))


def _postgres_name(node: exp.Expr, scope: Scope) -> str:
    if isinstance(node, exp.Subquery) and node.selects:
        return output_name(node.selects[0], 0, scope)
    if isinstance(node, (exp.Bracket, exp.WithinGroup)):
        return output_name(node.this, 0, scope)
    if isinstance(node, exp.Case) and isinstance(otherwise := node.args.get("default"), exp.Column):
        return output_name(otherwise, 0, scope)
    call = isinstance(node, exp.Func) and re.match(r"\w+(?=[(\[])|CASE\b", node.sql(scope.session.grammar.dialect))
    return call[0].lower() if call else "?column?"


def _default_name(node: exp.Expr, inner: exp.Expr, at: int, session: Session) -> str:
    if isinstance(inner, exp.Explode) and session.grammar.is_a("hive"):
        return "col"
    if session.grammar.name == "hive":
        return f"_c{at}"
    if session.grammar.is_a("presto") or any(part.is_string or isinstance(part, exp.Query) for part in node.walk()):
        return f"_col{at}"  # also in place of text that could hold a secret
    return session.column_name(node.sql(session.grammar.dialect, comments=False))
