"""Mermaid and DOT."""

import html
import re
import subprocess
import sys
from textwrap import dedent

from hypothesis import given
from hypothesis import strategies as st

from airflow_lineage_provider.export import dot, mermaid
from airflow_lineage_provider.export.diagram import visible
from airflow_lineage_provider.model import DatasetId, Lineage
from tests.support.events import statements, task


def test_each_statement_has_its_own_box(store, command):
    store.add(task("d.t", 1, "a > b", "b c > e"))
    assert command("upstream", "e", "--format", "mermaid").out.replace("shop.public.", "") == dedent("""\
        flowchart LR
          d0["a"]
          d1["b"]
          d2["c"]
          d3["e"]
          j4(["d.t"])
          j5(["d.t"])
          d0 --> j4
          d1 --> j5
          d2 --> j5
          j4 --> d1
          j5 --> d3
        """)


def test_a_lineage_is_drawn_by_column_where_it_can_be():
    lineage = statements("a.x > b.y", "a.f > b.*", "c > b")
    assert mermaid.render(lineage).replace("shop.public.", "") == dedent("""\
        flowchart LR
          subgraph d0["a"]
            d0c0["f"]
            d0c1["x"]
          end
          subgraph d1["b"]
            d1c0["(all rows)"]
            d1c1["y"]
          end
          d2["c"]
          d0c0 -.->|"filter"| d1c0
          d0c1 --> d1c1
          d2 --> d1
        """)
    assert re.findall(r".* -> .*", dot.render(lineage)) == [
        "  d0:d0c0 -> d1:d1c0 [label=<filter>, style=dashed];",
        "  d0:d0c1 -> d1:d1c1;",
        "  d2 -> d1;",
    ]


@given(st.text('a_1. "`<>&#;*[]|\\\n\x1b%{}é', min_size=1))
def test_a_name_stays_inside_its_label(name):
    lineage = Lineage(inputs=frozenset([DatasetId("", name)]))
    label = re.fullmatch(r'flowchart LR\n  d0\["((?:[\w. ]|#\d+;)*)"\]\n', mermaid.render(lineage))[1]
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == visible(name)
    label = re.fullmatch(r"  d0 \[label=<([^<>]*)>\];", dot.render(lineage).splitlines()[3])[1]
    assert html.unescape(label).replace("\\\\", "\\") == visible(name)


def test_drawing_needs_no_database():
    script = (
        "import sys, airflow_lineage_provider.export.mermaid, airflow_lineage_provider.cli.output; print(*sys.modules)"
    )
    assert "sqlalchemy" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
