import pytest

from tests.scripted_llm import ScriptedLlm


@pytest.fixture(scope="module")
def llm():
    with ScriptedLlm() as scripted:
        yield scripted
