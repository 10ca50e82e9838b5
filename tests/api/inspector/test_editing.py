"""Editing a page in the inspector, in Chromium."""

import json
import random

from playwright.async_api import expect

from tests.api.inspector.hands import box, button, cards, dialog, lose_the_answer, notice
from tests.calls import edit, memorize, ok, pages


def message(role, content, name=None, calls=(), timestamp=None):
    fields = {"name": name, "tool_calls": list(calls), "timestamp": timestamp}
    return {"role": role, "content": content, **fields}


ANA = message("user", "I will book the hall.", "Ana")
BEN = message("user", "I will bring the cake.", "Ben")
CAI = message("user", "I will sing.", "Cai")


async def opened(page, visit, api, owner, messages):
    """Stores a page of these messages, and opens it for editing. Returns its id."""
    page_id = await memorize(api, owner, "To be replaced.", wait=False)
    await edit(api, owner, page_id, messages=messages)
    await visit(view="pages")
    await button(page, "Edit").click()
    await expect(dialog(page)).to_be_visible()
    return page_id


async def saved(page):
    """Returns what was sent."""
    async with page.expect_request(lambda request: request.method == "PATCH") as sent:
        await button(page, "Save").click()
    await expect(dialog(page)).to_have_count(0)
    await expect(notice(page)).to_have_text("Saved the page.")
    return (await sent.value).post_data_json


async def stored(api, owner):
    [one] = await pages(api, owner)
    return one


async def test_an_edit_leaves_the_rest_of_a_turn_as_it_was(page, visit, api, owner):
    odd = {"b": 1.0, "2": [2**53 + 1, 1e-07, -0.0], "1": {"__proto__": '": \\'}, "constructor": 1}
    calls = [{"tool_name": "find", "arguments": odd, "result": "1\r\n2"}]
    messages = [
        message("system", "Be brief."),
        message("user", "Two\r\nlines.", "A\nB", timestamp="2025-03-10T14:30:00.123456+02:00"),
        message("assistant", "One\r\ntwo\nthree\rfuor", calls=calls),
        message("tool", " Done. "),
        message("assistant", "Found."),
    ]
    await opened(page, visit, api, owner, messages)
    await box(page, "Assistant said").first.press("Control+End")
    for key in ("Backspace",) * 3 + ("o", "u", "r", "Control+Home", "!", "Enter"):
        await page.keyboard.press(key)
    assert (await saved(page)).keys() == {"owner_id", "version", "messages"}
    messages[2]["content"] = "!\r\nOne\r\ntwo\nthree\rfour"
    after = (await stored(api, owner))["messages"]
    assert after == messages
    assert json.dumps(after[2]["tool_calls"]) == json.dumps(calls)
    await expect(button(page, "Edit")).to_be_focused()
    await expect(cards(page, "Pages").locator("dt:visible")).to_have_text(
        ["System", "A B", "Assistant", "Tools", "Tool", "Assistant"]
    )

    await button(page, "Edit").click()
    await box(dialog(page), "Tags").fill("new")
    assert (await saved(page)).keys() == {"owner_id", "version", "tags"}


async def test_a_change_keeps_the_line_ends_around_it(page, visit):
    chance = random.Random(0)
    cases, wanted = [], []
    for _ in range(300):
        lines = [f"{n}" + chance.choice(["\n", "\r\n", "\r"]) for n in range(6)]
        new = lines.copy()
        at = chance.randrange(6)
        new[at] = chance.choice(["", f"x{lines[at]}", f"x{lines[0][1:]}{lines[at]}"])
        cases.append(["".join(lines), "".join(new).replace("\r\n", "\n").replace("\r", "\n")])
        wanted.append("".join(new))
    await visit()
    changed = """async (cases) => {
      const { withLineEnds } = await import("./static/js/edit/entry.js");
      return cases.map((one) => withLineEnds(...one));
    }"""
    assert await page.evaluate(changed, cases) == wanted


