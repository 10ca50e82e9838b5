"""The requests in docs/api.md do what the page says."""

import json
import re
from pathlib import Path

from tests.calls import edit, ok, pages

MANUAL = (Path(__file__).parents[2] / "docs/api.md").read_text()


async def test_the_manuals_requests_in_order(api, owner):
    blocks = re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL)
    turn, query, chat, filtered, change, preview = (
        json.loads(block) | {"owner_id": owner} for block in blocks
    )
    stored = await ok(api, "/memorize", turn | {"wait": True})
    assert await ok(api, "/memorize", turn) == stored | {"created": False}
    for question in (query, chat):
        assert "Oslo" in (await ok(api, "/research", question))["formatted_context"]
    assert (await ok(api, "/research", filtered))["pages"] == []

    await edit(api, owner, stored["page_id"], **change)
    assert (await ok(api, "/forget", preview))["page_ids"] == stored["page_ids"]
    [page] = await pages(api, owner)
    assert page["content"] == "User: My sister moved to Bergen."
