import pytest

from tests.calls import found, memorize, memorize_all, pages, research

TAGGED = {"none": [], "a": ["a"], "ab": ["a", "b"], "abc": ["a", "b", "c"], "c": ["c"]}


@pytest.mark.parametrize(
    ("tags", "mode", "expected"),
    [
        (["a", "b"], "any", {"none", "a", "ab", "abc"}),
        (["a", "b"], "all", {"none", "ab", "abc"}),
        (["a", "b"], "any_strict", {"a", "ab", "abc"}),
        (["a", "b"], "all_strict", {"ab", "abc"}),
        (["b", "a"], "exact", {"ab"}),
        ([], "any_strict", set(TAGGED)),
        (None, "exact", {"none"}),
    ],
)
async def test_tag_modes(api, owner, tags, mode, expected):
    turns = [
        {"user_message": "green tea", "tags": t, "metadata": {"n": n}} for n, t in TAGGED.items()
    ]
    await memorize_all(api, owner, turns)
    answer = await research(api, owner, "green tea", tags=tags, tags_match=mode)
    assert {page["metadata"]["n"] for page in answer["pages"]} == expected


async def test_time_and_conversation_filters_bind_neighbours_too(api, owner):
    turns = [
        {"user_message": "green tea", "timestamp": f"2025-01-01T10:0{n}", "conversation_id": c}
        for n, c in enumerate("xxxy")
    ]
    first, second, third, other = await memorize_all(api, owner, turns)

    async def among(**filters):
        return set(await found(api, owner, "green tea", **filters))

    assert await among(after="2025-01-01T10:01", before="2025-01-01T10:02") == {second}
    assert await among(conversation_id="x") == {first, second, third}
    assert await among(conversation_id="y") == {other}


@pytest.mark.parametrize("query", ["invoice", "billing paperwork"])
async def test_a_filter_reaches_past_many_better_matches(api, owner, query):
    wanted = await memorize(api, owner, "There is an invoice on the fridge", tags=["home"])
    await memorize_all(api, owner, [{"user_message": query, "tags": ["work"]}] * 120)
    assert await found(api, owner, query, tags=["home"]) == [wanted]


async def test_pages_and_owners_are_paged_by_cursor(api, owner):
    ids = await memorize_all(
        api, owner, [{"user_message": f"n{n}", "timestamp": "2025-01-01"} for n in range(5)]
    )
    seen, params = [], {"owner_id": owner, "limit": 2}
    while True:
        listed = (await api.get("/pages", params=params)).json()
        seen += [page["page_id"] for page in listed["pages"]]
        if not listed["next_cursor"]:
            break
        params["cursor"] = listed["next_cursor"]
    assert seen == ids[::-1]
    assert (await api.get("/pages", params=params | {"cursor": "junk"})).status_code == 422
    assert await pages(api, owner, after="2025-01-02") == []

    [listed] = (await api.get("/owners", params={"cursor": owner[:-1], "limit": 1})).json()[
        "owners"
    ]
    assert (listed["owner_id"], listed["page_count"]) == (owner, 5)
