import pytest

from tests.support.host import Host


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path / "home") as host:
        yield host
