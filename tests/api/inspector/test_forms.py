"""The inspector's forms keep what was typed, and say what is wrong in their own words."""

import pytest
from playwright.async_api import expect

from tests.api.inspector.hands import ask, box, button, cards, dialog, link, notice, set_filters
from tests.api.inspector.samples import KNEE, TURNS
from tests.calls import memorize, memorize_all, pages

LONG = "x" * 300


async def test_every_dialog_asks_before_it_discards_what_was_typed(page, visit, api, owner):
    await memorize(api, owner, KNEE)
    await visit(view="pages")
    question = page.get_by_role("dialog", name="Discard your changes?")
    forms = {"Add a turn": "User said", "Add a note": "Text", "Add a file": "Title"}
    for opener, label in {**forms, "Edit": "User said", "Pin…": "Text"}.items():
        await button(page, opener).click()
        await box(page, label).press("Escape")
        await expect(page.locator("dialog")).to_have_count(0)

        await button(page, opener).click()
        await box(page, label).fill("A long thought.")
        # A browser would close it at the second in a row.
        for asked in (1, 0, 1, 0):
            await page.keyboard.press("Escape")
            await expect(question).to_have_count(asked)
        await expect(box(page, label)).to_be_focused()
        await expect(box(page, label)).to_have_value("A long thought.")
        await button(page, "Cancel").click()
        await expect(button(question, "Keep editing")).to_be_focused()
        await button(question, "Discard").click()
        await expect(page.locator("dialog")).to_have_count(0)
    assert [one["user_message"] for one in await pages(api, owner)] == [KNEE]

    await button(page, "Edit").click()
    await button(page, "Delete message").click()
    await page.keyboard.press("Escape")
    await expect(question).to_be_visible()


async def test_a_reload_asks_before_it_discards_a_note(page, visit):
    await visit()
    await button(page, "Add a note").click()
    await page.keyboard.type("Shopping")
    async with page.expect_event("dialog") as asked:
        await page.evaluate("setTimeout(() => location.reload())")
    await (await asked.value).dismiss()
    await expect(box(page, "Title")).to_have_value("Shopping")


@pytest.mark.parametrize(
    ("opener", "good", "faults"),
    [
        (
            "Add a turn",
            {"User said": "Hello."},
            [
                ("User said", " ", "Type what the user said, what the assistant said, or both."),
                ("Owner", " ", "Owner: must not be blank."),
                ("Owner", LONG, "Owner: may have at most 255 characters"),
                ("Conversation", LONG, "Conversation: may have at most 255 characters"),
                ("Tags", f"a, {LONG}", "Tags: may have at most 255 characters"),
                ("Tags", ",".join(map(str, range(500))), "Tags: may have at most 100 items"),
            ],
        ),
        (
            "Add a note",
            {"Text": "Eggs."},
            [
                ("Text", "\n", "Text: must not be blank."),
                ("Document", LONG, "Document: may have at most 255 characters"),
                (
                    "When, if not now",
                    "soon",
                    "When, if not now: is not a time;"
                    " use a form such as 2025-03-10 or 2025-03-10 14:30",
                ),
            ],
        ),
        (
            "Edit",
            {"User said": "Hello."},
            [
                ("User said", "", "The page would be empty. To delete it, choose Forget."),
                ("Metadata", "[1]", 'Metadata: must be in braces, as in {"channel": "email"}'),
            ],
        ),
    ],
    ids=["turn", "note", "edit"],
)
async def test_errors_are_in_the_forms_own_words(page, visit, api, owner, opener, good, faults):
    await memorize(api, owner, KNEE, wait=False)
    await visit(view="pages")
    await button(page, opener).click()
    for label, text in good.items():
        await box(page, label).fill(text)
    confirm = dialog(page).locator("button.primary")
    for label, text, message in faults:
        field = box(dialog(page), label)
        before = await field.input_value()
        await field.fill(text)
        await confirm.click()
        await expect(page.get_by_role("alert")).to_contain_text(message)
        await expect(page.get_by_role("alert")).not_to_contain_text("_")
        await field.fill(before)
    await confirm.click()
    await expect(notice(page)).to_contain_text("page")
    await expect(dialog(page)).to_have_count(0)


async def test_an_empty_question_gets_a_message(page, visit):
    await visit()
    await button(page, "Ask").click()
    await expect(page.get_by_role("alert")).to_have_text("Type a question first.")
    await page.keyboard.type(" ")
    await expect(page.get_by_role("alert")).to_have_count(0)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_have_text("Type a question first.")


async def test_a_backwards_range_gets_a_message_wherever_it_is_used(page, visit, api, owner):
    await memorize_all(api, owner, TURNS, wait=False)
    message = "No time is in this range: “From” must be earlier than “Before”."
    await visit()
    await set_filters(page, From="2025-03-20", Before="2025-03-01")
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("alert")).to_have_text(message)
    await ask(page, "knee")
    await expect(page.locator(".results").get_by_role("alert")).to_have_text(message)

    await link(page, "Pages").click()
    await expect(cards(page, "Pages")).to_have_count(3)
    await set_filters(page, From="2025-03-20", Before="2025-03-20")
    await button(page, "Forget matching…").click()
    await expect(dialog(page).get_by_role("alert")).to_have_text(message)
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("alert")).to_have_text(message)
    await set_filters(page, Before="2025-03-21")
    await page.keyboard.press("Enter")
    await expect(cards(page, "Pages")).to_have_count(1)
