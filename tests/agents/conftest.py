"""Here `server` and `api` are a GAM with a scripted LLM, which each test scripts through `llm`."""

import pytest

from tests.agents.script import script
from tests.scripted_llm import ScriptedLlm
from tests.servers import Server, settings_for

QUICK_RETRIES = {"retry_seconds": 0.05, "max_attempts": 3}


@pytest.fixture(scope="package")
def shared_llm():
    with ScriptedLlm(script()) as llm:
        yield llm


@pytest.fixture(scope="package")
def server(postgres, shared_llm):
    settings = {"llm": shared_llm.settings(), "enrichment": QUICK_RETRIES}
    with Server(settings_for(postgres.new_database(), **settings)) as running:
        yield running


@pytest.fixture
def llm(shared_llm):
    shared_llm.requests.clear()
    yield shared_llm
    shared_llm.chat = script()


@pytest.fixture
def provider():
    """A scripted server of the test's own, for a GAM that the test starts."""
    with ScriptedLlm(script()) as own:
        yield own
