"""The database itself keeps owners apart, other roles out, and no samples of what was said."""

import asyncio
import uuid
from contextlib import asynccontextmanager

import asyncpg
import pytest

from app.domain.errors import SetupError
from app.repository import tables
from app.repository.database import Database
from app.repository.migrations import migrate
from app.repository.store import owner_key
from app.runtime.doctor.database import check_database
from tests.calls import memorize, ok, research
from tests.operations.support import run_program
from tests.production.pooler import pgbouncer
from tests.production.routes import seed
from tests.released.folders import FIRST, load_database, page_count
from tests.servers import Server, settings_for, sql

SHARED = ("keys", "shared_state", tables.VERSION_TABLE)
OWNED = [name for name in tables.names() if name not in SHARED]
# It names $owner, as a store demands, and forgets to compare anything with it.
FORGETFUL = "{} WHERE $owner IS NOT NULL"


async def plain_role(admin_url, *, owns=True, options=""):
    """The URL of a new role with no special right, in a database that has pgvector."""
    role = f"role_{uuid.uuid4().hex}"
    [(database,)] = await sql(admin_url, "SELECT current_database()")
    await sql(admin_url, f"CREATE ROLE {role} LOGIN {options}")
    await sql(admin_url, "CREATE EXTENSION IF NOT EXISTS vector")
    await sql(admin_url, f"GRANT CREATE ON SCHEMA public TO {role}")
    if owns:
        await sql(admin_url, f"ALTER DATABASE {database} OWNER TO {role}")
    return admin_url.replace("gam@", f"{role}@")


@pytest.fixture(scope="module", params=["superuser", "owner", "bypassing owner", "forced"])
async def filled(request, private):
    """The administrator's URL, and GAM's. Ann and Bob have memories there."""
    admin = url = private.new_database()
    if request.param != "superuser":
        options = "BYPASSRLS" * request.param.startswith("bypassing")
        url = await plain_role(admin, owns=request.param != "forced", options=options)
    if request.param == "forced":
        [(name,)] = await sql(admin, "SELECT current_database()")
        await sql(admin, f"ALTER DATABASE {name} SET gam.force_row_security = on")
    with Server(settings_for(url)) as server:
        async with server.api as api:
            for owner in ("ann", "bob"):
                await seed(api, owner)
                await memorize(api, owner, "I have a beagle.")
    return admin, url


@asynccontextmanager
async def opened(url):
    database = await Database.open(url, 2)
    try:
        yield database
    finally:
        await database.close()


async def check_kept_apart(admin, url):
    async with opened(url) as database:
        for table in OWNED:
            stored = [key for (key,) in await sql(admin, f"SELECT owner FROM {table}")]
            for owner in ("ann", "bob", "nobody"):
                async with database.store(owner) as store:
                    seen = await store.column(FORGETFUL.format(f"SELECT owner FROM {table}"))
                assert seen == [key for key in stored if key == owner_key(owner)], table
            async with database.connection() as db:
                assert len(await db.fetch(f"SELECT FROM {table}")) == len(stored)

        async with database.writing_all(["ann", "bob"]) as stores:
            for owner in ("ann", "bob", "ann"):
                change = FORGETFUL.format("UPDATE owners SET pages = pages") + " RETURNING name"
                assert await stores[owner].column(change) == [owner]
        with pytest.raises(asyncpg.InsufficientPrivilegeError, match="row-level security"):
            async with database.store("ann") as store:
                await store.run(
                    "INSERT INTO owners (owner, name) VALUES ($other, $owner::text)",
                    other=owner_key("eve"),
                )


async def test_a_statement_that_forgets_its_owner_reaches_no_other(filled):
    await check_kept_apart(*filled)


async def test_nor_does_it_through_pgbouncer(filled, tmp_path):
    admin, url = filled
    with pgbouncer(url, tmp_path) as pooled:
        await check_kept_apart(admin, pooled(url))


async def test_every_table_is_under_the_rules(db):
    found = await db.fetch(
        "SELECT tablename, rowsecurity FROM pg_tables WHERE schemaname = 'public'"
    )
    assert dict(found) == dict.fromkeys(tables.names(), True)
    hiding = await db.fetch("SELECT tablename FROM pg_policies WHERE qual <> 'true'")
    assert {name for (name,) in hiding} == set(OWNED)


