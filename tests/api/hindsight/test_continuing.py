"""Transcripts with no `document_id` that come in parts, at other times or under other headings."""

import json
import random

import pytest

from tests.api.hindsight.protocol import bank, retain, said, stored, transcript
from tests.calls import ok

ROLES = {"u": "user", "a": "assistant", "t": "tool"}


def messages(words):
    """A word's first letter gives its role, and `c` is a call of a tool."""
    return [
        {"role": ROLES[word[0]], "content": word}
        if word[0] in ROLES
        else {"role": "assistant", "tool_calls": [{"function": {"name": word}}]}
        for word in words
    ]


def labelled(words):
    return "\n".join(f"{ROLES[word[0]]}: {word}" for word in words)


def words_of(message):
    yield from message["content"].split()
    yield from (call["result"] or call["tool_name"] for call in message["tool_calls"])


async def turns(api, owner):
    """Each page's words and calls, in the order in which they were said."""
    return [
        " ".join(word for message in page["messages"] for word in words_of(message))
        for page in await stored(api, owner)
    ]


@pytest.mark.parametrize("size", range(2, 9))
async def test_a_sliding_window_stores_each_turn_once(api, owner, size):
    chance = random.Random(size)
    shapes = [shape for shape in ("ua", "ua", "u", "uaa", "ucta") if len(shape) <= size]
    for run in range(3):
        told = [
            [f"{role}{n}.{at}" for at, role in enumerate(chance.choice(shapes))] for n in range(6)
        ]
        words = [word for turn in told for word in turn]
        # A window shares a message with the last, and holds the whole of a turn that it finishes.
        starts = [sum(map(len, told[:n])) for n, turn in enumerate(told) for _ in turn]
        end = 0
        while end < len(words):
            reach = min(end - 1, starts[end]) + size if end else size
            end = chance.randint(end + 1, min(reach, len(words)))
            window = words[max(0, end - size) : end]
            await retain(api, f"{owner}{run}", json.dumps(messages(window)))
        assert await turns(api, f"{owner}{run}") == [" ".join(turn) for turn in told]
        pages = await stored(api, f"{owner}{run}")
        assert [page["turn_number"] for page in pages] == [*range(6)]
        assert len({page["conversation_id"] for page in pages}) == 1


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("u1 c1, u1 c1 t1 a1, u1 c1 t1 a1 u2 a2", "u1 c1 t1 a1, u2 a2"),
        ("u1 a1 u2 a2, u1 a1 u2 a2+more, u1 a1 u2 a2+more u3", "u1 a1, u2 a2+more, u3"),
        ("u1 a1, u1 a1+more u2", "u1 a1+more, u2"),
        ("a0 u1, a0 u1 a1, a1 u2 a2, a1 u2 a2", "a0, u1 a1, u2 a2"),
        # In these, what came second may be something else.
        ("u1 a1, u1 a1more", "u1 a1, u1 a1more"),
        ("u1 a1 u2 a2, u1 a1 u2 a22, u1 a1 u2 a22 u3", "u1 a1, u2 a2, u2 a22, u3"),
        ("u1 c1, u1 c2 a1", "u1 c1, u1 c2 a1"),
        ("u1 a1 u2 a2, aX u2 a2 u3", "u1 a1, u2 a2, aX, u2 a2, u3"),
        ("u1 a1 u2 a2 u3 a3, u1 a1 u2 a2 u3 aX", "u1 a1, u2 a2, u3 a3, u3 aX"),
    ],
)
async def test_a_turn_that_comes_in_parts(api, owner, sent, kept):
    for words in sent.split(","):
        await retain(api, owner, json.dumps(messages(words.split())))
    assert await turns(api, owner) == kept.split(", ")


async def test_a_reply_under_other_tags_opens_no_window(api, owner):
    await retain(api, owner, labelled(["u1", "a1"]), tags=["ann"])
    await retain(api, owner, labelled(["a1", "u2"]), tags=["bob"])
    assert await turns(api, owner) == ["u1 a1", "a1", "u2"]


@pytest.mark.parametrize(
    ("first", "second", "soon", "later"),
    [
        ("ab", "ab", "ab", "abab"),
        ("aba", "aba", "aba", "abaaba"),
        ("abc", "abd", "abcd", "abcabd"),
        ("ab", "abc", "abc", "abc"),
        ("abc", "bcd", "abcd", "abcd"),
    ],
)
async def test_a_far_timestamp_is_no_retry(api, owner, first, second, soon, later):
    for name, time, kept in [("soon", "03T09:01", soon), ("later", "04T09:00", later)]:
        await retain(api, owner + name, transcript(*first), timestamp="2025-03-03T09:00")
        for _ in range(2):
            await retain(api, owner + name, transcript(*second), timestamp=f"2025-03-{time}")
        assert "".join(await said(api, owner + name)) == kept


