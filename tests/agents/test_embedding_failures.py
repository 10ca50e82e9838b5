"""A provider's embeddings: any size, a change of model, and failures."""

import pytest

from app.domain.errors import SetupError
from app.jobs.vectors import Embedding
from app.runtime.wiring import running
from tests.agents.conftest import QUICK_RETRIES
from tests.agents.script import ids, until_all
from tests.calls import eventually, memorize, memorize_all, ok, pages, research
from tests.scripted_llm import Disconnect, Gate, Status
from tests.servers import settings_for, sql

TURNS = ["My cat is called Miso.", "The tax return is due in April."]
NO_LOCAL_MODEL = {"search": {"late_interaction": False}, "enrichment": QUICK_RETRIES}


async def sizes(server):
    rows = await sql(server.database_url, "SELECT vector_dims(vector), space FROM vectors")
    return {tuple(row) for row in rows}


async def best(server, owner):
    answer = await research(server.api, owner, "What is my cat called?")
    page = answer["pages"][0]
    return page["page_id"], "vector" in page["retrieved_by"], answer["degraded"]


async def test_a_change_of_model_or_size_embeds_again_while_search_goes_on(start, provider, owner):
    server = start()
    cat, _ = await memorize_all(server.api, owner, TURNS)
    provider.models, spaces = None, await sizes(server)
    for model, dimensions in [("first", 1_536), ("first", 3_072), ("second", 3_072)]:
        server.stop()
        gate = Gate()
        provider.embed = lambda request, gate=gate: gate if "April" in str(request.texts) else None
        embedding = provider.settings(model=model, dimensions=dimensions)
        server = start(server.database_url, embedding=embedding, **NO_LOCAL_MODEL)
        await gate.reached()
        # The old vectors are still there, and are not compared with the new model's.
        assert await sizes(server) <= spaces
        assert await best(server, owner) == (cat, False, [])

        gate.release()
        await until_all(server.api, owner)
        [space] = await sizes(server)
        assert space[0] == dimensions and space not in spaces
        spaces.add(space)
        assert await best(server, owner) == (cat, True, [])


async def test_an_outage_leaves_keyword_search_and_fails_no_page(start, provider, owner):
    provider.embed = lambda request: Status(503)
    server = start(embedding=provider.settings(), **NO_LOCAL_MODEL)
    faults = {"HTTP 503": Status(503), "rate": Status(429), "cannot be reached": Disconnect()}
    for number, (cause, fault) in enumerate(faults.items()):
        own = f"{owner}-{number}"
        provider.embed = lambda request, fault=fault: fault
        provider.requests.clear()
        cat, _ = await memorize_all(server.api, own, TURNS)
        page_id, by_vector, [skipped] = await best(server, own)
        assert (page_id, by_vector) == (cat, False)
        assert "vector search" in skipped and cause in skipped

        async def outlasts_every_retry():
            return len(provider.embeddings) > QUICK_RETRIES["max_attempts"] + 1

        await eventually(outlasts_every_retry)
        assert {page["enrichment"] for page in await pages(server.api, own)} == {"pending"}
        assert sum("April" in str(request.texts) for request in provider.embeddings) <= 1

        provider.embed = lambda request: None
        await until_all(server.api, own)
        assert await best(server, own) == (cat, True, [])


async def test_a_hang_leaves_keyword_search(start, provider, owner):
    server = start(embedding=provider.settings(timeout_seconds=0.5), **NO_LOCAL_MODEL)
    gate = Gate()
    provider.embed = lambda request: gate
    cat, _ = await memorize_all(server.api, owner, TURNS, wait=False)
    page_id, _, [skipped] = await best(server, owner)
    assert page_id == cat and "did not answer" in skipped
    gate.release()
    await until_all(server.api, owner)


async def test_one_page_that_the_provider_refuses_fails_alone(start, provider, owner):
    provider.embed = lambda request: Status(500) if "poison" in str(request.texts) else None
    server = start(embedding=provider.settings(), **NO_LOCAL_MODEL)
    _, poison, _ = await memorize_all(server.api, owner, ["Before.", "A poison pill.", "After."])

    async def settled():
        states = [page["enrichment"] for page in await pages(server.api, owner)]
        return "pending" not in states and states

    assert await eventually(settled) == ["done", "failed", "done"]
    assert ids(await research(server.api, owner, "pill"))[0] == poison


@pytest.mark.parametrize("name", ["openai", "ollama"])
async def test_text_past_the_models_window_is_split_and_not_cut(start, provider, owner, name):
    taken = []

    def small_window(request):
        if max(map(len, request.texts)) > 100:
            return Status(400, "the input length exceeds the context length")
        taken.extend(request.texts)
        return None

    provider.embed = small_window
    server = start(embedding=provider.settings(name), **NO_LOCAL_MODEL)
    words = [f"word{number}" for number in range(200)]
    await memorize(server.api, owner, " ".join(words))
    await until_all(server.api, owner)
    assert set(words) <= set(" ".join(taken).split())


async def test_an_abstract_that_arrives_meanwhile_has_no_text_embedded_twice(
    start, provider, owner
):
    vectors, abstract = Gate(), Gate({"summary": "A pet's name.", "headers": []})
    server = start(llm=provider.settings(), embedding=provider.settings(), **NO_LOCAL_MODEL)
    provider.embed = lambda request: vectors if "Miso" in str(request.texts) else None
    provider.chat = lambda request: abstract
    await memorize(server.api, owner, TURNS[0], wait=False)
    await vectors.reached()
    abstract.release()
    await eventually(lambda: sql(server.database_url, "SELECT FROM pages WHERE summary > ''"))
    vectors.release()
    await until_all(server.api, owner)

    sent = [text for request in provider.embeddings for text in request.texts]
    assert [sum(part in text for text in sent) for part in ("Miso", "A pet's name.")] == [1, 1]


async def test_an_abstract_that_is_dropped_meanwhile_fails_no_job(start, provider, owner, caplog):
    server = start(llm=provider.settings(), embedding=provider.settings(), **NO_LOCAL_MODEL)
    first = await memorize(server.api, owner, TURNS[1], conversation_id="talk")
    await memorize(server.api, owner, "Another talk.", conversation_id="other")
    vectors = Gate()
    provider.embed = lambda request: vectors if "Drawn from" in str(request.texts) else None
    provider.chat = lambda request: {"summary": "Drawn from the first.", "headers": []}
    await memorize(server.api, owner, TURNS[0], conversation_id="talk", wait=False)
    await vectors.reached()
    provider.chat = lambda request: {"summary": "Written again.", "headers": []}
    await ok(server.api, "/forget", {"owner_id": owner, "page_ids": [first]})
    vectors.release()
    await until_all(server.api, owner)

    assert "work failed" not in caplog.text


async def test_a_guest_with_other_models_is_refused(start, provider):
    server = start()
    other = settings_for(server.database_url, embedding=provider.settings(), **NO_LOCAL_MODEL)
    with pytest.raises(SetupError, match="GAM_EMBEDDING__"):
        async with running(other, as_guest=True):
            pass


async def test_a_guest_whose_provider_comes_up_late_changes_no_model(start, provider, owner):
    server = start()
    await memorize(server.api, owner, TURNS[0])
    before = await sql(server.database_url, "TABLE shared_state")
    provider.embed = lambda request: Status(503)
    other = settings_for(server.database_url, embedding=provider.settings(), **NO_LOCAL_MODEL)
    async with running(other, as_guest=True) as guest:
        provider.embed = lambda request: None
        assert not await Embedding(guest, None).is_ready()
    assert await sql(server.database_url, "TABLE shared_state") == before
