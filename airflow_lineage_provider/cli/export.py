"""``airflow-lineage export``"""

import argparse
import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from airflow_lineage_provider import settings
from airflow_lineage_provider.catalogs import TooLarge
from airflow_lineage_provider.cli import CommandError, output, reading

_WRITERS = {
    "openlineage": "export.openlineage",
    "html": "web.export",
    "prov": "export.prov",
    "datahub": "catalogs.datahub.export",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="Only the lineage of this dataset, DAG or DAG_ID/RUN_ID."
    )
    parser.add_argument(
        "--format",
        choices=list(_WRITERS),
        required=True,
        help="Events as JSON lines, the page as one file, W3C PROV-JSON, or a DataHub lineage file.",
    )
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="Write to this file, not standard output.")
    reading.add_at(parser)


def run(args: argparse.Namespace) -> int:
    write = importlib.import_module(f"airflow_lineage_provider.{_WRITERS[args.format]}").write
    extra = [settings.load()] if args.format == "datahub" else []
    with reading.open_store(args.at) as store, store.snapshot() as view, _opened(args.output) as out, _progress(out):
        try:
            write(view, args.name, out, *extra)
        except TooLarge as error:
            raise CommandError(f"{error}: export one dataset or DAG at a time") from None
    return 0


def _progress(out: TextIO) -> contextlib.AbstractContextManager[None]:
    if out.isatty():
        return contextlib.nullcontext()
    return output.progress("Exporting", lambda: f"{n / 1e6:,.1f} MB" if (n := os.fstat(out.fileno()).st_size) else "")


@contextlib.contextmanager
def _opened(path: Path | None) -> Iterator[TextIO]:
    """A file is replaced only by a whole export, so that a failure leaves the last one."""
    if path is None or str(path) == "-":
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        yield sys.stdout
    elif path.exists() and not path.is_file():  # a device or a pipe
        with path.open("w", encoding="utf-8") as out:
            yield out
    else:
        path = path.resolve()
        if not os.access(path.parent, os.W_OK):  # or the error would name the draft
            raise CommandError(f"cannot write {path}: its folder is missing or read-only")
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            with draft.open("w", encoding="utf-8") as out:
                if path.exists():
                    draft.chmod(path.stat().st_mode)
                yield out
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
