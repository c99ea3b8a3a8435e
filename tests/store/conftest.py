import pytest

from airflow_lineage_provider.store import Store
from airflow_lineage_provider.store.database import Database
from airflow_lineage_provider.store.tables import metadata


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_url(request, tmp_path_factory):
    """Gives the URL of a database that has no tables."""
    if request.param == "sqlite":
        return lambda: f"sqlite:///{tmp_path_factory.mktemp('store')}/folder/store.db"
    return request.getfixturevalue("postgres").new_database


@pytest.fixture(scope="session")
def emptied(new_url):
    """Gives one store again and again, emptied, which is quicker than making a new one."""
    url = new_url()
    database = Database(url)

    def empty():
        with database.transaction(write=True) as connection:
            for table in metadata.sorted_tables:
                connection.execute(table.delete())
        return store

    with Store(url) as store:
        yield empty
    database.close()


@pytest.fixture
def store(emptied):
    return emptied()
