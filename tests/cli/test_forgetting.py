import json

import pytest

from app.cli import forgetting
from tests.calls import edit, memorize, memorize_all, pages

OLD = {"timestamp": "2020-01-01", "conversation_id": "c"}


async def said(api, owner):
    return {page["user_message"] for page in await pages(api, owner)}


async def test_a_dry_run_shows_and_a_script_is_not_asked(run, api, owner):
    _, pin = [await memorize(api, owner, text) for text in ("Hello.", "PIN 4711\x1b[2J")]
    shown = run("forget", "--containing", "pin", "--dry-run")
    assert pin in shown and "1 page would be deleted." in shown and "\x1b" not in shown
    assert run("forget", "--containing", "pin", "--after", "2020-01-01") == "Deleted 1 page.\n"
    assert len(await pages(api, owner)) == 1


@pytest.mark.parametrize(
    "command",
    [
        ["forget", "--all"],
        ["forget", "--before", "2021-01-01"],
        ["forget", "--conversation", "c"],
        ["forget", "--containing", "pin"],
        ["cleanup", "--max-age-days", 30],
    ],
)
async def test_only_the_pages_that_were_counted_go(on_a_terminal, api, owner, command):
    # More than a preview lists.
    await memorize_all(api, owner, [{"user_message": f"PIN {n}", **OLD} for n in range(25)])
    async with on_a_terminal(*command, "--owner", owner, "--json", answer="y") as seen:
        assert "25 pages" in seen.question
        await memorize(api, owner, "A late PIN.", **OLD)
    assert json.loads(seen.output)["deleted"] == 25
    assert ("Kept 1 page" in seen.notes) == (command[0] == "forget")
    assert await said(api, owner) == {"A late PIN."}


@pytest.mark.parametrize("command", ["forget", "cleanup"])
async def test_a_no_deletes_nothing_and_yes_is_not_asked(on_a_terminal, api, owner, command):
    page_id = await memorize(api, owner, "My PIN is 4711.", **OLD)
    choice = ["--page", page_id] if command == "forget" else ["--before", "2021-01-01"]
    async with on_a_terminal(command, *choice, "--owner", owner, answer="") as seen:
        assert "1 page" in seen.question
    assert seen.code == 1 and len(await pages(api, owner)) == 1
    async with on_a_terminal(command, *choice, "--owner", owner, "--yes", answer="n") as seen:
        assert seen.question is None
    assert seen.code == 0 and await pages(api, owner) == []


async def test_all_takes_the_owner_too(on_a_terminal, api, owner):
    await memorize(api, owner, "Hello.")
    async with on_a_terminal("forget", "--all", "--owner", owner, answer="y") as seen:
        assert f"The owner {owner} and its 1 page would be deleted." in seen.question
    assert seen.output == "Deleted 1 page.\n"
    assert (await api.get("/owner", params={"owner_id": owner})).status_code == 404


async def test_a_page_that_no_longer_matches_is_spared(on_a_terminal, api, owner):
    fixed, _ = await memorize_all(api, owner, ["My PIN is 4711.", "Hers is 4711 too."])
    async with on_a_terminal("forget", "--containing", 4711, "--owner", owner, answer="y"):
        await edit(api, owner, fixed, user_message="I have a PIN.")
    assert await said(api, owner) == {"I have a PIN."}


async def test_redact_keeps_the_pages(run, on_a_terminal, api, owner):
    await memorize(api, owner, "My PIN is 4711.")
    command = ["forget", "--containing", 4711, "--redact", "--owner", owner]
    async with on_a_terminal(*command, answer="y") as seen:
        assert "The phrase would become [removed] in 1 page." in seen.question
        await memorize(api, owner, "Hers is 4711.")
    assert seen.output == "Removed the phrase from 1 page.\n"
    assert await said(api, owner) == {"My PIN is [removed].", "Hers is 4711."}
    assert run(*command) == "Removed the phrase from 1 page.\n"
    assert await said(api, owner) == {"My PIN is [removed].", "Hers is [removed]."}


async def test_what_was_forgotten_is_stored_when_it_is_given_again(run, api, owner, tmp_path):
    (tmp_path / "a.md").write_text("A file.")
    for _ in range(2):
        run("forget", "--all")
        run("memorize", "A turn.", "--conversation", "c", "--timestamp", "2020-01-01T10:00Z")
        run("note", "A note.", "--document", "d")
        run("add", tmp_path)
        assert await said(api, owner) == {"A turn.", "A note.", "A file."}


async def test_more_pages_than_a_request_can_name(run, api, owner, monkeypatch):
    await memorize_all(api, owner, [f"PIN {n}" for n in range(5)])
    monkeypatch.setattr(forgetting, "MAX_PAGE_IDS", 2)
    monkeypatch.setattr(forgetting, "must_ask", lambda yes: True)
    assert run("forget", "--containing", "pin", typed="y\n").endswith("Deleted 5 pages.\n")
    assert await pages(api, owner) == []


async def test_a_cleanup_of_every_owner_names_them(on_a_terminal, run, start):
    server = start()
    for owner in ("ann", "bo", "cy"):
        await memorize(server.api, owner, "New.")
    for owner in ("ann", "bo", "bo"):
        await memorize(server.api, owner, "Old.", **OLD)
    plan = run("cleanup", "--before", "2021-01-01", "--dry-run", GAM_URL=server.url, GAM_OWNER=None)
    assert plan.split()[:8] == ["1", "page", "ann", "2", "pages", "bo", "3", "pages"]
    async with on_a_terminal(
        "cleanup", "--before", "2021-01-01", url=server.url, answer="y"
    ) as seen:
        assert seen.question.startswith(plan)
    assert seen.output.startswith("Deleted 3 pages ")
    assert [await said(server.api, owner) for owner in ("ann", "bo", "cy")] == [{"New."}] * 3
