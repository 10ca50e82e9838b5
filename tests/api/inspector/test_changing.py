"""Adding, replacing and exporting in the inspector, in Chromium."""

import random
import re

from playwright.async_api import expect

from tests.api.inspector.hands import (
    ask,
    box,
    button,
    cards,
    dialog,
    link,
    notice,
    region,
    set_filters,
)
from tests.api.inspector.samples import KNEE
from tests.calls import memorize, ok, pages


async def test_a_note_is_added_and_edited(page, visit, api, owner):
    await visit()
    await button(page, "Add a note").click()
    await box(page, "Title").fill("Wi-Fi")
    await box(page, "Text").fill("The password is tulip.")
    await box(page, "Tags").fill("home, net")
    await button(page, "Store").click()
    await expect(cards(page, "Pages")).to_contain_text("The password is tulip.")
    [before] = await pages(api, owner)
    assert (before["kind"], before["title"], before["tags"]) == ("note", "Wi-Fi", ["home", "net"])

    await button(page, "Edit").click()
    await box(page, "Text").fill("The password is crocus.")
    await box(page, "Title").fill("")
    await box(page, "Tags").fill("")
    await box(dialog(page), "Metadata").fill('{"router": 9007199254740993}')
    await button(page, "Save").click()
    await expect(cards(page, "Pages")).to_contain_text("crocus")
    await expect(page.locator("body")).not_to_contain_text("tulip")
    [after] = await pages(api, owner)
    assert (after["page_id"], after["title"], after["tags"]) == (before["page_id"], None, [])
    assert after["metadata"] == {"router": 2**53 + 1}


async def test_replacing_a_document_asks_first(page, visit, api, owner):
    async def store(text):
        await ok(api, "/memorize", {"owner_id": owner, "document_id": "plan", "text": text})

    async def texts():
        return [one["text"] for one in await pages(api, owner)]

    await store("The old plan.")
    await visit()
    await button(page, "Add a note").click()
    await box(page, "Text").fill("My plan.")
    await box(page, "Document").fill("plan")
    await page.keyboard.press("Enter")
    question = page.get_by_role("dialog", name="Replace this document?")
    await expect(question).to_contain_text("The old plan.")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("Nothing was stored")
    await expect(box(page, "Text")).to_have_value("My plan.")
    assert await texts() == ["The old plan."]

    await button(page, "Store").click()
    await expect(question).to_contain_text("The old plan.")
    await store("A newer plan.")
    await button(page, "Replace 1 page").click()
    await expect(question).to_contain_text("A newer plan.")
    assert await texts() == ["A newer plan."]
    await button(page, "Replace 1 page").click()
    await expect(notice(page)).to_have_text("Stored 1 page.")
    assert await texts() == ["My plan."]

    await button(page, "Add a note").click()
    await box(page, "Text").fill("Eggs.")
    await box(page, "Document").fill("shopping")
    await button(page, "Store").click()
    await expect(page.locator(".about")).to_contain_text("2 pages")


async def test_a_tag_with_a_comma_is_stored_filtered_by_and_edited(page, visit, api, owner):
    await memorize(api, owner, KNEE, tags=["Smith", "Jo"])
    await visit()
    await button(page, "Add a turn").click()
    await box(page, "User said").fill("Jo's knee is fine.")
    await box(page, "Tags").fill('"Smith, Jo')
    await button(page, "Store").click()
    await expect(page.get_by_role("alert")).to_contain_text("Tags: has a name in quotes")
    await box(page, "Tags").fill('"Smith, Jo", 5" nails')
    await button(page, "Store").click()
    await expect(cards(page, "Pages").locator(".tag")).to_have_text(["Smith, Jo", '5" nails'])

    await set_filters(page, Tags='"Smith, Jo"')
    await page.keyboard.press("Enter")
    await expect(region(page, "Pages")).to_contain_text("1 page,")
    await button(page, "Edit").click()
    await box(dialog(page), "Tags").press("End")
    await page.keyboard.type(", new")
    await button(page, "Save").click()
    await expect(cards(page, "Pages").locator(".tag")).to_have_text(
        ["Smith, Jo", '5" nails', "new"]
    )

    await link(page, "Ask").click()
    await expect(box(page, "Question")).to_be_visible()
    await set_filters(page, Tags='"Smith, Jo"')
    await ask(page, "knee")
    await expect(cards(page, "Results")).to_have_text([re.compile("is fine")])


async def test_any_list_of_names_is_read_as_it_was_written(page, visit):
    chance = random.Random(0)
    letters = 'ab ,"\\\n\r\t\u00a0\u2028é😀'
    lists = [
        ["".join(chance.choices(letters, k=chance.randint(1, 5))) for _ in range(size % 4)]
        for size in range(500)
    ]
    await visit()
    through_an_input = """async (lists) => {
      const { readList, writeList } = await import("./static/js/lib/list.js");
      const input = document.createElement("input");
      return lists.map((names) => ((input.value = writeList(names)), readList(input.value)));
    }"""
    assert await page.evaluate(through_an_input, lists) == lists


async def test_a_name_that_would_be_a_twin_gets_a_warning(page, visit, api, owner):
    await memorize(api, owner, KNEE, wait=False)
    await visit()
    await button(page, "Add a turn").click()
    await box(page, "User said").fill("Another.")
    for twin in (owner.upper(), f"{owner} "):
        await box(page, "Owner").fill(twin)
        await button(page, "Store").click()
        warning = f"“{twin}” would be a new owner, apart from “{owner}”"
        await expect(page.get_by_role("alert")).to_contain_text(warning)
        assert await pages(api, twin) == []
    await button(page, "Store").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(f"“{owner} ”")


async def test_exporting_an_owner_that_was_just_forgotten_is_an_error(page, visit, api, owner):
    await memorize(api, owner, KNEE, wait=False)
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    await visit()
    await expect(page.locator(".about")).to_contain_text("1 page")
    await ok(api, "/forget", {"owner_id": owner, "all": True})
    await button(page, "Export").click()
    await expect(notice(page)).to_contain_text("Nothing was exported")
    assert downloads == []


async def test_storing_what_the_encoder_cannot_read_names_the_setting(page, visit, english_only):
    await visit(english_only.url)
    await button(page, "Add a note").click()
    await box(page, "Text").fill("ሰላም ለዓለም")
    await button(page, "Store").click()
    await expect(notice(page)).to_contain_text(re.compile("Stored 1 page.*GAM_EMBEDDING__MODEL"))
