"""Keys that are made at run time, and prefixes."""

import asyncio
import hashlib
import json
import logging
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.config import load_settings
from app.domain.errors import SetupError, UnauthorizedError
from app.repository import keys as stored
from app.repository.database import Database
from app.services import keys
from app.telemetry.logs import JsonLines
from app.text.secrets import masked
from benchmarks.proxy import Proxy
from tests.access.support import FULL, SCOPED, make_key, owners_seen, status
from tests.calls import eventually, memorize, memorize_all, pages
from tests.operations.support import bearer
from tests.processes import gam
from tests.servers import Server, settings_for, sql


async def listed(admin, key_id):
    found = (await admin.get("/keys", params={"limit": 1000})).json()["keys"]
    return next((one for one in found if one["key_id"] == key_id), None)


async def test_a_key_from_its_making_to_its_revocation(guarded, admin, owner, caplog):
    caplog.set_level(logging.DEBUG, logger="app")
    made = await make_key(admin, read="help", write=[f"{owner}:*"], expiresAt="2999-01-01")
    key = made.pop("key")
    assert (made["read"], made["write"]) == (["help"], [f"{owner}:*"])
    assert await listed(admin, made["key_id"]) == made | {"last_used_at": None}

    for name, expected in [(f"{owner}:ann", 200), ("help", 403), (owner, 403)]:
        body = {"owner_id": name, "text": "Tea"}
        response = await admin.post("/memorize", json=body, headers=bearer(key))
        assert response.status_code == expected

    async def was_used():
        return (await listed(admin, made["key_id"]))["last_used_at"]

    await eventually(was_used)
    [(row, digest)] = await sql(
        guarded.database_url,
        "SELECT keys::text, digest FROM keys WHERE key_id = $1",
        made["key_id"],
    )
    assert digest == hashlib.sha256(key.encode()).digest() and key[4:] not in row

    assert (await admin.delete(f"/keys/{made['key_id']}")).json() == {"success": True}
    assert await status(admin, key) == 401
    assert await listed(admin, made["key_id"]) is None
    assert (await admin.delete(f"/keys/{made['key_id']}")).status_code == 404
    assert len(await pages(admin, f"{owner}:ann")) == 1
    log = "\n".join(map(JsonLines().format, caplog.records))
    assert made["key_id"] in log and key not in log


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ({}, "name an owner in read or write"),
        ({"read": [], "write": []}, "name an owner in read or write"),
        ({"read": [""]}, "read[0]"),
        ({"write": ["*@acme.com"]}, "write: a * may stand only at the end"),
        ({"read": ["a"], "expires_at": "2020-01-01"}, "expires_at: is in the past"),
        ({"read": ["a"], "expires": "2999-01-01"}, "expires: unknown field"),
        ({"read": [str(n) for n in range(1001)]}, "at most 1000"),
    ],
)
async def test_a_key_that_cannot_be_meant_is_refused(admin, body, told):
    response = await admin.post("/keys", json={"name": "A tenant", **body})
    assert response.status_code == 422 and told in response.json()["detail"]


async def test_a_key_that_is_pasted_to_a_coding_agent_is_masked(admin):
    key = (await make_key(admin, read=["a"]))["key"]
    assert masked(f"Try it with {key}, please.") == "Try it with [secret], please."


async def test_the_listing_goes_on_by_its_cursor(admin):
    made = [(await make_key(admin, read=["a"]))["key_id"] for _ in range(3)]
    first = (await admin.get("/keys", params={"limit": 2})).json()
    rest = (await admin.get("/keys", params={"cursor": first["next_cursor"]})).json()
    assert [one["key_id"] for one in first["keys"] + rest["keys"]][:3] == made[::-1]
    assert rest["next_cursor"] is None


async def test_a_server_that_asks_for_no_key_makes_none(api):
    response = await api.post("/keys", json={"name": "A tenant", "read": ["*"]})
    assert response.status_code == 403 and "GAM_API_KEYS" in response.json()["detail"]


