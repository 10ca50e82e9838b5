"""Both clients against a running GAM."""

import inspect
import io
import subprocess
import sys
from datetime import UTC, date, datetime

import pytest

import gam_client
from gam_client import AsyncGamClient, GamClient, Item, Research, Step, ToolCall, Turn


async def test_a_turn_is_stored_found_read_and_forgotten(gam, owner):
    stored = await gam.memorize(
        owner,
        "I moved to Porto \ud83d",
        "Lovely",
        timestamp=date(2025, 3, 10),
        tool_calls=[ToolCall("map", {"city": "Porto"})],
        metadata={"seen": None},
        tags=("home",),
        wait=True,
    )
    assert stored.created
    found = await gam.research(
        owner, "Where did I move?", tags=["home"], trace=True, include_ids=True
    )
    assert [page.page_id for page in found.pages] == [stored.page_id]
    assert "Porto" in found.formatted_context
    assert f"(page {stored.page_id})" in found.formatted_context
    assert found.summary is None
    assert isinstance(found.trace[0], Step)
    page = await gam.page(owner, stored.page_id)
    assert page.created_at == datetime(2025, 3, 10, tzinfo=UTC)
    assert (page.user_message, page.metadata) == ("I moved to Porto \ufffd", {"seen": None})
    assert page.tool_calls == [ToolCall("map", {"city": "Porto"})]
    assert await gam.forget(owner, page_ids=[stored.page_id]) == 1
    with pytest.raises(gam_client.NotFoundError):
        await gam.page(owner, stored.page_id)


async def test_listings_follow_their_cursors(gam, owner):
    days = [datetime(2025, 3, day, tzinfo=UTC) for day in range(1, 6)]
    stored = await gam.memorize_batch(Turn(owner, "Tea", timestamp=day) for day in days)
    listed = await gam.pages(owner, order="oldest", after=days[1], batch_size=2)
    assert [page.page_id for page in listed] == [one.page_id for one in stored[1:]]
    assert await gam.cleanup(owner_id=owner, before=days[2]) == 2
    assert {one.owner_id: one.page_count for one in await gam.owners()}[owner] == 3


async def test_a_stream_gives_steps_and_then_the_result(gam, owner):
    await gam.memorize(owner, "My boat\u2028is red\x85")
    *steps, result = await gam.research_stream(owner, "boat")
    assert {type(step) for step in steps} == {Step}
    assert isinstance(result, Research)
    assert "My boat\u2028is red" in result.pages[0].content
    with pytest.raises(gam_client.InvalidRequestError, match="query"):
        await gam.research_stream(owner, " ")


async def test_an_export_is_imported(gam, owner):
    await gam.memorize(owner, "My boat is red")
    export = b"".join(await gam.export(owner))
    assert (await gam.import_(export)).existing == 1
    assert (await gam.import_(io.BytesIO(export))).existing == 1
    piped = await gam.import_(gam.client.export(owner), owner_id=f"{owner}-2")
    assert piped.created == 1
    assert [page.user_message for page in await gam.pages(f"{owner}-2")] == ["My boat is red"]


@pytest.mark.parametrize("name", ["a/b?c é", ".."])
async def test_banks(gam, name):
    bank = await gam.create_bank(name, mission="Boats")
    assert (bank.bank_id, bank.mission) == (name, "Boats")
    retained = await gam.retain(name, "My boat is red", tags=["sea"], context="log", wait=True)
    assert (await gam.operation(name, retained.operation_id)).status == "completed"
    assert (await gam.retain_batch(name, [Item("My boat is blue")])).items_count == 1
    [memory] = await gam.recall(name, "boat", tag_groups=[{"tags": ["sea"]}])
    assert (memory.context, memory.tags) == ("log", ["sea"])
    assert memory.text.endswith("My boat is red")
    assert await gam.forget(name, all=True) == 2


async def test_refusals_are_typed_and_name_their_cause(gam, owner):
    assert (await gam.health()).status == "healthy"
    await gam.memorize(owner, "one", idempotency_key="k")
    with pytest.raises(gam_client.ConflictError, match="idempotency_key"):
        await gam.memorize(owner, "two", idempotency_key="k")
    with pytest.raises(gam_client.InvalidRequestError, match="exactly one") as refused:
        await gam.forget(owner)
    assert refused.value.status == 422


def test_the_clients_have_the_same_methods():
    def methods(kind):
        names = {name for name in dir(kind) if name[0] != "_"} - {"close", "aclose"}
        return {name: list(inspect.signature(getattr(kind, name)).parameters) for name in names}

    assert methods(GamClient) == methods(AsyncGamClient)
    assert methods(GamClient)["page"] == ["self", "owner_id", "page_id"]


def test_the_client_needs_neither_the_server_nor_the_framework():
    barred = "import sys; sys.modules.update(app=None, pydantic=None, agent_framework=None)"
    subprocess.run([sys.executable, "-c", f"{barred}; import gam_client"], check=True)
