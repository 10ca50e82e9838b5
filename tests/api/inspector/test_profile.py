"""The profile in the inspector, in Chromium."""

import re
from datetime import UTC, datetime, timedelta, timezone

import pytest
from playwright.async_api import expect

from tests.api.inspector.hands import ask, box, button, cards, dialog, link, notice, region
from tests.calls import edit, in_profile, memorize, memorize_all, ok, pages, profile

PEANUTS, PENICILLIN = "I'm allergic to peanuts.", "I'm allergic to penicillin."
PORTO, NURSE = "I live in Porto.", "I work as a nurse."

_SELECT = """(element, words) => {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (!texts.nextNode().data.includes(words));
  const node = texts.currentNode, at = node.data.indexOf(words);
  getSelection().setBaseAndExtent(node, at, node, at + words.length);
}"""


def lines(page, words=None):
    return region(page, "Profile").get_by_role("listitem").filter(has_text=words)


def choices(card):
    return card.get_by_role("list", name="Choices for the profile").get_by_role("listitem")


async def chosen(api, owner):
    return [pair for one in await pages(api, owner) for pair in one["profile_choices"].items()]


async def test_one_line_is_removed_with_its_repeats_and_brought_back(page, visit, api, owner):
    await memorize_all(api, owner, [f"{PORTO} {PENICILLIN}", PORTO, NURSE])
    await visit(view="profile")
    await expect(lines(page)).to_have_count(3)
    before = await lines(page).locator(".text").all_inner_texts()
    await button(lines(page, PORTO), "Remove").click()
    await expect(button(lines(page, PORTO), "Undo")).to_be_visible()
    await expect(lines(page).locator(".text")).to_have_text(before)
    await expect(region(page, "Context")).not_to_contain_text("Porto")
    assert set(await in_profile(api, owner)) == {PENICILLIN, NURSE}

    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await expect(region(page, "Context")).to_contain_text("Porto")
    assert await chosen(api, owner) == []


async def test_one_line_is_pinned_unpinned_and_traced(page, visit, api, owner):
    page_id = await memorize(api, owner, f"{PENICILLIN} {PORTO}")
    await visit(view="profile")
    await button(lines(page, PORTO), "Pin").click()
    await expect(lines(page).first).to_contain_text(re.compile(f"{PORTO}.*pinned"))
    await expect(lines(page).first).to_be_focused()
    assert await chosen(api, owner) == [(PORTO, True)]
    await button(page, "Unpin").click()
    await expect(button(page, "Pin")).to_have_count(2)
    assert await chosen(api, owner) == []
    await lines(page, PORTO).get_by_role("link").click()
    await expect(cards(page, "Pages")).to_contain_text(page_id)


async def test_a_page_that_was_pinned_whole_is_unpinned(page, visit, api, owner):
    page_id = await memorize(api, owner, "What is the capital of Peru?")
    await edit(api, owner, page_id, in_profile=True)
    await visit(view="profile")
    await expect(lines(page).get_by_role("button")).to_have_text(["Unpin"])
    await button(page, "Unpin").click()
    await expect(page.get_by_role("heading", name="Profile")).to_be_focused()
    assert (await pages(api, owner))[0]["in_profile"] is None


@pytest.mark.parametrize("name", ["Pin", "Remove"])
@pytest.mark.parametrize("hand", ["quick clicks", "slow clicks", "enter"])
async def test_a_second_press_changes_nothing_more(page, visit, api, owner, name, hand):
    await memorize_all(api, owner, [PEANUTS, PORTO, NURSE])
    meant = (await in_profile(api, owner))[1]
    sent = set()
    page.on("request", lambda x: x.method == "PATCH" and sent.add((x.url, x.post_data)))
    await visit(view="profile")
    pressed = button(lines(page, meant), name)
    await {
        "quick clicks": pressed.dblclick,
        "slow clicks": pressed.click,
        "enter": lambda: pressed.press("Enter"),
    }[hand]()
    await expect(pressed).to_have_count(0)
    await expect(lines(page, meant)).to_be_focused()
    if hand == "slow clicks":
        # The second half of a double click, after the list has been drawn anew.
        await page.mouse.down(click_count=2)
        await page.mouse.up(click_count=2)
    await page.keyboard.press("Enter")
    await link(page, "Pages").click()
    await expect(cards(page, "Pages")).to_have_count(3)
    assert len(sent) == 1
    assert await chosen(api, owner) == [(meant, name == "Pin")]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati"])
