"""What is forgotten, edited or redacted stays so when its history is sent again."""

import json
import random

import pytest

from app.repository.store import owner_key
from tests.api.hindsight.protocol import retain
from tests.api.test_memorize_messages import script, send, stored, words
from tests.calls import edit, eventually, memorize, ok, pages
from tests.servers import sql

NAMED = {"conversation_id": "c"}


def history(letters):
    return " ".join(f"u{letter} a{letter}" for letter in letters)


async def tell(api, owner, letters, way):
    if way.startswith("retain"):
        item = {"retain": {}, "retain session": {"metadata": {"session_id": "c"}}}
        content = json.dumps(script(history(letters)))
        return await retain(api, owner, content, **item.get(way, {"document_id": "d"}))
    fields = {"named": NAMED, "unnamed": {}, "document": {"document_id": "d"}}[way]
    return await send(api, owner, history(letters), **fields)


async def letters(api, owner):
    return "".join(page["user_message"][1:] for page in await stored(api, owner))


async def forget(api, owner, **selection):
    return await ok(api, "/forget", {"owner_id": owner, **selection})


async def play(api, owner, steps, way):
    """`ab` sends those turns, `-b` forgets one, `*` erases the owner, and `~b` redacts a reply."""
    for step in steps.split():
        if step == "*":
            await forget(api, owner, all=True)
        elif step[0] in "-~":
            await forget(api, owner, containing=f"a{step[1]}", redact=step[0] == "~")
        else:
            await tell(api, owner, step, way)
    return await letters(api, owner)


CONTINUING = ["named", "unnamed", "retain", "retain session"]


@pytest.mark.parametrize("way", ["named", "retain session", "document", "retain document"])
async def test_a_history_of_one_turn(api, owner, way):
    assert await play(api, owner, "a * a ab", way) == "b"


@pytest.mark.parametrize("way", [*CONTINUING, "document", "retain document"])
@pytest.mark.parametrize(
    ("steps", "kept"),
    [
        ("ab -b abc abcd", "acd"),
        ("abc -a -b -c abc abcd abcde", "de"),
        ("abc * abcd * abcde abcdef", "ef"),
        ("ab -b ab ab", "a"),
        ("abc -b abcb abcbd", "acbd"),
        ("ab -b abb abbc", "abc"),
        ("abc * abcc abccd", "cd"),
        ("abc ~c abcd ~a abcde", "abcde"),
    ],
)
async def test_a_whole_history(api, owner, steps, kept, way):
    assert await play(api, owner, steps, way) == kept
    assert (await words(api, owner)).count("[removed]") == steps.count("~")


@pytest.mark.parametrize("way", CONTINUING)
@pytest.mark.parametrize(
    ("steps", "kept"),
    [
        ("abc bcd -c cde def", "abdef"),
        ("abc -c bcd cde cde def", "abdef"),
        ("abcd -b -c bcde cdef", "adef"),
        ("abc * bcd cde def", "def"),
        ("abc bcd ~c cde", "abcde"),
        ("abc -b bcb cbd", "acbd"),
    ],
)
async def test_a_sliding_window(api, owner, steps, kept, way):
    assert await play(api, owner, steps, way) == kept


@pytest.mark.parametrize("way", CONTINUING)
@pytest.mark.parametrize("seed", range(3))
async def test_any_forgetting_between_any_windows(api, owner, way, seed):
    chance, said, kept = random.Random(seed), "abcdefghijklmnop", ""
    width = chance.choice([2, 3, 5, len(said)])
    for end in range(1, len(said) + 1):
        window = said[max(end - width, 0) : end]
        retries = chance.choice([1, 1, 2]) if end > 1 else 1
        kept += window[-1]
        assert await play(api, owner, f"{window} " * retries, way) == kept
        if (step := chance.choice([*window[-3:], "*", "", "", ""])) == "*":
            kept = await play(api, owner, step, way)
        elif step:
            await play(api, owner, f"-{step}", way)
            kept = kept.replace(step, "")


async def test_the_same_words_said_anew_are_stored(api, owner):
    await send(api, owner, "u1 a1 u2 a2", **NAMED)
    await forget(api, owner, all=True)
    await memorize(api, owner, "u2", "a2", wait=False, **NAMED)
    await send(api, owner, "u1 a1", **NAMED)
    await send(api, owner, "u1 a1 u2 a2", conversation_id="other")
    await send(api, f"{owner}-2", "u1 a1 u2 a2", **NAMED)
    assert await words(api, owner) == "u2 a2, u1 a1, u1 a1, u2 a2"
    assert await words(api, f"{owner}-2") == "u1 a1, u2 a2"


