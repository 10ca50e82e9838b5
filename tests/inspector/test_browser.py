"""The inspector in Chromium. One module, so that one worker and one browser run it all."""

import asyncio
import json
import re

from playwright.async_api import expect

from tests.calls import memorize, memorize_all, pages, research
from tests.inspector.bulk import fill_owners, fill_pages
from tests.inspector.hands import ask, button, cards, link, region
from tests.scripted_llm import Gate, ScriptedLlm

KNEE = "My knee aches after running, though kneeling is fine."
TURNS = [
    {"user_message": text, "conversation_id": chat, "tags": [chat], "timestamp": time}
    for text, chat, time in [
        (KNEE, "health", "2025-01-10"),
        ("The physio taped my knee.", "health", "2025-03-10"),
        ("I bake sourdough on Sundays.", "food", "2025-03-20"),
    ]
]
MARKUP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


async def test_asking_shows_marks_shares_steps_and_the_exact_context(page, visit, api, owner):
    await memorize_all(api, owner, TURNS)
    answer = await research(api, owner, "Does my knee hurt when I run?", trace=True)
    await visit()
    await ask(page, "Does my knee hurt when I run?")

    await expect(cards(page, "Results")).to_have_count(answer["page_count"])
    best = cards(page, "Results").first
    await expect(best.locator("mark")).to_have_text(["knee", "running"])
    share = answer["explanations"][0]["signals"]["vector"]
    shown = re.search(r"meaning (\d+)%", await best.inner_text())
    assert abs(int(shown[1]) - 100 * share) <= 0.51
    await expect(region(page, "Steps").get_by_role("listitem")).to_have_text(
        [re.compile(rf"^{step['name']}[\d.]+ m?s") for step in answer["trace"]]
    )
    await button(page, "Copy").click()
    await expect(page.locator("#notice")).to_have_text("Copied the context.")
    assert await page.evaluate("navigator.clipboard.readText()") == answer["formatted_context"]


async def test_filters_and_limits_apply_and_what_they_left_out_is_explained(
    page, visit, api, owner
):
    await memorize_all(api, owner, TURNS)
    await visit()
    await page.get_by_text("Filters and limits").click()
    await page.get_by_label("From (UTC)").fill("soon")
    await ask(page, "knee")
    await expect(page.get_by_role("alert")).to_contain_text("after: is not a time")

    await page.get_by_label("From (UTC)").fill("")
    await page.get_by_label("Tags").fill("health, travel")
    await page.get_by_label("Max tokens").fill("40")
    await page.get_by_label("Budget").select_option("low")
    async with page.expect_request("**/research/stream") as sent:
        await ask(page, "knee")
    assert (await sent.value).post_data_json["budget"] == "low"
    await expect(cards(page, "Results")).to_have_count(1)
    await page.get_by_text("Near misses").click()
    await expect(cards(page, "Results").nth(1)).to_contain_text("used up the max tokens")

    await link(page, "Pages").click()
    food = cards(page, "Pages").filter(has_text="sourdough")
    await button(food, "Why?").click()
    await expect(food).to_contain_text("filters exclude it")


async def test_the_agents_steps_appear_while_it_works(page, visit, start, owner):
    with ScriptedLlm(lambda request: {"summary": "A knee."}) as llm:
        server = start(llm=llm.settings())
        [page_id] = await memorize_all(server.api, owner, TURNS[:1])
        finding = {"text": "The knee aches.", "page_ids": [page_id]}
        plan = Gate({"findings": [finding], "searches": [{"by": "keywords", "query": "ache"}]})
        llm.chat = lambda request: plan
        await visit(server.url)
        await expect(page.get_by_label("Budget")).to_have_value("high")
        await ask(page, "How is my knee?")

        await expect(region(page, "Steps")).to_contain_text("rank")
        await expect(region(page, "Results")).to_contain_text("Searching…")
        plan.release()
        await expect(region(page, "Steps")).to_contain_text("“ache” by keywords")
        await expect(region(page, "Results")).to_contain_text("The knee aches.")
        await link(region(page, "Results"), "1").click()
        await expect(cards(page, "Pages")).to_contain_text(page_id)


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
    await page.get_by_label("User said").fill("Another.")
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


