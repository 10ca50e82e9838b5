"""What a release kept in its database and not in exports: tenants' keys, and tombstones."""

import pytest

from tests.calls import ok, pages
from tests.operations.support import bearer
from tests.released.calls import ADMIN_KEY, saying
from tests.released.folders import RELEASES, load_database, read
from tests.released.story import OWNER
from tests.servers import sql

WITH_BOTH = [folder for folder in RELEASES if "keys" in read(folder, "answers.json")]

pytestmark = pytest.mark.parametrize("folder", WITH_BOTH, ids=lambda folder: folder.name)


async def test_what_was_forgotten_is_not_stored_again(start, database_url, folder):
    load_database(folder, database_url)
    # Or the test would fail a year after the release.
    await sql(database_url, "UPDATE tombstones SET made_at = now()")
    api = start(database_url).api
    for phrase, one in read(folder, "sent.json")["forgotten"].items():
        assert not (await ok(api, "/memorize", one["body"] | {"owner_id": OWNER}))["created"]
        assert not saying(await pages(api, OWNER), phrase)


async def test_a_key_reads_its_owners_alone(start, database_url, folder):
    load_database(folder, database_url)
    api = start(database_url, api_keys=[ADMIN_KEY]).api
    headers = bearer(read(folder, "answers.json")["keys"]["reader"])

    async def status(path, **body):
        return (await api.post(path, json=body, headers=headers)).status_code

    assert await status("/research", owner_id=OWNER, query="beagle") == 200
    assert await status("/research", owner_id="rui", query="beagle") == 403
    assert await status("/memorize", owner_id=OWNER, text="A note.") == 403
