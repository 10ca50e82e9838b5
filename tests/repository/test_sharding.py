"""The schema is fit to be distributed by owner, and on a cluster it is."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import asyncpg
import pytest

from app.domain.errors import SetupError
from app.repository import migrations, tables
from app.repository.index import narrowing, postings
from app.repository.migrations import known_schemas, migrate
from app.repository.store import owner_key
from app.resources import MIGRATIONS
from tests.agents.script import script
from tests.calls import found, memorize, ok, pages, post, profile, research, until_read
from tests.cluster import ROLE, Citus
from tests.operations.support import back_up_and_restore, export, records, run_program
from tests.processes import gam
from tests.production.pooler import pgbouncer
from tests.production.routes import seed
from tests.released.folders import FIRST, RELEASES, load_database, page_count
from tests.released.story import OWNER
from tests.released.test_profile import MARKED
from tests.repository.test_privacy import check_kept_apart
from tests.scripted_llm import ScriptedLlm
from tests.servers import sql

SHARED = {"keys", "shared_state", "gam_schema_version"}
LATER = """
from alembic import op
revision, down_revision = "9000", "{head}"
def upgrade():
    op.execute("ALTER TABLE pages ADD remark text")
    op.execute("UPDATE pages SET remark = title")
    op.execute("CREATE INDEX pages_by_remark ON pages (owner, remark)")
    op.execute(
        "CREATE TABLE later (owner uuid, page integer, remark text, PRIMARY KEY (owner, page),"
        " FOREIGN KEY (owner, page) REFERENCES pages ON DELETE CASCADE)"
    )