async def test_a_session_that_is_sent_again_late_is_stored_once(api, owner):
    for time in ("09:00", "17:00"):
        item = {"timestamp": f"2025-03-03T{time}", "metadata": {"session_id": "s"}}
        await retain(api, owner, transcript(*"abc"), **item)
    assert await said(api, owner) == list("abc")


async def test_a_late_sending_brings_back_no_forgotten_turn(api, owner):
    await retain(api, owner, transcript(*"abc"), timestamp="2025-03-03")
    forgotten = (await stored(api, owner))[1]["page_id"]
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [forgotten]})
    await retain(api, owner, transcript(*"abc"), timestamp="2025-03-04")
    assert await said(api, owner) == list("ac")


@pytest.mark.parametrize("item", [{}, {"document_id": "chat"}], ids=["no id", "id"])
async def test_nor_does_the_reply_to_a_last_question(api, owner, item):
    await retain(api, owner, labelled(["u1", "a1", "u2", "a2", "u3"]), **item)
    forgotten = (await stored(api, owner))[1]["page_id"]
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [forgotten]})
    await retain(api, owner, labelled(["u1", "a1", "u2", "a2", "u3", "a3"]), **item)
    assert await turns(api, owner) == ["u1 a1", "u3 a3"]


async def test_an_old_reply_is_no_draft_of_a_later_one(api, owner):
    await retain(api, owner, labelled(["u1", "a1", "u2", "a2"]), timestamp="2025-01-01")
    await retain(api, owner, labelled(["u1", "a1", "u2", "a2+more"]), timestamp="2025-06-01")
    kept = [
        (page["assistant_message"], page["created_at"][:7]) for page in await stored(api, owner)
    ]
    assert kept == [("a1", "2025-01"), ("a2", "2025-01"), ("a2+more", "2025-06")]


@pytest.mark.parametrize(
    ("time", "kept"),
    [("2025-01-01T00:01", ["u1 a1"]), ("2025-09-01", ["u1", "u1 a1"]), (None, ["u1", "u1 a1"])],
)
async def test_a_lone_question_is_answered_soon_or_not_at_all(api, owner, time, kept):
    await retain(api, owner, labelled(["u1"]), timestamp="2025-01-01", metadata={"from": "phone"})
    await retain(api, owner, labelled(["u1", "a1"]), timestamp=time)
    assert await turns(api, owner) == kept
    first = (await stored(api, owner))[0]
    assert (first["created_at"][:16], first["metadata"]) == ("2025-01-01T00:00", {"from": "phone"})


@pytest.mark.parametrize("form", ["text", "json"])
async def test_a_heading_is_kept_when_it_changes_and_starts_no_conversation(api, owner, form):
    def heading(time):
        return time if form == "text" else json.dumps({"at": time})

    for end, time in [(2, "10:02"), (3, "10:03"), (4, "10:04"), (6, "10:04"), *[(6, "10:06")] * 2]:
        words = ["u1", "a1", "u2", "a2", "u3", "a3"][:end]
        as_json = json.dumps({"at": time, "messages": messages(words)})
        await retain(api, owner, f"{time}\n{labelled(words)}" if form == "text" else as_json)
    assert await turns(api, owner) == [
        f"{heading('10:02')} u1 a1",
        f"{heading('10:04')} {heading('10:03')} u2 a2",
        "u3 a3",
        heading("10:06"),
    ]


async def test_the_items_of_a_batch_list_in_its_order(api, owner):
    items = [{"content": text} for text in ("x", transcript("a"), "y", transcript(*"bc"), "z")]
    await ok(api, f"{bank(owner)}/memories", {"items": items, "async": True})
    assert await said(api, owner) == list("xaybcz")


async def test_a_transcript_is_a_conversation_and_lone_turns_stay_neighbours(api, owner):
    for telling in ("x", "y", "a", "ab", "abc", "abd", "pq"):
        await retain(api, owner, transcript(*telling))
    ids = {page["user_message"]: page["conversation_id"] for page in await stored(api, owner)}
    assert (ids["x"], ids["y"]) == (None, None)
    listed = (await api.get("/conversations", params={"owner_id": owner})).json()["conversations"]
    assert {one["conversation_id"]: one["page_count"] for one in listed} == {
        ids["a"]: 4,
        ids["p"]: 2,
    }
    await ok(api, "/forget", {"owner_id": owner, "conversation_id": ids["a"]})
    assert await said(api, owner) == list("xypq")
