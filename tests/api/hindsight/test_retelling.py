"""Transcripts that are sent again, and documents that change."""

import asyncio
import random

import pytest

from app.repository.store import owner_key
from app.services.storing import batch as service
from tests.api.hindsight.protocol import bank, recall, refusal, retain, said, stored, transcript
from tests.calls import eventually, ok
from tests.conftest import CLUSTER_URL

named_or_not = pytest.mark.parametrize("item", [{}, {"document_id": "chat"}], ids=["no id", "id"])


async def send(api, owner, *tellings, **item):
    """Each letter of a telling is a turn. Returns the letters that are stored."""
    for telling in tellings:
        await retain(api, owner, transcript(*telling), **item)
    return "".join(await said(api, owner))


@named_or_not
async def test_only_the_new_turn_is_worked_on(api, owner, item, monkeypatch):
    made, make_pages = [], service.analyse_all

    async def counting(turns):
        made.extend(turn.user_message for turn in turns)
        return await make_pages(turns)

    monkeypatch.setattr(service, "analyse_all", counting)
    turns = "abbbab"
    for day in range(1, len(turns) + 1):
        stamps = {"timestamp": f"2025-03-0{day}", "metadata": {"count": str(day)}}
        await send(api, owner, turns[:day], **stamps, **item)
    assert await send(api, owner, turns, **item) == "".join(made) == turns
    assert [int(page["created_at"][8:10]) for page in await stored(api, owner)] == [*range(1, 7)]


@pytest.mark.parametrize(
    ("tellings", "kept"),
    [
        ("a a", "aa"),
        ("a ab a ab", "abab"),
        ("ab ac", "abac"),
        ("a a ab ac abd ace", "aabcde"),
        ("abc abd abde", "abcde"),
        ("abc ab", "abc"),
        ("abc bcd cde cde cdef", "abcdef"),
        ("ab bc cd", "abcd"),
        ("abc bc", "abc"),
        ("abc bcd cd", "abcd"),
        ("a aa ab", "aab"),
        ("ab xbc", "abxbc"),
        ("ab bx xa ab", "abxab"),
        ("aa aa", "aaa"),
    ],
)
async def test_a_transcript_with_no_id_continues_its_own_conversation(api, owner, tellings, kept):
    assert await send(api, owner, *tellings.split()) == kept


async def test_conversations_that_grow_side_by_side(api, owner):
    chance = random.Random(0)
    conversations = ["".join(chance.choices("ab", k=5)) for _ in range(6)]

    async def grow(turns):
        for end in range(1, len(turns) + 1):
            await retain(api, owner, transcript(*turns[:end]))

    await asyncio.gather(*map(grow, conversations))
    documents = {}
    for page in await stored(api, owner):
        documents.setdefault(page["document_id"], []).append(page["user_message"])
    assert sorted(map("".join, documents.values())) == sorted(conversations)


async def test_other_tags_are_another_conversation(api, owner):
    await send(api, owner, "ab", tags=["ann"])
    assert await send(api, owner, "abc", tags=["bob"]) == "ababc"


async def test_changing_instructions_do_not_start_a_conversation(api, owner):
    for end in (1, 2, 3):
        await retain(api, owner, f"[system]\nIt is {end} o'clock\n\n{transcript(*'abc'[:end])}")
    assert await said(api, owner) == ["a", "b", "c"]


@named_or_not
async def test_a_transcript_sent_after_every_message(api, owner, item):
    messages = transcript(*"abc").split("\n\n")
    for end in range(1, len(messages) + 1):
        await retain(api, owner, "\n\n".join(messages[:end]), **item)
    lines = "\n".join(page["content"] for page in await stored(api, owner))
    assert lines == "\n".join(f"User: {one}\nAssistant: Noted: {one}" for one in "abc")


@named_or_not
async def test_a_forgotten_turn_stays_away_until_it_is_restored(api, owner, item):
    await send(api, owner, "abcd", **item)
    a, b, _, d = [page["page_id"] for page in await stored(api, owner)]
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [a, b, d]})
    assert await send(api, owner, "abcde", **item) == "ce"
    await ok(api, "/forget", {"owner_id": owner, "all": True})
    assert await send(api, owner, "abcde", **item) == ""
    assert await send(api, owner, "abcde", restore=True, **item) == "abcde"


@named_or_not
async def test_a_conversation_goes_on_after_export_and_import(api, owner, item):
    await send(api, owner, "a", "ab", **item)
    export = await api.get("/export", params={"owner_id": owner})
    imported = await api.post(
        "/import",
        params={"owner_id": f"{owner}-2"},
        content=export.content,
        headers={"Content-Type": "application/x-ndjson"},
    )
    assert imported.status_code == 200
    again = await api.post(
        "/import", content=export.content, headers={"Content-Type": "application/x-ndjson"}
    )
    assert again.json()["existing"] == 2
    assert await send(api, f"{owner}-2", "abc", **item) == "abc"


async def test_a_replace_leaves_exactly_the_new_version_and_keeps_unchanged_pages(api, owner):
    chance, before = random.Random(0), []
    for _ in range(25):
        version = "".join(chance.choices("abc", k=chance.randint(1, 5)))
        await retain(api, owner, transcript(*version), document_id="d", timestamp="2025-03-03")
        now = await stored(api, owner)
        assert [page["turn_number"] for page in now] == [*range(len(version))]
        assert "".join(page["user_message"] for page in now) == version
        for letter in "abc":
            old, new = (
                {page["page_id"] for page in pages if page["user_message"] == letter}
                for pages in (before, now)
            )
            assert len(old & new) == min(len(old), len(new))
        before = now


