"""The examples in docs/sql.md give what the page shows."""

import doctest
import os
import subprocess
import sys
from pathlib import Path

from tests.support.manual import blocks

ROOT = Path(__file__).parents[2]


def shell(command):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = f'airflow-lineage() {{ python -m airflow_lineage_provider.cli "$@"; }}\n{command}'
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT)}
    return subprocess.check_output(["bash", "-c", script], cwd=ROOT, env=environment, text=True)


def test_python_examples():
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks("sql.md", "pycon")), {}, "sql.md", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert attempted
    assert not failed


def test_the_command_prints_the_table_shown():
    first, second, shown = blocks("sql.md", "console")[0].removeprefix("$ ").split("\n", 2)
    assert shell(f"{first}\n{second}").split() == shown.split()


def test_the_scoring_command_gives_the_stated_accuracy():
    printed = shell(blocks("sql.md", "console")[1])
    assert printed.count("tables   100.0% exact") == printed.count("columns  100.0% exact") == 1
