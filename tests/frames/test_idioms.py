from pathlib import Path

import pytest

from tests.support import idioms
from tests.support.idioms import Idiom, Verdict, judge, read_idioms

IDIOMS = [idiom for path in sorted(Path(__file__).with_name("idioms").glob("*.txt")) for idiom in read_idioms(path)]


@pytest.mark.parametrize("idiom", IDIOMS, ids=lambda idiom: str(idiom)[:70])
def test_idiom(idiom):
    assert judge(idiom, seeds=[1]) == Verdict([], [])


def test_the_oracle_finds_an_origin_that_is_left_out(monkeypatch):
    monkeypatch.setattr(idioms, "column_origins", lambda recipe: ({"x": {(idioms.SOURCES[0], "a")}}, {}))
    assert judge(Idiom("df = (df.a + df.b).to_frame('x')", "-")).wrong == ["x changes with b"]
