import asyncio
import inspect
import logging
import time
from email.utils import formatdate

import pytest
from openai.types import embedding_model
from openai.types.shared import chat_model

from app.config import Embedding, Llm
from app.domain.errors import ProviderError
from app.providers.calls import Completion
from app.providers.endpoints import find_endpoint
from app.providers.failures import retry_after
from tests.scripted_llm import KEY, Disconnect, Ended, Gate, Hang, Status, Trickle, in_turn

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


async def test_the_default_model_is_asked_not_to_reason_unless_that_is_rejected(remote, chat):
    remote.models = None
    model = chat(model=None)
    await ask(model)
    [request] = remote.chats
    assert (request.model, request.body["reasoning_effort"]) == ("gpt-6-luna", "none")

    remote.chat = lambda request: Status(400) if "reasoning_effort" in request.body else "fine"
    assert (await ask(model)).text == "fine"


def test_the_sdk_knows_the_default_models_and_no_date_for_their_shutdown():
    for settings, names in ((Llm, chat_model), (Embedding, embedding_model)):
        model = find_endpoint(settings(provider="openai", api_key=KEY)).model
        current, _, deprecated = inspect.getsource(names).partition("Deprecated values")
        assert f'"{model}"' in current and f'"{model}"' not in deprecated


async def test_azure_is_called_by_deployment(remote, chat):
    await ask(chat("azure", api_version="2025-01-01"))
    [request] = remote.chats
    assert request.path == "/openai/deployments/scripted/chat/completions"
    assert (request.query, request.headers["api-key"]) == ({"api-version": "2025-01-01"}, KEY)


async def test_azures_default_version_takes_the_o_series(remote, chat):
    old = Status(400, "Model o3-mini is enabled only for api versions 2024-12-01-preview and later")
    remote.chat = lambda request: "fine" if request.query["api-version"] >= "2024-12" else old
    assert (await ask(chat("azure"))).text == "fine"
    assert "GAM_LLM__API_VERSION" in str(await error_of(ask(chat("azure", api_version="2024-10"))))


@pytest.mark.parametrize("route", ["", "/", "/chat/completions?api-version=preview"])
async def test_azures_v1_address_is_kept(remote, chat, embedder, route, monkeypatch):
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    address = f"{remote.url}/openai/v1{route}"
    await ask(chat("azure", base_url=address))
    await embedder("azure", base_url=address).embed_query("cat")
    assert [(request.path, request.query) for request in remote.requests] == [
        ("/openai/v1/chat/completions", {}),
        ("/openai/v1/embeddings", {}),
    ]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Ended('{"summary": "Ann said', "content_filter"), "content filter"),
        (Ended('{"summary": ""}', "content_filter"), "content filter"),
        (Ended(None, "content_filter: PROHIBITED_CONTENT"), "content filter"),
        (Ended('{"summary": "Ann said', "error"), "broke off"),
        (Ended('{"summary": "Ann said', "a reason of its own"), "broke off"),
    ],
)
async def test_a_reply_that_the_server_cut_is_not_used(remote, chat, reply, cause):
    remote.chat = lambda request: reply
    assert cause in str(await error_of(ask(chat())))
    assert len(remote.chats) == 1


@pytest.mark.parametrize(
    "reply", [Ended('{"a": "b', "length"), Ended("```json\n{}\n```", "eos"), Ended("{}", None)]
)
async def test_a_reply_that_ended_or_ran_out_of_room_is_used(remote, chat, reply):
    remote.chat = lambda request: reply
    assert (await ask(chat())).text == reply.text


async def test_ollamas_unfinished_reply_is_not_used(remote, chat):
    message = {"role": "assistant", "content": '{"summary": "Ann said'}
    remote.chat = lambda request: Status(200, body={"message": message, "done": False})
    assert "broke off" in str(await error_of(ask(chat("ollama"))))


async def test_an_ollama_model_that_must_think_is_given_a_level(remote, chat):
    remote.chat = lambda request: "fine" if request.body["think"] == "low" else ""
    model = chat("ollama")
    assert [(await ask(model)).text for _ in range(2)] == ["fine", "fine"]
    sent = [(one.body["think"], one.body["options"]["num_predict"]) for one in remote.chats]
    assert sent == [(False, 1024), ("low", 4096), ("low", 4096)]


async def test_an_ollama_model_that_cannot_think_is_not_made_to(remote, chat):
    remote.chat = in_turn("", Status(400, '"scripted" does not support thinking'), "fine")
    model = chat("ollama")
    assert [(await ask(model)).text for _ in range(2)] == ["", "fine"]
    assert [request.body["think"] for request in remote.chats] == [False, "low", False]


async def test_ollama_gets_a_window_and_may_not_cut_the_prompt(remote, chat):
    model = chat("ollama", context_window=100)
    await ask(model)
    body = remote.chats[0].body
    assert (body["options"], body["truncate"]) == ({"num_ctx": 100, "num_predict": 1024}, False)
    assert "GAM_LLM__CONTEXT_WINDOW" in str(await error_of(ask(model, "word " * 98)))


@pytest.mark.parametrize(
    "tried", [["json_schema", "json_object"], ["json_schema", "json_object", None]]
)
@pytest.mark.parametrize("code", [400, 422, 500])
async def test_the_format_that_works_is_found_and_remembered(remote, chat, tried, code):
    remote.chat = lambda request: "fine" if form(request) == tried[-1] else Status(code)
    model = chat()
    assert [(await ask(model)).text for _ in range(2)] == ["fine", "fine"]
    assert [form(request) for request in remote.chats] == [*tried, tried[-1]]
    assert '"title": "note"' in remote.chats[-1].system


async def test_a_breakdown_does_not_cost_the_format_that_worked(remote, chat):
    remote.chat = in_turn("fine", Status(500), "fine")
    model = chat()
    await ask(model)
    await error_of(ask(model))
    await ask(model)
    assert [form(request) for request in remote.chats] == ["json_schema"] * 3


async def test_a_rejection_of_every_format_is_not_remembered(remote, chat):
    remote.chat = in_turn(*[Status(400)] * 3, "fine")
    model = chat()
    await error_of(ask(model))
    await ask(model)
    assert form(remote.chats[-1]) == "json_schema"


@pytest.mark.parametrize("code", [400, 401, 402, 403, 404, 429, 500, 503])
async def test_an_error_holds_no_key_and_no_memory(remote, chat, provider, code, caplog):
    caplog.set_level(logging.DEBUG)
    remote.chat = lambda request: Status(code, f"{request.user} {KEY}")
    error = await error_of(ask(chat(provider)))
    assert provider in str(error) and f"HTTP {code}" in str(error)
    assert not any(secret in f"{error} {caplog.text}" for secret in ("my secret", KEY))
    assert error.refused == (code in (400, 401, 403, 404))
    assert code in (400, 500) or len(remote.chats) == 1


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
    assert not error.refused
    assert cause in str(error)


async def test_a_refused_connection_is_an_outage(chat, provider, refusing_url):
    model = chat(provider, base_url=refusing_url)
    error = await error_of(model.check())
    assert "GAM_LLM__BASE_URL" in str(error) and not error.refused


async def test_check_names_a_wrong_key_or_model(chat, provider):
    await chat(provider).check()
    for setting in ("api_key", "model"):
        error = await error_of(chat(provider, **{setting: "wrong"}).check())
        assert error.refused and f"GAM_LLM__{setting.upper()}" in str(error)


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
