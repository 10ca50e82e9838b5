"""Asking in the inspector, in Chromium."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.async_api import expect

from app.search.ranking import SIGNALS
from tests.api.inspector.hands import (
    ask,
    box,
    button,
    cards,
    link,
    notice,
    region,
    set_filters,
)
from tests.api.inspector.samples import KNEE, TURNS
from tests.calls import memorize, memorize_all, research
from tests.scripted_llm import Gate, ScriptedLlm


async def test_asking_shows_marks_shares_steps_and_the_exact_context(page, visit, api, owner):
    await memorize_all(api, owner, TURNS)
    answer = await research(api, owner, "Does my knee hurt when I run?", trace=True)
    await visit()
    await ask(page, "Does my knee hurt when I run?")

    await expect(cards(page, "Results")).to_have_count(answer["page_count"])
    best = cards(page, "Results").first
    await expect(best.locator("mark")).to_have_text(["knee", "running"])
    signals = answer["explanations"][0]["signals"]
    name, share = max(signals.items(), key=lambda signal: signal[1])
    shown = re.search(r"(\d+)%", await best.get_by_title(f"{name}: ").inner_text())
    assert abs(int(shown[1]) - 100 * share) <= 0.51
    await expect(region(page, "Steps").get_by_role("listitem")).to_have_text(
        [re.compile(rf"^{step['name']}[\d.]+ m?s") for step in answer["trace"]]
    )
    for _ in ("Budget", "Ask", "Copy context"):
        await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await expect(notice(page)).to_have_text("Copied the context.")
    assert await page.evaluate("navigator.clipboard.readText()") == answer["formatted_context"]


async def test_every_signal_has_a_label_and_a_colour(api):
    labels = (await api.get("/static/js/ask/found.js")).text
    colours = (await api.get("/static/css/ask.css")).text
    assert set(re.findall(r"^  (\w+): \[", labels, re.MULTILINE)) == set(SIGNALS.values())
    assert set(re.findall(r'data-signal="(\w+)"', colours)) == set(SIGNALS.values())


async def test_an_empty_result_is_told_as_an_answer(page, visit):
    await visit()
    await ask(page, "What is the capital of Peru?")
    await expect(region(page, "Results")).to_contain_text("Nothing in memory bears on this")
    await expect(button(page, "Copy context")).to_be_disabled()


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


async def test_a_question_outlasts_reload_back_and_refresh_and_can_be_shared(
    page, browser, visit, api, owner
):
    await memorize_all(api, owner, TURNS)
    await visit()
    await set_filters(page, Tags="health, travel", From="2025-02-01")
    await page.get_by_label("Budget").select_option("low")
    await ask(page, "knee & more?")

    async def expect_it(tab, start="2025-02-01", results=("physio",)):
        await expect(cards(tab, "Results")).to_have_text([re.compile(word) for word in results])
        await expect(box(tab, "Question")).to_have_value("knee & more?")
        await expect(tab.get_by_label("Budget")).to_have_value("low")
        chips = ["Tags: health, travel×", f"From: {start}×"]
        await expect(tab.locator(".chip:visible")).to_have_text(chips)

    await expect_it(page)
    await page.reload()
    await expect_it(page)
    await button(page, "Clear filters").click()
    await ask(page, "sourdough")
    await expect(cards(page, "Results").first).to_contain_text("sourdough")
    await page.go_back()
    await page.go_back()
    await expect_it(page)

    async with await browser.new_context(timezone_id="Asia/Tokyo") as elsewhere:
        tab = await elsewhere.new_page()
        await tab.goto(page.url)
        await expect(cards(tab, "Results")).to_have_text([re.compile("physio")])
        await expect(button(tab, "Remove From: 2025-02-01 09:00")).to_be_visible()
        await expect(button(tab, "Remove Time zone: UTC")).to_be_visible()

    await memorize(api, owner, "My knee is better.", tags=["health"])
    await button(page, "Refresh").click()
    await expect_it(page, results=("knee", "knee"))


async def test_a_filter_that_hides_a_page_is_named_and_can_be_dropped(page, visit, api, owner):
    await memorize_all(api, owner, TURNS)
    await visit()
    await set_filters(page, Tags="health", From="2025-03-01")
    await ask(page, "sourdough")
    miss = cards(page, "Results").filter(has_text="I bake")
    await expect(miss).to_contain_text("Excluded by the filter “Tags: health”.")

    await link(page, "Pages").click()
    old = cards(page, "Pages").filter(has_text="aches")
    await button(old, "Why?").click()
    await expect(old).to_contain_text("Excluded by the filter “From: 2025-03-01”.")
    food = cards(page, "Pages").filter(has_text="I bake")
    await button(food, "Why?").click()
    await button(food, "Ask without Tags").click()
    await expect(region(page, "Results").locator("ol > li").first).to_contain_text("I bake")
    await expect(page.locator(".chip:visible")).to_have_text(["From: 2025-03-01×"])


@pytest.mark.parametrize("limit", ["Max_tokens", "Min_relevance"])
async def test_a_limit_that_leaves_a_page_out_can_be_lifted(page, visit, api, owner, limit):
    await memorize_all(api, owner, TURNS)
    best = (await research(api, owner, "Who taped my knee?"))["pages"][0]["relevance_score"]
    value, cause = {
        "Max_tokens": (50, "did not fit into the 50 max tokens"),
        "Min_relevance": (least := round(best - 0.001, 3), f"under the minimum of {least}"),
    }[limit]
    await visit()
    await set_filters(page, **{"Min_relevance": "0.05", limit: str(value)})
    await ask(page, "Who taped my knee?")
    returned = region(page, "Results").locator("ol > li")
    await expect(returned).to_have_count(1)
    await page.get_by_text("Near misses").click()
    miss = cards(page, "Results").filter(has_text="aches")
    await expect(miss).to_contain_text(cause)
    await miss.get_by_role("button", name="Ask with").click()
    await expect(returned.filter(has_text="aches")).to_be_visible()


@pytest.mark.parametrize("zone", ["Asia/Kolkata"])
@pytest.mark.parametrize(
    ("hours", "scope"), [(24, "within its day"), (0, "for this page alone")], ids=["day", "id"]
)
async def test_the_button_of_why_brings_the_page_back(page, visit, api, owner, hours, scope):
    first = datetime(2025, 3, 1, 20, tzinfo=UTC)
    times = [(first + timedelta(hours=hours * at)).isoformat() for at in range(7)]
    turns = [{"user_message": "The backup ran.", "timestamp": x, "tags": ["log"]} for x in times]
    page_id = (await memorize_all(api, owner, turns))[3]
    await visit()
    await set_filters(page, Tags="health", Max_tokens="5", Min_relevance="1")
    await ask(page, "Did the backup run?")
    await expect(region(page, "Results")).to_contain_text("within these filters and limits")

    await link(page, "Pages").click()
    card = cards(page, "Pages").nth(3)
    await button(card, "Why?").click()
    await expect(card).to_contain_text(re.compile(r"Score: [\d.]+ Words in common: backup"))
    offer = rf"^Ask {scope}, without Tags, with a minimum of [\d.]+ and 125 tokens$"
    await card.get_by_role("button", name=re.compile(offer)).click()
    result = region(page, "Results").locator("ol > li")
    await expect(result.get_by_title("Open this page")).to_have_attribute(
        "href", re.compile(page_id)
    )


async def test_errors_name_the_forms_labels(page, visit, api, owner):
    await visit()
    await set_filters(page, From="soon", Max_tokens="many")
    await ask(page, "knee")
    await expect(page.get_by_role("alert")).to_contain_text("From: is not a time")
    await expect(page.get_by_role("alert")).to_contain_text("Max tokens: must be a whole number")
    await set_filters(page, Metadata="{channel")
    await ask(page, "knee")
    await expect(page.get_by_role("alert")).to_contain_text("Metadata: is not JSON")


async def test_the_part_of_a_long_question_that_was_read_is_marked(page, visit, api, owner):
    await memorize_all(api, owner, TURNS)
    await visit()
    pasted = "The report was long and dull.\n" * 100
    await ask(page, f"{pasted}---\n\nWho taped my knee?\n\n{pasted}")
    await expect(cards(page, "Results").first).to_contain_text("physio")
    read = region(page, "What was read")
    await expect(read).to_contain_text("The question has 6,025 characters")
    marked = "".join(await read.locator("mark").all_inner_texts())
    assert "Who taped my knee?" in marked and 400 < len(marked) < 520

    await ask(page, "Who baked?")
    await expect(cards(page, "Results").first).to_contain_text("sourdough")
    await expect(read).to_have_count(0)


@pytest.mark.parametrize("question", ["🦄", "ሰላም ለዓለም"])
async def test_a_question_that_the_encoder_cannot_read_gets_a_notice(
    page, visit, english_only, owner, question
):
    await memorize_all(english_only.api, owner, [KNEE, "🎉🎉", "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ"])
    await visit(english_only.url)
    await ask(page, question)
    await expect(page.locator(".caution").first).to_contain_text("GAM_EMBEDDING__MODEL")


async def test_the_timelines_range_applies_to_the_question(page, visit, api, owner):
    await memorize_all(api, owner, TURNS)
    await visit()
    await page.get_by_title("2025-03-10: 1 page").click()
    await expect(cards(page, "Pages")).to_have_count(1)
    await link(page, "Ask").click()
    await expect(box(page, "Question")).to_be_visible()
    await set_filters(page, Tags="health")
    await ask(page, "knee")
    await expect(cards(page, "Results")).to_have_text([re.compile("physio")])
    await expect(button(page, "Remove Before: 2025-03-11")).to_be_visible()

    await button(page, "Clear filters").click()
    await expect(cards(page, "Results").filter(has_text="knee")).to_have_count(2)
    await expect(page.locator(".bars a")).to_have_count(3)
    await link(page, "Pages").click()
    await expect(cards(page, "Pages")).to_have_count(3)
    await expect(page.locator(".chip")).to_have_count(0)


async def test_other_owners_are_searched_too_and_named(page, visit, api, owner):
    await memorize(api, owner, KNEE)
    await memorize(api, f"{owner}-team", "The team's physio treats knees on Mondays.")
    await visit()
    await set_filters(page, Other_owners=f"{owner}-team")
    await ask(page, "knee")
    theirs = cards(page, "Results").filter(has_text="Mondays")
    await expect(theirs.locator(".origin")).to_contain_text(f"{owner}-team")
    await theirs.get_by_title("Open this page").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(f"{owner}-team")
    await expect(cards(page, "Pages")).to_contain_text("Mondays")


async def test_a_filter_is_applied_when_its_field_is_left(page, visit, api, owner):
    await memorize_all(api, owner, TURNS)
    await visit()
    await set_filters(page, Max_tokens="500")
    await page.keyboard.press("Tab")
    await expect(button(page, "Remove Max tokens: 500")).to_be_visible()
    await expect(box(page, "Min relevance")).to_be_focused()
    await ask(page, "knee")
    returned = region(page, "Results").locator("ol > li").filter(has_text="knee")
    await expect(returned).to_have_count(2)

    await set_filters(page, From="2025-03-01")
    await expect(page.locator(".chip:visible")).to_have_count(1)
    await box(page, "Question").fill("Not asked yet")
    await expect(button(page, "Remove From: 2025-03-01")).to_be_visible()
    await expect(returned).to_have_text([re.compile("physio")])
    await expect(page.locator(".bars a")).to_have_count(2)
    await expect(box(page, "Question")).to_have_value("Not asked yet")
    await expect(box(page, "Question")).to_be_focused()
