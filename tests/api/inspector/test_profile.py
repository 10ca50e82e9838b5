"""The profile in the inspector, in Chromium."""

from playwright.async_api import expect

from tests.api.inspector.hands import button, cards, link, region
from tests.calls import memorize_all, pages


async def test_a_statement_is_pinned_removed_brought_back_and_traced(page, visit, api, owner):
    said = ["I am allergic to peanuts.", "I live in Porto with my two daughters."]
    ids = await memorize_all(api, owner, [*said, "What is the capital of Peru?"])

    async def choices():
        listed = {one["page_id"]: one["in_profile"] for one in await pages(api, owner)}
        return [listed[page_id] for page_id in ids[:2]]

    await visit()
    await link(page, "Profile").click()
    lines = region(page, "Profile").get_by_role("listitem")
    await expect(lines).to_have_count(2)
    await button(lines.filter(has_text="Porto"), "Pin").click()
    await expect(button(lines.filter(has_text="Porto"), "Unpin")).to_be_focused()
    await button(lines.filter(has_text="peanuts"), "Remove").click()
    await expect(lines).to_have_count(1)
    await expect(region(page, "Context")).not_to_contain_text("peanuts")
    assert await choices() == [False, True]

    await button(page, "Undo").click()
    await expect(lines).to_have_count(2)
    await button(page, "Unpin").click()
    await expect(button(page, "Pin")).to_have_count(2)
    assert await choices() == [None, None]
    await lines.filter(has_text="peanuts").get_by_role("link").click()
    await expect(cards(page, "Pages")).to_contain_text(ids[0])
