import subprocess
import sys
from pathlib import Path

import pytest

from app.config import Llm
from app.domain.errors import SetupError
from app.providers.endpoints import find_endpoint
from app.providers.remote import chat_model
from tests.scripted_llm import KEY

USUAL = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "azure": ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
    "ollama": ("OLLAMA_HOST", "OLLAMA_API_KEY"),
}


def test_a_key_alone_chooses_no_provider(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert chat_model(Llm()) is None


def test_no_sdk_is_imported_until_it_is_chosen():
    code = "import sys, app.providers.remote; print({'openai', 'ollama'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


async def test_usual_variables_work_also_from_a_file(remote, chat, provider, monkeypatch):
    address, key = USUAL[provider]
    monkeypatch.setenv(address, remote.settings(provider)["base_url"])
    Path(".env").write_text(f"{key}={KEY}\n")  # noqa: ASYNC240
    await chat(provider, base_url=None, api_key=None).check()
    assert [request.provider for request in remote.requests] == [provider]


async def test_a_usual_key_goes_to_no_other_server(remote, chat, monkeypatch):
    remote.key = None
    monkeypatch.setenv("OLLAMA_HOST", "elsewhere.invalid")
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OLLAMA_API_KEY"):
        monkeypatch.setenv(name, "private")
    for model in (chat("openai", api_key=None), chat("ollama", api_key=None), chat("azure")):
        await model.check()
    assert [request.headers.get("authorization") for request in remote.requests] == [None] * 3
    assert "private" not in str(remote.requests)
    with pytest.raises(SetupError, match="AZURE_OPENAI_API_KEY"):
        chat("azure", api_key=None)


async def test_azure_takes_an_entra_token(remote, chat, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", KEY)
    await chat("azure", api_key=None).check()
    assert remote.requests[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"provider": "openai"}, "GAM_LLM__API_KEY or OPENAI_API_KEY"),
        ({"provider": "openai", "api_key": "“key”"}, "GAM_LLM__API_KEY"),
        ({"provider": "openai", "base_url": "a.invalid:8080"}, "GAM_LLM__BASE_URL"),
        ({"provider": "azure"}, "GAM_LLM__BASE_URL or AZURE_OPENAI_ENDPOINT"),
        ({"provider": "ollama"}, "GAM_LLM__MODEL"),
    ],
)
def test_a_missing_or_bad_setting_is_named(settings, named):
    with pytest.raises(SetupError, match=named):
        chat_model(Llm(**settings))


@pytest.mark.parametrize(
    ("provider", "written", "meant"),
    [
        ("openai", " https://a.invalid/v1/chat/completions/ ", "https://a.invalid/v1"),
        ("azure", "https://a.invalid/openai/deployments/m?api-version=1", "https://a.invalid"),
        ("ollama", "a.invalid", "http://a.invalid:11434"),
        ("ollama", ":9000", "http://127.0.0.1:9000"),
        ("ollama", "http://a.invalid:11434/v1", "http://a.invalid:11434"),
    ],
)
def test_addresses_as_people_write_them(provider, written, meant):
    endpoint = find_endpoint(Llm(provider=provider, base_url=written, model="m", api_key=KEY))
    assert str(endpoint.url) == meant
