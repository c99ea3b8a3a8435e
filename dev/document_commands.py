"""Write docs/commands.md from the command line's own parsers."""

import argparse
from pathlib import Path

from airflow_lineage_provider.cli import COMMANDS, build_parser

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"

INTRODUCTION = """\
<!-- Written by dev/document_commands.py. Edit that, or a command's parser, and run it. -->
# Commands

`airflow-lineage` finds the [store](store.md) from `AIRFLOW_HOME` and the [settings](settings.md). Before it answers, it
waits briefly for what the outbox still holds.

## What a column's removal would break

```console
$ airflow-lineage downstream orders --column discount
shop.public.orders.discount
├── shop.public.net.value  load.net  (transformation)
├── (no known output)  bi.average  (reads it)
├── (no known output)  ops.purge  (reads it)
├── (no known output)  bi.dump  (columns not known)
└── shop.public.csv  py.export  (columns not known)
    └── shop.public.zip  py.zip

Affects     Owners  Gaps
bi.average
load.net
ops.purge

Writes it    Owners  Gaps
load.orders

May affect  Owners  Gaps
bi.dump
py.export
py.zip
model

May write it  Owners  Gaps
ops.reset

Reads only other columns  Owners  Gaps
check.count
check.status
load.ids
```

Each line gives a dataset or column, the task that links it to the line above, and how. A file's column is written
`orders.csv » amount`. `upstream` shows in the same way where a column comes from, and so which tasks write it.

| Table | Tasks | In JSON |
|---|---|---|
| Affects | Need the column or one made from it, even in a check or the `WHERE` of a `DELETE` | `uses_column: true` |
| Writes it | Fill the column from another, so that their `INSERT` or `UPDATE` would fail | `writes_column: true` |
| May affect | Do not say which columns they need, or come after such a task | `uses_column: null` |
| May write it | Write the dataset in other ways, which may put a constant in the column | `writes_column: null` |
| Reads only other columns | Read the dataset, and are known not to need the column | `uses_column: false` |

The columns needed are not known for declared inlets, DataFrames, other producers' jobs, and `SELECT *` on a table with
no known schema. A task is in the first table that fits it. In JSON, `readers` and `writers` have the tasks that use the
dataset itself, and each of `jobs` says whether it is `certain`.
Unless all of a dataset's columns are known, a column that no lineage names is answered too, with a note in
case it is misspelt.

## Names

A dataset's full name is its namespace, a slash and its name: `postgres://db:5432/shop.mart.report`. Any ending of it
that starts after a dot or a slash will do, in any case, if only one dataset has it. A URI or a relative path works too.
For `upstream` and `downstream`, `report.total` is short for `report --column total`.

Where NAME may be a DAG, a DAG's id comes before a dataset's short name. Exporting a dataset takes in everything
upstream of it, and as `html` everything downstream too.

## Output and exit codes

Commands that read the store print trees and tables on a terminal, and JSON into a pipe or a file. `--format` overrides
that. Notes and progress go to standard error.

| Code | Meaning |
|---|---|
| 0 | Success |
| 1 | Failure, such as a store that cannot be opened |
| 2 | Bad arguments |
| 3 | Nothing has that name. Near misses are listed |
| 4 | Several things have that name. They are listed |
"""


def spelling(action):
    value = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    if action.option_strings:
        names = "|".join(name for name in action.option_strings if name.startswith("--"))
        return names if action.nargs == 0 else f"{names} {value}"
    return value + " ..." * (action.nargs in ("*", "+"))


def sentence(text):
    return text and text[0].upper() + text[1:].removesuffix(".") + "."


def section(name, parser):
    actions = [action for action in parser._actions if not isinstance(action, argparse._HelpAction)]
    groups = [group._group_actions for group in parser._mutually_exclusive_groups if group.required]
    usage = [f"({' | '.join(map(spelling, group))})" for group in groups]
    others = [action for action in actions if not any(action in group for group in groups)]
    usage += [spelling(a) if a.required and a.nargs != "*" else f"[{spelling(a)}]" for a in others]
    lines = [f"## {name}", "", parser.description, "", "```", " ".join(["airflow-lineage", name, *usage]), "```"]
    if actions:
        lines += ["", "| Argument | Meaning |", "|---|---|"]
    for action in actions:
        cells = f"`{spelling(action)}`", sentence((action.help or "") % vars(action))
        lines.append("| {} | {} |".format(*(cell.replace("|", "\\|") for cell in cells)))
    return "\n".join(lines) + "\n"


def render():
    [commands] = [action for action in build_parser(list(COMMANDS))._actions if action.dest == "command"]
    return "\n".join([INTRODUCTION, *(section(name, parser) for name, parser in commands.choices.items())])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
