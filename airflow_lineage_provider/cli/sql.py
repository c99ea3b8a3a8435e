"""``airflow-lineage sql``: the lineage of a SQL file, with no Airflow and no database."""

import argparse
import sys

import msgspec

from airflow_lineage_provider.cli import CommandError, output
from airflow_lineage_provider.export import dot, mermaid
from airflow_lineage_provider.model import Lineage
from airflow_lineage_provider.sql import Schemas, analyze
from airflow_lineage_provider.sql.text.grammar import grammar


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="The SQL, in UTF-8, or - for standard input.")
    parser.add_argument("--dialect", help="Such as postgres, snowflake or tsql. By default, the common forms of all.")
    parser.add_argument("--database", help="The database of tables that name none.")
    parser.add_argument("--schema", help="The schema of tables that name none.")
    parser.add_argument("--schemas", metavar="FILE", help='Columns by table, as JSON: {"db.s.t": ["id", "name"]}.')
    output.add_format(parser, "table", "mermaid", "dot")


def run(args: argparse.Namespace) -> int:
    try:
        grammar(args.dialect or "")
    except ValueError as error:
        raise CommandError(str(error), 2) from None
    schemas = _schemas(args.schemas) if args.schemas else None
    analysis = analyze(_read(args.file), args.dialect, args.database, args.schema, schemas)
    if args.format == "json":
        output.write_json(analysis.to_dict())
        return 0
    if args.format == "table":
        _print_tables(analysis.lineage)
    else:
        print((mermaid if args.format == "mermaid" else dot).render(analysis.lineage))
    for gap in analysis.lineage.gaps:
        output.note(output.gap_text(gap))
    return 0


def _read(file: str) -> str:
    try:
        with open(sys.stdin.fileno() if file == "-" else file, encoding="utf-8-sig") as text:
            return text.read()
    except UnicodeDecodeError:
        raise CommandError(f"{file} is not UTF-8 text") from None


def _schemas(file: str) -> Schemas:
    try:
        return msgspec.json.decode(_read(file), type=dict[str, list[str] | dict[str, str | None]])
    except msgspec.DecodeError as error:
        raise CommandError(f"{file} does not list columns by table: {error}") from None


def _print_tables(lineage: Lineage) -> None:
    flows = output.table("Output", "Inputs")
    for flow in lineage.flows():
        flows.add_row(*("\n".join(sorted(map(output.plain, side))) or "-" for side in (flow.outputs, flow.inputs)))
    edges = output.table("Column", "Source", "Type")
    for edge in sorted(lineage.edges, key=lambda edge: (edge.target.dataset, edge.type, edge.target, edge)):
        ends = (output.plain(column.dataset) + output.column_suffix(column) for column in (edge.target, edge.source))
        edges.add_row(*ends, f"{edge.type} {edge.subtype}{' (masking)' * edge.masking}")
    console = output.console()
    console.print(flows if flows.rows else "No table is read or written.")
    if edges.rows:
        console.print()
        console.print(edges)
