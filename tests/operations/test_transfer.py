"""GET /export and POST /import."""

import asyncio
import codecs
import gzip
import threading
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.api import export_files
from app.repository.pages import reading
from tests.calls import eventually, found, memorize, memorize_all, ok, pages
from tests.operations.support import (
    bearer,
    export,
    fill,
    imported,
    ndjson,
    records,
    send_import,
)
from tests.servers import sql


def made_up(owner, count, **fields):
    times = {"created_at": "2025-01-01T00:00:00Z", "stored_at": "2025-01-02T00:00:00Z"}
    lines = [
        {"type": "page", "page_id": str(uuid.uuid4()), "user_message": f"note {n}"} | times | fields
        for n in range(count)
    ]
    first = {"format": "gam", "version": 1, "owner_id": owner}
    return [first, *lines, {"type": "end", "pages": count}]


async def has_owner(api, owner):
    listed = await api.get("/owners", headers={"X-GAM-Owner": owner})
    return bool(listed.json()["owners"])


async def test_a_round_trip_keeps_everything_and_pays_no_llm(admin, llm, owner):
    ids = await fill(admin, owner)
    before, exported = await pages(admin, owner), await export(admin, owner)
    first, *lines, last = records(exported)
    assert (first["display_name"], first["mission"]) == ("Zoë", "Remember her travels.")
    assert [line["page_id"] for line in lines[:4]] == ids
    assert lines[0]["abstract"]["sources"] == [ids[1]]
    assert last == {"type": "end", "pages": 5}
    await ok(admin, "/forget", {"owner_id": owner, "all": True})
    calls = len(llm.chats)

    assert await imported(admin, exported) == (5, 0)

    async def settled():
        return await pages(admin, owner) == before

    await eventually(settled)
    assert records(await export(admin, owner)) == records(exported)
    assert len(llm.chats) == calls
    assert (await found(admin, owner, "zeppelin", budget="mid"))[0] == ids[0]
    assert (await found(admin, owner, "dog", budget="mid"))[0] == ids[3]
    assert await imported(admin, exported) == (0, 5)
    assert records(await export(admin, owner)) == records(exported)


async def test_imported_abstracts_are_indexed_as_written_ones_are(admin, keyed_server, owner):
    async def index_of(name):
        return await sql(
            keyed_server.database_url,
            """
            SELECT o.passages, o.terms, p.passages, p.tokens, s.part, s.terms, s.text,
                   s.number < p.number + p.passages
            FROM owners o JOIN pages p USING (owner)
            JOIN passages s ON s.owner = o.owner AND s.page = p.number
            WHERE o.name = $1 ORDER BY p.number, s.number
            """,
            name,
        )

    await fill(admin, owner)
    await imported(admin, await export(admin, owner), owner_id=f"{owner}-copy")
    assert await index_of(f"{owner}-copy") == await index_of(owner) != []


async def test_an_imported_abstract_is_forgotten_with_its_source(admin, llm, owner, monkeypatch):
    ids = await fill(admin, owner)
    monkeypatch.setattr("app.api.export_files.BATCH_PAGES", 1)
    await imported(admin, await export(admin, owner), owner_id=f"{owner}-copy")
    llm.chat = lambda request: {"summary": "Written again.", "headers": []}

    await ok(admin, "/forget", {"owner_id": f"{owner}-copy", "page_ids": [ids[1]]})

    assert b"zeppelin" not in await export(admin, f"{owner}-copy")
    assert b"zeppelin" in await export(admin, owner)


async def test_pages_without_an_abstract_get_one(admin, owner):
    await imported(admin, ndjson(made_up(owner, 1)))

    async def written():
        return (await pages(admin, owner))[0]["abstract"]["source"] == "llm"

    await eventually(written)


async def test_idempotency_keys_hold_across_an_import(api, owner):
    page_id = await memorize(api, owner, "once", idempotency_key="k", metadata={"b": 1, "a": 2.0})
    exported = await export(api, owner)
    fields = {"idempotency_key": "k", "metadata": {"b": 1, "a": 2.0}}

    await imported(api, exported, owner_id=f"{owner}-1")
    assert await memorize(api, f"{owner}-1", "once", **fields) == page_id
    await memorize(api, f"{owner}-2", "once", **fields)
    assert await imported(api, exported, owner_id=f"{owner}-2") == (0, 1)
    await memorize(api, f"{owner}-3", "something else", **fields)
    refused = await send_import(api, exported, owner_id=f"{owner}-3")
    assert refused.status_code == 409
    assert refused.json()["detail"].startswith("line 2: idempotency_key")


storable = st.text(st.characters(codec="utf-8", exclude_characters="\0"))
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | storable,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(storable, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=25)
@given(text=storable, value=json_values)
async def test_any_text_and_metadata_survive(server, text, value):
    api, owner = server.api, uuid.uuid4().hex
    turn = {"user_message": f"x{text}", "metadata": {"value": value}}
    await memorize_all(api, owner, [turn], wait=False)
    await imported(api, await export(api, owner), owner_id=f"{owner}-copy")
    [page] = await pages(api, f"{owner}-copy")
    assert turn.items() <= page.items()


