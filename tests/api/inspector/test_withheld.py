"""What is withheld, in the inspector, in Chromium."""

import pytest
from playwright.async_api import expect

from tests.api.inspector.hands import button, cards, dialog, link, notice, region
from tests.calls import memorize_all, pages

DIVORCE = "I am going through a divorce."
REQUEST = "Please forget what I told you about my divorce."


@pytest.fixture
async def ids(api, owner):
    said = ["I'm allergic to peanuts.", DIVORCE, REQUEST]
    turns = [{"user_message": text, "conversation_id": "chat"} for text in said]
    return await memorize_all(api, owner, turns)


def requests(page):
    return region(page, "Withheld").get_by_role("listitem")


async def test_a_request_is_traced_restored_and_heeded_again(page, visit, ids):
    await visit(view="profile")
    await expect(requests(page)).to_contain_text([f"{REQUEST}About: {DIVORCE}"])
    await expect(region(page, "Profile")).not_to_contain_text("divorce")
    await link(page, "2 pages").click()
    await expect(cards(page, "Pages")).to_contain_text([DIVORCE, REQUEST])

    await page.go_back()
    await button(page, "Restore").click()
    await expect(requests(page)).to_have_count(0)
    await expect(page.get_by_role("heading", name="Withheld")).to_be_focused()

    await visit(view="pages", page=ids[2])
    await button(page, "Undo").click()
    await expect(notice(page)).to_have_text("Undid the choice.")
    await link(page, "Profile").click()
    await expect(requests(page)).to_have_count(1)


async def test_forgetting_for_good_is_previewed_and_confirmed(page, visit, api, owner, ids):
    await visit(view="profile")
    await button(page, "Forget for good").dblclick()
    await expect(dialog(page)).to_contain_text(DIVORCE)
    await expect(dialog(page)).to_contain_text("Whole pages go")
    # A slow double click may end where the confirming button has appeared.
    await button(page, "Forget 2 pages").hover()
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    await expect(button(page, "Cancel")).to_be_focused()
    await page.keyboard.press("Enter")
    assert len(await pages(api, owner)) == 3
    await button(page, "Forget for good").click()
    await button(page, "Forget 2 pages").click()
    await expect(region(page, "Withheld")).to_contain_text("Nothing.")
    await expect(page.locator("body")).not_to_contain_text("divorce")
    assert [one["page_id"] for one in await pages(api, owner)] == ids[:1]


async def test_a_withheld_page_says_why_it_was_not_found(page, visit, ids):
    await visit(view="pages", page=ids[1], **{"ask.query": "Suggest a recipe for dinner."})
    await button(page, "Why?").click()
    await expect(cards(page, "Pages")).to_contain_text("asked in a chat to have it forgotten")


async def test_many_chosen_pages_come_a_part_at_a_time(page, visit, api, owner):
    many = await memorize_all(api, owner, [f"Note {at}" for at in range(30)], wait=False)
    await visit(view="pages", page=",".join(many))
    await expect(cards(page, "Pages")).to_have_count(25)
    await button(page, "More pages").click()
    await expect(cards(page, "Pages")).to_have_count(30)
    await expect(button(page, "More pages")).to_have_count(0)