async def test_a_line_has_the_day_of_the_context(page, visit, api, owner):
    await memorize(api, owner, PEANUTS, timestamp="2025-03-10T23:30:00-08:00")
    await visit(view="profile")
    await expect(lines(page).get_by_role("link")).to_have_text("2025-03-10")
    await expect(region(page, "Context")).to_contain_text("- 2025-03-10:")


async def test_a_line_shows_what_qualifies_it_as_text(page, visit, api, owner):
    await memorize_all(api, owner, [PEANUTS, PORTO])
    # Which lines get these is up to the judge, so they are put into the server's answer.
    answer = await profile(api, owner)
    answer["statements"][1] |= {
        "question": "Where do <b>you</b> live?",
        "earlier": "<img src=x> We moved.",
        "is_outdated": True,
        "said_at": datetime(2025, 3, 1, tzinfo=timezone(timedelta(hours=9))).isoformat(),
        "until": datetime(2025, 3, 14, 20, tzinfo=UTC).isoformat(),
    }
    await page.route("**/profile?*", lambda route: route.fulfill(json=answer))
    await visit(view="profile")
    await expect(lines(page).locator("small")).to_have_text(
        [
            "Said earlier: <img src=x> We moved.",
            "Was asked: Where do <b>you</b> live?",
            "May be outdated: the line above was said later.",
            "A passing state, kept until 2025-03-15.",
        ]
    )


async def test_it_says_how_many_lines_did_not_fit(page, visit, api, owner):
    texts = [f"Shelf {at} holds {'jars, tins, ' * 70}and rice." for at in range(6)]
    for page_id, text in zip(await memorize_all(api, owner, texts), texts, strict=True):
        await ok(api, "/profile", {"owner_id": owner, "page_id": page_id, "text": text})
    omitted = (await profile(api, owner))["omitted"]
    assert omitted > 1
    await visit(view="profile")
    await expect(region(page, "Profile")).to_contain_text(f"{omitted} more lines did not fit.")


async def test_words_of_a_page_are_pinned_and_that_is_undone(page, visit, api, owner):
    await memorize(api, owner, "Where is the spare key?", "It is <i>under</i> the mat. Good luck!")
    await visit(view="pages")
    card = cards(page, "Pages")
    await card.evaluate(_SELECT, "It is <i>under</i> the mat.")
    await button(card, "Pin…").click()
    await expect(box(page, "Text")).to_have_value("It is <i>under</i> the mat.")
    await button(page, "Pin").click()
    await expect(choices(card)).to_have_text(["pinnedIt is <i>under</i> the mat.Undo"])
    await expect(button(card, "Pin…")).to_be_focused()
    assert await in_profile(api, owner) == ["It is <i>under</i> the mat."]

    await button(card, "Pin…").click()
    await box(page, "Text").fill("It is in the shed.")
    await button(page, "Pin").click()
    await expect(dialog(page).get_by_role("alert")).to_contain_text("do not stand in one message")
    await dialog(page).get_by_text("Good luck!").click(click_count=3)
    await expect(box(page, "Text")).to_have_value("It is <i>under</i> the mat. Good luck!")
    await button(page, "Cancel").click()
    await button(page, "Discard").click()

    await button(card, "Undo").click()
    await expect(choices(card)).to_have_count(0)
    await expect(card).to_be_focused()
    assert await in_profile(api, owner) == []


async def test_a_removal_is_undone_from_any_page_that_repeats_it(page, visit, api, owner):
    await memorize_all(api, owner, [PORTO, f"{PORTO} {PEANUTS}"])
    await visit(view="profile")
    await button(lines(page, PORTO), "Remove").click()
    await expect(button(page, "Undo")).to_be_visible()
    await link(page, "Pages").click()
    await expect(choices(page)).to_have_text([f"removed{PORTO}Undo"] * 2)
    await button(choices(page).first, "Undo").click()
    await expect(choices(page)).to_have_count(0)
    assert await chosen(api, owner) == []
    assert PORTO in await in_profile(api, owner)


async def test_pinning_from_a_result_does_not_ask_again(page, visit, api, owner):
    await memorize(api, owner, "The spare key is under the mat.")
    asked = []
    page.on("request", lambda x: x.url.endswith("research/stream") and asked.append(x))
    await visit(view="pages")
    await expect(cards(page, "Pages")).to_have_count(1)
    await link(page, "Ask").click()
    await ask(page, "Where is the spare key?")
    await button(cards(page, "Results"), "Pin…").click()
    await button(page, "Pin").click()
    await expect(notice(page)).to_have_text("Pinned the words to the profile.")
    await expect(choices(cards(page, "Results"))).to_contain_text(["under the mat"])
    await link(page, "Pages").click()
    await expect(choices(cards(page, "Pages"))).to_contain_text(["under the mat"])
    assert len(asked) == 1
