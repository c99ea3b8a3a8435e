"""Find the lineage file, on disk or at a URL, and report all that is wrong with it or with its recipe."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import attrs
import requests

from airflow_lineage_provider.catalogs.datahub.files.lineage_file import read_nodes
from airflow_lineage_provider.catalogs.datahub.files.parsing import parse
from airflow_lineage_provider.catalogs.datahub.files.recipe import Recipe, read_recipe
from airflow_lineage_provider.catalogs.datahub.files.values import Fault, Value
from airflow_lineage_provider.catalogs.datahub.model import Entity, Node
from airflow_lineage_provider.model.garbage import uncollected

MAX_BYTES = 128 * 2**20
_MAX_SHOWN = 50


class ImportFailure(Exception):
    """The message is for the user, and holds no token and nothing that a recipe took from the environment."""


@attrs.frozen
class Source:
    nodes: Mapping[Entity, Node]
    recipe: Recipe | None = None


@uncollected()
def load(file: str | os.PathLike[str]) -> Source:
    """Read and check everything. Nothing has been written when this fails."""
    path = Path(file).expanduser()
    with _reporting(str(file)) as faults:
        document = _read(path)
        if not (isinstance(document.raw, dict) and "source" in document.raw):
            return Source(read_nodes(document, faults))
        recipe = read_recipe(document)
        location, written = recipe.file.text("file"), recipe.file.literal("file")
    if location.startswith(("http://", "https://")):
        with _reporting(f"the file at line {recipe.file.line} of the recipe") as faults:  # its URL may hold a key
            return Source(read_nodes(_download(location), faults), recipe)
    # DataHub looks in the working directory. A task's is arbitrary, so look beside the recipe too.
    path = Path(location) if os.path.exists(location) else path.parent / os.path.expanduser(location)
    with _reporting(written) as faults:
        return Source(read_nodes(_read(path), faults), recipe)


@contextlib.contextmanager
def _reporting(label: str) -> Iterator[list[Fault]]:
    """Turn the faults that the block lists or raises into one ``ImportFailure``."""
    faults: list[Fault] = []
    try:
        yield faults
    except Fault as fault:
        faults.append(fault)
    if lines := list(dict.fromkeys(f"{label}: {fault}" for fault in sorted(faults, key=lambda fault: fault.line))):
        more = [f"... and {len(lines) - _MAX_SHOWN} more"] if len(lines) > _MAX_SHOWN else []
        raise ImportFailure("\n".join(lines[:_MAX_SHOWN] + more)) from None


def _read(path: Path) -> Value:
    try:
        with path.open("rb") as stream:
            return _parsed(stream.read(MAX_BYTES + 1), path.suffix)
    except OSError as error:
        raise Fault(0, f"cannot be read: {error.strerror}") from None


def _download(url: str) -> Value:
    try:
        with requests.get(url, stream=True, timeout=30) as response:
            if not response.ok:
                raise Fault(0, f"cannot be fetched: HTTP {response.status_code}")
            content = bytearray()
            for chunk in response.iter_content(2**16):
                content += chunk
                if len(content) > MAX_BYTES:
                    break
    except requests.RequestException as error:
        raise Fault(0, f"cannot be fetched: {type(error).__name__}") from None
    return _parsed(bytes(content), Path(url.partition("?")[0]).suffix)


def _parsed(content: bytes, suffix: str) -> Value:
    if len(content) > MAX_BYTES:
        raise Fault(0, f"the file is over {MAX_BYTES >> 20} MB; split it")
    return parse(content, suffix)
