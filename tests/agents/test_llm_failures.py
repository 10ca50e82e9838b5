"""A failing LLM never loses a page or fails a search."""

import pytest

from tests.agents.conftest import QUICK_RETRIES
from tests.agents.script import (
    ABSTRACT,
    FILLER,
    TWO_HOPS,
    calls,
    data,
    finding,
    ids,
    plan,
    script,
    search,
    until_all,
)
from tests.calls import eventually, found, memorize, memorize_all, ok, pages, research
from tests.scripted_llm import Disconnect, Hang, Status, in_turn
from tests.servers import sql

FAULTS = [
    pytest.param(Status(429), "limiting the rate", id="429"),
    pytest.param(Status(500), "HTTP 500", id="500"),
    pytest.param(Status(401), "refused the key", id="revoked key"),
    pytest.param(Disconnect(), "cannot be reached", id="cut off"),
]
NONSENSE = [
    pytest.param(reply, "not the JSON asked for", id=name)
    for name, reply in {"empty": "", "prose": "Paris.", "other JSON": {"answer": 42}}.items()
]


@pytest.mark.parametrize(("fault", "cause"), FAULTS + NONSENSE)
async def test_research_answers_as_mid_does_and_says_why(api, llm, owner, fault, cause):
    await memorize_all(api, owner, FILLER[:3])
    mid = await research(api, owner, TWO_HOPS, budget="mid")
    for failing in ({"plan": fault}, {"plan": plan(page_ids=ids(mid)), "reflection": fault}):
        llm.chat = script(**failing)
        high = await research(api, owner, TWO_HOPS)
        assert (high["pages"], high["summary"]) == (mid["pages"], None)
        [skipped] = high["degraded"]
        assert "research agent" in skipped and cause in skipped


async def test_a_fenced_plan_after_thinking_is_read(api, llm, owner):
    page_id = await memorize(api, owner, "I live in Porto.")
    reply = f'{{"findings": [{{"text": "In ```Porto```.", "page_ids": ["{page_id}"]}}], "sear'
    llm.chat = script(plan=f"<think>Hm {{}}</think>\n```json\n{reply}")
    answer = await research(api, owner, "Where do I live?")
    assert (answer["summary"], answer["degraded"]) == (f"In ```Porto```. [{page_id}]", [])


@pytest.mark.parametrize(("fault", "cause"), FAULTS)
async def test_an_outage_pauses_abstracts_and_fails_none(server, api, llm, owner, fault, cause):
    llm.chat = script(abstract=fault, probe=fault)
    first = await memorize(api, owner, "The first page.")
    # This would wait for half a minute, if the pages in the queue did not learn of the outage.
    await memorize_all(api, owner, [f"Page {n}." for n in range(6)])
    waiting = await sql(server.database_url, "SELECT error FROM jobs WHERE kind = 'abstract'")
    assert sum(cause in (error or "") for (error,) in waiting) >= 7

    async def outlasts_every_retry():
        return len(calls(llm, "probe")) > QUICK_RETRIES["max_attempts"]

    await eventually(outlasts_every_retry)
    assert len(calls(llm, "abstract")) == 1
    assert {page["enrichment"] for page in await pages(api, owner)} == {"pending"}
    assert first in await found(api, owner, "first page", budget="mid")

    llm.chat = script()
    assert {page["abstract"]["source"] for page in await until_all(api, owner)} == {"llm"}
    assert len(calls(llm, "abstract")) == 1 + 7


async def test_retry_after_holds_back_every_call(start, provider, owner):
    server = start(llm=provider.settings(), enrichment=QUICK_RETRIES)
    provider.chat = in_turn(Status(429, headers={"Retry-After": "600"}), ABSTRACT)
    await memorize(server.api, owner, "I live in Porto.")
    await memorize(server.api, owner, "I have a cat.")
    answer = await research(server.api, owner, "Where do I live?")
    assert "asked for no calls" in answer["degraded"][0] and answer["pages"]
    assert len(provider.chats) == 1


