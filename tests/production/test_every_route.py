"""No route is left open, and none ignores a key's limits or `X-GAM-Owner`."""

import logging
import uuid

import httpx
import pytest
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from app.api.application import create_app, create_status_app
from app.config import Settings
from app.repository.store import owner_key
from app.telemetry.logs import JsonLines
from tests.operations.support import bearer
from tests.production.routes import CALLS, PUBLIC, seed, with_request_to_forget
from tests.scripted_llm import ScriptedLlm
from tests.servers import Server, settings_for, sql

FULL, READER, ANNS = "key-for-everything", "key-for-reading", "key-for-ann"
KNOWN = PUBLIC | {f"{call.method} {call.path}" for call in CALLS.values()}

ABOUT_OWNERS = [name for name, call in CALLS.items() if call.does != "none"]


def routes_of(app):
    """A mount or a WebSocket has no methods. It shows as `ANY`, which no entry matches."""
    return {
        f"{method} {route.path}"
        for route in iter_route_contexts(app.routes)
        for method in getattr(route, "methods", None) or ["ANY"]
    }


def test_every_route_has_an_entry():
    settings = Settings(_env_file=None)
    assert routes_of(create_app(settings)) == KNOWN
    assert routes_of(create_status_app(settings, None)) <= KNOWN


def test_the_walk_sees_hidden_and_mounted_routes():
    app = create_app(Settings(_env_file=None))
    app.get("/hidden", include_in_schema=False)(lambda: None)
    app.websocket("/socket")(lambda: None)
    app.mount("/mounted", FastAPI())
    assert len(routes_of(app) - KNOWN) == 3


@pytest.fixture(scope="module")
def guarded(postgres):
    """With no background work, so that only a request can change a row."""
    with ScriptedLlm() as llm:
        settings = settings_for(
            postgres.new_database(),
            llm=llm.settings(),
            api_keys=[FULL],
            scoped_keys=[{"key": READER, "read_only": True}, {"key": ANNS, "owners": ["ann"]}],
            enrichment={"enabled": False, "wait_seconds": 0.01},
        )
        with Server(settings) as server:
            yield server


@pytest.fixture(scope="module")
async def anonymous(guarded):
    async with guarded.api as api:
        yield api


@pytest.fixture(scope="module")
async def admin(guarded):
    async with httpx.AsyncClient(base_url=guarded.url, headers=bearer(FULL), timeout=60) as api:
        yield api


@pytest.fixture(autouse=True)
def logs_hold_no_secret(caplog):
    """Each test also checks the log, as `gam` writes it at its most talkative."""
    caplog.set_level(logging.DEBUG, logger="app")
    yield
    written = "\n".join(map(JsonLines().format, caplog.get_records("call")))
    for secret in ("key-for-", "scripted-key", "confidential", "bob-"):
        assert secret not in written


async def with_failures(guarded, admin, owner):
    seeded = await seed(admin, owner)
    give_up = "UPDATE jobs SET due_at = NULL, error = 'failed' WHERE owner = $1"
    await sql(guarded.database_url, give_up, owner_key(owner))
    return seeded


async def rows_of(guarded, owner):
    tables = ("owners", "pages", "passages", "postings", "statements", "jobs", "operations")
    query = " UNION ALL ".join(f"SELECT t::text FROM {name} t WHERE owner = $1" for name in tables)
    return sorted(row[0] for row in await sql(guarded.database_url, query, owner_key(owner)))


async def test_a_key_is_needed(anonymous, admin, caplog):
    bob = await seed(admin, "bob-0")
    for name, call in CALLS.items():
        for headers in ({}, bearer("key-for-nothing"), {"X-GAM-Owner": bob.owner}):
            assert (await call.send(anonymous, bob, headers)).status_code == 401, name
    assert "request" in caplog.text


async def test_public_routes_hold_no_memory(anonymous, admin):
    bob = await seed(admin, "bob-1")
    for route in PUBLIC:
        method, path = route.replace("{path:path}", "icon.svg").split()
        response = await anonymous.request(method, path, params={"owner_id": bob.owner})
        assert response.status_code == 200, route
        assert bob.secret not in response.text and bob.owner not in response.text


@pytest.mark.parametrize("name", ABOUT_OWNERS)
async def test_a_route_keeps_to_the_callers_rights(guarded, anonymous, admin, name):
    call = CALLS[name]
    bob = await with_failures(guarded, admin, f"bob-{uuid.uuid4().hex[:8]}")
    if call.withheld:
        # Only background work finds a request, so a second server runs for that long.
        with Server(settings_for(guarded.database_url)):
            bob = await with_request_to_forget(admin, bob)
    before = await rows_of(guarded, bob.owner)
    pinned = bearer(FULL) | {"X-GAM-Owner": "ann"}

    for headers in (bearer(ANNS), pinned, bearer(ANNS) | {"X-GAM-Owner": bob.owner}):
        response = await call.send(anonymous, bob, headers)
        assert call.is_refusal(response) or call.does == "lists", response.text
        assert bob.secret not in response.text and bob.owner not in response.text

    # With the owner left out, a caller gets what it would get for its own.
    ann = await with_failures(guarded, admin, "ann") if call.sweeps else None
    for headers in (bearer(ANNS), pinned):
        response = await call.send(anonymous, bob, headers, named=False)
        assert bob.secret not in response.text and bob.owner not in response.text
        if ann and call.does == "reads":
            assert response.json() == (await call.send(admin, ann)).json()

    for named in (True, False) if call.sweeps else (True,):
        response = await call.send(anonymous, bob, bearer(READER), named=named)
        assert call.is_refusal(response) == (call.does == "writes"), response.text
    assert await rows_of(guarded, bob.owner) == before

    # The same call works with the right to make it, so it was refused for that alone.
    own = {} if call.does == "oversees" else {"X-GAM-Owner": bob.owner}
    response = await call.send(admin, bob, own)
    assert response.status_code == 200 and not call.is_refusal(response), response.text
    assert (await rows_of(guarded, bob.owner) != before) == (call.does == "writes")


async def test_routes_that_name_no_owner_show_none(admin):
    bob = await seed(admin, "bob-2")
    for name in CALLS.keys() - ABOUT_OWNERS:
        response = await CALLS[name].send(admin, bob)
        assert response.status_code == CALLS[name].status, name
        assert bob.secret not in response.text
