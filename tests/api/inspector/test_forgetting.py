"""Forgetting in the inspector, in Chromium."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.api.inspector.bulk import fill_pages
from tests.api.inspector.hands import (
    ask,
    button,
    cards,
    dialog,
    link,
    notice,
    region,
    set_filters,
)
from tests.api.inspector.samples import KNEE, TURNS
from tests.calls import edit, memorize, memorize_all, pages


async def test_forgetting_confirms_the_true_count_and_clears_the_screen(page, visit, api, owner):
    await memorize_all(api, owner, TURNS)
    await visit()
    await ask(page, "sourdough")
    await expect(cards(page, "Results").first).to_contain_text("sourdough")
    await link(page, "Pages").click()
    await button(cards(page, "Pages").first, "Forget").click()
    await expect(button(page, "Cancel")).to_be_focused()
    await expect(dialog(page)).to_contain_text("I bake sourdough")
    await page.keyboard.press("Enter")
    assert len(await pages(api, owner)) == 3
    await button(cards(page, "Pages").first, "Forget").click()
    await button(page, "Forget 1 page").click()
    await expect(cards(page, "Pages")).to_have_count(2)
    await expect(page.locator("body")).not_to_contain_text("bake")

    await visit(view="pages", conversation_id="health", after="2025-02-01")
    await expect(cards(page, "Pages")).to_have_count(1)
    await expect(button(page, "Forget conversation")).to_be_hidden()
    await button(page, "Remove From: 2025-02-01").click()
    # The screen shows two pages of the conversation, and another arrives behind its back.
    await expect(cards(page, "Pages")).to_have_count(2)
    await memorize_all(api, owner, [TURNS[0], "In no conversation."], wait=False)
    await button(page, "Forget conversation").click()
    await button(page, "Forget 3 pages").click()
    await expect(notice(page)).to_have_text("Forgot 3 pages.")
    await expect(cards(page, "Pages")).to_contain_text(["In no conversation."])

    await button(page, "Forget owner").click()
    await button(page, "Forget 1 page").click()
    await expect(page.get_by_role("heading", name=owner)).to_have_count(0)
    assert (await api.get("/owner", params={"owner_id": owner})).status_code == 404


async def test_forgetting_far_down_a_list_shows_progress_and_keeps_the_place(
    page, visit, server, api, owner
):
    await fill_pages(server, owner, 70, per_conversation=70)
    await visit(view="pages")
    await button(page, "More pages").click()
    card = cards(page, "Pages").filter(has_text="Note 29")
    await button(card, "Forget").dblclick()
    await expect(button(page, "Forget 1 page")).to_be_enabled()
    await expect(page.locator("dialog")).to_have_count(1)
    place = await card.bounding_box()

    held = asyncio.Queue()
    await page.route("**/forget", held.put)
    await button(page, "Forget 1 page").click()
    await page.keyboard.press("Enter")
    await expect(dialog(page).get_by_role("status")).to_have_text("Forgetting…")
    await (await held.get()).continue_()
    await expect(notice(page)).to_have_text("Forgot 1 page.")
    await expect(page.locator(".about")).to_contain_text("69 pages")
    await expect(region(page, "Pages")).to_contain_text("69 pages")
    await expect(cards(page, "Pages")).to_have_count(50)
    following = cards(page, "Pages").filter(has_text="Note 28")
    assert await following.bounding_box() == place
    await expect(following.get_by_role("link").first).to_be_focused()
    assert held.empty()


async def test_a_forget_dialog_does_not_stay_over_another_owner(page, visit, api, owner):
    await memorize(api, owner, KNEE, wait=False)
    await visit(owner=f"{owner}-other")
    await visit()
    await button(page, "Forget owner").click()
    await expect(button(page, "Forget 1 page")).to_be_enabled()
    await page.go_back()
    await expect(page.get_by_role("heading", level=1)).to_have_text(f"{owner}-other")
    await expect(page.locator("dialog")).to_have_count(0)
    assert len(await pages(api, owner)) == 1


async def test_a_forget_by_filter_and_phrase_is_previewed(page, visit, api, owner):
    secret = {"user_message": "Filler. " * 60 + "The key is 100%_Safe.", "tags": ["health"]}
    await memorize_all(api, owner, [*TURNS, secret, "Untagged, and 100%_safe."], wait=False)
    await visit(view="pages")
    await button(page, "Forget matching…").click()
    await expect(dialog(page)).to_contain_text("Type a phrase")
    await expect(button(dialog(page), "Forget")).to_be_disabled()
    await page.keyboard.type("100%_safe")
    await expect(dialog(page).locator("mark")).to_have_count(2)
    await page.keyboard.type("r")
    await expect(dialog(page)).to_contain_text("No page matches")
    await expect(button(dialog(page), "Forget")).to_be_disabled()
    await page.keyboard.press("Escape")

    await set_filters(page, Tags="health")
    await button(page, "Apply").click()
    await expect(cards(page, "Pages")).to_have_count(3)
    await button(page, "Forget matching…").click()
    await expect(button(page, "Forget 3 pages")).to_be_enabled()
    await page.keyboard.type("100%_safe")
    await expect(dialog(page).locator("mark")).to_have_text(["100%_Safe"])
    await page.keyboard.press("Enter")
    await expect(button(page, "Cancel")).to_be_enabled()
    assert len(await pages(api, owner)) == 5
    await button(page, "Forget 1 page").click()
    await expect(cards(page, "Pages")).to_have_count(2)
    assert len(await pages(api, owner)) == 4


@pytest.mark.parametrize(
    ("name", "filters"),
    [
        ("Forget owner", {}),
        ("Forget conversation", {"conversation_id": "health"}),
        ("Forget matching…", {"tags": "health"}),
    ],
)
async def test_pages_that_come_after_the_count_are_kept(page, visit, api, owner, name, filters):
    await memorize_all(api, owner, TURNS[:2], wait=False)
    await visit(view="pages", **filters)
    await button(page, name).click()
    await expect(button(page, "Forget 2 pages")).to_be_enabled()
    late = await memorize(api, owner, "Late.", conversation_id="health", tags=["health"])
    await button(page, "Forget 2 pages").click()
    await expect(notice(page)).to_have_text(
        "Forgot 2 pages. Kept 1 page that came after the count."
    )
    await expect(cards(page, "Pages")).to_contain_text(["Late."])
    assert [one["page_id"] for one in await pages(api, owner)] == [late]


async def test_a_counted_page_that_no_longer_matches_is_kept(page, visit, api, owner):
    ids = await memorize_all(api, owner, TURNS[:2], wait=False)
    await visit(view="pages", tags="health")
    await button(page, "Forget matching…").click()
    await expect(button(page, "Forget 2 pages")).to_be_enabled()
    await edit(api, owner, ids[0], tags=["keep"])
    await button(page, "Forget 2 pages").click()
    await expect(notice(page)).to_have_text("Forgot 1 page.")
    assert [one["page_id"] for one in await pages(api, owner)] == ids[:1]


async def test_more_pages_than_one_request_takes_go_though_one_fails(
    page, visit, server, api, owner
):
    await fill_pages(server, owner, 10_002, per_conversation=10_001)
    await visit(view="pages", conversation_id="chat-0")
    await button(page, "Forget conversation").click()
    await expect(button(page, "Forget 10,001 pages")).to_be_enabled()
    held = asyncio.Queue()
    await page.route("**/forget", held.put, times=2)
    await button(page, "Forget 10,001 pages").click()
    await (await held.get()).continue_()
    await (await held.get()).fulfill(status=500, json={"detail": "It broke."})
    await expect(page.get_by_role("alert")).to_have_text("It broke.")
    await button(page, "Forget 10,001 pages").click()
    await expect(notice(page)).to_have_text("Forgot 10,001 pages.")
    assert [one["conversation_id"] for one in await pages(api, owner)] == ["chat-1"]


async def test_only_the_phrase_is_removed_if_that_is_chosen(page, visit, api, owner):
    await memorize_all(api, owner, ["My PIN is Jo\u2019s 4711, I think.", KNEE], wait=False)
    await visit(view="pages")
    await button(page, "Forget matching…").click()
    only = page.get_by_label("Remove only the phrase")
    await expect(only).to_be_disabled()
    await page.keyboard.type("jo's 4711")
    await only.check()
    await expect(button(page, "Remove it from 1 page")).to_be_enabled()
    await expect(dialog(page).locator("mark")).to_have_text("Jo\u2019s 4711")
    await button(page, "Remove it from 1 page").click()
    await expect(notice(page)).to_have_text("Removed the phrase from 1 page.")
    await expect(cards(page, "Pages")).to_contain_text([KNEE, "My PIN is [removed], I think."])


async def test_a_filter_that_was_only_typed_limits_what_is_forgotten(page, visit, api, owner):
    await memorize_all(api, owner, TURNS, wait=False)
    await visit(view="pages", after="2025-02-01")
    await expect(cards(page, "Pages")).to_have_count(2)
    await set_filters(page, Tags="food")
    await expect(page.locator(".chip:visible")).to_have_text(["From: 2025-02-01×"])
    # The list is drawn again while the button is held down.
    await button(page, "Forget matching…").hover()
    await page.mouse.down()
    await expect(cards(page, "Pages")).to_have_count(1)
    await expect(button(page, "Remove Tags: food")).to_be_visible()
    await page.mouse.up()
    await button(page, "Forget 1 page").click()
    await expect(notice(page)).to_have_text("Forgot 1 page.")
    assert [one["tags"] for one in await pages(api, owner)] == [["health"], ["health"]]
