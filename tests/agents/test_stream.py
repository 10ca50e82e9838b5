"""`/research/stream`: steps as they happen, then the result."""

import asyncio
import json

import pytest

from app.api.routes import stream
from app.domain.errors import UnavailableError
from tests.agents.script import calls, finding, plan, reflection, script
from tests.calls import eventually, memorize, post, research
from tests.scripted_llm import Gate


async def events(response):
    async for line in response.aiter_lines():
        field, _, value = line.partition(": ")
        if field == "event":
            name = value
        elif field == "data":
            yield name, json.loads(value)


async def test_steps_arrive_while_the_model_works_and_then_the_result(api, llm, owner):
    page_id = await memorize(api, owner, "I live in Porto.\n\nevent: error\ndata: {}")
    gate = Gate(reflection(finding("Porto.", page_id)))
    llm.chat = script(plan=plan(page_ids=[page_id]), reflection=gate)
    body, seen = {"owner_id": owner, "query": "Where do I live?"}, []
    async with api.stream("POST", "/research/stream", json=body) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        async for name, sent in events(response):
            seen.append((name, sent))
            # The model answers only once the client has the step before it.
            if sent.get("name") == "search":
                gate.release()

    *steps, (last, result) = seen
    assert {name for name, _ in steps} == {"step"} and last == "result"
    plain = await research(api, owner, "Where do I live?", trace=True)
    assert [step["name"] for _, step in steps] == [step["name"] for step in plain["trace"]]
    for field in ("pages", "formatted_context", "summary", "degraded", "iterations"):
        assert result[field] == plain[field]
    assert result["summary"] == f"Porto. [{page_id}]"


async def test_a_client_that_leaves_cancels_the_work(api, llm, owner, monkeypatch):
    tasks = []

    async def watched(*arguments):
        tasks.append(asyncio.current_task())
        return await real(*arguments)

    real = stream.research
    monkeypatch.setattr(stream, "research", watched)
    page_id = await memorize(api, owner, "I live in Porto.")
    gate = Gate(plan(page_ids=[page_id]))
    llm.chat = script(plan=gate)
    body = {"owner_id": owner, "query": "Where do I live?"}
    async with api.stream("POST", "/research/stream", json=body):
        await gate.reached()
    [work] = tasks

    async def ended():
        return work.done()

    await eventually(ended, seconds=10)
    gate.release()
    assert work.cancelled()
    assert calls(llm, "reflection") == []


async def test_a_bad_request_is_refused_before_the_stream_begins(api, owner):
    misspelt = await post(api, "/research/stream", {"owner_id": owner, "query": "a", "befor": 1})
    assert (misspelt.status_code, "befor" in misspelt.json()["detail"]) == (422, True)
    body, pin = {"owner_id": owner, "query": "a"}, {"X-GAM-Owner": "other"}
    assert (await post(api, "/research/stream", body, headers=pin)).status_code == 403


@pytest.mark.parametrize(("fault", "status"), [(UnavailableError, 503), (KeyError, 500)])
async def test_a_failure_ends_the_stream_with_an_error(api, owner, monkeypatch, fault, status):
    async def failing(*_):
        raise fault

    monkeypatch.setattr(stream, "research", failing)
    body = {"owner_id": owner, "query": "a"}
    async with api.stream("POST", "/research/stream", json=body) as response:
        [(name, problem)] = [event async for event in events(response)]
    assert (name, problem["status"]) == ("error", status)
