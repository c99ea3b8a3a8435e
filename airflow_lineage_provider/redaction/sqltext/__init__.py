"""Mask credentials in SQL without parsing it, so that broken SQL and SQL quoted in a message are covered too.

``lexer`` finds the strings, ``position`` works out where each stands, ``literals`` classifies it with the help of
``keywords`` and ``script``, and ``scanner`` replaces the secret ones. ``unquoted`` finds passwords that are no strings.
"""

from airflow_lineage_provider.redaction.sqltext.lexer import quoting_of
from airflow_lineage_provider.redaction.sqltext.scanner import Scanner
from airflow_lineage_provider.redaction.sqltext.script import Script

__all__ = ["Scanner", "Script", "quoting_of"]
