"""Adding, editing and forgetting in the inspector, in Chromium."""

import asyncio
import re

from playwright.async_api import expect

from tests.api.inspector.bulk import fill_pages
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
from tests.api.inspector.samples import KNEE, TURNS
from tests.calls import memorize, memorize_all, ok, pages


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

    # The screen shows one page of the conversation, and another arrives behind its back.
    await visit(view="pages", conversation="health", after="2025-02-01")
    await expect(cards(page, "Pages")).to_have_count(1)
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
    await expect(cards(page, "Pages")).to_have_count(49)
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


async def test_an_edit_leaves_the_rest_of_a_turn_as_it_was(page, visit, api, owner):
    kept = {"tags": ["a, b"], "metadata": {"share": 1.0}}
    await memorize(api, owner, "Two\r\nlines.", "Wrong.", wait=False, **kept)
    await visit(view="pages")
    await button(page, "Edit").click()
    await box(page, "Assistant said").fill("Right.")
    async with page.expect_request(lambda request: request.method == "PATCH") as sent:
        await button(page, "Save").click()
    assert (await sent.value).post_data_json == {"owner_id": owner, "assistant_message": "Right."}
    await expect(cards(page, "Pages")).to_contain_text("Right.")
    await expect(button(page, "Edit")).to_be_focused()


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


async def test_storing_what_the_encoder_cannot_read_names_the_setting(page, visit):
    await visit()
    await button(page, "Add a note").click()
    await box(page, "Text").fill("ሰላም ለዓለም")
    await button(page, "Store").click()
    await expect(notice(page)).to_contain_text(re.compile("Stored 1 page.*GAM_EMBEDDING__MODEL"))
