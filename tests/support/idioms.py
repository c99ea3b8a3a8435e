"""Run a pandas idiom tracked and plain, and judge its lineage: by what it is expected to be, and by perturbation.

An idiom is the body of a function of ``df`` and ``other`` that leaves its result in ``df``. In a file, each ends
in something like ``=> net: a b; x?``: ``net`` comes from ``a`` and ``b``, and ``x`` carries a note. A column that is
not listed must come from the input column of its name. ``*`` stands for all those, ``o.`` marks a column of ``other``,
and ``=> -`` leaves it all to the oracle. The expectations are model-labelled.
"""

import functools
import itertools
import linecache
import re
import textwrap
import warnings

import attrs
import numpy as np
import pandas as pd

from airflow_lineage_provider.frames import column_origins, recipe_of, step, track
from airflow_lineage_provider.model import WHOLE

SOURCES = ("/data/df.csv", "/data/other.csv")
PLACES = ("function", "script", "no-source")
_numbers = itertools.count()


@functools.cache
def _inputs(seed):
    random, size = np.random.default_rng(seed), 24
    df = pd.DataFrame(
        {
            "id": random.permutation(size),
            "k": random.permutation(["north", "south", "east"] * 8),
            "g": random.permutation(["x", "y"] * 12),
            "a": random.normal(10, 4, size).round(2),
            "b": random.normal(5, 2, size).round(2),
            "c": np.where(random.permutation(size) < 6, np.nan, random.normal(0, 3, size).round(2)),
            "n": random.integers(1, 4 + seed, size),
            "s": [
                f"{word} {n}"
                for word, n in zip(random.choice(["Ab", "cd", "eF"], size), random.permutation(size), strict=True)
            ],
            "d": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.permutation(90)[:size], "D"),
        }
    )
    other = pd.DataFrame(
        {"k": random.permutation(["north", "south", "west"]), "w": random.random(3), "a": random.normal(9, 3, 3)}
    )
    return df, other


def inputs(seed=0):
    return [frame.copy() for frame in _inputs(seed)]


def compiled(text):
    """Code whose source can be found, as that of a file or a notebook's cell can."""
    name = f"<idiom {next(_numbers)}>"
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    return compile(text, name, "exec")


@attrs.frozen
class Idiom:
    code: str
    expected: str = ""

    def compiled(self, place="function"):
        """As a function of ``df`` and ``other``, whose code is in one of the ``PLACES``."""
        scope = {"__name__": "analysis", "np": np, "pd": pd, "step": step}
        if place == "script":
            code = compiled(self.code)
            return lambda df, other: exec(code, own := {**scope, "df": df, "other": other}) or own["df"]
        text = f"def idiom(df, other):\n{textwrap.indent(self.code, '    ')}\n    return df"
        exec(compile(text, "<no source>", "exec") if place == "no-source" else compiled(text), scope)
        return scope["idiom"]

    def __str__(self):
        return self.code.replace("\n", "; ")


def read_idioms(path):
    text = re.sub(r"(?m)^#.*\n", "", path.read_text())
    return [
        Idiom(code.strip("\n"), expected.strip()) for code, expected in re.findall(r"(?s)(.*?)\s=>([^\n]*)\n", text)
    ]


@attrs.frozen
class Verdict:
    wrong: list
    """What the lineage says that is not so, or leaves out with no note."""
    vague: list
    """Columns that have a note though their origins could be known."""


def _run(function, frames):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return function(*frames), {(warning.category, str(warning.message)) for warning in caught}


def _framed(result):
    return pd.DataFrame(result.to_frame(result.name) if result.ndim == 1 else result)


def _short(dataset, column):
    return column if dataset == SOURCES[0] else f"o.{column}"


def _name(label):
    return ".".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def judge(idiom, seeds=(1, 2), place="function"):
    function = idiom.compiled(place)
    plain, plain_warnings = _run(function, inputs())
    tracked, tracked_warnings = _run(function, map(track, inputs(), SOURCES, strict=True))
    recipe = recipe_of(tracked)
    plain = _framed(plain)
    pd.testing.assert_frame_equal(_framed(tracked), plain, check_exact=True)
    assert tracked_warnings <= plain_warnings
    origins, notes = column_origins(recipe)
    found = {_name(label): {_short(*origin) for origin in some} for label, some in origins.items()}
    noted = {_name(label): note for label, note in notes.items()}
    rows = {_short(e.source.dataset.name, e.source.name) for e in recipe.lineage.edges if e.target.name == WHOLE}
    wrong = [
        f"{column} changes with {source}"
        for source, column in _influences(function, plain, seeds, 1 + ("other" in idiom.code))
        if column not in noted and source not in found[column] | rows
    ]
    vague = []
    expectations = dict(re.findall(r"\s*([^;:?]+)(\?|:[^;]*)", idiom.expected))
    assert expectations.keys() - {"*"} <= found.keys(), f"the result has the columns {list(found)}"
    for column in found if idiom.expected != "-" else ():
        expected = expectations.get(column, expectations.get("*", f":{column}"))
        if expected == "?":
            wrong += [] if column in noted else [f"{column} has no note"]
        elif column in noted:
            vague.append(f"{column}: {noted[column]}")
        elif found[column] != set(expected[1:].split()):
            wrong.append(f"{column} is said to come from {sorted(found[column])}")
    return Verdict(wrong, vague)


def _influences(function, base, seeds, sides):
    """Pairs of an input column and an output column that changes when it alone does. Only plain pandas runs here."""
    found, before = set(), _values(base)
    for side, source in enumerate(SOURCES[:sides]):
        for name in _inputs(0)[side]:
            for seed in seeds:
                frames = inputs()
                frames[side][name] = _inputs(seed)[side][name].copy()
                try:
                    changed = _framed(_run(function, frames)[0])
                except KeyError, ValueError, IndexError:  # the idiom does not suit the new values
                    continue
                after = _values(changed)
                found.update((_short(source, name), c) for c in before if c in after and not _same(before[c], after[c]))
    return sorted(found)


def _values(frame):
    return {_name(label): column.array for label, column in frame.items()}


def _same(left, right):
    return left.equals(right) or (len(left) == len(right) and list(map(str, left)) == list(map(str, right)))
