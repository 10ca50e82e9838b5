"""Both clients against a running GAM."""

import inspect
import io
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest
from openai.types.chat import ChatCompletionMessage

import gam_client
from gam_client import AsyncGamClient, GamClient, Item, Research, Step, ToolCall, Turn
from gam_client.models import Choice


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


async def test_a_chat_is_asked_with_streamed_and_explained(gam, owner):
    stored = await gam.memorize(owner, "My boat is red", wait=True)
    chat = [
        ChatCompletionMessage(role="assistant", content="Hello."),
        {"role": "user", "content": "My boat?"},
    ]
    given = {"messages": chat, "exclude_page_ids": [uuid4()]}
    *_, streamed = await gam.research_stream(owner, **given)
    for found in (streamed, await gam.research(owner, **given)):
        assert [page.page_id for page in found.pages] == [stored.page_id]
    [verdict] = (await gam.explain(owner, page_id=stored.page_id, **given)).verdicts
    assert (verdict.outcome, verdict.page.page_id) == ("returned", stored.page_id)
    given |= {"page_ids": [uuid4()], "max_tokens": 0}
    [verdict] = (await gam.explain(owner, page_id=stored.page_id, **given)).verdicts
    assert (await gam.research(owner, **given | verdict.remedy)).page_count == 1
    with pytest.raises(gam_client.InvalidRequestError, match="not both"):
        await gam.research(owner, "boat", messages=chat)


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


async def test_a_note_is_stored_edited_and_found_beside_another_owners(gam, owner):
    team = f"{owner}-team"
    note = await gam.memorize(team, text="The boat is red.", title="Fleet", in_profile=False)
    await gam.memorize(owner, "My boat is called Tern.")
    page = await gam.edit(team, note.page_id, text="The boat is green.", tags=["sea"])
    assert (page.kind, page.title, page.text) == ("note", "Fleet", "The boat is green.")
    assert page.in_profile is False
    assert (await gam.edit(team, note.page_id, in_profile=None)).in_profile is None

    found = await gam.research(query="boat", owner_ids=(owner, team), min_relevance=0)
    seen = {(page.owner_id, page.kind, page.title) for page in found.pages}
    assert seen == {(owner, "turn", None), (team, "note", "Fleet")}
    *_, streamed = await gam.research_stream(query="boat", owner_ids=[team])
    assert "green" in streamed.formatted_context
    for bad in (team, [owner, None]):
        with pytest.raises(ValueError, match="owner_ids"):
            await gam.research(query="boat", owner_ids=bad)


async def test_messages_and_documents(gam, owner):
    reply = ChatCompletionMessage(role="assistant", content="Lovely.")
    said = [{"role": "user", "name": name, "content": "I sail."} for name in ("Ann", "Bo")]
    stored = await gam.memorize(owner, messages=[said[0], reply, said[1]])
    [page] = await gam.pages(owner, speaker="ann")
    assert stored.page_ids == [page.page_id, stored.page_id]
    assert [(one.name, one.content) for one in page.messages] == [
        ("Ann", "I sail."),
        (None, "Lovely."),
    ]
    for text in ("Boats are red.", "Boats are green."):
        await gam.memorize(owner, text=text, title="Fleet", document_id="fleet.md")
    [document] = await gam.documents(owner)
    assert (document.document_id, document.title, document.page_count) == ("fleet.md", "Fleet", 1)
    assert [page.text for page in await gam.pages(owner, document_id="fleet.md")] == [text]


async def test_the_profile_and_local_days(gam, owner):
    said, zone = "I can't have gluten.", "Asia/Tokyo"
    stored = await gam.memorize(
        owner, said, timestamp="2025-03-10T23:00Z", in_profile=True, wait=True
    )
    [one] = (await gam.profile(owner, max_tokens=200)).statements
    assert (one.text, one.page_id, one.pinned) == (said, stored.page_id, True)
    found = await gam.research(owner, "Fix my bicycle", profile=True, timezone=zone)
    assert f"2025-03-11: {said}" in found.formatted_context
    await gam.memorize(owner, "Tea", timestamp=date(2025, 4, 10))
    day = (await gam.timeline(owner, timezone=zone)).periods[0]
    assert day.start == datetime(2025, 3, 11, tzinfo=ZoneInfo(zone))
    months = (await gam.timeline(owner, timezone=zone, unit="month")).periods
    assert [one.start for one in months] == [
        datetime(2025, month, 1, tzinfo=ZoneInfo(zone)) for month in (3, 4)
    ]