async def test_speakers_and_tool_calls_are_edited_and_a_message_deleted(page, visit, api, owner):
    call = {"tool_name": "book", "arguments": {"hall": "Nroth"}, "result": "No."}
    await opened(page, visit, api, owner, [ANA, BEN, CAI, message("assistant", "", calls=[call])])
    ana, ben, cai = await page.get_by_role("group", name="User").all()
    await button(ana, "Delete message").click()
    await button(ben, "Delete message").click()
    await button(ana, "Undo delete").click()
    await box(cai, "Speaker").fill("Kai")
    await box(page, "Result of book").fill("42")
    await box(page, "Arguments of book").fill('{"hall": North}')
    await button(page, "Save").click()
    await expect(page.get_by_role("alert")).to_contain_text("Arguments of book: is not JSON")
    await box(page, "Arguments of book").fill("1e999")
    await button(page, "Save").click()
    await expect(page.get_by_role("alert")).to_contain_text("Arguments: holds NaN or an infinite")
    await box(page, "Arguments of book").fill('{"hall": "North"}')
    await saved(page)
    call |= {"arguments": {"hall": "North"}, "result": "42"}
    wanted = [ANA, CAI | {"name": "Kai"}, message("assistant", "", calls=[call])]
    assert (await stored(api, owner))["messages"] == wanted


async def test_a_missing_reply_is_added_once_though_the_answer_is_lost(page, visit, api, owner):
    await opened(page, visit, api, owner, [ANA])
    await box(page, "Assistant said").fill("Thanks.")
    await page.route("**/pages/*", lose_the_answer, times=1)
    async with page.expect_event("requestfailed"):
        await button(page, "Save").click()
    await saved(page)
    assert (await stored(api, owner))["messages"] == [ANA, message("assistant", "Thanks.")]


async def test_edit_opens_on_the_page_as_it_is_now(page, visit, api, owner):
    page_id = await memorize(api, owner, "I live in Porto.")
    await visit(view="pages")
    await expect(cards(page, "Pages")).to_contain_text("Porto")
    await edit(api, owner, page_id, user_message="I live in Braga.")
    await button(page, "Edit").dblclick()
    await expect(box(page, "User said")).to_have_value("I live in Braga.")
    await button(page, "Cancel").click()
    await expect(cards(page, "Pages")).to_contain_text("Braga")

    await ok(api, "/forget", {"owner_id": owner, "page_ids": [page_id]})
    await button(page, "Edit").click()
    await expect(notice(page)).to_contain_text("has been forgotten")
    await expect(cards(page, "Pages")).to_have_count(0)


async def test_a_conflict_keeps_what_was_typed_and_what_the_other_changed(page, visit, api, owner):
    page_id = await opened(page, visit, api, owner, [ANA, BEN, CAI])
    await box(page, "User said").nth(1).fill("I will bring two cakes.")
    await box(dialog(page), "Tags").fill("mine")
    theirs = [ANA | {"content": "I will book [removed]."}, BEN, CAI]
    await edit(api, owner, page_id, messages=theirs, tags=["theirs"], metadata={"by": "them"})
    await button(page, "Save").click()
    await expect(page.get_by_role("alert")).to_contain_text("changed elsewhere")
    assert (await stored(api, owner))["messages"] == theirs
    await expect(box(page, "User said").first).to_have_value("I will book [removed].")
    await expect(box(page, "User said").nth(1)).to_have_value("I will bring two cakes.")
    await expect(page.locator(".clash:visible")).to_have_text(["Saving replaces this:theirs"])

    await saved(page)
    after = await stored(api, owner)
    assert after["messages"] == [theirs[0], BEN | {"content": "I will bring two cakes."}, CAI]
    assert (after["tags"], after["metadata"]) == (["mine"], {"by": "them"})


async def test_a_conflict_gives_no_words_to_another_speaker(page, visit, api, owner):
    page_id = await opened(page, visit, api, owner, [ANA, BEN, CAI])
    await box(page, "User said").nth(1).fill("Ben's new words.")
    await box(page, "User said").nth(2).fill("Cai's new words.")
    await button(page, "Delete message").first.click()
    await edit(api, owner, page_id, messages=[ANA, CAI])
    await button(page, "Save").click()
    await expect(page.locator(".clash:visible")).to_contain_text(["Ben's new words."])
    await saved(page)
    assert (await stored(api, owner))["messages"] == [CAI | {"content": "Cai's new words."}]
