import pytest
from hindsight_client import Hindsight


@pytest.fixture
async def hindsight(server):
    client = Hindsight(server.url)
    yield client
    await client.aclose()
