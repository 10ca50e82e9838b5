"""Filters, and text that is hard to store or to find."""

import pytest

from tests.api.hindsight.protocol import bank, recall, retain, stored, transcript
from tests.calls import ok

TAG_SETS = ["", "a", "ab", "abc", "c"]


@pytest.fixture
async def matching(api, owner):
    items = [{"content": "I like tea", "tags": list(tags)} for tags in TAG_SETS]
    await ok(api, f"{bank(owner)}/memories", {"items": items})

    async def tag_sets(**filters):
        return sorted("".join(one["tags"]) for one in await recall(api, owner, "tea", **filters))

    return tag_sets


async def test_the_five_tag_modes(matching):
    expected = {
        "any": ["", "a", "ab", "abc"],
        "all": ["", "ab", "abc"],
        "any_strict": ["a", "ab", "abc"],
        "all_strict": ["ab", "abc"],
        "exact": ["ab"],
    }
    for mode, found in expected.items():
        assert await matching(tags=["a", "b"], tags_match=mode) == found
        assert await matching(tag_groups=[{"tags": ["a", "b"], "match": mode}]) == found
        for empty in (None, []):
            everything = [""] if mode == "exact" else TAG_SETS
            assert await matching(tags=empty, tags_match=mode) == everything


async def test_tag_groups(matching, hindsight, owner):
    a, b, c = ({"tags": [tag]} for tag in "abc")
    assert await matching(tag_groups=[a, {"not": c}]) == ["a", "ab"]
    assert await matching(tag_groups=[b], tags=["c"]) == ["abc"]
    nested = [{"or": [{"and": [a, b]}, {"not": {"or": [a, c]}}]}]
    results = (await hindsight.arecall(owner, "tea", tag_groups=nested)).results
    assert sorted("".join(result.tags) for result in results) == ["", "ab", "abc"]


async def test_nulls_and_newer_fields_are_accepted(matching, api, owner):
    nulls = dict.fromkeys(["budget", "max_tokens", "tag_groups", "types", "created_after"])
    assert await matching(**nulls, min_scores={"semantic": None}, novelty=1) == TAG_SETS
    item = {"content": "x", "timestamp": None, "update_mode": None, "tags": None, "novelty": 1}
    body = {"items": [item], "async": None, "operation_id": None, "novelty": 1}
    assert (await ok(api, f"{bank(owner)}/memories", body))["async"] is False


async def test_time_and_score_options(api, owner):
    await retain(api, owner, "I drank green tea", timestamp="2025-03-09", wait=True)
    await retain(api, owner, "I drank black tea", timestamp="2024-06-01", wait=True)

    async def days(query, **fields):
        return [one["text"][1:11] for one in await recall(api, owner, query, **fields)]

    for day, next_day in (("2025-03-09", "2025-03-10"), ("2024-06-01", "2024-06-02")):
        assert (await days("What tea did I drink yesterday?", query_timestamp=next_day))[0] == day
        first, _ = await days("tea", temporal_window={"start": day, "end": next_day})
        assert first == day
    best = (await recall(api, owner, "green tea"))[0]["scores"]["final"]
    assert await days("green tea", min_scores={"final": best}) == ["2025-03-09"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("what does <|endoftext|> mean?", "<|endoftext|>"),
        ("I write C++ all day", 'it\'s "C++" & (a | b) !x:* \\ %_'),
        ("下周三我要去杭州出差", "杭州"),
        ("Zoë came by", "zoe"),
        ("ERR_CONN_4012 in src/db/pool.py", "pool.py"),
        ("My locker code is 4417", "Nice weather. " * 1_500 + "What is my locker code?"),
    ],
    ids=range(6),
)
async def test_hard_text_is_found_at_once(api, owner, text, query):
    await retain(api, owner, transcript("I like trains", "Dinner was late"), wait=True)
    await retain(api, owner, transcript(text))
    assert text in (await recall(api, owner, query))[0]["text"]


async def test_what_cannot_be_stored_is_replaced(api, owner):
    odd, mended = "before\0after\ud83d", "before\ufffdafter\ufffd"
    await retain(api, owner, odd, wait=True, context=odd, metadata={odd: odd}, **{odd: odd})
    [result] = await recall(api, owner, odd)
    assert result["text"].endswith(mended)
    assert (result["context"], result["metadata"]) == (mended, {mended: mended})
    profile = await api.put(
        bank(owner),
        content=rb'{"name": "\u0000", "mission": "\ud83d"}',
        headers={"Content-Type": "application/json"},
    )
    assert profile.json()["name"] == profile.json()["mission"] == "\ufffd"


async def test_a_long_reply_is_kept_whole_and_its_useful_sentence_found(api, owner):
    reply = "Nothing happened here. " * 8_700 + "The vault code is 7731. The end."
    await retain(api, owner, f"User: Report?\nAssistant: {reply}")
    results = await recall(api, owner, "vault code", max_tokens=300)
    assert "The vault code is 7731." in results[0]["text"]
    assert (await stored(api, owner))[0]["assistant_message"] == reply
    # Spares the other tests the wait for its vectors.
    await api.delete(bank(owner))
