import httpx
import pytest

from tests.api.tools.support import KEY, MAX_BODY_BYTES, ORIGIN, READER
from tests.servers import Server, settings_for


@pytest.fixture(scope="session")
def guarded(postgres):
    """A server with keys, a body limit, and its names and origins listed."""
    settings = settings_for(
        postgres.new_database(),
        api_keys=[KEY],
        scoped_keys=[{"key": READER, "read_only": True}],
        allowed_hosts=["memory.example"],
        cors_origins=[ORIGIN],
        limits={"max_body_bytes": MAX_BODY_BYTES},
    )
    with Server(settings) as running:
        yield running


@pytest.fixture
async def keyed(guarded):
    """A client of that server, with a key that may do anything."""
    headers = {"Authorization": f"Bearer {KEY}"}
    async with httpx.AsyncClient(base_url=guarded.url, headers=headers, timeout=60) as client:
        yield client
