"""Looking through owners and pages in the inspector, in Chromium."""

import re

import pytest
from playwright.async_api import expect

from tests.api.inspector.bulk import fill_owners, fill_pages
from tests.api.inspector.hands import ask, box, button, cards, link, region, set_filters
from tests.api.inspector.samples import KNEE, TURNS
from tests.calls import memorize, memorize_all, ok, pages
from tests.scripted_llm import ScriptedLlm

MARKUP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


async def test_stored_markup_stays_text_and_odd_names_stay_whole(page, visit, api, owner):
    name = f"{owner}&view=#/?+%\n{MARKUP}"
    call = {"tool_name": MARKUP, "arguments": {MARKUP: MARKUP}, "result": MARKUP}
    fields = {"conversation_id": MARKUP, "tags": [MARKUP], "metadata": {MARKUP: MARKUP}}
    await memorize(api, name, f"{MARKUP} C++ 我住在东京", MARKUP, tool_calls=[call], **fields)
    await visit(owner=name)
    await page.get_by_label("Find an owner").fill(owner)
    await expect(page.locator("#owners li")).to_have_text([re.compile(re.escape(MARKUP))])
    await ask(page, "script C++ 东京")
    await expect(cards(page, "Results")).to_contain_text(MARKUP)
    marks = await cards(page, "Results").locator("mark").all_inner_texts()
    assert set(marks) == {"script", "C++", "东京"}

    await link(page, MARKUP).click()
    await button(page, "Forget conversation").click()
    await expect(page.locator("dialog blockquote")).to_have_text(MARKUP)
    assert await page.locator("body script, img[src=x]").count() == 0
    assert await page.evaluate("window.ran") is None
    await page.keyboard.press("Escape")

    await button(page, "Add a turn").click()
    await box(page, "User said").fill("Another.")
    await button(page, "Store").click()
    await expect(page.locator(".about")).to_contain_text("2 pages")
    assert len(await pages(api, name)) == 2


async def test_a_page_shows_its_whole_text_abstract_tags_and_state(page, visit, api, db, owner):
    text = "My garden is small. " * 150 + "The end."
    page_id = await memorize(api, owner, text, tags=["home"])
    await db.execute(
        """
        WITH written AS (
            UPDATE pages SET summary = 'A garden.', headers = '{plants}', abstract_model = 'tiny'
            WHERE id = $1 RETURNING owner, number
        )
        INSERT INTO jobs (owner, page, kind, due_at) SELECT *, 'abstract', NULL FROM written
        RETURNING 1
        """,
        page_id,
    )
    await visit(view="pages", page=page_id)
    card = cards(page, "Pages")
    for shown in ("home", "A garden.", "plants", "Written by tiny", "Enrichment failed"):
        await expect(card.get_by_text(shown, exact=True)).to_be_visible()
    await expect(card).not_to_contain_text("The end.")
    await button(card, "Show all 3,008 characters").click()
    await expect(card).to_contain_text(text)


async def test_an_abstract_that_an_llm_wrote_shows(page, visit, start, owner):
    written = {"summary": "Running hurts the user's knee.", "headers": ["joints", "sport"]}
    with ScriptedLlm(lambda request: written) as llm:
        server = start(llm=llm.settings())
        page_id = await memorize(server.api, owner, KNEE)
        await visit(server.url, view="pages", page=page_id)
        for shown in (written["summary"], "joints, sport", "Written by openai/scripted"):
            await expect(cards(page, "Pages").get_by_text(shown, exact=True)).to_be_visible()


