import os

import pytest

from app.config import Embedding, Llm
from app.providers.remote import chat_model, remote_embedder
from tests.scripted_llm import ScriptedLlm


@pytest.fixture(autouse=True)
def no_usual_variables(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "AZURE_", "OLLAMA_"))]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def remote():
    with ScriptedLlm() as server:
        yield server


@pytest.fixture(params=["openai", "azure", "ollama"])
def provider(request):
    return request.param


@pytest.fixture
async def models():
    opened = []
    yield opened
    for model in opened:
        await model.close()


@pytest.fixture
def chat(remote, models):
    def build(provider="openai", **changes):
        models.append(chat_model(Llm(**remote.settings(provider, **changes))))
        return models[-1]

    return build


@pytest.fixture
def embedder(remote, models):
    def build(provider="openai", **changes):
        models.append(remote_embedder(Embedding(**remote.settings(provider, **changes))))
        return models[-1]

    return build
