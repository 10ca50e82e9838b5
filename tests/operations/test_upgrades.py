"""What earlier versions wrote still opens, and what a later one wrote is left alone."""

import json
import re
import shutil

import pytest

from app.config import Settings
from app.domain.errors import SetupError
from app.repository.migrations import VERSION_TABLE, migrate
from app.runtime.postgres import private_postgres
from tests.calls import found, memorize, ok, pages, research, until_read
from tests.operations.support import (
    back_up_and_restore,
    export,
    imported,
    ndjson,
    records,
    run_program,
)
from tests.released.comparing import as_today, assert_kept
from tests.released.folders import RELEASES, load_database, page_count
from tests.released.story import OWNER
from tests.repository.test_privacy import plain_role
from tests.servers import Server, settings_for, sql

# As 0.1.0 and 0.2.0 store and export a bank. Their stored memories have none.
BANK = {"display_name": "Inês", "mission": "Remember her travels.", "disposition": {"empathy": 5}}


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
@pytest.mark.parametrize("source", ["database", "export"])
async def test_a_released_memory_is_rebuilt_grows_and_is_forgotten(
    start, database_url, folder, source
):
    head, *rest = records((folder / "export.ndjson").read_bytes())
    released = [head | BANK, *rest]
    if source == "database":
        load_database(folder, database_url)
        await sql(
            database_url,
            "UPDATE owners SET display_name = $1, mission = $2, disposition = $3",
            BANK["display_name"],
            BANK["mission"],
            json.dumps(BANK["disposition"]),
        )
    api = start(database_url).api
    if source == "export":
        await imported(api, ndjson(released))

    await until_read(api, OWNER)
    by_id = {page["page_id"]: page for page in await pages(api, OWNER)}
    then = [as_today(folder, record, by_id) for record in released]
    assert_kept(then, records(await export(api, OWNER)), but={"version"})
    # By meaning, and by a word that only the abstract has.
    for query, text in [("dog", "beagle"), ("zeppelin", "night train")]:
        assert text in (await research(api, OWNER, query))["pages"][0]["content"]

    await memorize(api, OWNER, "下周五我要去苏州开会")
    assert "苏州" in (await research(api, OWNER, "苏州"))["pages"][0]["content"]
    forgotten = await ok(api, "/forget", {"owner_id": OWNER, "before": "2100-01-01"})
    assert forgotten["deleted"] == page_count(folder) + 1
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


async def test_a_backup_taken_while_serving_restores(
    server, api, owner, start, database_url, tmp_path, postgres
):
    page_id = await memorize(api, owner, "My beagle is called Biscuit.")
    # As on a managed server: an administrator has enabled pgvector, and GAM's role restores.
    restored = await plain_role(database_url)

    source = postgres.as_superuser(server.database_url)
    back_up_and_restore(source, restored, tmp_path, "--exclude-extension=citus")

    again = start(restored).api
    assert records(await export(again, owner)) == records(await export(api, owner))
    assert (await research(again, owner, "dog"))["pages"][0]["page_id"] == page_id


async def test_the_private_database_moves_to_a_server_without_its_roles(
    start, database_url, owner, tmp_path
):
    restored = await plain_role(database_url)
    with private_postgres(tmp_path / "live", Settings(_env_file=None).cache_dir) as url:
        # No other server has a role of this name.
        first = start(await plain_role(url))
        page_id = await memorize(first.api, owner, "My beagle is called Biscuit.")
        back_up_and_restore(url, restored, tmp_path)
        first.stop()

    assert await found(start(restored).api, owner, "dog") == [page_id]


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