@pytest.mark.parametrize("days", [None, "333", "345"], ids=["now", "one time", "later times"])
async def test_an_edited_document_lists_in_its_own_order(api, owner, days):
    steps = [("abc", "replace"), ("aXc", "replace"), ("d", "append")]
    for at, (turns, mode) in enumerate(steps):
        time = days and f"2025-03-0{days[at]}"
        await send(api, owner, turns, document_id="d", update_mode=mode, timestamp=time)
    listed = [(page["turn_number"], page["user_message"]) for page in await stored(api, owner)]
    assert listed == list(enumerate("aXcd"))


async def test_a_replace_changes_tags_metadata_and_a_notes_date(api, owner):
    await retain(api, owner, "Old boat", document_id="d", tags=["x"], metadata={"v": "1"})
    [first] = await stored(api, owner)
    await retain(api, owner, "Old boat", document_id="d", tags=["y"], metadata={"v": "2"})
    [page] = await stored(api, owner)
    assert (page["page_id"], page["tags"], page["metadata"]) == (
        first["page_id"],
        ["y"],
        {"v": "2"},
    )
    await retain(api, owner, "Old boat", document_id="d", timestamp="2020-01-01")
    assert [found["text"][:12] for found in await recall(api, owner, "boat")] == ["[2020-01-01]"]
    await send(api, owner, "a", document_id="d", tags=["x"])
    assert await send(api, owner, "ab", document_id="d", tags=["y"]) == "ab"
    assert [page["tags"] for page in await stored(api, owner)] == [["y"], ["y"]]


async def test_a_document_sent_again_rewrites_no_page(api, db, owner):
    async def row_versions():
        return await db.fetch(
            "SELECT xmin FROM pages WHERE document_id = $1 ORDER BY number", owner
        )

    item = {"document_id": owner, "tags": ["é"], "metadata": {"b": "é", "a": "1"}}
    await send(api, owner, "ab", **item)
    before = await row_versions()
    await send(api, owner, "ab", **item)
    await send(api, owner, "abc", document_id=owner, tags=["é"], metadata={"count": "3"})
    assert (await row_versions())[:2] == before


async def test_twenty_appends_at_once_are_all_kept(api, owner):
    append = {"document_id": "d", "update_mode": "append"}
    await asyncio.gather(*(retain(api, owner, f"line {n % 10}", **append) for n in range(20)))
    pages = await stored(api, owner)
    assert sorted(page["turn_number"] for page in pages) == list(range(20))
    assert sorted(await said(api, owner)) == sorted(f"line {n % 10}" for n in range(20))


async def test_twenty_replaces_at_once_leave_one_version(api, owner):
    versions = [[f"{n} first", f"{n} second"] for n in range(20)]
    await asyncio.gather(*(retain(api, owner, transcript(*v), document_id="d") for v in versions))
    assert await said(api, owner) in versions


@pytest.mark.skipif(bool(CLUSTER_URL), reason="the lock is on another node")
async def test_a_replace_holds_no_lock_while_it_waits_for_a_worker(api, db, owner):
    """Going on from a weaker lock to the one that it needs can deadlock."""
    await retain(api, owner, "old", document_id="d", wait=True)
    row = f"SELECT FROM owners WHERE owner = '{owner_key(owner)}'"
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    async with db.transaction():
        await db.execute(f"{row} FOR KEY SHARE")
        replacing = asyncio.create_task(retain(api, owner, "new", document_id="d"))
        await eventually(lambda: db.fetchval(waiting))
        await db.execute(f"{row} FOR NO KEY UPDATE NOWAIT")
    await replacing
    assert await said(api, owner) == ["new"]


async def test_an_operation_sent_twenty_times_at_once_is_done_once(api, owner):
    body = {"items": [{"content": "Tea"}], "async": True, "operation_id": owner}
    await asyncio.gather(*(ok(api, f"{bank(owner)}/memories", body) for _ in range(20)))
    assert await said(api, owner) == ["Tea"]


async def test_items_that_share_an_id_fold_unless_async(api, owner):
    path = f"{bank(owner)}/memories"
    await retain(api, owner, "gone", document_id="d")
    items = [{"content": text, "document_id": "d", "tags": ["own"]} for text in ("one", "two")]
    assert "document_id" in await refusal(api, path, {"items": items, "async": True}, 400)
    assert (await ok(api, path, {"items": items, "document_tags": ["all"]}))["items_count"] == 2
    assert await said(api, owner) == ["one", "two"]
    assert [page["tags"] for page in await stored(api, owner)] == [["own", "all"]] * 2


async def test_items_that_fold_keep_their_own_times(api, owner):
    item = {"content": "a", "document_id": "d", "update_mode": "append"}
    await ok(api, f"{bank(owner)}/memories", {"items": [item, item | {"timestamp": "2020-01-01"}]})
    assert (await stored(api, owner))[0]["created_at"].startswith("2020")


async def test_documents_of_different_banks_stay_apart(api, owner):
    pairs = [("a_b", "c"), ("a", "b_c"), ("%", "c"), ("_", "c"), ("Ann", "c"), ("ann", "c")]
    for name, document in pairs:
        await retain(api, owner + name, f"of {name}", document_id=document)
    for name, _ in pairs:
        assert await said(api, owner + name) == [f"of {name}"]
