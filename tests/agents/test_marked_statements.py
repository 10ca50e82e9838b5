"""Statements that the MemoryAgent marks."""

from tests.agents.script import ABSTRACT, script
from tests.calls import edit, eventually, in_profile, memorize, profile
from tests.servers import sql

# Too roundabout for the judge.
HINT = "The scaffolding outside is there for the wheelchair ramp."
SAID = f"Find the nearest station. {HINT}"


def marking(*statements):
    return script(abstract=ABSTRACT | {"statements": statements})


async def test_only_what_the_user_said_is_kept_and_as_it_was_written(api, llm, owner):
    await memorize(api, f"{owner}-unmarked", SAID)
    assert await in_profile(api, f"{owner}-unmarked") == []
    llm.chat = marking(HINT.lower(), "The user uses a wheelchair.", "I never use lifts.")
    await memorize(api, owner, SAID, "I never use lifts.")
    assert await in_profile(api, owner) == [HINT]


async def test_a_mark_goes_with_the_words(api, llm, owner):
    llm.chat = marking(HINT)
    page_id = await memorize(api, owner, SAID)
    await edit(api, owner, page_id, user_message="Find the nearest station.")
    assert await in_profile(api, owner) == []
    assert "ramp" not in (await api.get("/export", params={"owner_id": owner})).text


async def test_marks_outlast_export_import_and_a_rebuild_with_no_llm(api, llm, owner, start):
    llm.chat = marking(HINT)
    await memorize(api, owner, SAID)
    expected = await profile(api, owner)
    export = (await api.get("/export", params={"owner_id": owner})).content

    async def comes_to_hold_it(server):
        async def holds():
            done = not await sql(server.database_url, "SELECT FROM jobs")
            return done and await profile(server.api, owner) == expected

        await eventually(holds)

    other = start()
    headers = {"Content-Type": "application/x-ndjson"}
    (await other.api.post("/import", content=export, headers=headers)).raise_for_status()
    await comes_to_hold_it(other)
    await sql(other.database_url, "DELETE FROM statements")
    await sql(other.database_url, "UPDATE pages SET analyser = 1")
    await comes_to_hold_it(start(other.database_url))
    assert [one["text"] for one in expected["statements"]] == [HINT]
