"""Write this version's export and database dump, which every later version must open.

Run it for each release: python -m tests.operations.write_fixtures
"""

import asyncio
import tempfile
from pathlib import Path

from app.api.routes.health import VERSION
from app.config import Settings
from app.runtime.postgres import private_postgres
from tests.calls import eventually, pages
from tests.operations.support import export, fill, run_program, write_abstract
from tests.scripted_llm import ScriptedLlm
from tests.servers import Server, settings_for

FIXTURES = Path(__file__).parent / "fixtures"
OWNER = "zoe"


async def _filled(server):
    async def enriched():
        return all(page["enrichment"] == "done" for page in await pages(server.api, OWNER))

    async with server.api:
        await fill(server.api, OWNER)
        await eventually(enriched)
        return await export(server.api, OWNER)


def main():
    with (
        tempfile.TemporaryDirectory() as data,
        private_postgres(Path(data), Settings(_env_file=None).cache_dir) as url,
        ScriptedLlm(write_abstract) as llm,
    ):
        with Server(settings_for(url, llm=llm.settings())) as server:
            exported = asyncio.run(_filled(server))
        dump = run_program("pg_dump", "--no-owner", "--no-privileges", url)
    folder = FIXTURES / VERSION
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "export.ndjson").write_bytes(exported)
    (folder / "database.sql").write_bytes(dump.encode())
    print(f"Wrote {folder}")


if __name__ == "__main__":
    main()