async def test_joined_exports_as_editors_leave_them(api, owner):
    one, two = ndjson(made_up(f"{owner}-1", 2)), ndjson(made_up(f"{owner}-2", 3))
    joined = codecs.BOM_UTF8 + one + b"\n" + codecs.BOM_UTF8 + two.replace(b"\n", b"\r\n") + one

    assert await imported(api, joined.rstrip(), dry_run=True) == (5, 2)
    assert not await has_owner(api, f"{owner}-1")
    assert await imported(api, joined.rstrip()) == (5, 2)
    assert len(await pages(api, f"{owner}-2")) == 3


async def test_an_empty_export_creates_no_owner(api, owner):
    assert await imported(api, await export(api, owner)) == (0, 0)
    assert not await has_owner(api, owner)


def changed(number, **fields):
    return lambda lines: ndjson([*lines[: number - 1], lines[number - 1] | fields, *lines[number:]])


@pytest.mark.parametrize(
    ("damage", "status", "detail"),
    [
        (lambda lines: ndjson(lines[:-1]), 422, "line 601: the export is cut off"),
        (lambda lines: ndjson(lines[:-1])[:-9], 422, "line 601: not valid JSON"),
        (lambda lines: ndjson(lines[:3] + lines), 422, "line 4: an export begins here"),
        (lambda lines: ndjson(lines[:5] + lines[6:]), 422, "line 601: pages: says 600"),
        (lambda lines: ndjson(lines[1:]), 422, "line 1: not the start of an export"),
        (lambda lines: ndjson([*lines, []]), 422, "line 603: not a JSON object"),
        (lambda lines: ndjson(lines[:2]) + b"[" * 100_000, 422, "line 3: nested past the limit"),
        (lambda lines: gzip.compress(ndjson(lines)), 422, "line 1: not UTF-8"),
        (lambda lines: b"\n", 422, "The body is empty"),
        (changed(1, version=99, novelty=1), 422, "line 1: version: 99 is from a newer GAM"),
        (changed(590, created_at="soon"), 422, "line 590: created_at: is not a time"),
        (changed(590, tgas=["a"]), 422, "line 590: tgas: unknown field"),
        (changed(590, user_message=" "), 422, "line 590: user_message and assistant_message"),
        (lambda lines: changed(590, page_id=lines[1]["page_id"])(lines), 409, "line 590: page_id"),
    ],
)
async def test_a_bad_file_is_named_by_its_line_and_stores_nothing(
    api, owner, damage, status, detail
):
    response = await send_import(api, damage(made_up(owner, 600)))

    assert response.status_code == status
    assert response.json()["detail"].startswith(detail)
    assert not await has_owner(api, owner)


async def test_the_same_file_sent_at_once_is_stored_once(api, owner):
    content = ndjson(made_up(owner, 20))
    counts = await asyncio.gather(*(imported(api, content) for _ in range(4)))
    assert sorted(counts) == [(0, 20)] * 3 + [(20, 0)]


async def test_keys_and_pins_bind_both_ways(admin, owner):
    content = ndjson(made_up(owner, 1))
    for headers, params in [
        (bearer("anns"), {}),
        (bearer("anns"), {"owner_id": owner}),
        (bearer("reader"), {"dry_run": True}),
        ({"X-GAM-Owner": "ann"}, {}),
        ({"X-GAM-Owner": owner}, {"owner_id": "ann"}),
    ]:
        assert (await send_import(admin, content, headers, **params)).status_code == 403
    assert not await has_owner(admin, owner)
    assert (await send_import(admin, content, bearer("anns"), owner_id="ann")).status_code == 200
    refused = await admin.get("/export", params={"owner_id": owner}, headers=bearer("anns"))
    assert refused.status_code == 403


async def test_an_export_is_of_one_moment_and_holds_up_no_writer(api, owner, monkeypatch):
    ids = await memorize_all(api, owner, ["one", "two", "three"], wait=False)
    begun, changes_made = threading.Event(), threading.Event()
    page_line = export_files.page_line

    def slowly(entry):
        begun.set()
        changes_made.wait(30)
        return page_line(entry)

    monkeypatch.setattr(reading, "BATCH_PAGES", 1)
    monkeypatch.setattr(export_files, "page_line", slowly)
    exporting_now = asyncio.create_task(export(api, owner))
    await asyncio.to_thread(begun.wait, 30)
    await ok(api, "/forget", {"owner_id": owner, "page_ids": ids[1:]})
    await memorize(api, owner, "four", wait=False)
    changes_made.set()

    assert [line["page_id"] for line in records(await exporting_now)[1:-1]] == ids


async def test_stalled_clients_hold_no_connection_and_no_lock(start, owner):
    server = start(database_pool_size=2, enrichment={"enabled": False})
    api, go_on = server.api, asyncio.Event()
    # More than the sockets' buffers take.
    await imported(api, ndjson(made_up(owner, 12, metadata={"filler": "x" * 2**20})))

    async def upload():
        lines = made_up(owner, 600)
        yield ndjson(lines[:-1])
        await go_on.wait()
        yield ndjson(lines[-1:])

    uploads = [asyncio.create_task(imported(api, upload())) for _ in range(3)]
    request = api.build_request("GET", "/export", params={"owner_id": owner})
    downloads = [await api.send(request, stream=True) for _ in range(3)]

    await memorize(api, owner, "still writable", wait=False)
    held = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND state ~ 'in trans'"
    assert not await sql(server.database_url, held)
    go_on.set()
    assert await asyncio.gather(*uploads) == [(600, 0)] * 3
    for download in downloads:
        assert records(await download.aread())[-1] == {"type": "end", "pages": 12}
