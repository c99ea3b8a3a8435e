"""What a script does with its variables, which decides whether the strings assigned to them may stay."""

from __future__ import annotations

import functools
import re

from airflow_lineage_provider.redaction import patterns

# The word before a hole in a piece of SQL, as in "PASSWORD '" + x or "IDENTIFIED BY %s".
_BEFORE_HOLE = r"""\b(\w+(?: by)?)[\s='"\\]+(?:\+|\|\||%|\{)"""
_BUILDS_SQL = r"\b(?:identifier|execute|prepare|sp_executesql)\b|\bexec\s*\(|\btable\s*\(\s*[$:]"
# The variable in IDENTIFIER($t), 'FROM ' + @t or FROM ${t}.
_USED_AS_NAME = r"""(?x)
    (?: \b(?:identifier|table|read_\w{1,20})\s*\(\s*(?:getvariable\(')?
      | (?:\b(?:from|into|join|table|update)\ |\.) (?: '\s*(?:\+|\|\||,)\s*(?:\w+\()? | \$\{(?:\w+:)? )
    ) [$:@]?(\w+)
"""
# The variables that are concatenated, formatted or executed.
_USED_IN_TEXT = r"""(?x)
    (?: (?:\+|\|\||['"$]\s*,)\s*(?:\w+\()?
      | \b(?:exec|execute|immediate|sp_executesql)\b[\s(]+(?!immediate|sp_executesql) )
    [$:@]?(\w+(?:\)?\s*,\s*[$:@]?\w+)*) | \b(\w+)\s*(?=\+|\|\|)
"""


class Script:
    """All the SQL of a session. Each property is worked out only if a statement sets a variable."""

    def __init__(self, text: str) -> None:
        self.text = text

    @functools.cached_property
    def mentions_credential(self) -> bool:
        return patterns.mentions_credential(self.text)

    @functools.cached_property
    def builds_credential(self) -> bool:
        return any(map(patterns.names_credential, re.findall(_BEFORE_HOLE, self.text.lower())))

    @functools.cached_property
    def variables(self) -> frozenset[str]:
        return frozenset(re.findall(r"\b(?:declare|define|let|set)\s+@?(\w+)", self.text.lower()))

    @functools.cached_property
    def used_as_names(self) -> frozenset[str]:
        return frozenset(re.findall(_USED_AS_NAME, self.text.lower()))

    @functools.cached_property
    def used_to_build_sql(self) -> frozenset[str]:
        text = self.text.lower()
        uses = re.findall(_USED_IN_TEXT, text) if re.search(_BUILDS_SQL, text) else ()
        return frozenset(re.findall(r"\w+", " ".join(map(" ".join, uses))))
