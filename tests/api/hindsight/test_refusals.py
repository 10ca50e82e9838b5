"""Bad requests name their cause, and store nothing."""

import pytest

from tests.api.hindsight.protocol import bank, refusal, said

GOOD = {"content": "fine"}


def nested(levels):
    return {"not": nested(levels - 1)} if levels else {"tags": ["a"]}


@pytest.mark.parametrize(
    ("item", "status", "cause"),
    [
        ({"content": " \n"}, 422, "blank"),
        ({"content": "x" * 2_000_001}, 422, "2000000"),
        ({"content": [{"type": "image", "source": {}}]}, 422, "image"),
        ({"content": "User: a\n" * 20_001}, 413, "20000 turns"),
        ({"content": "User: a\nAI: b\n" + "AI: b\n" * 100_000}, 413, "100000 messages"),
        ({"content": "User: a\n" * 100, "context": "x" * 1_000_000}, 413, "context"),
        ({"update_mode": "append"}, 400, "document_id"),
        ({"update_mode": "apend"}, 422, "update_mode"),
        ({"document_id": "a\0"}, 422, "document_id"),
        ({"tags": ["\ud83d"]}, 422, "tags"),
        ({"timestamp": "soon"}, 422, "timestamp"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_item_stops_its_batch(api, owner, item, status, cause):
    body = {"items": [GOOD, GOOD | item]}
    assert cause in await refusal(api, f"{bank(owner)}/memories", body, status)
    assert await said(api, owner) == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"query": " "}, "query"),
        ({"max_tokens": -1}, "max_tokens"),
        ({"tags_match": "some"}, "tags_match"),
        ({"tag": "ann"}, "tag: GAM does not offer"),
        ({"createdAfter": "2025-01-01"}, "createdAfter"),
        ({"min_scores": {"semantic": 0.5}}, "semantic"),
        ({"tag_groups": [{"tags": ["a"], "resolve": "fuzzy"}]}, "fuzzy"),
        ({"tag_groups": [{"tags": ["a"], "mach": "all"}]}, "mach"),
        ({"tag_groups": [{}]}, "exactly one"),
        ({"tag_groups": [nested(10)]}, "10 levels"),
        ({"tag_groups": [{"or": [nested(0)] * 200}]}, "200 groups"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_filter_is_never_ignored(api, owner, fields, cause):
    assert cause in await refusal(api, f"{bank(owner)}/memories/recall", {"query": "q", **fields})


@pytest.mark.parametrize("encoded", ["a%00", "%FF", "%ED%A0%BD", "x" * 256])
async def test_a_bank_id_that_cannot_be_one(api, encoded):
    path = f"/v1/default/banks/{encoded}/memories"
    assert "bank_id" in await refusal(api, path, {"items": [GOOD]})
