import pytest

from tests.catalogs.samples import definition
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


@pytest.fixture(scope="session")
def moto():
    """The URL of a Glue catalogue with three tables."""
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    client = boto3.client("glue", "eu-west-1", endpoint_url=url, aws_access_key_id="x", aws_secret_access_key="x")
    client.create_database(DatabaseInput={"Name": "lake"})
    orders = definition("orders", "s3a://lake/orders/", ("id", "int", "The key"), ("total", "double"))
    spark = {"SerdeInfo": {"Parameters": {"path": "s3://lake/delta"}}}
    for found in (
        {**orders, "PartitionKeys": [{"Name": "dt", "Type": "string"}]},
        definition("delta", "s3://lake/delta-__PLACEHOLDER__", ("col", "array<string>"), **spark),
        {"Name": "bare"},
    ):
        client.create_table(DatabaseName="lake", TableInput=found)
    yield url
    server.stop()
