import httpx
import pytest

from tests.operations.support import bearer, write_abstract
from tests.scripted_llm import ScriptedLlm
from tests.servers import Server, settings_for


@pytest.fixture(scope="package")
def llm():
    with ScriptedLlm(write_abstract) as scripted:
        yield scripted


@pytest.fixture(scope="package")
def keyed_server(postgres, llm):
    """It has keys and an LLM, and gives a job up at its first failure."""
    settings = settings_for(
        postgres.new_database(),
        api_keys=["admin"],
        scoped_keys=[{"key": "anns", "owners": ["ann"]}, {"key": "reader", "read_only": True}],
        llm=llm.settings(),
        enrichment={"max_attempts": 1, "retry_seconds": 0.05},
    )
    with Server(settings) as running:
        yield running


@pytest.fixture
async def admin(keyed_server, llm):
    llm.chat = write_abstract
    async with httpx.AsyncClient(
        base_url=keyed_server.url, headers=bearer("admin"), timeout=60
    ) as client:
        yield client