@pytest.mark.parametrize("fields", [NAMED, {}, {"document_id": "d"}], ids=str)
@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [
        ("u1 a1 uX", "u1 a1 uX a2", "u1 a1"),
        ("u1 a1 uX c2", "u1 a1 uX c2 t2 a2 u3", "u1 a1, u3"),
        ("u1 a1 uX a2", "u1 a1 uX aAgain u3", "u1 a1, u3"),
        ("u1 a1 u2 aX", "u1 a1 u2 aX a2 u3", "u1 a1, u3"),
        ("sX u1 a1", "sX u1 a1 u2 a2", "u2 a2"),
        ("sX u1 a1", "s2 u1 a1 u2 a2", "s2 u2 a2"),
        ("s1 uX a1", "s1 uX a1 u2 a2", "s1 u2 a2"),
        ("uX", "uX a1", ""),
    ],
)
async def test_a_forgotten_turn_that_has_gone_on(api, owner, fields, before, after, kept):
    if "document_id" in fields and kept.startswith("s"):
        kept = "u2 a2"  # In a document, instructions are part of their turn.
    await send(api, owner, before, **fields)
    assert (await forget(api, owner, containing="X"))["deleted"] == 1
    for _ in range(2):
        assert (await send(api, owner, after, **fields))["forgotten"] == 1
    assert await words(api, owner) == kept


@pytest.mark.parametrize("fields", [NAMED, {}, {"document_id": "d"}], ids=str)
async def test_an_edited_turn_that_has_gone_on_gains_only_what_is_new(api, owner, fields):
    page_id = (await send(api, owner, "u1 a1 uX aY", **fields))["page_id"]
    await edit(api, owner, page_id, user_message="u2", assistant_message="a2")
    for rest in ("", "c3", "c3 t3 a3", "c3 t3 a3 a4 u5", "c3 t3 a3 a4 u5"):
        assert page_id in (await send(api, owner, f"u1 a1 uX aY {rest}", **fields))["page_ids"]
    assert await words(api, owner) == "u1 a1, u2 a2 c3 t3 a3 a4, u5"


@pytest.mark.parametrize("fields", [NAMED, {}, {"document_id": "d"}], ids=str)
@pytest.mark.parametrize("redact", [False, True], ids=["forgotten", "redacted"])
async def test_another_reply_is_new_if_only_the_reply_had_to_go(api, owner, fields, redact):
    await send(api, owner, "u0 a0 u1 a1 u2 aX", **fields)
    await forget(api, owner, containing="X", redact=redact)
    assert (await send(api, owner, "u0 a0 u1 a1 u2 a2", **fields))["forgotten"] == 0
    assert (await words(api, owner)).endswith("u2 a2")


@pytest.mark.parametrize("redact", [False, True], ids=["forgotten", "redacted"])
@pytest.mark.parametrize(
    "sent",
    ["uX a1, uX a2, uX a2 u3", "u0 a0 uX a1, u0 a0 uX a2, uX a2 u3"],
    ids=["first", "window"],
)
async def test_a_regenerated_reply_does_not_bring_its_question_back(api, owner, sent, redact):
    first, *later = sent.split(", ")
    await send(api, owner, first, **NAMED)
    await forget(api, owner, containing="X", redact=redact)
    for one in later:
        await send(api, owner, one, **NAMED)
    said = await words(api, owner)
    assert ("X" not in said, said.endswith("u3"), said.count("[removed]")) == (True, True, redact)


async def test_a_documents_edited_turn_stays_when_its_reply_changes(api, owner):
    await send(api, owner, "uX a1", document_id="d")
    await forget(api, owner, containing="X", redact=True)
    assert (await send(api, owner, "uX a2", document_id="d"))["forgotten"] == 1
    assert await words(api, owner) == "u[removed] a1"


async def test_a_new_title_leaves_no_tombstone(api, owner):
    page_id = (await send(api, owner, "u1 a1", document_id="d"))["page_id"]
    await edit(api, owner, page_id, title="Hours")
    await send(api, owner, "u1 a2", document_id="d")
    assert await words(api, owner) == "u1 a2"


