"""The manual's examples run, and report what it says."""

import configparser
import re
from pathlib import Path

import pytest

from airflow_lineage_provider import datasets, naming, settings
from airflow_lineage_provider.model import DatasetId
from tests.support.manual import blocks
from tests.support.reading import names

ROOT = Path(__file__).parents[2]


@pytest.mark.airflow
@pytest.mark.parametrize(
    ("job", "inputs"),
    [
        ("sales.export", ["warehouse.public.by_region"]),
        ("declared.audit", ["/data/2027-01-01.csv", "/data/rejects.csv"]),
        ("dict_form.last", ["/in", "/out"]),
        ("reported.refresh.manual_query.1", ["DW.RAW.ORDERS"]),
        ("extracted.export", ["shop.orders"]),
    ],
)
def test_example(deployment, job, inputs):
    assert set(deployment.finish(job.partition(".")[0]).values()) == {"success"}
    assert names(deployment.closing(job), "inputs") == inputs


@pytest.mark.airflow
def test_the_readmes_questions_have_answers(deployment):
    deployment.finish("sales")
    questions = re.findall(r"^airflow-lineage (\w+stream .*?) +#", (ROOT / "README.md").read_text(), re.MULTILINE)
    answers = [deployment.airflow.command("airflow-lineage", *q.split(), "--format=tree") for q in questions]
    assert ["sales.amount" in answer and "by_region.revenue" in answer for answer in answers] == [True, True]


def test_the_table_of_datasets():
    page = (ROOT / "docs" / "declaring.md").read_text()
    rows = re.findall(r"\| `(\w+\(.*?\))`.*\| `([^`…]+)` \| `([^`]+)` \|", page)
    assert len(rows) == 5
    assert [eval(code, vars(datasets)).id for code, *_ in rows] == [DatasetId(*row[1:]) for row in rows]


def test_the_rewrite_rules():
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(*blocks("declaring.md", "ini"))
    rules = settings.load(lambda section, key: parser.get(section, key, fallback=None)).rewrite_rules
    assert naming.rewrite(rules, DatasetId("postgres://replica:5432", "a")) == DatasetId("postgres://db:5432", "a")
    assert naming.rewrite(rules, DatasetId("s3://lake", "orders/dt=2027-01-01")) == DatasetId("s3://lake", "orders")


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_contributors_map_names_files_that_exist():
    named = re.findall(r"`([\w./]+(?:\.py|\.js|/))`", (ROOT / "docs" / "architecture.md").read_text())
    files = [str(path) for top in ("airflow_lineage_provider", "tests", "dev") for path in (ROOT / top).rglob("*")]
    assert named
    assert [name for name in named if not any(file.endswith(f"/{name.rstrip('/')}") for file in files)] == []
