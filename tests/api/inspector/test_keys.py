"""The inspector's screen of keys, in Chromium."""

from playwright.async_api import expect

from tests.access.support import FULL, make_key, status
from tests.api.inspector.hands import box, button, dialog, link, notice
from tests.calls import memorize
from tests.operations.support import bearer


async def unlock(page, key):
    await page.get_by_label("API key").fill(key)
    await page.keyboard.press("Enter")


async def test_a_key_is_made_shown_once_and_revoked(page, start):
    server = start(api_keys=[FULL])
    await page.goto(server.url)
    await unlock(page, FULL)
    await link(page, "Keys").click()
    await expect(page.get_by_text("No key has been made yet.")).to_be_visible()
    await button(page, "Make a key").click()
    await box(page, "Name").fill("<b>Acme</b>")
    await button(page, "Make it").click()
    await expect(page.get_by_role("alert")).to_contain_text("Name an owner that the key may use")
    await page.keyboard.press("Escape")
    await button(page, "Keep editing").click()
    await box(page, "May read and write").fill("*:acme")
    await button(page, "Make it").click()
    await expect(page.get_by_role("alert")).to_contain_text("May read and write: a * may stand")
    await box(page, "May read and write").fill('acme:*, "Smith, Jo"')
    await box(page, "May only read").fill("help")
    await box(page, "Expires").fill("2999-01-31")
    await button(page, "Make it").click()
    await button(page, "Copy").click()
    await expect(notice(page)).to_have_text("Copied.")
    key = await page.evaluate("navigator.clipboard.readText()")
    for _ in range(3):
        await page.keyboard.press("Escape")
    await expect(box(page, "Key")).to_have_value(key)
    await button(page, "Done").click()
    # A closed dialog has no role, and leaves the document a moment later.
    await expect(page.locator("dialog")).to_have_count(0)
    assert await status(server.api, key) == 200 and key not in await page.content()

    card = page.get_by_role("article", name="<b>Acme</b>")
    for told in ('acme:*, "Smith, Jo"', "help", "2999-01-31 00:00"):
        await expect(card.get_by_text(told, exact=True)).to_be_visible()
    await button(card, "Revoke").click()
    await button(dialog(page), "Revoke").click()
    await expect(card).to_have_count(0)
    assert await status(server.api, key) == 401


async def test_a_tenant_is_offered_what_it_may_do_to_each_owner(page, visit, start, server, owner):
    guarded = start(server.database_url, api_keys=[FULL])
    guarded.api.headers.update(bearer(FULL))
    for name in (owner, f"{owner}:ann"):
        await memorize(guarded.api, name, "Tea", wait=False)
    made = await make_key(guarded.api, read=[owner], write=[f"{owner}:*"])
    await visit(guarded.url)
    await unlock(page, made["key"])
    await expect(button(page, "Forget owner")).to_be_disabled()
    await page.get_by_title(f"{owner}:ann").click()
    await expect(button(page, "Forget owner")).to_be_enabled()
    await expect(link(page, "Keys")).to_be_hidden()
    await page.goto(f"{guarded.url}/#view=keys")
    await expect(page.get_by_role("main")).to_contain_text("may manage keys")
