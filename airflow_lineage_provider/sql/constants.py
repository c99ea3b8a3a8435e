"""Strings that the text alone determines: names, paths and dynamic SQL."""

import re

from sqlglot import exp

from airflow_lineage_provider.sql.session import Session
from airflow_lineage_provider.sql.text.editing import edited, matches
from airflow_lineage_provider.sql.text.tokens import REDACTED, UNKNOWN, Tokens

_STRINGS = (exp.Literal, exp.National, exp.RawString, exp.Heredoc, exp.ByteString, exp.UnicodeString)
_TEMPLATE = re.compile(r"\$\{(?:hivevar:|hiveconf:|var:)?([\w.:]+)\}|\{\{[^{}]*\}\}")
_SLOT = re.compile(r"%(?:(\d+)\$)?([a-zA-Z%])")
_MAX_TEXT = 1_000_000


def text(node: exp.Expr, session: Session) -> str:
    """The value of a string expression, with ``UNKNOWN`` for each part that is not constant."""
    found = _text(node, session)
    return found if len(found) <= _MAX_TEXT else UNKNOWN


def with_templates(tokens: Tokens, session: Session) -> Tokens:
    """Fill in Hive's ``${name}``, which stands for text and not for a token. An unrendered ``{{ }}`` is unknown."""

    def replacement(match: re.Match[str]) -> str:
        variable = session.variable(f"${{{match[1]}}}")
        session.spend(len(variable.text) if variable else 0)
        return variable.text if variable else UNKNOWN

    source = tokens.source()
    return session.grammar.tokens(_TEMPLATE.sub(replacement, source)) if _TEMPLATE.search(source) else tokens


def with_identifiers(tokens: Tokens, session: Session) -> Tokens:
    """Replace ``IDENTIFIER('name')``, and Snowflake's ``TABLE('name')``, by the name."""
    grammar, edits = session.grammar, []
    for start, end in sorted(matches(tokens, "IDENTIFIER ()") + matches(tokens, "TABLE ( '|$|: word? )")):
        name = text(grammar.expression(tokens[start + 2 : end - 1]), session)
        edits.append((start, end, grammar.tokens(name.replace(REDACTED, UNKNOWN))))
    return edited(tokens, edits)


def _text(node: exp.Expr, session: Session) -> str:
    if isinstance(node, _STRINGS):
        return node.name
    if isinstance(node, (exp.Paren, exp.Cast)):
        return text(node.this, session)
    if isinstance(node, (exp.Column, exp.Parameter, exp.Placeholder)):
        if not (variable := session.variable(f"@{node.name}", f"${node.name}", node.name)):
            return UNKNOWN
        variable.used = True
        return variable.text
    name = (node.name if isinstance(node, exp.Anonymous) else node.key).lower()
    if name not in ("dpipe", "add", "concat", "format", "replace", "quote_ident", "quotename", "getvariable", "chr"):
        return UNKNOWN
    parts = [text(part, session) for part in node.iter_expressions()]
    session.spend(sum(map(len, parts)) // 100)
    if name == "add" and all(part.isdigit() for part in parts):
        return UNKNOWN
    if name == "format":
        return _format(parts[0], parts[1:])
    if name == "replace":
        return _replace(*parts) if len(parts) == 3 else UNKNOWN
    if name == "getvariable":
        return text(exp.column(parts[0]), session)
    if name == "chr":
        return " " if parts[0] in ("9", "10", "13") else "'" if parts[0] == "39" else UNKNOWN
    return f'"{parts[0]}"' if name.startswith("quote") else "".join(parts)


def _replace(subject: str, old: str, new: str) -> str:
    if UNKNOWN in old or REDACTED in old or subject.count(old) * len(new) >= _MAX_TEXT:
        return UNKNOWN
    return subject.replace(old, new)


def _format(template: str, arguments: list[str]) -> str:
    if template.count("%") * max(map(len, arguments), default=0) > _MAX_TEXT:
        return UNKNOWN
    remaining = iter(arguments)

    def slot(match: re.Match[str]) -> str:
        if match[2] == "%":
            return "%"
        argument = next(iter(arguments[int(match[1]) - 1 :]) if match[1] else remaining, UNKNOWN)
        return "''" if match[2] in "LT" else f'"{argument}"' if match[2] == "I" else argument

    return _SLOT.sub(slot, template)
