"""The routes behind the inspector."""

import mimetypes
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import pytest

from app.services import browse
from tests.api.inspector.bulk import fill_owners
from tests.calls import memorize, memorize_all, post


async def get(api, path, **params):
    response = await api.get(path, params=params)
    assert response.status_code == 200, response.text
    return response.json()


async def parts(api, name, **params):
    """Each answer of a listing, to its end."""
    answer = await get(api, f"/{name}", **params)
    cursor = answer["next_cursor"]
    return [
        answer[name],
        *(await parts(api, name, **params | {"cursor": cursor}) if cursor else []),
    ]


def said(time, **fields):
    return {"user_message": f"Said at {time}", "timestamp": str(time), **fields}


@pytest.mark.parametrize(
    ("hours", "unit"),
    [(1, "minute"), (50, "hour"), (2e3, "day"), (1e4, "week"), (5e4, "month"), (5e5, "year")],
)
async def test_each_period_counts_what_its_range_lists(api, owner, hours, unit):
    chance, first = random.Random(hours), datetime(1990, 5, 17, 3, 4, tzinfo=UTC)
    times = [first + timedelta(hours=hours * chance.random() ** 3) for _ in range(12)]
    times += [first, first + timedelta(hours=hours)]
    await memorize_all(api, owner, map(said, times), wait=False)
    timeline = await get(api, "/timeline", owner_id=owner)
    assert timeline["unit"] == unit
    assert sum(period["page_count"] for period in timeline["periods"]) == len(times)
    for period in timeline["periods"]:
        within = {"owner_id": owner, "after": period["start"], "before": period["end"]}
        assert await get(api, "/pages/count", **within) == {"page_count": period["page_count"]}


async def test_a_timeline_keeps_to_its_range_and_to_the_calendar(api, owner):
    assert (await get(api, "/timeline", owner_id=owner))["periods"] == []
    days = ["0001-06-01", "2025-01-01", "2025-12-31", "2026-01-01", "9999-06-01"]
    await memorize_all(api, owner, map(said, days), wait=False)
    assert len((await get(api, "/timeline", owner_id=owner))["periods"]) == 4
    year = await get(api, "/timeline", owner_id=owner, after="2025-01-01", before="2026-01-01")
    assert [tuple(period.values()) for period in year["periods"]] == [
        ("2025-01-01T00:00:00Z", "2025-01-06T00:00:00Z", 1),
        ("2025-12-29T00:00:00Z", "2026-01-01T00:00:00Z", 1),
    ]


async def test_a_timeline_counts_by_the_unit_that_is_asked_for(api, owner):
    times = ["2025-01-31T22:00Z", "2025-01-31T23:30Z", "2025-02-01T12:00Z"]
    await memorize_all(api, owner, map(said, times), wait=False)
    months = await get(api, "/timeline", owner_id=owner, unit="month", timezone="Europe/Berlin")
    assert months["unit"] == "month"
    assert [tuple(period.values()) for period in months["periods"]] == [
        ("2024-12-31T23:00:00Z", "2025-01-31T23:00:00Z", 1),
        ("2025-01-31T23:00:00Z", "2025-02-28T23:00:00Z", 2),
    ]
    refused = await api.get("/timeline", params={"owner_id": owner, "unit": "minute"})
    assert (refused.status_code, refused.json()["detail"][:5]) == (422, "unit:")


async def test_conversations_come_once_each_and_latest_first(api, owner):
    chance = random.Random(1)
    names = ["a_b", "é/?", "1", *(letter * 255 for letter in "wxyz")]
    turns = [
        said(f"2025-01-0{chance.randint(1, 4)}", conversation_id=chance.choice(names))
        for _ in range(30)
    ]
    await memorize_all(api, owner, [*turns, "In no conversation."], wait=False)
    answers = await parts(api, "conversations", owner_id=owner, limit=2)
    listed = [one for answer in answers for one in answer]
    counts = Counter(turn["conversation_id"] for turn in turns)
    assert sorted((one["conversation_id"], one["page_count"]) for one in listed) == sorted(
        counts.items()
    )
    latest = [one["last_created_at"] for one in listed]
    assert latest == sorted(latest, reverse=True)
    assert all(one["opening"] == f"Said at {one['first_created_at'][:10]}" for one in listed)


