"""What earlier versions wrote still opens, and what a later one wrote is left alone."""

import re
import shutil

import pytest

from app.domain.errors import SetupError
from app.repository.migrations import VERSION_TABLE, migrate
from app.runtime.postgres import private_postgres
from tests.calls import eventually, memorize, ok, pages, research
from tests.operations.support import export, imported, records, run_program
from tests.operations.write_fixtures import FIXTURES, OWNER
from tests.released.comparing import assert_kept
from tests.servers import Server, settings_for, sql

each_version = pytest.mark.parametrize("folder", sorted(FIXTURES.iterdir()), ids=lambda f: f.name)


async def check_memories(api, exported):
    async def enriched():
        return all(page["enrichment"] == "done" for page in await pages(api, OWNER))

    await eventually(enriched)
    assert_kept(records(exported), records(await export(api, OWNER)), but={"version"})
    for query, text in [("杭州", "杭州"), ("dog", "beagle"), ("zeppelin", "night train")]:
        assert text in (await research(api, OWNER, query))["pages"][0]["content"]


@each_version
async def test_a_stored_export_opens(api, folder):
    exported = (folder / "export.ndjson").read_bytes()
    assert await imported(api, exported) == (5, 0)
    await check_memories(api, exported)
    await ok(api, "/forget", {"owner_id": OWNER, "all": True})


@each_version
async def test_a_stored_database_opens(start, database_url, folder):
    run_program("psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", folder / "database.sql", database_url)
    api = start(database_url).api
    exported = (folder / "export.ndjson").read_bytes()

    await check_memories(api, exported)
    assert await imported(api, exported) == (0, 5)
    await memorize(api, OWNER, "It takes new pages too.")
    assert (await ok(api, "/forget", {"owner_id": OWNER, "before": "2100-01-01"}))["deleted"] == 6
    assert not await sql(database_url, "SELECT FROM postings")


async def test_a_database_of_a_newer_gam_is_refused_untouched(start, database_url):
    def dump():
        # pg_dump makes up a new key for these lines each time.
        return re.sub(r"\\(un)?restrict .*", "", run_program("pg_dump", database_url))

    await migrate(database_url)
    await sql(database_url, f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    before = dump()

    with pytest.raises(SetupError, match=r"newer GAM \(schema 9999\)"):
        start(database_url)

    assert dump() == before


async def test_a_backup_taken_while_serving_restores(server, api, owner, start, postgres, tmp_path):
    page_id = await memorize(api, owner, "My beagle is called Biscuit.")
    backup, restored = tmp_path / "gam.dump", postgres.new_database()

    run_program("pg_dump", "--format=custom", f"--file={backup}", server.database_url)
    run_program("pg_restore", "--no-owner", "--single-transaction", f"--dbname={restored}", backup)

    again = start(restored).api
    assert records(await export(again, owner)) == records(await export(api, owner))
    assert (await research(again, owner, "dog"))["pages"][0]["page_id"] == page_id


async def test_a_copy_of_the_private_database_opens(server, owner, tmp_path):
    cache_dir, live = server.settings.cache_dir, tmp_path / "live"
    with private_postgres(live, cache_dir) as url, Server(settings_for(url)) as first:
        async with first.api:
            await memorize(first.api, owner, "My beagle is called Biscuit.")
            exported = await export(first.api, owner)
        target = tmp_path / "while-running" / "postgres" / "data"
        run_program("pg_basebackup", "--checkpoint=fast", f"--dbname={url}", "-D", target)
    shutil.copytree(live, tmp_path / "while-stopped")

    for backup in ("while-running", "while-stopped"):
        with (
            private_postgres(tmp_path / backup, cache_dir) as url,
            Server(settings_for(url)) as restored,
        ):
            async with restored.api:
                assert records(await export(restored.api, owner)) == records(exported)
