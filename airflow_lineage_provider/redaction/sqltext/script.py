"""What a script does with its variables, which decides whether the strings assigned to them may stay."""

import functools

from airflow_lineage_provider.redaction import patterns
from airflow_lineage_provider.regexes import lazy

# The word before a hole in a piece of SQL, as in "PASSWORD '" + x or "IDENTIFIED BY %s".
_BEFORE_HOLE = lazy(r"""\b(\w+(?: by)?)[\s='"\\]+(?:\+|\|\||%|\{)""")
_DECLARED = lazy(r"\b(?:declare|define|let|set)\s+@?(\w+)")
_WORD = lazy(r"\w+")
_BUILDS_SQL = lazy(r"\b(?:identifier|execute|prepare|sp_executesql)\b|\bexec\s*\(|\btable\s*\(\s*[$:]")
# The variable in IDENTIFIER($t), 'FROM ' + @t or FROM ${t}.
_USED_AS_NAME = lazy(r"""(?x)
    (?: \b(?:identifier|table|read_\w{1,20})\s*\(\s*(?:getvariable\(')?
      | (?:\b(?:from|into|join|table|update)\ |\.) (?: '\s*(?:\+|\|\||,)\s*(?:\w+\()? | \$\{(?:\w+:)? )
    ) [$:@]?(\w+)
""")
# The variables that are concatenated, formatted or executed.
_USED_IN_TEXT = lazy(r"""(?x)
    (?: (?:\+|\|\||['"$]\s*,)\s*(?:\w+\()?
      | \b(?:exec|execute|immediate|sp_executesql)\b[\s(]+(?!immediate|sp_executesql) )
    [$:@]?(\w+(?:\)?\s*,\s*[$:@]?\w+)*) | \b(\w+)\s*(?=\+|\|\|)
""")


class Script:
    """All the SQL of a session. Each property is worked out only if a statement sets a variable."""

    def __init__(self, text: str) -> None:
        self.text = text

    @functools.cached_property
    def mentions_credential(self) -> bool:
        return patterns.mentions_credential(self.text)

    @functools.cached_property
    def builds_credential(self) -> bool:
        return any(map(patterns.names_credential, _BEFORE_HOLE.findall(self.text.lower())))

    @functools.cached_property
    def variables(self) -> frozenset[str]:
        return frozenset(_DECLARED.findall(self.text.lower()))

    @functools.cached_property
    def used_as_names(self) -> frozenset[str]:
        return frozenset(_USED_AS_NAME.findall(self.text.lower()))

    @functools.cached_property
    def used_to_build_sql(self) -> frozenset[str]:
        text = self.text.lower()
        uses = _USED_IN_TEXT.findall(text) if _BUILDS_SQL.search(text) else ()
        return frozenset(_WORD.findall(" ".join(map(" ".join, uses))))