@pytest.mark.parametrize("path", ["/pages", "/conversations", "/failures"])
@pytest.mark.parametrize("cursor", ["x", "1_", "1_\0", f"{10**30}_1", f"{'0' * 32}_1_\0"])
async def test_a_made_up_cursor_is_refused(api, owner, path, cursor):
    response = await api.get(path, params={"owner_id": owner, "cursor": cursor})
    assert (response.status_code, response.json()["detail"][:7]) == (422, "cursor:")


async def test_owners_are_found_by_any_part_of_the_name(api, server, owner):
    await fill_owners(server, [f"{owner}-{end}" for end in ("Abc", "abd", "a%", "École", "Łódź")])

    async def named(part):
        answers = await parts(api, "owners", search=f"{owner[3:]}-{part}", limit=1)
        return [one["owner_id"].removeprefix(f"{owner}-") for each in answers for one in each]

    assert await named("AB") == ["Abc", "abd"]
    assert await named("a%") == ["a%"]
    assert await named("école") == await named("ECOLE") == await named("e\u0301co") == ["École"]
    assert await named("lodz") == ["Łódź"]
    assert await named("_") == []


async def test_a_pinned_caller_learns_nothing_of_another_owner(api, owner):
    page_id = await memorize(api, owner, "A secret.", wait=False)
    api.headers["X-GAM-Owner"] = "someone-else"
    for path in ("/owner", "/timeline", "/conversations", "/pages/count"):
        assert (await api.get(path, params={"owner_id": owner})).status_code == 403
    assert (await get(api, "/owners", search=owner))["owners"] == []
    question = {"query": "secret", "page_id": page_id}
    assert (await post(api, "/research/explain", question)).status_code == 404
    assert (await post(api, "/research/explain", question | {"owner_id": owner})).status_code == 403


@pytest.mark.parametrize(
    "bulk",
    [
        {"assistant_message": "é" * 200},
        {"metadata": {"note": "x" * 400}},
        {"tool_calls": [{"tool_name": "read", "result": "x" * 300}]},
    ],
)
async def test_a_listing_ends_early_once_it_is_large(api, owner, monkeypatch, bulk):
    monkeypatch.setattr(browse, "MAX_LISTING_BYTES", 1_000)
    ids = await memorize_all(api, owner, [said("2025-01-01", **bulk)] * 6, wait=False)

    async def listed(**params):
        answers = await parts(api, "pages", owner_id=owner, **params)
        return [[ids.index(page["page_id"]) for page in answer] for answer in answers]

    assert await listed() == [[5, 4, 3], [2, 1, 0]]
    assert await listed(order="oldest", limit=3) == [[0, 1, 2], [3, 4, 5]]
    assert await listed(order="oldest", limit=2) == [[0, 1], [2, 3], [4, 5]]


@pytest.mark.parametrize("path", ["/", "/docs", "/static/index.html"])
async def test_pages_are_served_under_a_strict_policy(api, path):
    policy = (await api.get(path)).headers["content-security-policy"]
    directives = {name: sources for name, *sources in map(str.split, policy.split(";"))}
    assert directives["default-src"] == directives["frame-ancestors"] == ["'none'"]
    assert directives["script-src"] == directives["style-src"] == ["'self'"]
    assert directives["connect-src"] == ["'self'"]


async def test_a_files_type_does_not_depend_on_the_system(api, monkeypatch):
    types = {"js": "text/javascript", "css": "text/css", "html": "text/html"}
    types["svg"] = "image/svg+xml"
    mimetypes.init()
    for ending in types:
        # As Windows' registry can.
        monkeypatch.setitem(mimetypes.types_map, f".{ending}", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    folder = files("app.api.inspector") / "static"
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*.*")]
    names += ["swagger-ui-bundle.js", "swagger-ui.css"]
    endings = {f"/static/{name}": name.rpartition(".")[2] for name in names}
    for path, ending in {"/": "html", "/docs": "html", **endings}.items():
        assert (await api.get(path)).headers["content-type"].split(";")[0] == types[ending], path


@pytest.mark.parametrize("path", ["", "js", "%2e%2e/config.py", "%2f", "%00", "x" * 300])
async def test_only_the_static_files_are_served(api, path):
    assert (await api.get(f"/static/{path}")).status_code == 404
