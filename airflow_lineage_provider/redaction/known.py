"""Secrets known by their value: those of Airflow's masker, and those that a statement gave away."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator, Set
from urllib.parse import unquote

from airflow_lineage_provider.redaction.forms import MASK

Mask = Callable[[str], str]

_LETTERS = r"([A-Z]?[a-z_]+|[A-Z_]+)"
_PIECE = 6


def plain_words(text: str) -> set[str]:
    """The runs of letters and underscores that could be words, and so could be ordinary names."""
    return {run for run in re.findall(_LETTERS, text) if not re.search(r"[^_]{15}", run)}


def sparing(mask: Mask, text: str, words: Container[str] | None = None) -> str:
    """``mask(text)``, except within ``words``; by default, within any plain word."""
    if (masked := mask(text)) == text:
        return text
    spared = {word for word in plain_words(text) if (words is None or word in words) and mask(word) != word}
    parts, done = [], 0
    for run in re.finditer(_LETTERS, text):
        if run[0] in spared:
            parts += [text[done : run.start()], run[0]]
            done = run.end()
    parts.append(text[done:])
    hidden = [mask(part) for part in parts]
    if (
        "".join(hidden) != masked
    ):  # the word is part of a longer secret, which cutting it out would hide from the masker
        return masked
    hidden[1::2] = parts[1::2]
    return "".join(hidden)


def unescaped(text: str) -> str:
    """The text as it was before SQL, ``repr`` or a URL escaped it. The masker knows secrets only in that form."""
    text = text.replace("''", "'")
    if "\\" in text:
        text = re.sub(r"""\\([\\'"])""", r"\1", text)
    return unquote(text) if "%" in text else text


def without_echoes(message: str, secrets: Set[str]) -> str:
    """An error message without these secrets, or the pieces of them that a shortened quotation leaves."""
    present, echoed = set(_pieces(message)), set()
    for secret in secrets:
        for form in {secret, secret.replace("'", "''"), repr(secret)[1:-1], secret.upper(), secret.lower()}:
            echoed |= present.intersection(_pieces(form))
    parts, done = [], -1
    for start, piece in enumerate(_pieces(message) if echoed else ()):
        if piece in echoed:
            if start > done:
                parts += [message[max(done, 0) : start], MASK]
            done = start + _PIECE
    message = "".join(parts) + message[max(done, 0) :]
    return re.sub(r"""[^\s'"`,.:;()]+""", lambda word: MASK if word[0] in secrets else word[0], message)


def _pieces(text: str) -> Iterator[str]:
    return (text[start : start + _PIECE] for start in range(len(text) - _PIECE + 1))
