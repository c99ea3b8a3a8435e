from pathlib import Path

import pytest

from airflow_lineage_provider.frames import recipe_of, shortcuts, statements, track
from tests.support import idioms
from tests.support.idioms import Idiom, Verdict, judge, read_idioms

IDIOMS = [idiom for path in sorted(Path(__file__).with_name("idioms").glob("*.txt")) for idiom in read_idioms(path)]


@pytest.mark.parametrize("idiom", IDIOMS, ids=lambda idiom: str(idiom)[:70])
def test_idiom(idiom):
    assert judge(idiom, seeds=[1]) == Verdict([], [])


def test_the_oracle_finds_an_origin_that_is_left_out(monkeypatch):
    monkeypatch.setattr(idioms, "column_origins", lambda recipe: ({"x": {(idioms.SOURCES[0], "a")}}, {}))
    assert judge(Idiom("df = (df.a + df.b).to_frame('x')", "-")).wrong == ["x changes with b"]


@pytest.mark.filterwarnings("ignore")
def test_short_cuts_give_what_the_rules_do(monkeypatch):
    def recipes():
        results = (idiom.compiled()(*map(track, idioms.inputs(), idioms.SOURCES)) for idiom in IDIOMS[::4])
        return [
            (recipe.lineage.edges, recipe.notes.keys(), recipe.steps[-1].name) for recipe in map(recipe_of, results)
        ]

    recipes()  # so that the same values have left pandas before both runs
    quick = recipes()
    monkeypatch.setattr(shortcuts, "find", lambda *args: None)
    assert recipes() == quick


def test_bytecode_that_is_not_known_costs_only_notes(monkeypatch):
    monkeypatch.setattr(statements, "READABLE", False)
    for idiom in IDIOMS[::6]:
        assert judge(Idiom(idiom.code, "-"), seeds=[1]).wrong == [], idiom


def test_a_label_that_was_picked_at_an_earlier_prompt_is_noted():
    scope = {"df": track(idioms.inputs()[0], idioms.SOURCES[0])}
    for line in ['label = df[["a", "b"]].std().idxmax()', 'df["x"] = df[label]']:
        exec(compile(line, "<stdin>", "single"), scope)
    assert list(recipe_of(scope["df"]).notes) == ["x"]