async def test_large_numbers_keep_their_digits_and_code_is_monospaced(page, visit, api, owner):
    text = "Call `close()` first:\n```py\nif pool:\n    pool.close()\n```\nThen stop."
    call = {"tool_name": "find", "arguments": {"id": -(2**63) - 1}}
    page_id = await memorize(api, owner, text, metadata={"n": 2**53 + 1}, tool_calls=[call])
    await memorize(api, owner, "Its neighbour.", metadata={"n": 2**53})
    await visit(view="pages", page=page_id)
    card = cards(page, "Pages")
    await expect(card).to_contain_text('"n": 9007199254740993')
    await expect(card).to_contain_text('"id": -9223372036854775809')
    code = card.locator("dd code")
    await expect(code.nth(0)).to_have_text("`close()`")
    assert await code.nth(1).inner_text() == "```py\nif pool:\n    pool.close()\n```"
    await expect(code.nth(1)).to_have_css("font-family", re.compile("monospace"))
    await expect(card.locator(".text").first).not_to_have_css("font-family", re.compile("mono"))

    await set_filters(page, Metadata='{"n": 9007199254740993}')
    await button(page, "Apply").click()
    await expect(region(page, "Pages")).to_contain_text("1 page,")
    await expect(card).to_contain_text("Then stop.")


async def test_documents_are_listed_and_speakers_named_and_filtered(page, visit, api, owner):
    said = [("Ana", "I will book the hall."), ("Ben", "I will bring the cake.")]
    for name, content in said:
        messages = [{"role": "user", "name": name, "content": content}]
        await ok(api, "/memorize", {"owner_id": owner, "messages": messages})
    file = {"text": "def f():\n    return 1", "title": "The pool", "document_id": "src/pool.py"}
    await ok(api, "/memorize", {"owner_id": owner, **file})
    await visit(view="pages")
    await expect(cards(page, "Pages").locator("dt b")).to_have_text(["Ben", "Ana"])
    await expect(page.locator(".groups a")).to_have_text(["All pages", re.compile("^The pool")])
    await set_filters(page, Speaker="Ana")
    await page.keyboard.press("Enter")
    await expect(cards(page, "Pages")).to_have_text([re.compile("book the hall")])
    await expect(region(page, "Documents")).to_have_count(0)

    await button(page, "Clear filters").click()
    await region(page, "Documents").get_by_role("link", name="The pool").click()
    await expect(cards(page, "Pages").get_by_role("heading")).to_have_text(["The pool"])
    text = cards(page, "Pages").locator("div.text").first
    assert await text.inner_text() == file["text"]
    await expect(text).to_have_css("font-family", re.compile("monospace"))
    await button(page, "Forget document").click()
    await button(page, "Forget 1 page").click()
    await expect(cards(page, "Pages")).to_have_count(2)
    await expect(region(page, "Documents")).to_have_count(0)


async def test_enter_opens_the_owner_of_that_name_and_accents_are_ignored(
    page, visit, server, owner
):
    earlier = [f"a{number}-{owner}-zoe" for number in range(60)]
    await fill_owners(server, [*earlier, f"{owner}-Zoe", f"{owner}-zoe", f"{owner}-José"])
    await fill_owners(server, [f"a-{owner}-jose"])
    await visit()
    for typed, opened in {"zoe": "zoe", "Zoe": "Zoe", "jose": "José"}.items():
        await page.get_by_label("Find an owner").fill(f"{owner}-{typed}")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("heading", level=1)).to_have_text(f"{owner}-{opened}")
    await expect(page.locator("#owners li")).to_have_count(2)


@pytest.mark.parametrize("zone", ["America/Los_Angeles"])
async def test_a_long_timeline_has_months_and_a_date_field_in_the_browsers_zone(
    page, visit, api, owner
):
    times = ["2024-10-01T12:00Z", "2025-03-09T07:30Z", "2025-03-10T06:30Z", "2025-03-10T07:30Z"]
    turns = [{"user_message": f"At {time}", "timestamp": time} for time in times]
    await memorize_all(api, owner, turns, wait=False)
    await visit()
    months = ["Oct 2024", "Nov", "Dec", "Jan 2025", "Feb", "Mar"]
    await expect(page.locator(".axis span")).to_have_text(months)
    await expect(page.get_by_title("2025-03-03: 2 pages")).to_be_visible()

    # Clocks went forward on this day, so it has 23 hours.
    await page.get_by_label("Go to a day").fill("2025-03-09")
    await button(page, "Go").click()
    await expect(cards(page, "Pages")).to_have_text([re.compile("^2025-03-09 23:30")])
    await expect(page.locator(".chip:visible")).to_have_text(
        ["From: 2025-03-09×", "Before: 2025-03-10×"]
    )

    await button(page, "Add a turn").click()
    await box(page, "User said").fill("Good morning.")
    await box(page, "When, if not now").fill("2025-01-05 8:15")
    await button(page, "Store").click()
    await expect(cards(page, "Pages")).to_contain_text("2025-01-05 08:15")
    assert await pages(api, owner, after="2025-01-05T16:15Z", before="2025-01-05T16:16Z")