@pytest.mark.parametrize("prefix", ["a%", "a_", "a\\", "杭", "a\U0010ffff"])
async def test_a_prefix_is_matched_as_plain_text(admin, owner, prefix):
    inside = [f"{owner}{prefix}{end}" for end in ("", "*", "b", "\U0010ffff\U0010ffff")]
    outside = [f"{owner}{end}" for end in ("", "a", "ab", "A%", "b", "杮")]
    await memorize_all(admin, "", [{"owner_id": x, "text": "Tea"} for x in inside + outside])
    key = (await make_key(admin, read=[f"{owner}{prefix}*"]))["key"]
    assert await owners_seen(admin, key) == inside


async def test_a_pinned_name_that_ends_in_a_star_is_no_prefix(admin, owner):
    await memorize(admin, f"{owner}:ann", "Tea", wait=False)
    response = await admin.get("/owners", headers={"X-GAM-Owner": f"{owner}:*"})
    assert response.json()["owners"] == []


async def test_a_key_of_the_settings_takes_a_prefix(admin):
    for name in ("globex:ann", "globex", "initech:ann"):
        await memorize(admin, name, "Tea", wait=False)
    assert await owners_seen(admin, SCOPED) == ["globex:ann"]


@pytest.mark.parametrize(
    ("name", "value"),
    [("GAM_SCOPED_KEYS", '[{"key": "k", "owners": ["*:ann"]}]'), ("GAM_TTL__OWNER_IDS", "*:ann")],
)
def test_a_star_that_would_match_nobody_stops_the_start(monkeypatch, tmp_path, name, value):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=f"{name}.*only at the end"):
        load_settings()


async def test_time_to_live_takes_a_prefix(guarded, admin, start, owner):
    for name in (f"{owner}:guest", owner):
        await memorize(admin, name, "Tea", timestamp="2020-01-01", wait=False)
    start(guarded.database_url, ttl={"enabled": True, "owner_ids": [f"{owner}:*"]})

    async def has_expired():
        return not await pages(admin, f"{owner}:guest")

    await eventually(has_expired)
    assert len(await pages(admin, owner)) == 1


async def test_a_key_that_is_in_use_expires(admin, monkeypatch):
    expiry = datetime.now(UTC) + timedelta(hours=1)
    key = (await make_key(admin, read=["a"], expires_at=expiry.isoformat()))["key"]
    assert await status(admin, key) == 200
    monkeypatch.setattr(keys, "now", lambda: expiry)
    response = await admin.get("/tools", headers=bearer(key))
    assert response.status_code == 401 and "expired" in response.json()["detail"]


async def test_a_replica_looks_a_key_up_once_and_hears_of_its_revocation(
    guarded, admin, start, monkeypatch
):
    # So that only the background check can tell it.
    monkeypatch.setattr(keys, "TRUSTED_SECONDS", 600)
    replica = start(guarded.database_url, api_keys=[FULL]).api
    lookups, find = [], stored.find
    monkeypatch.setattr(stored, "find", lambda *given: lookups.append(1) or find(*given))
    made = await make_key(admin, read=["a"])
    assert [await status(replica, made["key"]) for _ in range(5)] == [200] * 5
    assert len(lookups) == 1
    await admin.delete(f"/keys/{made['key_id']}")

    async def is_refused():
        return await status(replica, made["key"]) == 401

    await eventually(is_refused)


async def test_a_flood_of_wrong_keys_takes_one_lookup(guarded, admin, monkeypatch):
    key = (await make_key(admin, read=["a"]))["key"]
    lookups, find = [], stored.find
    monkeypatch.setattr(stored, "find", lambda *given: lookups.append(1) or find(*given))
    pool = await Database.open(guarded.database_url, 2)
    offered = [*(f"gam_{number}" for number in range(500)), key]
    *wrong, right = await asyncio.gather(
        *map(keys.StoredKeys(pool).access, offered), return_exceptions=True
    )
    await pool.close()
    assert {type(error) for error in wrong} == {UnauthorizedError}
    assert "a" in right.readable and len(lookups) == 1