async def test_a_line_is_pinned_removed_and_left_to_gam_again(gam, owner):
    said = "I'm allergic to peanuts."
    stored = await gam.memorize(owner, said, wait=True)
    [line] = (await gam.profile(owner)).statements
    assert (line.question, line.earlier, line.is_outdated, line.until) == (None, None, False, None)
    assert (await gam.profile(owner, max_tokens=0)).omitted == 1
    for choice, pinned in ((True, [True]), (False, []), (None, [False])):
        made = await gam.edit_statement(owner, line.statement_id, in_profile=choice)
        assert made == Choice(line.statement_id, choice)
        assert [one.pinned for one in (await gam.profile(owner)).statements] == pinned
        assert (await gam.page(owner, stored.page_id)).profile_choices.get(said) is choice
    with pytest.raises(gam_client.NotFoundError, match="statement_id"):
        await gam.edit_statement(f"{owner}-2", line.statement_id, in_profile=True)


async def test_words_of_a_page_are_pinned(gam, owner):
    stored = await gam.memorize(owner, "Which port?", "Staging uses port 8081. Anything else?")
    pin = await gam.pin_words(owner, stored.page_id, "Staging uses port 8081.")
    [line] = (await gam.profile(owner)).statements
    assert (line.statement_id, line.text) == (pin.statement_id, "Staging uses port 8081.")
    with pytest.raises(gam_client.InvalidRequestError, match="text"):
        await gam.pin_words(owner, stored.page_id, "Staging uses port 80.")


async def test_a_passing_state_is_in_the_profile_until_it_is_over(gam, owner):
    day = datetime(2025, 3, 10, tzinfo=UTC)
    await gam.memorize(owner, "I'm on crutches for the next two weeks.", timestamp=day, wait=True)
    [line] = (await gam.profile(owner, now=day)).statements
    assert (await gam.profile(owner, now=line.until + timedelta(1))).statements == []


async def test_what_is_withheld_is_listed_and_restored(gam, owner):
    said = ["My divorce was final in May.", "Please forget what I told you about my divorce."]
    told, asked = [await gam.memorize(owner, one, conversation_id="c", wait=True) for one in said]
    [request] = await gam.withheld(owner)
    assert (request.text, request.page_id, request.about) == (said[1], asked.page_id, said[:1])
    assert request.page_ids == [told.page_id, asked.page_id]
    [verdict] = (await gam.explain(owner, "Plan a dinner", page_id=told.page_id)).verdicts
    assert verdict.outcome == "withheld"
    with pytest.raises(gam_client.ConflictError, match="restore"):
        await gam.pin_words(owner, told.page_id, said[0])
    assert await gam.restore_withheld(owner, request.statement_id)
    assert await gam.withheld(owner) == []
    assert (await gam.pin_words(owner, told.page_id, said[0])).in_profile


async def test_one_set_of_filters_lists_counts_and_forgets(gam, owner):
    wanted = {"tags": ["a", "b"], "metadata": {"app": {"v": 2}}, "conversation_id": "c"}
    [one, *_] = await gam.memorize_batch(
        Turn(owner, "The PIN is 50%", **wanted | change)
        for change in ({}, {"tags": ["a"]}, {"metadata": {"app": {"v": 1}}})
    )
    filters = {**wanted, "tags": {"a", "b"}, "tags_match": "all_strict", "after": date(2020, 1, 1)}
    assert [page.page_id for page in await gam.pages(owner, **filters)] == [one.page_id]
    assert await gam.count_pages(owner, **filters) == 1
    assert [one.page_count for one in (await gam.timeline(owner, **filters)).periods] == [1]
    assert [one.page_count for one in await gam.conversations(owner, **filters)] == [1]
    assert (await gam.research(owner, "PIN", **filters)).page_count == 1

    preview = await gam.preview_forget(owner, containing="pin is 50%")
    assert (preview.matched, preview.pages[0].messages[0].content) == (3, "The PIN is 50%")
    assert await gam.forget(owner, dry_run=True, **filters) == 1
    assert await gam.forget(owner, containing="PIN", **filters) == 1
    assert await gam.forget(owner, conversation_id="c") == 2


