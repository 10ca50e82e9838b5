"""The profile of release 0.2.0 comes back, though its statements are not carried over."""

import pytest

from tests.calls import profile, until_read
from tests.operations.support import imported, ndjson, records
from tests.released.folders import HERE, load_database
from tests.servers import sql

FOLDER = HERE / "0.2.0"
# No line by the judge. The release's own story marked nothing, so a copy of it is given this mark.
MARKED = "Book the night train to Porto."


@pytest.mark.parametrize("source", ["database", "export"])
async def test_it_has_what_was_judged_marked_and_pinned(start, database_url, source):
    if source == "database":
        load_database(FOLDER, database_url)
        marking = "UPDATE pages SET marked = ARRAY[$1] WHERE idempotency_key = 'trip-2'"
        await sql(database_url, marking, MARKED)
    api = start(database_url).api
    if source == "export":
        lines = records((FOLDER / "export.ndjson").read_bytes())
        [page] = [one for one in lines if one.get("user_message") == MARKED]
        page["abstract"]["statements"] = [MARKED]
        await imported(api, ndjson(lines))

    await until_read(api, "ines")
    pinned = {one["text"]: one["pinned"] for one in (await profile(api, "ines"))["statements"]}
    expected = {MARKED: False, "I'm a vegetarian.": False, "The gate code is 5150.": True}
    assert expected.items() <= pinned.items()
    assert "penicillin" not in str(pinned)
