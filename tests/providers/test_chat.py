import asyncio
import logging
import time
from email.utils import formatdate

import pytest

from app.errors import ProviderError
from app.providers.base import Completion
from app.providers.failures import retry_after
from tests.scripted_llm import KEY, Disconnect, Gate, Hang, Status, Trickle, in_turn

SCHEMA = {"title": "note", "type": "object", "properties": {}, "additionalProperties": False}


def ask(model, user="my secret"):
    return model.complete("be brief", user, SCHEMA)


async def error_of(call):
    with pytest.raises(ProviderError) as caught:
        await call
    return caught.value


def form(request):
    return request.body.get("response_format", {}).get("type")


async def test_a_call_carries_prompts_and_schema_and_nothing_needless(remote, chat, provider):
    remote.chat = lambda request: "one two three"
    assert await ask(chat(provider)) == Completion("one two three", 4, 3)
    [request] = remote.chats
    assert (request.provider, request.schema) == (provider, SCHEMA)
    assert (request.system, request.user) == ("be brief", "my secret")
    if provider != "ollama":
        assert set(request.body) == {"model", "messages", "response_format"}


async def test_azure_is_called_by_deployment(remote, chat):
    await ask(chat("azure", api_version="2025-01-01"))
    [request] = remote.chats
    assert request.path == "/openai/deployments/scripted/chat/completions"
    assert (request.query, request.headers["api-key"]) == ({"api-version": "2025-01-01"}, KEY)


async def test_ollama_gets_a_window_and_may_not_cut_the_prompt(remote, chat):
    model = chat("ollama", context_window=100)
    await ask(model)
    body = remote.chats[0].body
    assert (body["options"], body["truncate"]) == ({"num_ctx": 100, "num_predict": 1024}, False)
    assert "GAM_LLM__CONTEXT_WINDOW" in str(await error_of(ask(model, "word " * 98)))


@pytest.mark.parametrize(
    "tried", [["json_schema", "json_object"], ["json_schema", "json_object", None]]
)
async def test_the_format_that_works_is_found_and_remembered(remote, chat, tried):
    remote.chat = lambda request: "fine" if form(request) == tried[-1] else Status(400)
    model = chat()
    assert [(await ask(model)).text for _ in range(2)] == ["fine", "fine"]
    assert [form(request) for request in remote.chats] == [*tried, tried[-1]]
    assert '"title": "note"' in remote.chats[-1].system


async def test_a_rejection_of_every_format_is_not_remembered(remote, chat):
    remote.chat = in_turn(*[Status(400)] * 3, "fine")
    model = chat()
    await error_of(ask(model))
    await ask(model)
    assert form(remote.chats[-1]) == "json_schema"


@pytest.mark.parametrize("code", [400, 401, 404, 429, 500])
async def test_an_error_holds_no_key_and_no_memory(remote, chat, provider, code, caplog):
    caplog.set_level(logging.DEBUG)
    remote.chat = lambda request: Status(code, f"{request.user} {KEY}")
    error = await error_of(ask(chat(provider)))
    assert provider in str(error) and f"HTTP {code}" in str(error)
    assert not any(secret in f"{error} {caplog.text}" for secret in ("my secret", KEY))
    assert error.misconfigured == (code in (401, 404))
    assert code == 400 or len(remote.chats) == 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Hang(), "did not answer"),
        (Trickle(), "did not answer"),
        (Disconnect(), "cannot be reached"),
        (Status(200, body=b"<html>my secret"), "not its API's"),
        (Status(200, body=[]), "not its API's"),
        (Status(200, body={"choices": []}), "not its API's"),
    ],
)
async def test_a_broken_server_is_a_provider_error(remote, chat, provider, reply, cause):
    remote.chat = lambda request: reply
    model = chat(provider, timeout_seconds=0.2 if cause == "did not answer" else 60)
    error = await error_of(ask(model))
    assert not error.misconfigured
    assert cause in str(error)


async def test_a_refused_connection_is_an_outage(chat, provider, refusing_url):
    model = chat(provider, base_url=refusing_url)
    error = await error_of(model.check())
    assert "GAM_LLM__BASE_URL" in str(error) and not error.misconfigured


async def test_check_names_a_wrong_key_or_model(chat, provider):
    await chat(provider).check()
    for setting in ("api_key", "model"):
        error = await error_of(chat(provider, **{setting: "wrong"}).check())
        assert error.misconfigured and f"GAM_LLM__{setting.upper()}" in str(error)


async def test_no_call_is_made_during_a_long_retry_after(remote, chat, provider):
    remote.chat = in_turn(Status(429, headers={"Retry-After": "600"}), "fine")
    model = chat(provider)
    assert (await error_of(ask(model))).retry_after == 600
    assert 0 < (await error_of(ask(model))).retry_after < 600
    assert len(remote.chats) == 1


async def test_a_short_retry_after_is_waited_out(remote, chat):
    remote.chat = in_turn(Status(503, headers={"retry-after-ms": "300"}), "fine")
    model = chat()
    start = time.monotonic()
    await error_of(ask(model))
    assert (await ask(model)).text == "fine"
    assert time.monotonic() - start >= 0.3


def test_retry_after_in_all_its_forms():
    date = formatdate(time.time() + 600, usegmt=True)
    assert retry_after({"retry-after": date}) == pytest.approx(600, abs=30)
    values = ["1.5", "soon", "-1", "nan", "1e99", formatdate(0, usegmt=True)]
    assert [retry_after({"retry-after": v}) for v in values] == [1.5, None, None, None, 3600, 0]


async def test_calls_in_flight_are_bounded(remote, chat):
    gate = Gate("fine")
    remote.chat = lambda request: gate
    model = chat(max_concurrency=2)
    calls = asyncio.gather(*(ask(model) for _ in range(5)))
    await gate.reached(2)
    await asyncio.sleep(0.1)
    assert len(remote.chats) == 2
    gate.release()
    assert [reply.text for reply in await calls] == ["fine"] * 5
