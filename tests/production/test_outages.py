"""The database refuses, or goes silent, under a running server."""

import asyncio
import socket

import httpx
import pytest

from app.domain.errors import UnavailableError
from app.repository import database, watchdog
from app.repository.database import Database
from app.repository.migrations import migrate
from app.repository.store import owner_key
from benchmarks.proxy import Proxy
from tests.calls import eventually, memorize, pages, post
from tests.servers import Server, settings_for, sql

pytestmark = pytest.mark.usefixtures("impatient")


@pytest.fixture
def impatient(monkeypatch):
    """The watchdog is quick and the pool's own limit is out of reach, so only it can end a wait."""
    monkeypatch.setattr(watchdog, "WATCH_SECONDS", 0.1)
    monkeypatch.setattr(watchdog, "LOGIN_SECONDS", 1)
    monkeypatch.setattr(database, "ACQUIRE_SECONDS", 600)
    monkeypatch.setattr(database, "CLOSE_SECONDS", 0.2)


@pytest.fixture(scope="module")
async def migrated(private):
    await migrate(url := private.new_database())
    return url


@pytest.fixture
async def proxy(migrated):
    async with Proxy(migrated) as proxy:
        yield proxy


@pytest.fixture
async def pool(proxy):
    pool = await Database.open(proxy.url, 2)
    yield pool
    await pool.close()


async def answers(pool):
    try:
        await pool.ping()
    except UnavailableError:
        return False
    return True


async def test_requests_get_a_503_until_the_database_is_back(proxy, owner, caplog):
    ttl = {"enabled": True, "cleanup_interval_hours": 0.0001}
    # In a thread, since this loop carries the proxy's bytes.
    server = await asyncio.to_thread(Server(settings_for(proxy.url, ttl=ttl)).__enter__)
    calls = [
        ("/memorize", {"owner_id": owner, "user_message": "lost", "idempotency_key": "k"}),
        ("/research", {"owner_id": owner, "query": "tea"}),
        ("/v1/tools/forget", {"owner_id": owner, "all": True}),
        (f"/v1/default/banks/{owner}/memories/recall", {"query": "tea"}),
    ]
    kept = set()
    async with httpx.AsyncClient(base_url=server.url, timeout=30) as api:

        async def ready():
            return (await api.get("/health")).status_code == 200

        try:
            for fail in (proxy.refuse, proxy.silence):
                kept.add(await memorize(api, owner, "tea"))
                fail()
                # More than the pool holds, so that some wait for a connection.
                refusals = await asyncio.gather(
                    api.get("/health"), *(post(api, *call) for call in calls * 8)
                )
                assert {(r.status_code, r.headers["retry-after"]) for r in refusals} == {(503, "1")}
                assert (await api.get("/health/live")).status_code == 200

                await proxy.restore()
                await eventually(ready)
                assert {page["page_id"] for page in await pages(api, owner)} == kept
            proxy.silence()
            await asyncio.sleep(0.4)
        finally:
            await asyncio.wait_for(asyncio.to_thread(server.stop), 30)
    assert [record.getMessage() for record in caplog.records if record.exc_info] == []
    assert caplog.text.count("vectors work is paused") == 1


async def test_a_long_statement_is_not_taken_for_an_outage(pool):
    async with pool.transaction() as db:
        await db.execute("SELECT pg_sleep(2)")


async def test_a_refused_login_does_not_cut_off_work_under_way(pool, private, migrated):
    name = (await sql(migrated, "SELECT current_database()"))[0][0]
    async with pool.transaction() as db:
        await sql(private.url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        try:
            assert not await answers(pool)
            await db.execute("SELECT pg_sleep(0.5)")
        finally:
            await sql(private.url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert await answers(pool)


@pytest.mark.parametrize("fault", ["cut", "silence"])
async def test_a_cancelled_task_ends_though_its_rollback_fails(pool, proxy, fault):
    inside = asyncio.Event()

    async def work():
        async with pool.transaction():
            inside.set()
            await asyncio.Future()

    task = asyncio.create_task(work())
    await inside.wait()
    getattr(proxy, fault)()
    task.cancel()
    await asyncio.wait([task], timeout=30)
    assert task.cancelled()


async def test_the_locks_of_a_transaction_that_was_cut_off_are_freed(pool, proxy, migrated, owner):
    insert = "INSERT INTO owners (owner, name) VALUES ($1, $2)"
    with pytest.raises(UnavailableError):
        async with pool.transaction() as db:
            await db.execute(insert, owner_key(owner), owner)
            proxy.silence()
            await db.execute("SELECT 1")
    await proxy.restore()
    await asyncio.wait_for(sql(migrated, insert, owner_key(owner), owner), 30)


async def test_the_kernel_watches_each_connection(pool):
    async with pool.connection() as db:
        line = db._transport.get_extra_info("socket")
        assert line.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        asked = "SELECT source FROM pg_settings WHERE name = 'tcp_keepalives_idle'"
        assert await db.fetchval(asked) == "client"
