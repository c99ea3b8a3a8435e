"""The columns that CREATE TABLE and ALTER TABLE list."""

from airflow_lineage_provider.model import Field
from airflow_lineage_provider.sql.query.scope import Scope
from airflow_lineage_provider.sql.relations import STAR
from airflow_lineage_provider.sql.text.tokens import REDACTED, Tokens

_CONSTRAINTS = (
    "CONSTRAINT|PRIMARY|FOREIGN|UNIQUE|FULLTEXT|SPATIAL|LIKE",
    "CHECK|KEY|INDEX|EXCLUDE (|USING",
    "PERIOD|WATERMARK FOR",
    "PROJECTION word ( SELECT",
)
_AFTER_TYPE = (
    "NOT|NULL|DEFAULT|PRIMARY|UNIQUE|REFERENCES|CHECK|CONSTRAINT|COMMENT|COLLATE|GENERATED|AS|IDENTITY|OPTIONS"
    "|AUTO_INCREMENT|AUTOINCREMENT|ENCODE|DISTKEY|SORTKEY|CODEC|MATERIALIZED|ALIAS|TTL|MASKING|TAG|FIRST|AFTER"
)


def of_table(options: Tokens, scope: Scope) -> list[Field]:
    """The columns that a CREATE lists, with those that Hive lists as partitions."""
    listed = options[options.match("COPY GRANTS") or 0 :]
    fields = listed_in(listed.inside(), scope) if listed.starts("(") else []
    if partitions := options.after("PARTITIONED BY"):
        typed = [item for item in partitions.inside().split() if partitions.starts("(") and item.starts("word word")]
        fields += [field for item in typed for field in listed_in(item, scope)]
    return [Field(STAR), *fields] if options.after("INHERITS") else fields


def listed_in(definitions: Tokens, scope: Scope) -> list[Field]:
    fields = []
    for item in _definitions(definitions):
        if item.starts("word") and not is_constraint(item):
            kind, comment = item[1:].cut(_AFTER_TYPE)[0].text(), item.after("COMMENT")[:1].strings()
            name = scope.session.column_name(*item[:1].name()[0])
            fields.append(Field(name, kind or None, next((text for text in comment if text != REDACTED), None)))
    return fields


def _definitions(tokens: Tokens) -> list[Tokens]:
    """The items of a column list, in which ``STRUCT<a INT, b INT>`` is one type."""
    items: list[Tokens] = []
    depth = 0
    for part in tokens.sections(","):
        if depth > 0:
            items[-1] += part
        else:
            items.append(part[part.starts(",") :])
            depth = 0
        if depth or part.cut("STRUCT|MAP|ARRAY <")[1]:
            depth += part.words.count("<") - part.words.count(">") - 2 * part.words.count(">>")
    return items


def is_constraint(item: Tokens) -> bool:
    index = item.starts("KEY|INDEX word (|TYPE|USING|CLUSTERED|NONCLUSTERED") and not item.starts("any word ( 0|MAX")
    return index or item.starts("INDEX word word TYPE") or bool(item.match_any(_CONSTRAINTS))


def generated(options: Tokens, scope: Scope) -> frozenset[str]:
    is_a = scope.session.grammar.is_a
    marks = "IDENTITY|AS|ROWVERSION" if is_a("tsql") else "AS" if is_a("snowflake") else "MATERIALIZED|ALIAS"
    items = _definitions(options.inside()) if options.starts("(") else []
    return frozenset(field.name for item in items if item[1:].cut(marks)[1] for field in listed_in(item, scope))
