"""The private server serves through a role that is no superuser, in a released folder too."""

from app.config import Settings
from app.runtime.postgres import Cluster
from app.runtime.postgres.programs import find_programs
from app.runtime.wiring import with_database
from tests.calls import memorize, pages
from tests.operations.support import run_program
from tests.released.folders import FIRST, load_database, page_count
from tests.released.story import OWNER
from tests.runtime.postgres.support import CACHE
from tests.servers import Server, sql


async def test_a_released_data_folder_passes_to_the_service_role(tmp_path):
    cluster, programs = Cluster(tmp_path), find_programs(CACHE)
    cluster.home.mkdir(mode=0o700)
    cluster.start(programs)
    admin = cluster.address.url()
    load_database(FIRST, admin)
    cluster.stop(programs)

    with with_database(Settings(_env_file=None, data_dir=tmp_path)) as settings:
        with Server(settings) as server:
            async with server.api as api:
                await memorize(api, OWNER, "A new page.")
                assert len(await pages(api, OWNER)) == page_count(FIRST) + 1
            serving = await sql(
                admin,
                "SELECT DISTINCT rolsuper OR rolbypassrls FROM pg_stat_activity"
                " JOIN pg_roles ON rolname = usename WHERE application_name = 'gam'",
            )
        assert serving == [(False,)]
        assert await sql(server.database_url, "SELECT FROM pages") == []
        dumped = run_program("pg_dump", "--data-only", "--inserts", "--table=pages", admin)
        assert dumped.count("INSERT INTO public.pages") == page_count(FIRST) + 1