async def test_a_link_to_a_forgotten_page_looks_dead(page, visit, api, owner):
    ids = await memorize_all(api, owner, TURNS)
    await visit()
    await ask(page, "sourdough")
    await expect(cards(page, "Results").first).to_contain_text("I bake")
    await ok(api, "/forget", {"owner_id": owner, "page_ids": ids[2:]})
    await link(page, "2025-03-20 00:00").click()
    await expect(region(page, "Pages")).to_contain_text("This page is gone.")
    await expect(page.get_by_role("alert")).to_have_count(0)
    await page.go_back()
    await expect(cards(page, "Results").first.locator("s")).to_have_text("2025-03-20 00:00")
    await expect(link(page, "2025-03-20 00:00")).to_have_count(0)


async def test_100_000_pages_and_many_owners_by_keyboard(page, start, owner):
    server = start()
    await fill_pages(server, owner, 100_000, per_conversation=40)
    await fill_owners(server, [f"customer-{number}" for number in range(5_000)])
    sizes = []
    page.on("response", lambda got: sizes.append(int(got.headers.get("content-length", 0))))
    await page.goto(server.url)
    await expect(page.locator("#owners li")).to_have_count(50)
    await page.get_by_label("Find an owner").fill(owner[3:].upper())
    await page.keyboard.press("Enter")
    await expect(page.locator(".about")).to_contain_text("100,000 pages")

    await page.get_by_title("2024-11-25: 64 pages").wait_for()
    await button(page, "Forget owner").focus()
    for key in ("Tab", "Home", "ArrowRight", "Enter"):
        await page.keyboard.press(key)
    await expect(region(page, "Pages")).to_contain_text("1,008 pages")
    await expect(button(page, "Remove From: 2023-01-02")).to_be_visible()
    await expect(region(page, "Timeline")).to_contain_text("144 pages per day")
    await button(page, "Show all time").press("Enter")
    await page.get_by_title("chat-2499", exact=True).press("Enter")
    await expect(region(page, "Pages")).to_contain_text("40 pages, oldest first")
    await button(page, "More pages").press("Enter")
    await expect(cards(page, "Pages")).to_contain_text([f"Note {n}" for n in range(99_960, 10**5)])
    await expect(cards(page, "Pages").nth(25).get_by_role("link").first).to_be_focused()
    await page.keyboard.press("/")
    await expect(box(page, "Question")).to_be_focused()
    await expect(box(page, "Question")).to_be_empty()
    assert 5_000 < max(sizes) < 50_000


async def test_a_narrow_screen_in_light_and_dark(page, visit, api, owner):
    name = owner + "x" * 200
    await memorize(api, name, f"{KNEE} {'y' * 300}", conversation_id="z" * 255, tags=["t" * 255])
    await page.set_viewport_size({"width": 320, "height": 640})
    await visit(owner=name)
    await ask(page, "knee")
    await expect(button(page, "Copy context")).to_be_enabled()
    assert await page.evaluate("document.documentElement.scrollWidth") == 320
    await link(page, "Pages").click()
    await expect(cards(page, "Pages")).to_have_count(1)
    await expect(page.get_by_label("Find an owner")).to_be_hidden()
    await button(page, "Owners").click()
    await expect(page.get_by_label("Find an owner")).to_be_visible()
    assert await page.evaluate("document.documentElement.scrollWidth") == 320

    async def brightness(scheme):
        await page.emulate_media(color_scheme=scheme)
        colour = await page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    assert await brightness("dark") < 50 < 200 < await brightness("light")
