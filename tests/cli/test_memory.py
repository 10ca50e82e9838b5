import json

import pytest

from app.domain.errors import GamError
from tests.calls import memorize, pages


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


async def test_messages_are_edited_as_a_page_gives_them(run, api, owner):
    calls = [{"tool_name": "book", "arguments": {"seat": 9007199254740993}, "result": "Done"}]
    page_id = await memorize(api, owner, "Fly me to Prto.\x1b[2J", "Booked.", tool_calls=calls)
    shown = run("page", page_id)
    old = json.loads(run("page", page_id, "--json"))
    assert "Prto" in shown and f"Version {old['version']}," in shown and "\x1b" not in shown

    fixed = json.dumps(old["messages"]).replace("Prto", "Porto")
    run("edit", page_id, "--messages", "-", "--version", old["version"], typed=fixed)
    with pytest.raises(GamError, match=r"^--version: the page has changed"):
        run("edit", page_id, "--messages", json.dumps(old["messages"]), "--version", old["version"])
    [page] = await pages(api, owner)
    assert page["messages"] == json.loads(fixed) and page["tool_calls"] == calls


async def test_a_chat_holds_the_question_or_comes_before_it(run, api, owner):
    await memorize(api, owner, "My desk is oak.")
    await memorize(api, owner, "I play the cello.")
    chat = json.dumps([{"role": "user", "content": "What is my desk made of?"}])
    assert "oak" in run("research", "--messages", "-", typed=chat)
    assert "cello" in run("research", "Do I play the cello?", "--messages", chat)
