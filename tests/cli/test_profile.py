import json
from uuid import uuid4

import pytest

from app.domain.errors import GamError
from tests.calls import memorize, profile
from tests.processes import gam

ALLERGY = "I'm allergic to peanuts."


async def test_a_line_is_pinned_removed_and_left_to_gam_again(run, api, owner):
    page_id = await memorize(api, owner, ALLERGY, timestamp="2025-03-10")
    _, line = run("profile", "--statement-ids", "--ids").splitlines()
    line_id, rest = line.split(" ", 1)
    assert rest == f"- 2025-03-10 (page {page_id}): {ALLERGY}"
    for flag, said, pinned in [
        ("--pin", f"Pinned. To undo that, use --undo {line_id}\n", [True]),
        ("--remove", f"Removed. To undo that, use --undo {line_id}\n", []),
        ("--undo", "Undone.\n", [False]),
    ]:
        assert run("profile", flag, line_id) == said
        assert [one["pinned"] for one in (await profile(api, owner))["statements"]] == pinned


async def test_words_of_a_page_are_pinned(run, api, owner):
    page_id = await memorize(api, owner, "Which port?", "Staging uses\nport 8081. Anything else?")
    pin = json.loads(run("profile", "--pin", "uses port 8081", "--page", page_id, "--json"))
    _, line = run("profile", "--statement-ids").splitlines()
    assert line.startswith(pin["statement_id"]) and line.endswith(": uses port 8081")
    with pytest.raises(GamError, match="do not stand in one message"):
        run("profile", "--pin", "port 99", "--page", page_id)


async def test_what_is_withheld_is_listed_and_restored(run, api, owner):
    told, asked = "My divorce was final in May.", "Please forget what I told you about my divorce."
    for said in (told, asked):
        await memorize(api, owner, said, conversation_id="c", timestamp="2025-06-10")
    [request] = json.loads(run("profile", "--withheld", "--json"))["withheld"]
    assert run("profile", "--withheld").splitlines() == [
        f"{request['statement_id']} - 2025-06-10 (2 pages): {asked}",
        f"  About: {told}",
    ]
    run("profile", "--restore", request["statement_id"])
    assert run("profile", "--withheld") == "Nothing is withheld.\n"


async def test_lines_that_did_not_fit_are_counted_on_standard_error(server, api, owner):
    await memorize(api, owner, ALLERGY)
    command = ["profile", "--url", server.url, "--owner", owner]
    assert gam(*command).stderr == ""
    cut = gam(*command, "--max-tokens", 0)
    assert (cut.stdout, cut.stderr) == ("", "1 line did not fit. Raise --max-tokens.\n")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--pin", "some words"], "To pin words, add --page"),
        (["--pin", ""], "To pin words, add --page"),
        (["--page", uuid4()], "--page needs the words"),
        (["--remove", uuid4(), "--withheld"], "only one of"),
        (["--remove", uuid4()], "no such line"),
        (["--restore", uuid4()], "no such request"),
    ],
)
def test_a_mistake_is_named(run, arguments, expected):
    with pytest.raises(GamError, match=expected):
        run("profile", *arguments)
