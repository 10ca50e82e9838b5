"""One set of filters on every route, and forgetting by them or by a phrase."""

import json

import pytest

from tests.calls import found, memorize_all, ok, pages, post
from tests.operations.support import imported, ndjson


def line(number, **fields):
    day = f"2025-03-0{number}"
    page = {"type": "page", "page_id": f"{number:032}", "created_at": day, "stored_at": day}
    return page | {"user_message": "Tea"} | fields


LINES = [
    {"format": "gam", "version": 2, "owner_id": "x"},
    line(1, tags=["a"], metadata={"app": {"name": "web", "v": 2}}, conversation_id="c"),
    line(2, tags=["b"], metadata={"app": {"name": "cli"}}, document_id="d", title="Guide"),
    line(3, messages=[{"role": "user", "speaker": "Ÿves", "text": "Tea"}], document_id="d"),
    {"type": "end", "pages": 3},
]


@pytest.mark.parametrize(
    ("filters", "passing"),
    [
        ({"conversation_id": "c"}, "1"),
        ({"document_id": "d"}, "23"),
        ({"document_id": "d", "before": "2025-03-03"}, "2"),
        ({"after": "2025-03-02"}, "23"),
        ({"tags": ["a", "b"], "tags_match": "any_strict"}, "12"),
        ({"tags": ["a"], "tags_match": "any"}, "13"),
        ({"speaker": "ÿVES"}, "3"),
        ({"metadata": {"app": {"name": "web"}}}, "1"),
        ({"metadata": {"app": {"v": 2}}, "tags": ["b"]}, ""),
    ],
    ids=str,
)
async def test_every_route_agrees(api, owner, filters, passing):
    await imported(api, ndjson(LINES), owner_id=owner)
    params = {name: json.dumps(v) if isinstance(v, dict) else v for name, v in filters.items()}

    async def get(path):
        return (await api.get(path, params=params | {"owner_id": owner})).json()

    def numbers(ids):
        return "".join(sorted(one[-1] for one in ids))

    dry = await ok(api, "/forget", {"owner_id": owner, "dry_run": True, **filters})
    assert (dry["deleted"], dry["matched"]) == (0, len(passing))
    assert numbers(page["page_id"] for page in dry["pages"]) == passing
    assert numbers(await found(api, owner, "tea", **filters)) == passing
    assert numbers(page["page_id"] for page in (await get("/pages"))["pages"]) == passing
    assert (await get("/pages/count"))["page_count"] == len(passing)
    assert sum(one["page_count"] for one in (await get("/timeline"))["periods"]) == len(passing)
    assert await ok(api, "/forget", {"owner_id": owner, **filters}) == {
        "success": True,
        "deleted": len(passing),
    }
    assert numbers([*passing, *(page["page_id"] for page in await pages(api, owner))]) == "123"


async def test_documents_are_listed(api, owner):
    await imported(
        api,
        ndjson([*LINES[:4], line(4, document_id="e"), {"type": "end", "pages": 4}]),
        owner_id=owner,
    )
    first = (await api.get("/documents", params={"owner_id": owner, "limit": 1})).json()
    assert first["documents"] == [
        {
            "document_id": "d",
            "title": "Guide",
            "page_count": 2,
            "updated_at": "2025-03-03T00:00:00Z",
        }
    ]
    rest = await api.get("/documents", params={"owner_id": owner, "cursor": first["next_cursor"]})
    assert [one["document_id"] for one in rest.json()["documents"]] == ["e"]


async def test_a_tag_deletes_no_untagged_page(api, owner):
    await imported(api, ndjson(LINES), owner_id=owner)
    assert (await ok(api, "/forget", {"owner_id": owner, "tags": ["a"]}))["deleted"] == 1


@pytest.mark.parametrize(
    ("phrase", "holding"),
    [
        ("SK_LIVE", [0, 2]),
        ("100%", [1]),
        ("%", [1]),
        ("k_l", [0, 2]),
        ('say "straße"', [3]),
        ("it's  done", [1]),
        (r"c:\keys", [2]),
        ("payroll", [4]),
        ("user", []),
        ("role", []),
        ("system", []),
        ("->", []),
        ("anna", [5]),
        ("be brief", [5]),
        ("key", [0, 2]),
        (" key ", [0]),
        ("monthly ", [4]),
    ],
)
async def test_a_phrase_is_text(api, owner, phrase, holding):
    call = {"tool_name": "read", "arguments": {"path": r"C:\keys"}, "result": ["sk_live_2"]}
    turns = [
        "The key is sk_live_1",
        {"assistant_message": "It's\ndone, 100%"},
        {"user_message": "sk-live, 1000", "tool_calls": [call]},
        'Say "STRASSE"',
        {"text": "Monthly.", "title": "Payroll"},
        {
            "messages": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "name": "Joanna", "content": "Hi"},
            ]
        },
    ]
    ids = await memorize_all(api, owner, turns, wait=False)
    await ok(api, "/forget", {"owner_id": owner, "containing": phrase})
    left = {page["page_id"] for page in await pages(api, owner)}
    assert [at for at, page_id in enumerate(ids) if page_id not in left] == holding


@pytest.mark.parametrize(
    "fields",
    [
        {"dry_run": True},
        {"tags_match": "exact"},
        {"containing": None},
        {"all": True, "containing": "x"},
        *(
            {name: empty, **more}
            for name, empty in [
                ("tags", []),
                ("metadata", {}),
                ("containing", " "),
                ("speaker", ""),
                ("document_id", ""),
            ]
            for more in ({}, {"before": "9000-01-01"})
        ),
    ],
    ids=str,
)
async def test_nothing_empty_means_everything(api, owner, fields):
    await memorize_all(api, owner, ["Tea"], wait=False)
    assert (await post(api, "/forget", {"owner_id": owner, **fields})).status_code == 422
    assert len(await pages(api, owner)) == 1


async def test_exactly_no_tags_spares_tagged_pages(api, owner):
    await memorize_all(api, owner, ["Tea", {"user_message": "Rum", "tags": ["x"]}], wait=False)
    await ok(api, "/forget", {"owner_id": owner, "before": "9000-01-01", "tags_match": "exact"})
    assert [page["user_message"] for page in await pages(api, owner)] == ["Rum"]


async def test_turns_of_one_moment_list_and_export_by_number(api, owner):
    turns = [{"user_message": "x", "timestamp": "2025-03-03", "turn_number": n} for n in (2, 0, 1)]
    await memorize_all(api, owner, turns, wait=False)
    listed, params = [], {"owner_id": owner, "order": "oldest", "limit": 1}
    for _ in turns:
        answer = (await api.get("/pages", params=params)).json()
        listed, params = listed + answer["pages"], params | {"cursor": answer["next_cursor"]}
    exported = map(
        json.loads, (await api.get("/export", params={"owner_id": owner})).text.splitlines()[1:-1]
    )
    assert [one["turn_number"] for one in (*listed, *exported)] == [0, 1, 2] * 2
