from pathlib import Path

import pytest

from airflow_lineage_provider.frames import recipe_of, track
from airflow_lineage_provider.frames.intercept import fast_path
from tests.support import idioms
from tests.support.idioms import Idiom, Verdict, judge, read_idioms

FILES = sorted(Path(__file__).with_name("idioms").glob("*.txt"))
IDIOMS = [idiom for path in FILES for idiom in read_idioms(path)]


@pytest.mark.parametrize("idiom", IDIOMS, ids=lambda idiom: str(idiom)[:70])
def test_idiom(idiom):
    assert judge(idiom, seeds=[1]) == Verdict([], [])


def test_the_oracle_finds_an_origin_that_is_left_out(monkeypatch):
    monkeypatch.setattr(idioms, "column_origins", lambda recipe: ({"x": {(idioms.SOURCES[0], "a")}}, {}))
    assert judge(Idiom("df = (df.a + df.b).to_frame('x')", "-")).wrong == ["x changes with b"]


@pytest.mark.filterwarnings("ignore")
def test_the_fast_path_gives_what_the_rules_do(monkeypatch):
    def recipes():
        results = (idiom.compiled()(*map(track, idioms.inputs(), idioms.SOURCES, strict=True)) for idiom in IDIOMS[::4])
        return [
            (recipe.lineage.edges, recipe.notes.keys(), recipe.steps[-1].name) for recipe in map(recipe_of, results)
        ]

    recipes()  # so that the same values have left pandas before both runs
    quick = recipes()
    monkeypatch.setattr(fast_path, "find", lambda *args: None)
    assert recipes() == quick


@pytest.mark.parametrize("place", ["script", "no-source"])
def test_nothing_is_wrong_in_a_script_or_in_code_that_has_no_source(place):
    # Without source, what does not happen is not seen: the manual says so.
    chosen = [idiom for path in FILES if path.name != "untaken.txt" for idiom in read_idioms(path)]
    for idiom in chosen[::7]:
        if "nonlocal" not in idiom.code:
            assert judge(idiom, seeds=[1], place=place).wrong == [], idiom
