"""The main path in a second browser."""

from tests.api.inspector.conftest import require
from tests.api.inspector.firefox import ENTER, ESCAPE, FIREFOX, firefox_tab
from tests.calls import memorize, pages


async def test_add_ask_reload_edit_and_forget(server, api, owner, tmp_path):
    require(FIREFOX, "firefox")
    metadata = {"ticket": 2**53 + 1}
    await memorize(api, owner, "I bake sourdough.", timestamp="2025-03-20", metadata=metadata)
    async with firefox_tab(tmp_path) as tab:
        await tab.goto(f"{server.url}/#owner={owner}")
        await tab.click("button", "Add a turn")
        await tab.type("My knee aches after running.")
        await tab.type(ESCAPE)
        await tab.click("button", "Keep editing")
        await tab.click("button", "Store")
        await tab.text_holding(".about", "2 pages")

        await tab.type(f"/Does my knee hurt?{ENTER}")
        assert await tab.text_holding(".results mark", "knee") == "knee"
        await tab.reload()
        await tab.text_holding(".context", "User: My knee aches after running.")

        await tab.click("link", "Pages")
        await tab.text_holding(".pages", "sourdough")
        await tab.click("button", "Forget")
        await tab.click("button", "Forget 1 page")
        await tab.text_holding(".about", "1 page ")
        await tab.click("button", "Edit")
        await tab.text_holding("dialog", "Edit this page")
        await tab.type("Now ")
        await tab.click("button", "Save")
        await tab.text_holding("#notice", "Saved")
        [left] = await pages(api, owner)
        assert "Now " in left["user_message"] and "sourdough" in left["user_message"]

        await tab.goto(f"{server.url}/#owner={owner}&view=pages&page={left['page_id']}")
        await tab.text_holding(".pages", '"ticket": 9007199254740993')
    assert tab.faults == []