"""


async def owner_tables(db):
    rows = await db.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return {table for (table,) in rows} - SHARED


async def test_every_key_leads_with_the_owner(db):
    first = "(SELECT attname FROM pg_attribute WHERE attrelid = {} AND attnum = {})"
    keys = await db.fetch(
        f"""
        SELECT indrelid::regclass::text AS table, indisprimary AS primary,
               {first.format("indrelid", "indkey[0]")} AS leads
        FROM pg_index WHERE indisunique OR indisexclusion
        UNION ALL
        SELECT conrelid::regclass::text, false, unnest(ARRAY[
            {first.format("conrelid", "conkey[1]")}, {first.format("confrelid", "confkey[1]")}
        ])
        FROM pg_constraint WHERE contype = 'f'
        """
    )
    owned = await owner_tables(db)
    assert {"owners", "pages"} <= owned <= {key["table"] for key in keys if key["primary"]}
    assert [key for key in keys if key["table"] in owned and key["leads"] != "owner"] == []


def test_distributing_needs_citus_and_says_so(database_url):
    result = gam("distribute", GAM_DATABASE_URL=database_url)
    assert (result.returncode, "CREATE EXTENSION citus" in result.stderr) == (1, True)


async def test_each_table_is_listed_after_those_it_refers_to(db):
    order = tables.names()
    references = await db.fetch(
        "SELECT conrelid::regclass::text, confrelid::regclass::text FROM pg_constraint"
        " WHERE contype = 'f' AND connamespace = 'public'::regnamespace"
    )
    assert references
    assert all(order.index(target) < order.index(table) for table, target in references)


def test_the_suites_workers_use_the_cluster_that_is_named(refusing_url, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "TEST_CLUSTER_URL"}
    environment["GAM_TEST_DATABASE_URL"] = f"postgresql://nobody@{urlsplit(refusing_url).netloc}/x"
    one = f"{__file__}::test_a_later_migration_runs_on_a_cluster"
    command = [sys.executable, "-m", "pytest", "-n1", "--tb=line", f"--basetemp={tmp_path}", one]

    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    assert "ConnectionRefusedError" in result.stdout
    assert "1 error" in result.stdout


@pytest.fixture
def citus(postgres):
    if not isinstance(postgres, Citus):
        pytest.skip("set GAM_TEST_DATABASE_URL to a Citus cluster")
    return postgres


async def test_a_released_database_is_distributed_whole_and_again(citus, start):
    url = citus.undistributed_database()
    load_database(FIRST, url, strict=False)
    running = start(url)
    before = records(await export(running.api, OWNER))
    with pytest.raises(SetupError, match="GAM is running"):
        await migrate(url, shards=4)
    running.stop()

    for _ in range(2):
        result = gam("distribute", "--shards", 4, GAM_DATABASE_URL=url)
        assert result.returncode == 0, result.stderr
    api = start(url).api
    assert records(await export(api, OWNER)) == before
    assert "beagle" in (await research(api, OWNER, "beagle"))["formatted_context"]
    # No copy stays on the coordinator, out of reach of forgetting.
    assert await sql(url, "SELECT pg_relation_size('pages')") == [(0,)]


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
async def test_a_cluster_of_an_earlier_release_is_upgraded(
    citus, start, folder, tmp_path, monkeypatch
):
    url = citus.undistributed_database()
    load_database(folder, url, strict=False)
    # 0.2.0 was the first that could distribute.
    [(stored,)] = await sql(url, "SELECT version_num FROM gam_schema_version")
    schema = max(stored, "0007")
    later = shutil.ignore_patterns(*(f"{one}_*" for one in known_schemas() if one > schema))
    released = shutil.copytree(MIGRATIONS, tmp_path / "alembic", ignore=later)
    with monkeypatch.context() as patched:
        patched.setattr(migrations, "MIGRATIONS", released)
        patched.setattr(tables, "MIGRATIONS", released)
        patched.setattr(tables, "names", tables.names.__wrapped__)
        await migrate(url, shards=4)
    if has_old_marks := schema == "0007":
        marking = "UPDATE pages SET marked = ARRAY[$1] WHERE idempotency_key = 'trip-2'"
        await sql(url, marking, MARKED)

    # As replicas that start together.
    with ThreadPoolExecutor(3) as threads:
        servers = list(threads.map(start, [url] * 3))
    api = servers[0].api

    await until_read(api, OWNER)
    assert len(await pages(api, OWNER)) == page_count(folder)
    assert "beagle" in (await research(api, OWNER, "dog"))["pages"][0]["content"]
    marked = MARKED if has_old_marks else "I am afraid of flying."
    assert marked in (await profile(api, OWNER))["formatted_context"]
    distributed = await sql(url, "SELECT logicalrelid::text FROM pg_dist_partition")
    assert {name for (name,) in distributed} == set(tables.names()) - SHARED


async def test_a_migration_leaves_the_role_alone_which_other_databases_share(citus):
    url = citus.undistributed_database()
    written = f"""
        SELECT role.xmin::text, setting.xmin::text FROM pg_authid AS role
        JOIN pg_db_role_setting AS setting ON setrole = role.oid WHERE rolname = '{ROLE}'
    """
    before = await citus.on_every_node(url, written)
    await migrate(url, shards=2)
    assert await citus.on_every_node(url, written) == before != []


async def test_a_backup_restores_to_a_cluster_and_is_never_empty(
    citus, start, tmp_path, monkeypatch
):
    server, restored = start(), citus.undistributed_database()
    await memorize(server.api, "ann", "I have a beagle.")
    with pytest.raises(AssertionError, match="row-level security"):
        run_program("pg_dump", server.database_url)

    monkeypatch.setenv("PGOPTIONS", "-c citus.enable_ddl_propagation=off")
    back_up_and_restore(citus.as_superuser(server.database_url), restored, tmp_path)
    await migrate(restored, shards=4)

    api = start(restored).api
    assert records(await export(api, "ann")) == records(await export(server.api, "ann"))
    assert len(await found(api, "ann", "dog")) == 1


async def test_a_later_migration_runs_on_a_cluster(citus, tmp_path, monkeypatch):
    url = citus.new_database()
    later = shutil.copytree(MIGRATIONS, tmp_path / "alembic")
    (later / "versions" / "9000_later.py").write_text(LATER.format(head=known_schemas()[0]))
    monkeypatch.setattr(migrations, "MIGRATIONS", later)
    names = [*tables.names(), "later"]
    monkeypatch.setattr(tables, "names", lambda: names)
    await migrate(url)

    placed = "SELECT colocationid FROM pg_dist_partition WHERE logicalrelid = $1::text::regclass"
    assert await sql(url, placed, "later") == await sql(url, placed, "owners")
    for table in ("later", "pages"):
        asked = """
            SELECT relforcerowsecurity AND attstattarget = 0 FROM pg_class, pg_attribute
            WHERE oid = '%s'::regclass AND attrelid = oid AND attname = 'remark'
        """
        shards = await sql(url, "SELECT result FROM run_command_on_shards($1, $2)", table, asked)
        assert set(map(tuple, shards)) == {("t",)}


async def test_the_workers_keep_owners_apart(citus, start, tmp_path):
    server = start(enrichment={"enabled": False})
    for owner in ("ann", "bob"):
        await seed(server.api, owner)
    await check_kept_apart(server.database_url, server.database_url)
    with pgbouncer(server.database_url, tmp_path) as pooled:
        await check_kept_apart(server.database_url, pooled(server.database_url))


@pytest.fixture
def llm():
    with ScriptedLlm(script()) as scripted:
        yield scripted


async def test_owners_go_on_while_another_node_is_away(citus, llm, start, monkeypatch):
    # So that what only a large owner needs is run too.
    monkeypatch.setattr(postings, "RUN", 1)
    monkeypatch.setattr(narrowing, "FEW_PASSAGES", 0)
    server = start(llm=llm.settings())
    api, name = server.api, urlsplit(server.database_url).path[1:]
    placed = """
        SELECT nodename, nodeport FROM pg_dist_shard_placement
        WHERE shardid = get_shard_id_for_distribution_column('owners', $1::uuid)
    """
    living = {}
    for owner in map(str, range(20)):
        [node] = await sql(server.database_url, placed, owner_key(owner))
        living[tuple(node)] = owner
    away, cut_off = living.popitem()
    await memorize(api, cut_off, "I have a cat.")

    admin = citus.address(away)
    # Each node's own setting, which Citus would otherwise pass on.
    admin += "&citus.enable_ddl_propagation=off"
    await sql(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    await sql(
        admin, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", name
    )
    for owner in living.values():
        await memorize(api, owner, "I never eat meat.", conversation_id="talk")
        page_id = await memorize(api, owner, "I have a beagle.", conversation_id="talk")
        edit = {"owner_id": owner, "assistant_message": "Good dog.", "wait": True}
        (await api.patch(f"/pages/{page_id}", json=edit)).raise_for_status()
        assert (await found(api, owner, "puppy"))[0] == page_id
        assert (await found(api, owner, "puppy", conversation_id="talk"))[0] == page_id
        assert {page["enrichment"] for page in await pages(api, owner)} == {"done"}
        await ok(api, "/forget", {"owner_id": owner, "page_ids": [page_id]})
        chat = {"owner_id": owner, "messages": [{"role": "user", "content": "I live in Oslo."}]}
        await ok(api, "/memorize", chat | {"idempotency_key": "once", "wait": True})
        asked = await research(api, owner, "my town", profile=True)
        assert "Oslo" in asked["formatted_context"]
        assert (await ok(api, "/forget", {"owner_id": owner, "all": True}))["deleted"] == 2
    refused = await post(api, "/memorize", {"owner_id": cut_off, "user_message": "Hello?"})
    assert refused.status_code == 503

    await sql(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert len(await pages(api, cut_off)) == 1


async def test_an_owners_requests_go_to_one_shard(citus, start):
    url = citus.new_database(shards=8)
    name = urlsplit(url).path[1:]
    await sql(url, f"ALTER DATABASE {name} SET lock_timeout = '5s'")
    server = start(url, enrichment={"enabled": False})
    [(shard,)] = await sql(
        url, "SELECT get_shard_id_for_distribution_column('owners', $1::uuid)", owner_key("ann")
    )
    others = await sql(
        url,
        """
        SELECT nodename, nodeport, string_agg(shard_name(logicalrelid, shardid), ', ')
        FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid)
        WHERE shardminvalue <> (SELECT shardminvalue FROM pg_dist_shard WHERE shardid = $1)
        GROUP BY 1, 2
        """,
        shard,
    )
    async with AsyncExitStack() as held:
        # Whatever touched another shard would fail on these locks.
        for *node, shards in others:
            worker = await asyncpg.connect(citus.address(node, name))
            held.push_async_callback(worker.close)
            await worker.execute("SET citus.enable_manual_changes_to_shards = on")
            await worker.execute(f"BEGIN; LOCK {shards}")
        page_id = await memorize(server.api, "ann", "I have a beagle.", wait=False)
        assert await found(server.api, "ann", "beagle") == [page_id]
        await ok(server.api, "/profile", {"owner_id": "ann", "page_id": page_id, "text": "beagle"})
        for path in ("/owner", "/pages", "/timeline", "/export", "/profile", "/profile/withheld"):
            (await server.api.get(path, params={"owner_id": "ann"})).raise_for_status()
        await ok(server.api, "/forget", {"owner_id": "ann", "page_ids": [page_id]})
        await ok(server.api, "/forget", {"owner_id": "ann", "all": True})