async def test_the_background_check_outlives_a_fault(admin, monkeypatch, caplog):
    made = await make_key(admin, read=["a"])

    async def was_logged():
        return "the keys could not be checked" in caplog.text

    async def was_used():
        return (await listed(admin, made["key_id"]))["last_used_at"]

    with monkeypatch.context() as broken:
        broken.setattr(stored, "missing", None)
        assert await status(admin, made["key"]) == 200
        await eventually(was_logged)
    await eventually(was_used)


async def test_another_tenants_operation_id_is_not_in_the_way(admin, owner):
    body = {"items": [{"content": "Tea"}], "async": True, "operation_id": owner}
    for name in (f"{owner}:acme", f"{owner}:globex") * 2:
        key = bearer((await make_key(admin, write=[name]))["key"])
        response = await admin.post(f"/v1/default/banks/{name}/memories", json=body, headers=key)
        assert response.status_code == 200 and len(await pages(admin, name)) == 1


async def test_an_outage_hides_no_revocation(private, monkeypatch):
    """Whatever the background check does, a key is trusted for so long and no longer."""
    assert keys.TRUSTED_SECONDS < 5
    clock = [0]
    monkeypatch.setattr(keys, "monotonic", lambda: clock[0])
    async with Proxy(url := private.new_database()) as proxy:
        server = Server(settings_for(proxy.url, api_keys=[FULL]))
        await asyncio.to_thread(server.__enter__)
        async with server.api as api:
            api.headers.update(bearer(FULL))
            key = (await make_key(api, read=["a"]))["key"]
            assert await status(api, key) == 200
            proxy.refuse()
            assert await status(api, key) == 200
            await sql(url, "DELETE FROM keys")
            clock[0] = keys.TRUSTED_SECONDS
            assert (await status(api, key), await status(api, FULL)) == (503, 200)
            await proxy.restore()

            async def is_refused():
                return await status(api, key) == 401

            await eventually(is_refused)
        await asyncio.to_thread(server.stop)


async def test_each_key_has_a_rate_of_its_own(guarded, admin, start):
    limited = start(guarded.database_url, api_keys=[FULL], limits={"requests_per_minute": 1}).api
    one, other = [(await make_key(admin, read=["a"]))["key"] for _ in range(2)]
    assert [await status(limited, key) for key in (one, other, one)] == [200, 200, 429]


async def test_the_commands(guarded, admin):
    def run(*words):
        environment = {"GAM_URL": guarded.url, "GAM_API_KEY": FULL}
        return CliRunner().invoke(cli, ["keys", *words], env=environment, catch_exceptions=False)

    rights = ("--read", "help", "--write", "acme:*", "--write", "ann", "--expires-at", "2999-01-31")
    made = run("create", "Acme\x1b[2J", *rights)
    key, key_id = made.stdout.strip(), made.stderr.split()[-1]
    assert await status(admin, key) == 200
    told = 'read ["help"]  write ["acme:*", "ann"]  until 2999-01-31T00:00Z'
    assert run("list").stdout.startswith(f"{key_id}  Acme\ufffd[2J  {told}")
    assert json.loads(run("list", "--json").stdout)["keys"][0]["key_id"] == key_id
    assert run("revoke", key_id).stdout == "Revoked.\n"
    assert await status(admin, key) == 401


async def test_tenants_are_not_served_by_a_server_that_asks_for_no_key(start, database_url):
    api = start(database_url, api_keys=[FULL]).api
    api.headers.update(bearer(FULL))
    await make_key(api, write=["acme:*"])

    done = await asyncio.to_thread(gam, "serve", "--port", 0, GAM_DATABASE_URL=database_url)

    assert done.returncode == 1
    assert "has tenants' keys" in done.stderr
    assert "ready at" not in done.stdout + done.stderr
