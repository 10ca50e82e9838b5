"""The inspector's lists follow the filters and each change, and keep the user's place."""

import re

import pytest
from playwright.async_api import expect

from tests.api.inspector.bulk import fill_owners, fill_pages
from tests.api.inspector.hands import ask, box, button, cards, dialog, link, region, set_filters
from tests.api.inspector.samples import TURNS
from tests.calls import memorize, memorize_all, ok

MARCH = ["From: 2025-03-01×", "Before: 2025-04-01×"]


def entries(page, name):
    return region(page, name).get_by_role("link")


async def document(api, owner, name, text="A plan.", **fields):
    await ok(api, "/memorize", {"owner_id": owner, "document_id": name, "text": text, **fields})


async def test_an_edit_reaches_the_other_cards_and_the_counts(page, visit, api, owner):
    text = "# Garden\n\n" + "\n\n".join(f"## {x}\n\n" + f"{x} grow. " * 90 for x in "ABC")
    await document(api, owner, "plan", text, title="Spring", tags=["home"])
    await visit(view="pages", document_id="plan", tags="home")
    listed = cards(page, "Pages")
    await expect(listed).to_have_count(3)
    await listed.last.get_by_text("Abstract and details").click()
    await button(listed.first, "Edit").click()
    await box(page, "Title").fill("Summer")
    await box(page, "Text").fill((await box(page, "Text").input_value()).replace("Garden", "Yard"))
    await button(page, "Save").click()
    await expect(listed.last.get_by_role("heading")).to_have_text(re.compile("^Summer . Yard"))
    await expect(listed.last.get_by_text("Page id")).to_be_visible()
    await expect(button(listed.first, "Edit")).to_be_focused()

    await button(listed.first, "Edit").click()
    await box(dialog(page), "Tags").fill("work")
    await button(page, "Save").click()
    await expect(listed).to_have_count(2)
    await expect(region(page, "Pages")).to_contain_text("2 pages, oldest first")
    await expect(entries(page, "Documents")).to_have_text([re.compile("^Summer.* 2 pages")])


async def test_lists_stay_open_and_in_place_through_every_change(page, visit, server, api, owner):
    await fill_pages(server, owner, 70, per_conversation=2)
    await fill_owners(server, [f"{owner}-{number}" for number in range(55)])
    for number in range(11):
        await document(api, owner, f"plan-{number}", timestamp="2020-01-01")
    await visit(view="pages")
    async with page.expect_response(re.compile("search=")):
        await page.get_by_label("Find an owner").fill(owner)
    await expect(page.locator("[aria-busy]")).to_have_count(0)
    for name in ("owners", "documents", "conversations", "pages"):
        await button(page, f"More {name}").click()
    await expect(cards(page, "Pages")).to_have_count(50)
    await cards(page, "Pages").nth(30).get_by_text("Abstract and details").click()
    scrolled = "[...document.querySelectorAll('.links')].map(one => one.scrollTop)"
    places = await page.evaluate(scrolled)
    assert all(places)

    async def expect_open(total):
        await expect(region(page, "Pages")).to_contain_text(f"{total} pages, newest first")
        await expect(page.locator("#owners li").first).to_contain_text(f"{owner}{total}")
        await expect(page.locator("[aria-busy]")).to_have_count(0)
        lists = [page.locator("#owners li"), cards(page, "Pages")]
        lists += [entries(page, name) for name in ("Documents", "Conversations")]
        assert [await one.count() for one in lists] == [56, 50, 11, 35]
        assert await page.evaluate(scrolled) == places
        await expect(page.locator(".card details[open]")).to_have_count(1)

    await button(cards(page, "Pages").nth(40), "Forget").click()
    await button(page, "Forget 1 page").click()
    await expect_open(80)
    await button(page, "Forget matching…").click()
    await page.keyboard.type("Note 69")
    await button(page, "Forget 1 page").click()
    await expect_open(79)
    await memorize(api, owner, "Note 70", wait=False)
    await button(page, "Refresh").click()
    await expect_open(80)


