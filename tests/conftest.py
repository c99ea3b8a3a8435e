import os
import tempfile

import pytest
from hypothesis import settings

from tests.support.collector import Collector
from tests.support.postgres import running_postgres

# Importing Airflow writes to its home, which must never be the developer's own.
_home = tempfile.TemporaryDirectory(prefix="airflow-home-")
os.environ.update(AIRFLOW_HOME=_home.name, AWS_EC2_METADATA_DISABLED="true", DATAHUB_TELEMETRY_ENABLED="false")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def collector():
    with Collector() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))


def _failed_if_skipped(report):
    """CI provides everything, so a skip there hides a missing step."""
    if report.skipped and os.environ.get("LINEAGE_FAIL_ON_SKIP"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report