async def test_forgetting_confirms_the_true_count_and_clears_the_screen(page, visit, api, owner):
    await memorize_all(api, owner, TURNS)
    await visit()
    await ask(page, "sourdough")
    await expect(cards(page, "Results").first).to_contain_text("sourdough")
    await link(page, "Pages").click()
    await button(cards(page, "Pages").first, "Forget").click()
    await expect(button(page, "Cancel")).to_be_focused()
    await page.keyboard.press("Enter")
    assert len(await pages(api, owner)) == 3
    await button(cards(page, "Pages").first, "Forget").click()
    await button(page, "Forget 1 page").click()
    await expect(cards(page, "Pages")).to_have_count(2)
    await expect(page.locator("body")).not_to_contain_text("bake")

    # The screen shows one page of the conversation, and another arrives behind its back.
    await visit(view="pages", conversation="health", after="2025-02-01")
    await expect(cards(page, "Pages")).to_have_count(1)
    await memorize_all(api, owner, [TURNS[0], "In no conversation."], wait=False)
    await button(page, "Forget conversation").click()
    await button(page, "Forget 3 pages").click()
    await expect(page.locator("#notice")).to_have_text("Forgot 3 pages.")
    await expect(cards(page, "Pages")).to_contain_text(["In no conversation."])

    await button(page, "Forget owner").click()
    await button(page, "Forget 1 page").click()
    await expect(page.get_by_role("heading", name=owner)).to_have_count(0)
    assert (await api.get("/owner", params={"owner_id": owner})).status_code == 404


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
    await page.get_by_label("When (UTC)").fill("Tuesday")
    await button(page, "Store").click()
    await expect(page.get_by_role("alert")).to_contain_text("timestamp: is not a time")
    await page.get_by_label("When (UTC)").fill("2025-03-10 14:30")
    await button(page, "Store").click()
    await expect(cards(page, "Pages")).to_contain_text(re.compile("2025-03-10 14:30.*Porto"))

    await page.reload()
    async with page.expect_download() as started:
        await button(page, "Export").click()
    download = await started.value
    lines = (await asyncio.to_thread((await download.path()).read_text)).splitlines()
    assert download.suggested_filename == "gam-me.ndjson"
    assert "I moved to Porto." in [json.loads(line).get("user_message") for line in lines]

    await button(page, "Clear the key").click()
    await expect(page.get_by_label("API key")).to_be_visible()
    await expect(page.locator("body")).not_to_contain_text("Porto")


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
    await expect(region(page, "Pages")).to_contain_text("1,008 pages, from 2023-01-02 00:00")
    await expect(region(page, "Timeline")).to_contain_text("144 pages per day")
    await button(page, "Show all time").press("Enter")
    await page.get_by_title("chat-2499", exact=True).press("Enter")
    await expect(region(page, "Pages")).to_contain_text("40 pages, oldest first")
    await button(page, "More pages").press("Enter")
    await expect(cards(page, "Pages")).to_contain_text([f"Note {n}" for n in range(99_960, 10**5)])
    await expect(cards(page, "Pages").nth(25).get_by_role("link").first).to_be_focused()
    await page.keyboard.press("/")
    await expect(page.get_by_label("Question")).to_be_focused()
    await expect(page.get_by_label("Question")).to_be_empty()
    assert 5_000 < max(sizes) < 50_000


async def test_a_narrow_screen_in_light_and_dark(page, visit, api, owner):
    name = owner + "x" * 200
    await memorize(api, name, f"{KNEE} {'y' * 300}", conversation_id="z" * 255, tags=["t" * 255])
    await page.set_viewport_size({"width": 320, "height": 640})
    await visit(owner=name)
    await ask(page, "knee")
    await expect(button(page, "Copy")).to_be_visible()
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


async def test_the_api_reference_can_make_a_call(page, server):
    await page.goto(f"{server.url}/docs#/health/live")
    await button(page, "Try it out").click()
    await button(page, "Execute").click()
    await expect(page.locator(".live-responses-table")).to_contain_text('"alive"')
