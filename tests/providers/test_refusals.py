"""A provider that refuses one page, or every call, under a running service."""

import pytest

from app.text import analyser
from tests.agents.script import until_all
from tests.calls import eventually, found, in_profile, memorize, memorize_all, ok, pages, research
from tests.scripted_llm import Ended, Status
from tests.servers import sql

QUICK = {"search": {"late_interaction": False}, "enrichment": {"retry_seconds": 0.02}}
VECTORS = "SELECT passage, space, vector::text FROM vectors ORDER BY passage"
# OpenRouter's and Gemini's.
FLAGGED = Status(403, body={"error": {"code": 403, "metadata": {"reasons": ["violence"]}}})
BAD_KEY = Status(400, body=[{"error": {"code": 400, "message": "Please pass a valid API key"}}])


@pytest.mark.parametrize(
    ("section", "refusal", "cause"),
    [
        ("llm", FLAGGED, "moderation"),
        ("llm", Ended('{"summary": "The user asked how to', "content_filter"), "content filter"),
        ("llm", Status(404, "no endpoint takes this prompt"), "HTTP 404"),
        ("embedding", FLAGGED, "moderation"),
        ("embedding", Status(400, "invalid model input dimensions"), "HTTP 400"),
    ],
)
async def test_one_refused_page_is_given_up_visibly(start, remote, owner, section, refusal, cause):
    remote.chat = lambda request: refusal if "poison" in request.user else {"summary": "Fine."}
    remote.embed = lambda request: refusal if "poison" in str(request.texts) else None
    api = start(**{section: remote.settings()}, **QUICK).api
    for number, text in enumerate(["Before.", "A poison pill.", "After."]):
        await memorize_all(api, owner, [{"user_message": text, "conversation_id": str(number)}])

    async def settled():
        stored = await pages(api, owner)
        return all(page["enrichment"] != "pending" for page in stored) and stored

    stored = await eventually(settled)
    assert [page["enrichment"] for page in stored] == ["done", "failed", "done"]
    assert stored[1]["abstract"]["source"] == "extractive"
    [failure] = (await api.get("/failures", params={"owner_id": owner})).json()["failures"]
    assert failure["page_id"] == stored[1]["page_id"] and cause in failure["error"]
    assert sum("poison" in str(request.body) for request in remote.requests) == 2


@pytest.mark.parametrize(
    ("name", "refusal", "cause"),
    [
        ("openai", Status(404), "__MODEL"),
        ("openai", Status(429), "quota"),
        ("openai", BAD_KEY, "__API_KEY"),
        ("azure", Status(410), "has no such model"),
        ("azure", Status(403), "__API_KEY"),
        ("ollama", Status(404), "ollama pull"),
        ("ollama", Status(401), "refused the key"),
    ],
)
async def test_memories_are_served_while_a_provider_refuses(
    start, remote, owner, caplog, name, refusal, cause
):
    def answer_with(reply):
        remote.check = reply or {"ok": True}
        remote.chat = lambda request: reply or {"summary": "Fine.", "searches": []}
        remote.embed = lambda request: reply

    async def check_served(new_text):
        answer = await research(api, owner, "What is my cat called?")
        assert answer["pages"][0]["page_id"] == cat
        vectors, agent = answer["degraded"]
        assert cause in vectors and "vector search" in vectors
        assert cause in agent and "research agent" in agent
        stored = await ok(api, "/memorize", {"owner_id": owner, "user_message": new_text})
        assert cause in stored["degraded"][0]
        assert cause in caplog.text

    settings = {"llm": remote.settings(name), "embedding": remote.settings(name), **QUICK}
    answer_with(None)
    server = start(**settings)
    api, url = server.api, server.database_url
    cat = await memorize(api, owner, "My cat is called Miso.")
    before = await sql(url, VECTORS)

    answer_with(refusal)
    await check_served("The tax return is due in April.")
    server.stop()
    caplog.clear()
    api = start(url, **settings).api
    assert "goes on without the embedding provider" in caplog.text
    # Ollama's check at start runs no model, and so is not scripted.
    assert name == "ollama" or "goes on without the LLM" in caplog.text
    await check_served("The boiler was serviced.")
    assert await sql(url, VECTORS) == before

    # A provider that recovers between a page's refusal and the probe has that page blamed.
    async def is_paused():
        return "abstract work is paused" in caplog.text

    await eventually(is_paused)
    remote.requests.clear()
    answer_with(None)
    assert len(await until_all(api, owner)) == 3
    assert not any("Miso" in str(request.texts) for request in remote.embeddings)
    answer = await research(api, owner, "What is my cat called?")
    assert answer["degraded"] == [] and "vector" in answer["pages"][0]["retrieved_by"]
    assert (await ok(api, "/memorize", {"owner_id": owner, "user_message": "Hi"}))["degraded"] == []


async def test_a_mistyped_embedding_model_replaces_no_vector(start, remote, owner):
    server = start(embedding=remote.settings(), **QUICK)
    cat, url = await memorize(server.api, owner, "My cat is called Miso."), server.database_url
    server.stop()
    before = [await sql(url, table) for table in (VECTORS, "TABLE shared_state", "TABLE jobs")]

    server = start(url, embedding=remote.settings(model="mistyped"), **QUICK)
    assert await found(server.api, owner, "cat") == [cat]
    server.stop()

    assert [await sql(url, one) for one in (VECTORS, "TABLE shared_state", "TABLE jobs")] == before


async def test_a_rebuild_waits_for_the_provider_and_the_profile_stays(
    start, remote, owner, monkeypatch
):
    settings = {"embedding": remote.settings(), "enrichment": QUICK["enrichment"]}
    server = start(**settings)
    await memorize(server.api, owner, "I am allergic to peanuts.")
    before, url = await in_profile(server.api, owner), server.database_url
    server.stop()

    monkeypatch.setattr(analyser, "VERSION", analyser.VERSION + 1)
    remote.embed = lambda request: Status(401)
    api = start(url, **settings).api
    await eventually(lambda: sql(url, "SELECT FROM jobs WHERE error IS NOT NULL"))
    assert before and await in_profile(api, owner) == before

    remote.embed = lambda request: None
    await eventually(lambda: sql(url, "SELECT WHERE NOT EXISTS (TABLE jobs)"))
    assert await sql(url, "SELECT FROM pages WHERE analyser = $1", analyser.VERSION)
    assert await in_profile(api, owner) == before


@pytest.mark.parametrize("status", [402, 429])
async def test_a_quota_with_room_for_only_the_probe_fails_no_page(start, remote, owner, status):
    remote.chat = lambda request: {"ok": True} if request.title == "probe" else Status(status)
    enrichment = QUICK["enrichment"] | {"max_attempts": 1}
    api = start(llm=remote.settings(), **QUICK | {"enrichment": enrichment}).api
    await memorize(api, owner, "I live in Porto.")
    remote.chat = lambda request: {"summary": "Fine."}
    await until_all(api, owner)


async def test_a_key_that_goes_bad_with_a_400_fails_no_page(start, remote, owner):
    api = start(llm=remote.settings(), **QUICK).api
    remote.chat = lambda request: BAD_KEY
    await memorize_all(api, owner, ["One.", "Two."])

    async def state_is(state):
        return {page["enrichment"] for page in await pages(api, owner)} == {state}

    async def outlasts_the_retries():
        return sum(request.title == "probe" for request in remote.chats) > 3

    await eventually(outlasts_the_retries)
    assert await state_is("pending")
    remote.chat = lambda request: {"summary": "Fine."}
    await eventually(lambda: state_is("done"))