async def test_a_preview_names_every_page_so_that_only_those_go(gam, owner):
    stored = await gam.memorize_batch(Turn(owner, f"Tea {number}") for number in range(25))
    preview = await gam.preview_forget(owner, containing="tea")
    assert sorted(preview.page_ids) == sorted(one.page_id for one in stored)
    later = await gam.memorize(owner, "More tea")
    assert await gam.forget(owner, page_ids=preview.page_ids) == 25
    assert [page.page_id for page in await gam.pages(owner)] == [later.page_id]


async def test_a_phrase_is_redacted_and_its_page_stays(gam, owner):
    stored = await gam.memorize(owner, "My PIN is 4711.")
    assert await gam.forget(owner, containing="4711", redact=True, dry_run=True) == 1
    assert await gam.forget(owner, containing="4711", redact=True) == 1
    assert (await gam.page(owner, stored.page_id)).user_message == "My PIN is [removed]."


async def test_a_pages_own_messages_go_back_changed_unless_it_changed_meanwhile(gam, owner):
    call = {"id": "c", "type": "function", "function": {"name": "sky", "arguments": "{}"}}
    said = [
        {"role": "user", "name": "Ann", "content": "Wet?", "timestamp": "2025-03-10T09:00+01:00"},
        {"role": "assistant", "content": "I will look.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "rain"},
        {"role": "assistant", "content": "Yse."},
    ]
    page = await gam.page(owner, (await gam.memorize(owner, messages=said)).page_id)
    fixed = [*page.messages[:-1], replace(page.messages[-1], content="Yes.")]
    edited = await gam.edit(owner, page.page_id, messages=fixed, version=page.version)
    assert (edited.messages, edited.tool_calls) == (fixed, [ToolCall("sky", "{}", "rain")])
    with pytest.raises(gam_client.ConflictError, match="version"):
        await gam.edit(owner, page.page_id, messages=page.messages, version=page.version)


async def test_a_forgotten_turn_is_left_out_until_it_is_restored(gam, owner):
    said = [
        {"role": role, "content": f"{role} {n}"} for n in "12" for role in ("user", "assistant")
    ]
    chat = {"messages": said, "conversation_id": "c"}
    assert (await gam.memorize(owner, **chat)).forgotten == 0
    await gam.forget(owner, conversation_id="c")
    for again in [
        await gam.memorize(owner, **chat),
        *await gam.memorize_batch([Turn(owner, **chat)]),
    ]:
        assert (again.forgotten, again.page_id, again.page_ids) == (2, None, [])
    restored = await gam.memorize(owner, **chat, restore=True)
    assert (restored.forgotten, len(restored.page_ids)) == (0, 2)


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


async def test_a_file_is_added(gam, owner):
    table = "town,vans\nÉvora,3\n".encode()
    more = {"metadata": {"year": 2025}, "timestamp": date(2025, 3, 10), "in_profile": False}
    stored = await gam.add_file(owner, "dépôts.csv", table, title="Depots", tags=("a", "b"), **more)
    page = await gam.page(owner, stored.page_id)
    assert (page.document_id, page.title, page.tags) == ("dépôts.csv", "Depots", ["a", "b"])
    assert (page.metadata, page.created_at.date(), page.in_profile) == tuple(more.values())
    assert "| Évora | 3 |" in page.text


async def test_keys_are_made_listed_and_revoked(connect, start, server, owner):
    url = start(server.database_url, api_keys=["full-key"]).url
    admin, expiry = connect(url, "full-key"), datetime(2999, 1, 1, tzinfo=UTC)
    made = await admin.create_key("Acme", write=[f"{owner}:*"], expires_at=expiry)
    assert made.key not in repr(made)
    tenant = connect(url, made.key)
    assert (await tenant.memorize(f"{owner}:ann", "Tea")).created
    newest, *_ = await admin.keys(batch_size=1)
    assert (newest.key_id, newest.write, newest.expires_at) == (made.key_id, made.write, expiry)
    assert await admin.revoke_key(made.key_id)
    with pytest.raises(gam_client.UnauthorizedError):
        await tenant.count_pages(f"{owner}:ann")
