from dev.document_commands import PAGE, render


def test_the_reference_matches_the_parsers():
    assert PAGE.read_text(encoding="utf-8") == render(), "run: python dev/document_commands.py"


def test_every_argument_is_explained():
    assert "|  |" not in render()