async def test_a_passing_failure_is_retried_with_growing_pauses(start, provider, owner):
    server = start(llm=provider.settings(), enrichment={"retry_seconds": 100})
    provider.chat = script(abstract=Status(500))
    await memorize(server.api, owner, "I live in Porto.")

    async def pause_after(attempts):
        statement = """
            SELECT extract(epoch FROM due_at - now()) FROM jobs
            WHERE kind = 'abstract' AND attempts = $1 AND claim IS NULL
        """
        [(seconds,)] = await eventually(lambda: sql(server.database_url, statement, attempts))
        await sql(server.database_url, "UPDATE jobs SET due_at = now() WHERE kind = 'abstract'")
        return round(seconds, -2)

    assert [await pause_after(1), await pause_after(2)] == [100, 200]


async def test_a_page_that_always_fails_blocks_no_other_and_can_be_retried(api, llm, owner):
    def refusing(prompt):
        return Status(500) if "poison" in prompt["turn"]["user"] else ABSTRACT

    llm.chat = script(abstract=refusing)
    _, poison, _ = await memorize_all(api, owner, ["Before.", "A poison pill.", "After."])

    async def settled():
        states = [page["enrichment"] for page in await pages(api, owner)]
        return "pending" not in states and states

    assert await eventually(settled) == ["done", "failed", "done"]
    assert len(calls(llm, "abstract")) == 2 + QUICK_RETRIES["max_attempts"]
    assert (await found(api, owner, "poison"))[0] == poison
    [failure] = (await api.get("/failures", params={"owner_id": owner})).json()["failures"]
    assert (failure["page_id"], "HTTP 500" in failure["error"]) == (poison, True)

    llm.chat = script()
    await ok(api, "/failures/retry", {"owner_id": owner})
    await until_all(api, owner)


async def test_a_hang_ends_at_the_timeout_and_the_work_is_done_later(start, provider, owner):
    server = start(llm=provider.settings(timeout_seconds=0.5), enrichment=QUICK_RETRIES)
    provider.chat = lambda request: Hang()
    page_id = await memorize(server.api, owner, "I live in Porto.", wait=False)
    answer = await research(server.api, owner, "Where do I live?")
    assert ids(answer) == [page_id] and "did not answer in 0.5 s" in answer["degraded"][0]
    provider.chat = script()
    [page] = await until_all(server.api, owner)
    assert page["abstract"]["source"] == "llm"


async def test_a_refused_connection_stops_neither_the_start_nor_the_work(
    start, provider, owner, refusing_url
):
    server = start(llm=provider.settings(base_url=refusing_url), enrichment=QUICK_RETRIES)
    page_id = await memorize(server.api, owner, "I live in Porto.")
    answer = await research(server.api, owner, "Where do I live?")
    assert ids(answer) == [page_id] and "cannot be reached" in answer["degraded"][0]

    # Another replica, which does reach a model, takes the work over.
    other = start(server.database_url, llm=provider.settings())
    [page] = await until_all(other.api, owner)
    assert page["abstract"]["source"] == "llm"


@pytest.mark.parametrize("name", ["openai", "azure", "ollama"])
async def test_both_agents_work_with_a_model_that_rejects_parameters(start, provider, owner, name):
    def fussy(request):
        for parameter in ("temperature", "max_tokens", "response_format"):
            if parameter in request.body:
                return Status(400, f"Unsupported parameter: '{parameter}'")
        if "turn" in data(request):
            return ABSTRACT
        return plan(search("Porto"), findings=[finding("Porto.", page_id)])

    provider.chat = fussy
    server = start(llm=provider.settings(name), embedding=provider.settings(name))
    page_id = await memorize(server.api, owner, "I live in Porto.")
    assert (await pages(server.api, owner))[0]["abstract"]["model"] == f"{name}/scripted"
    answer = await research(server.api, owner, "Where do I live?")
    assert (answer["summary"], answer["degraded"]) == (f"Porto. [{page_id}]", [])
    if name == "azure":
        for request in provider.requests:
            assert request.path.startswith("/openai/deployments/scripted/")
            assert request.headers["api-key"] == provider.key