async def test_a_released_database_upgrades_with_no_new_right_and_still_dumps_whole(database_url):
    url = await plain_role(database_url)
    load_database(FIRST, url, strict=False)
    await migrate(url)

    [(pages,)] = await sql(database_url, "SELECT count(*) FROM pages")
    dumped = run_program("pg_dump", "--data-only", "--inserts", "--table=pages", url)
    assert dumped.count("INSERT INTO public.pages") == pages == page_count(FIRST)
    async with opened(url) as database, database.store("another") as store:
        assert await store.rows(FORGETFUL.format("SELECT FROM pages")) == []


async def findings(url):
    found = await asyncio.to_thread(lambda: list(check_database(settings_for(url))))
    return "\n".join(one.text for one in found if one.level != "ok")


async def test_the_doctor_says_what_is_not_enforced(database_url):
    url = await plain_role(database_url, owns=False)
    load_database(FIRST, url, strict=False)
    assert "does not keep owners apart in owners, pages" in await findings(url)
    await migrate(url)
    assert "this role passes row-level security by" in await findings(url)

    [(name, role)] = await sql(url, "SELECT current_database(), current_user")
    await sql(database_url, f"ALTER DATABASE {name} OWNER TO {role}")
    await migrate(url)
    assert await findings(url) == ""


async def test_a_host_that_grants_every_new_table_shows_none_of_gams(database_url):
    url, anonymous = await plain_role(database_url), await plain_role(database_url, owns=False)
    [(role,)] = await sql(anonymous, "SELECT current_user")
    await sql(url, f"ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {role}, PUBLIC")
    await sql(url, "CREATE TABLE theirs AS SELECT 'somebody' AS owner")
    await migrate(url)

    for table in tables.names():
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await sql(anonymous, f"SELECT FROM {table}")
    assert len(await sql(anonymous, "SELECT FROM theirs")) == 1

    # A later grant is somebody's choice. It stays, is told, and by itself still shows no row.
    await sql(url, "INSERT INTO owners (owner, name) VALUES (gen_random_uuid(), 'ann')")
    await sql(url, f"GRANT SELECT ON owners TO {role}")
    await migrate(url)
    assert await sql(anonymous, "SELECT FROM owners") == []
    assert f"granted to {role}" in await findings(url)


async def test_statistics_keep_no_content_and_older_samples_are_cleared(database_url, start):
    sampled = """
        SELECT tablename, pg_stats.attname FROM pg_stats JOIN pg_attribute
        ON attrelid = to_regclass(tablename) AND pg_attribute.attname = pg_stats.attname
        WHERE schemaname = 'public' AND attlen = -1 AND atttypid <> 'halfvec'::regtype
        AND tablename = ANY($1)
    """
    shape = """
        SELECT attname, atttypid, attcollation, attstorage FROM pg_attribute
        WHERE attrelid IN ('postings'::regclass, 'token_vectors'::regclass)
        -- A migration changes its storage.
        AND attname <> 'entries' ORDER BY 1, 2
    """
    url = await plain_role(database_url)
    load_database(FIRST, url, strict=False)
    await sql(url, "ANALYZE")
    assert ("passages", "text") in map(tuple, await sql(database_url, sampled, OWNED))
    before = await sql(url, shape)

    api = start(url).api
    assert await sql(database_url, sampled, OWNED) == []
    assert await sql(url, shape) == before

    for _ in range(2):
        await memorize(api, "confidential", "A confidential remark.", tags=["confidential"])
    await sql(url, "ANALYZE")
    assert await research(api, "confidential", "remark")
    await ok(api, "/forget", {"owner_id": "confidential", "all": True})
    assert await sql(database_url, "SELECT FROM pg_stats s WHERE s::text ~* 'confidenti'") == []


@pytest.mark.parametrize("pooled", [False, True])
async def test_pgvector_may_lie_in_a_schema_off_the_path(database_url, start, tmp_path, pooled):
    await sql(database_url, "CREATE SCHEMA extensions")
    await sql(database_url, "CREATE EXTENSION vector SCHEMA extensions")
    url = await plain_role(database_url)
    assert "GRANT USAGE ON SCHEMA extensions" in str(await refusal(url))
    await sql(database_url, "GRANT USAGE ON SCHEMA extensions TO PUBLIC")

    with (
        pgbouncer(url, tmp_path) as through,
        Server(settings_for(through(url) if pooled else url)) as server,
    ):
        async with server.api as api:
            page_id = await memorize(api, "ann", "My beagle is called Biscuit.")
            assert (await research(api, "ann", "dog"))["pages"][0]["page_id"] == page_id
    assert await findings(url) == ""


async def refusal(url):
    with pytest.raises(SetupError) as told:
        await findings(url)
    with pytest.raises(SetupError, match="GRANT USAGE"):
        await migrate(url)
    return told.value
