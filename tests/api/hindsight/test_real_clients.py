"""Hindsight's own packages, unchanged, against GAM."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest
from agent_framework import Agent
from hindsight_agent_framework import HindsightProvider
from hindsight_client import Hindsight
from hindsight_client_api.exceptions import ApiException

from app.text.tokens import count_tokens
from tests.api.hindsight.protocol import said, stored
from tests.calls import eventually, memorize, ok, research
from tests.client.chat import ScriptedChat


async def test_a_bank_keeps_what_an_update_leaves_out(hindsight, api, owner):
    new = await hindsight.acreate_bank(owner)
    assert (new.bank_id, new.name, new.mission, new.disposition.empathy) == (owner, owner, "", 3)
    await hindsight.acreate_bank(owner, name="Ann", mission="Plan trips", disposition_empathy=5)
    bank = await hindsight.acreate_bank(owner, disposition={"skepticism": 1})
    assert (bank.name, bank.mission) == ("Ann", "Plan trips")
    assert bank.disposition.to_dict() == {"skepticism": 1, "literalism": 3, "empathy": 5}
    listed = (await api.get("/owners", headers={"X-GAM-Owner": owner})).json()["owners"]
    assert listed[0]["mission"] == "Plan trips"
    assert (await hindsight.aset_reflect_mission(owner, "Cook")).mission == "Cook"
    assert (await hindsight.aset_mission(owner, "")).mission == ""
    assert (await hindsight.arecall(owner, "anything")).results == []


async def test_a_result_has_all_that_was_retained(hindsight, api, owner):
    retained = await hindsight.aretain(
        owner,
        "I adopted a cat yesterday",
        timestamp=datetime(2025, 3, 10, 9, tzinfo=UTC),
        context="diary",
        document_id="march",
        metadata={"context": "mine"},
        tags=["pets"],
        entities=[{"text": "cat"}],
    )
    assert (retained.success, retained.items_count, retained.var_async) == (True, 1, False)
    [page] = await stored(api, owner)
    assert page["enrichment"] == "done"
    answer = await hindsight.arecall(
        owner, "what happened on 9 March 2025?", types=["observation"], include_chunks=True
    )
    [result] = answer.results
    assert result.id == page["page_id"]
    assert result.text == "[2025-03-10] User: I adopted a cat yesterday"
    assert (result.context, result.document_id, result.tags) == ("diary", "march", ["pets"])
    assert (result.metadata, result.mentioned_at) == ({"context": "mine"}, "2025-03-10T09:00:00Z")
    assert result.scores.final > 0


async def test_each_api_finds_and_forgets_what_the_other_stored(hindsight, api, owner):
    await memorize(api, owner, "My bike is green", metadata={"n": 1, "none": None, "o": {"é": []}})
    await hindsight.aretain(owner, [{"type": "text", "text": "My boat is red"}], timestamp="unset")
    first = (await hindsight.arecall(owner, "bike")).results[0]
    assert first.metadata == {"n": "1", "o": '{"é": []}'}
    assert "boat" in (await research(api, owner, "boat"))["pages"][0]["content"]
    await ok(api, "/forget", {"owner_id": owner, "all": True})
    with pytest.raises(ApiException) as refused:
        await hindsight.arecall(owner, "bike")
    assert refused.value.status == 404


async def test_an_operation_is_done_once_and_on_one_bank(hindsight, api, owner):
    operation = str(uuid4())
    for _ in range(2):
        retained = await hindsight.aretain(owner, "Tea", retain_async=True, operation_id=operation)
        assert (retained.var_async, retained.operation_id) == (True, operation)
        assert await said(api, owner) == ["Tea"]

    async def status(bank=owner):
        return (await hindsight.operations.get_operation_status(bank, operation)).status

    async def completed():
        return await status() == "completed"

    await eventually(completed)
    assert await status(f"{owner}-2") == "not_found"
    with pytest.raises(ApiException) as refused:
        await hindsight.aretain(f"{owner}-2", "Tea", retain_async=True, operation_id=operation)
    assert refused.value.status == 409
    assert (await hindsight.adelete_bank(owner)).deleted_count == 1
    assert await status() == "not_found"


@pytest.mark.parametrize("max_tokens", [0, 1, 20, 40, 100, 500])
async def test_the_results_fit_max_tokens(hindsight, owner, max_tokens):
    items = [{"content": f"Tea number {n}. " + "It is green tea. " * n} for n in range(12)]
    await hindsight.aretain_batch(owner, items, retain_async=True)
    results = (await hindsight.arecall(owner, "tea", max_tokens=max_tokens)).results
    assert sum(count_tokens(result.text) for result in results) <= max_tokens
    assert results or max_tokens < 40


@pytest.mark.parametrize("name", ["a/memories", "a/b/../c", "a%2Fb", "Zoë ?#&\n", "%", "user::1"])
async def test_ids_may_hold_any_text(hindsight, api, owner, name):
    name = f"{owner}{name}"
    assert (await hindsight.acreate_bank(name)).bank_id == name
    await hindsight.aretain(name, "My boat is red", document_id=name, retain_async=True)
    assert await said(api, name) == ["My boat is red"]
    assert len((await hindsight.arecall(name, "boat")).results) == 1
    assert (await hindsight.documents.delete_document(name, name)).memory_units_deleted == 1
    assert await said(api, name) == []


async def test_version_and_health(hindsight):
    features = (await hindsight.aget_version()).features
    assert (features.observations, features.store_document_text) == (False, True)
    assert (await hindsight.monitoring.health_endpoint_health_get())["status"] == "healthy"


async def test_what_is_not_offered_says_so_by_name(hindsight, owner):
    calls = {
        "entities": lambda: hindsight.entities.list_entities(f"{owner}/x"),
        "mental models": lambda: hindsight.alist_mental_models(owner),
        "directives": lambda: hindsight.alist_directives(owner),
    }
    for name, call in calls.items():
        with pytest.raises(ApiException) as refused:
            await call()
        assert refused.value.status == 501
        assert "does not offer" in refused.value.body
        assert name in refused.value.body


async def test_the_plug_in_stores_each_turn_once(hindsight, api, owner):
    chat = ScriptedChat()
    provider = HindsightProvider(owner, client=hindsight, mission="Know the user")
    agent = Agent(chat, context_providers=[provider])
    conversation = ["I live in Porto", "yes", "yes", "My cat is called Miso"]
    for _ in range(2):
        session = agent.create_session()
        for text in conversation:
            await agent.run(text, session=session)
    assert await said(api, owner) == conversation * 2
    await agent.run("What is my cat called?")
    assert "Miso" in chat.seen["What is my cat called?"]


async def test_keys_and_the_owner_header_hold(start):
    scoped = [{"key": "ann-key", "owners": ["ann"]}, {"key": "reader", "read_only": True}]
    server = start(api_keys=["admin"], scoped_keys=scoped)
    client = Hindsight(server.url, api_key="ann-key")
    await client.aretain("ann", "My boat is red", document_id="d")
    await client.aclose()

    async def statuses(key, **headers):
        headers |= {"Authorization": f"Bearer {key}"}
        calls = [
            ("POST", "/memories/recall", {"query": "boat"}),
            ("GET", "/operations/1", None),
            ("POST", "/memories", {"items": [{"content": "x"}]}),
            ("PUT", "", {}),
            ("DELETE", "/documents/d", None),
            ("DELETE", "", None),
        ]
        path = "/v1/default/banks/ann"
        return [
            (await server.api.request(method, path + rest, json=body, headers=headers)).status_code
            for method, rest, body in calls
        ]

    assert await statuses("wrong") == [401] * 6
    assert await statuses("reader") == [200, 200, 403, 403, 403, 403]
    assert await statuses("admin", **{"X-GAM-Owner": "bob"}) == [403] * 6
    assert await statuses("admin", **{"X-GAM-Owner": "ann"}) == [200] * 6
    other = await server.api.put(
        "/v1/default/banks/ann%2F", json={}, headers={"Authorization": "Bearer ann-key"}
    )
    assert other.status_code == 403
    assert (await server.api.get("/version")).status_code == 200
