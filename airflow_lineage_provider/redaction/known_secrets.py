"""Secrets known by their value: those of Airflow's masker, and those that were removed from a statement."""

from collections.abc import Callable, Container, Iterator, Set
from urllib.parse import unquote

from airflow_lineage_provider.redaction.patterns import MASK
from airflow_lineage_provider.regexes import lazy

Masker = Callable[[str], str]
"""Replaces the secrets that it knows with ``***``."""

_LETTERS = lazy(r"([A-Z]?[a-z_]+|[A-Z_]+)")
_BACKSLASH_ESCAPE = lazy(r"""\\([\\'"])""")
_WORD = lazy(r"""[^\s'"`,.:;()]+""")
_FRAGMENT_LENGTH = 6


def plain_words(text: str) -> set[str]:
    """The runs of letters and underscores that are short enough to be words, and so could be ordinary names."""
    return {run for run in set(_LETTERS.findall(text)) if max(map(len, run.split("_"))) < 15}


def finds_any(masker: Masker, text: str) -> bool:
    """Whether the masker knows a secret in the text, be it escaped or not."""
    if (plain := unescaped(text)) != text:
        text += plain
    return masker(text) != text


def mask_except(masker: Masker, text: str, public_words: Container[str] | None = None) -> str:
    """``masker(text)``, except within ``public_words``; by default, within any plain word."""
    if (masked := masker(text)) == text:
        return text
    kept = {w for w in plain_words(text) if (public_words is None or w in public_words) and masker(w) != w}
    parts, done = [], 0  # the text between kept words, and those words, in turn
    for run in _LETTERS.finditer(text):
        if run[0] in kept:
            parts += [text[done : run.start()], run[0]]
            done = run.end()
    parts.append(text[done:])
    masked_parts = [masker(part) for part in parts]
    if "".join(masked_parts) != masked:  # a kept word is part of a longer secret, which must go whole
        return masked
    masked_parts[1::2] = parts[1::2]
    return "".join(masked_parts)


def unescaped(text: str) -> str:
    """The text as it was before SQL, ``repr`` or a URL escaped it. The masker knows secrets only in that form."""
    text = text.replace("''", "'")
    if "\\" in text:
        text = _BACKSLASH_ESCAPE.sub(r"\1", text)
    return unquote(text) if "%" in text else text


def mask_fragments(message: str, secrets: Set[str]) -> str:
    """An error message without these secrets or fragments of them, which databases leave as they shorten a quote."""
    in_message, to_mask = set(_fragments(message)), set()
    for secret in secrets:
        for spelling in {secret, secret.replace("'", "''"), repr(secret)[1:-1], secret.upper(), secret.lower()}:
            to_mask |= in_message.intersection(_fragments(spelling))
    parts, done = [], -1
    for start, fragment in enumerate(_fragments(message) if to_mask else ()):
        if fragment in to_mask:
            if start > done:  # fragments that overlap or touch share one mask
                parts += [message[max(done, 0) : start], MASK]
            done = start + _FRAGMENT_LENGTH
    message = "".join(parts) + message[max(done, 0) :]
    # A secret that is shorter than a fragment goes where it stands as a word.
    return _WORD.sub(lambda word: MASK if word[0] in secrets else word[0], message)


def _fragments(text: str) -> Iterator[str]:
    return (text[start : start + _FRAGMENT_LENGTH] for start in range(len(text) - _FRAGMENT_LENGTH + 1))
