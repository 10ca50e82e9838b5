"""The inspector with keys, through outages and behind a proxy, in Chromium."""

import asyncio
import re

from playwright.async_api import expect

from tests.api.inspector.hands import (
    ask,
    box,
    button,
    cards,
    dialog,
    link,
    lose_the_answer,
    notice,
    region,
)
from tests.api.inspector.samples import KNEE, TURNS
from tests.calls import memorize_all, pages


async def test_a_first_visit_from_the_key_to_an_export(page, start):
    server = start(api_keys=["right-key"])
    await page.goto(server.url)
    await page.get_by_label("API key").fill("wrong-key")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_have_text("The server does not know that key.")
    await page.get_by_label("API key").fill("right-key")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("main")).to_contain_text(f"--owner me --url {server.url}")

    await button(page, "Add a turn").click()
    await page.get_by_label("User said").fill("I moved to Porto.")
    await page.get_by_label("When, if not now").fill("Tuesday")
    await button(page, "Store").click()
    await expect(page.get_by_role("alert")).to_contain_text("When, if not now: is not a time")
    await page.get_by_label("When, if not now").fill("2025-03-10 14:30")
    await button(page, "Store").click()
    await expect(cards(page, "Pages")).to_contain_text(re.compile("2025-03-10 14:30.*Porto"))

    await page.reload()
    async with page.expect_download() as started:
        await button(page, "Export").click()
    download = await started.value
    lines = (await asyncio.to_thread((await download.path()).read_text)).splitlines()
    assert download.suggested_filename == "gam-me.ndjson"
    assert "I moved to Porto." in lines[1]
    await expect(notice(page)).to_have_text("Exported 1 page.")

    await button(page, "Clear the key").click()
    await expect(page.get_by_label("API key")).to_be_visible()
    await expect(page.locator("body")).not_to_contain_text("Porto")


async def test_what_a_key_may_not_do_is_disabled_beforehand(page, visit, start, server, api, owner):
    await memorize_all(api, owner, [*TURNS, "I am allergic to peanuts."])
    keys = [{"key": "reader-key", "read_only": True, "owners": [owner]}]
    guarded = start(server.database_url, scoped_keys=keys)
    assert (await guarded.api.get("/inspector/access")).status_code == 401
    await visit(guarded.url, view="pages", conversation_id="food")
    await page.get_by_label("API key").fill("reader-key")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("This key may only read.")).to_be_visible()
    forgets = ("Forget", "Forget owner", "Forget conversation", "Forget matching…")
    for name in ("Add a turn", "Add a note", "Edit", "Pin…", *forgets):
        await expect(button(page, name)).to_be_disabled()
    await expect(button(page, "Export")).to_be_enabled()

    await visit(guarded.url, owner="another")
    await expect(page.get_by_role("main")).to_contain_text("This key is limited to other owners.")
    await expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)


async def test_a_turn_that_is_sent_again_keeps_its_text_and_is_stored_once(page, visit, api, owner):
    await visit()
    await button(page, "Add a turn").click()
    await box(page, "User said").fill(KNEE)
    await page.context.set_offline(True)
    await box(page, "Conversation").press("Enter")
    await expect(dialog(page).get_by_role("alert")).to_contain_text("GAM did not answer")
    await expect(box(page, "Conversation")).to_be_focused()
    await page.context.set_offline(False)
    await expect(page.get_by_role("alert")).to_have_count(0)

    await page.route("**/memorize", lose_the_answer, times=1)
    async with page.expect_event("requestfailed"):
        await button(page, "Store").click()
    await expect(button(page, "Store")).to_be_enabled()
    await expect(button(page, "Store")).to_be_focused()
    await expect(box(page, "User said")).to_have_value(KNEE)
    assert len(await pages(api, owner)) == 1
    await page.keyboard.press("Enter")
    await expect(notice(page)).to_have_text("Stored 1 page.")
    assert [one["user_message"] for one in await pages(api, owner)] == [KNEE]


async def test_a_turn_changed_after_a_lost_answer_is_not_doubled_unasked(page, visit, api, owner):
    await visit()
    await button(page, "Add a turn").click()
    await box(page, "User said").fill("I live in Porto.")
    await page.route("**/memorize", lose_the_answer, times=1)
    async with page.expect_event("requestfailed"):
        await button(page, "Store").click()
    await box(page, "User said").fill("I live in Braga.")
    await button(page, "Store").click()
    await expect(page.get_by_role("alert")).to_contain_text("An earlier try was stored")
    assert len(await pages(api, owner)) == 1
    await button(page, "Store").click()
    await expect(page.locator(".about")).to_contain_text("2 pages")


async def test_outage_notices_clear_when_the_server_is_back(page, visit, api, owner):
    await memorize_all(api, owner, TURNS)
    await visit()
    await expect(page.locator(".about")).to_contain_text("3 pages")
    await page.context.set_offline(True)
    await ask(page, "sourdough")
    await button(page, "Refresh").click()
    await button(page, "Export").click()
    await expect(region(page, "Results")).to_contain_text("GAM did not answer")
    await expect(notice(page)).to_contain_text("GAM did not answer")

    await page.context.set_offline(False)
    await expect(cards(page, "Results").first).to_contain_text("I bake")
    assert await page.get_by_text("GAM did not answer").count() == 0
    await expect(page.locator(".about")).to_contain_text("3 pages")
    await expect(page.locator(".bars a")).to_have_count(3)
    await expect(page.locator("#owners li").first).to_be_visible()


async def test_it_works_behind_a_proxy_that_adds_a_prefix(page, visit, server, api, owner):
    await memorize_all(api, owner, TURNS)
    prefix, strays, upstream_is_away = f"{server.url}/team/memory", [], True

    async def proxy(route):
        url = route.request.url
        if not url.startswith(f"{prefix}/"):
            strays.append(url)
            await route.abort()
        elif upstream_is_away and "/health" in url:
            await route.fulfill(status=502, body="<h1>Bad Gateway</h1>")
        else:
            await route.fulfill(response=await route.fetch(url=url.replace(prefix, server.url)))

    await page.route("**/*", proxy)
    await visit(prefix)
    await expect(page.get_by_role("main")).to_contain_text("GAM did not answer")
    upstream_is_away = False
    await ask(page, "sourdough")
    await link(page, "2025-03-20 00:00").click()
    await button(page, "Edit").click()
    await box(page, "User said").fill("I bake rye.")
    await button(page, "Save").click()
    await expect(cards(page, "Pages")).to_contain_text("I bake rye.")
    await link(page, "API reference").click()
    await expect(page.get_by_text("Tell why pages are left out")).to_be_visible()
    await page.get_by_text("Liveness: 200 while the process runs").click()
    await button(page, "Try it out").click()
    await button(page, "Execute").click()
    await expect(page.locator(".live-responses-table")).to_contain_text('"alive"')
    await page.unroute_all(behavior="ignoreErrors")
    assert strays == []


async def test_the_api_reference_can_make_a_call(page, server):
    await page.goto(f"{server.url}/docs#/health/live")
    await button(page, "Try it out").click()
    await button(page, "Execute").click()
    await expect(page.locator(".live-responses-table")).to_contain_text('"alive"')
