import pytest

from tests.support.catalogs import AtlasServer, DataHubServer
from tests.support.spec import shared


@pytest.fixture
def datahub():
    with DataHubServer() as server:
        yield server


@pytest.fixture
def atlas():
    with AtlasServer(shared("specs", "atlas")) as server:
        yield server