@pytest.mark.parametrize("way", ["list", "card", "page"])
async def test_a_chosen_month_outlasts_a_forget(page, visit, api, owner, way):
    await memorize_all(api, owner, TURNS, wait=False)
    await visit(view="pages")
    await page.get_by_label("Month").select_option("March 2025 (2)")
    await expect(cards(page, "Pages")).to_have_count(2)
    await expect(page.locator("[aria-busy]")).to_have_count(0)
    opener, forget = {
        "list": (entries(page, "Conversations").first, "Forget matching…"),
        "card": (link(page, "food"), "Forget conversation"),
        "page": (link(page, "2025-03-20 00:00"), "Forget"),
    }[way]
    await opener.click()
    await expect(cards(page, "Pages")).to_have_count(1)
    await button(page, forget).click()
    await button(page, "Forget 1 page").click()
    if way == "page":
        await link(page, "Back to the list").click()
    await expect(cards(page, "Pages")).to_have_text([re.compile("physio")])
    await expect(page.locator(".chip:visible")).to_have_text(MARCH)
    await expect(page.get_by_label("Month").locator(":checked")).to_have_text("March 2025 (1)")


@pytest.mark.parametrize("zone", ["Asia/Tokyo"])
async def test_a_month_is_chosen_in_one_step(page, visit, api, owner):
    eve = {"user_message": "My knee clicks.", "timestamp": "2025-02-28T20:00Z"}
    await memorize_all(api, owner, [*TURNS, eve])
    await visit()
    await ask(page, "knee")
    month = page.get_by_label("Month")
    offered = ["All time", "March 2025 (3)", "January 2025 (1)"]
    await expect(month.locator("option:not([hidden])")).to_have_text(offered)
    await month.select_option(offered[1])
    await expect(page.locator(".chip:visible")).to_have_text(MARCH)
    await expect(region(page, "Results").locator("ol")).to_contain_text("clicks")
    await expect(region(page, "Results").locator("ol")).not_to_contain_text("aches")
    await month.select_option(offered[2])
    await link(page, "Pages").click()
    await expect(cards(page, "Pages")).to_have_text([re.compile("aches")])
    await page.locator(".bars a").click()
    await expect(month.locator(":checked")).to_have_text("Choose a month")
    await month.select_option(offered[0])
    await expect(cards(page, "Pages")).to_have_count(4)


async def test_conversations_and_documents_follow_the_filters(page, visit, api, owner):
    untagged = {"user_message": "Hello.", "conversation_id": "health"}
    await memorize_all(api, owner, [*TURNS, untagged], wait=False)
    await document(api, owner, "exercises", tags=["health"])
    await document(api, owner, "recipes", tags=["food"])
    await visit(view="pages")
    await expect(entries(page, "Conversations")).to_have_count(2)
    await set_filters(page, Tags="health")
    await page.keyboard.press("Enter")
    await expect(entries(page, "Documents")).to_have_text([re.compile("^exercises")])
    await expect(entries(page, "Conversations")).to_have_text([re.compile("2 pages · health$")])
    await entries(page, "Conversations").click()
    await expect(region(page, "Pages")).to_contain_text("2 pages, oldest first")
    await link(page, "All pages").click()
    await expect(region(page, "Pages")).to_contain_text("3 pages, newest first")


@pytest.mark.parametrize("width", [1280, 360])
async def test_long_names_are_shown_whole(page, visit, api, owner, width):
    names = [f"{owner}:production:europe:user:{end}" for end in ("ann:phone", "ben:phone")]
    for name in names:
        await memorize(api, name, "Tea.", conversation_id=name, tags=[name], wait=False)
        await document(api, names[0], f"{name}.txt", title=name)
    await page.set_viewport_size({"width": width, "height": 800})
    await visit(owner=names[0], view="pages", conversation_id=names[0])
    await expect(entries(page, "Documents")).to_have_count(2)
    await expect(cards(page, "Pages")).to_have_count(1)
    if width < 760:
        await button(page, "Owners").click()
    await page.get_by_label("Find an owner").fill(owner)
    await expect(page.locator("#owners li span")).to_have_text(names)
    shown = page.locator(":not(.chip) > :text(':phone'):visible")
    assert await shown.count() >= 10
    cut = "all => all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.outerHTML)"
    assert await shown.evaluate_all(cut) == []