@pytest.mark.parametrize("fields", [NAMED, {"document_id": "d"}], ids=str)
async def test_an_erased_chat_may_open_anew_with_the_same_question(api, owner, fields):
    await send(api, owner, "u1 a1 u2 a2", **fields)
    await forget(api, owner, all=True)
    await send(api, owner, "u1 a3 u4 a4", **fields)
    assert await words(api, owner) == "u1 a3, u4 a4"


async def test_other_tags_or_a_reply_that_only_ends_alike_are_new(api, owner):
    def chat(code):
        return [*script("u1"), {"role": "assistant", "content": f"```\n{code}\n```"}, *script("u2")]

    await send(api, owner, chat("one"), tags=["ann"])
    await forget(api, owner, all=True)
    assert (await send(api, owner, chat("one"), tags=["bob"]))["forgotten"] == 0
    assert (await send(api, owner, chat("two")[:2] + script("u3"), tags=["ann"]))["forgotten"] == 0


@pytest.mark.parametrize("fields", [NAMED, {}], ids=str)
async def test_a_forgotten_reply_that_came_apart_from_its_question(api, owner, fields):
    await memorize(api, owner, "u1", wait=False, **fields)
    await memorize(api, owner, "", "aX", wait=False, **fields)
    await forget(api, owner, containing="X")
    for more in ("u2 a2", "u2 a2 u3"):
        await send(api, owner, f"u1 aX {more}", **fields)
    assert await words(api, owner) == "u1, u2 a2, u3"


async def test_a_redacted_sentence_of_instructions_stays_away_when_another_changes(api, owner):
    for end, turns in enumerate(("u1 a1", "u1 a1 u2 a2")):
        system = {"role": "system", "content": f"Card 4111. It is {end} o'clock."}
        await send(api, owner, [system, *script(turns)], **NAMED)
        assert (await forget(api, owner, containing="4111", redact=True))["redacted"] == 1 - end
    assert (await words(api, owner)).endswith("It is 1 o'clock. u2 a2")


async def test_redacted_labels_stay_so_until_they_change(api, owner):
    labels = {"document_id": "d", "tags": ["[x*] 4111"], "metadata": {"card": 4111, "n": "4111!"}}
    await send(api, owner, "u4111 a1", **labels)
    await forget(api, owner, containing="4111", redact=True)
    await send(api, owner, "u4111 a1", **labels)
    [page] = await pages(api, owner)
    assert "4111" not in str([page["tags"], page["metadata"], page["content"]])
    await send(api, owner, "u4111 a1", **labels | {"tags": ["new"]})
    assert (await pages(api, owner))[0]["tags"] == ["new"]


@pytest.mark.parametrize("fields", [NAMED, {}, {"document_id": "d"}], ids=str)
async def test_the_sender_may_make_the_same_edit(api, owner, fields):
    ids = (await send(api, owner, "u1 a1 uX a2 u3 a3", **fields))["page_ids"]
    await edit(api, owner, ids[1], user_message="u2")
    assert (await send(api, owner, "u1 a1 u2 a2 u3 a3 u4", **fields))["page_ids"][:3] == ids
    assert await words(api, owner) == "u1 a1, u2 a2, u3 a3, u4"


