import json
import os
import pty
import subprocess

import pytest

from tests.calls import memorize, pages
from tests.processes import GAM


async def test_a_note_is_stored_changed_and_found_by_its_filters(run, api, owner):
    labels = ["--tag", "ops", "--metadata", '{"id": 9007199254740993}']
    page_id = json.loads(run("note", "Use port 80.", "--title", "Proxy", *labels, "--json"))[
        "page_id"
    ]
    run("note", "The port is by the sea.")
    run("edit", page_id, "--text", "Use port 81.", "--no-in-profile")
    _, page = await pages(api, owner)
    assert (page["text"], page["title"], page["in_profile"]) == ("Use port 81.", "Proxy", False)
    shown = run("research", "port", *labels, "--tags-match", "all_strict")
    assert "Use port 81." in shown and "sea" not in shown


async def test_several_owners_are_searched_and_a_variable_names_one(run, api, owner):
    await memorize(api, owner, "My desk is oak.")
    await memorize(api, f"{owner} team", "Our desk is pine.")
    both = run("research", "desk", "--owner", owner, "--owner", f"{owner} team")
    assert "oak" in both and "pine" in both and f"{owner} team" in both
    one = run("research", "desk", GAM_OWNER=f"{owner} team")
    assert "pine" in one and "oak" not in one


async def test_a_dry_run_shows_and_a_script_is_not_asked(run, api, owner):
    _, pin = [await memorize(api, owner, text) for text in ("Hello.", "PIN 4711\x1b[2J")]
    shown = run("forget", "--containing", "pin", "--dry-run")
    assert pin in shown and "1 page would be deleted." in shown and "\x1b" not in shown
    assert run("forget", "--containing", "pin", "--after", "2020-01-01") == "Deleted 1 page.\n"
    assert len(await pages(api, owner)) == 1


@pytest.mark.parametrize(
    ("choice", "typed", "is_asked", "left"),
    [
        (["--containing", "pin"], b"n\n", True, 1),
        (["--containing", "pin"], b"y\n", True, 0),
        (["--containing", "pin", "--yes"], b"n\n", False, 0),
        (["--all"], b"n\n", False, 0),
    ],
)
async def test_on_a_terminal_a_new_selector_asks(server, api, owner, choice, typed, is_asked, left):
    await memorize(api, owner, "My PIN is 4711.")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    command = [*GAM, "forget", "--url", server.url, "--owner", owner, *choice]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=120)  # noqa: ASYNC221
    for end in (keyboard, terminal):
        os.close(end)
    assert ("4711" in done.stderr and "Delete for good?" in done.stderr) == is_asked
    assert len(await pages(api, owner)) == left