async def test_a_turn_is_known_without_its_picture(api, owner):
    parts = [{"type": "text", "text": "uX"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    await send(api, owner, [{"role": "user", "content": parts}, *script("a1 u2 a2")], **NAMED)
    await forget(api, owner, containing="uX")
    await send(api, owner, "uX a1 u2 a2 u3", **NAMED)
    assert await words(api, owner) == "u2 a2, u3"


async def test_a_deleted_message_does_not_come_back_with_the_rest_of_its_turn(api, owner):
    page_id = (await send(api, owner, "u1 a1 aX", **NAMED))["page_id"]
    await edit(api, owner, page_id, messages=[{"role": "user", "content": "u1"}])
    await send(api, owner, "u1 a1 aX a2", **NAMED)
    assert await words(api, owner) == "u1 a2"


async def test_a_reply_to_a_forgotten_question_joins_no_other(api, owner):
    await send(api, owner, "u1 a1 uX", **NAMED)
    await forget(api, owner, containing="X")
    await send(api, owner, "a2", **NAMED)
    assert await words(api, owner) == "u1 a1, a2"


def timed(said, day):
    return [one | {"timestamp": f"2025-03-0{day}T10:0{at}"} for at, one in enumerate(said)]


@pytest.mark.parametrize("fields", [NAMED, {}], ids=str)
async def test_a_window_may_open_with_a_forgotten_reply(api, owner, fields):
    said = timed(script("u1 aX u2 a2"), 1)
    await send(api, owner, said[:2], **fields)
    await forget(api, owner, containing="X")
    await send(api, owner, said[1:], **fields)
    assert await words(api, owner) == "u2 a2"


async def test_a_fork_is_known_by_its_times(api, owner):
    await send(api, owner, timed(script("u1 a1 uX a2"), 1), **NAMED)
    await forget(api, owner, containing="X")
    await send(api, owner, timed(script("u1 a1 uX a2 u3"), 1), conversation_id="fork")
    assert "X" not in await words(api, owner)
    await send(api, owner, timed(script("u4 a4 uX a2 u5"), 2), **NAMED)
    assert (await words(api, owner)).endswith("u4 a4, uX a2, u5")


@pytest.mark.parametrize("said", [{"user_message": "uX"}, {"text": "uX"}], ids=str)
async def test_a_late_retry_is_known_by_its_key(api, owner, said):
    body = {"owner_id": owner, "idempotency_key": "k", **said}
    await ok(api, "/memorize", body)
    await forget(api, owner, all=True)
    answer = await ok(api, "/memorize", body)
    assert (answer["page_id"], answer["page_ids"], answer["forgotten"]) == (None, [], 1)
    assert not answer["created"]
    assert (await ok(api, "/memorize", body | {"restore": True}))["created"]


@pytest.mark.parametrize("fields", [NAMED, {}, {"document_id": "d"}], ids=str)
async def test_restore_brings_back_what_was_forgotten_and_undoes_no_edit(api, owner, fields):
    await send(api, owner, history("abcd"), **fields)
    await play(api, owner, "-b -d ~c", "named")
    for _ in range(2):
        answer = await send(api, owner, history("abcd"), restore=True, **fields)
        assert (len(answer["page_ids"]), answer["forgotten"]) == (4, 0)
    assert sorted((await words(api, owner)).split(", ")) == [
        "ua aa",
        "ub ab",
        "uc [removed]",
        "ud ad",
    ]


async def test_cleanup_and_singles_leave_tombstones_too(api, owner):
    await memorize(api, owner, "u1", "a1", timestamp="2020-01-01", wait=False, **NAMED)
    page_id = await memorize(api, owner, "uX", "a2", wait=False, **NAMED)
    await ok(api, "/cleanup", {"owner_id": owner, "max_age_days": 1})
    await edit(api, owner, page_id, user_message="u2")
    await send(api, owner, "u1 a1 uX a2 u3 a3", **NAMED)
    assert await words(api, owner) == "u2 a2, u3 a3"


async def test_an_export_restores_and_holds_no_tombstone(api, owner):
    await play(api, owner, "abc -b", "named")
    export = (await api.get("/export", params={"owner_id": owner})).content
    await forget(api, owner, all=True)
    await api.post("/import", content=export, headers={"Content-Type": "application/x-ndjson"})
    assert await play(api, owner, "abcd", "named") == "acd"
    assert b"tombstone" not in export


async def test_an_owner_can_be_erased_any_number_of_times(api, owner):
    for number in range(70):
        await memorize(api, owner, "u1", "a1", wait=False, **NAMED, idempotency_key=str(number))
        assert (await forget(api, owner, all=True))["deleted"] == 1
    assert await play(api, owner, "12", "named") == "2"


async def test_tombstones_are_keyed_and_expire(start, owner):
    async def digests(server):
        query = "SELECT digest FROM tombstones WHERE owner = $1"
        return {row[0] for row in await sql(server.database_url, query, owner_key(owner))}

    first, other = start(), start(forgetting={"tombstone_days": 30})
    for server in (first, other):
        await play(server.api, owner, "ab *", "named")
    assert await digests(first) and not await digests(first) & await digests(other)

    with_secret = start(first.database_url, forgetting={"secret": "not in the database"})
    assert await play(with_secret.api, owner, "ab", "named") == "ab"

    await sql(other.database_url, "UPDATE tombstones SET made_at = now() - interval '31 days'")
    assert await play(other.api, owner, "ab", "named") == "ab"
    again = start(other.database_url, forgetting={"tombstone_days": 30})

    async def are_gone():
        return not await digests(again)

    await eventually(are_gone)


async def test_no_tombstones_are_kept_with_no_days(start, owner):
    server = start(forgetting={"tombstone_days": 0})
    await play(server.api, owner, "ab *", "named")
    assert not await sql(server.database_url, "TABLE tombstones")
    assert not await pages(server.api, owner)
