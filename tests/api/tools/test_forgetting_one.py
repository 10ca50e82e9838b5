"""A model can find one memory and delete it, from the text that it is shown."""

import re

import pytest

from app.text.tokens import count_tokens
from tests.calls import memorize_all, ok, pages, research

HEADING = re.compile(r"^## Memory from [\d :-]+ \(page (\S+)\)$", re.MULTILINE)


async def test_research_then_forget(api, owner):
    cat, tax = await memorize_all(api, owner, ["I have a cat.", "The tax is due in April."])
    asked = {"owner_id": owner, "query": "Do I have a cat?"}
    assert cat not in (await ok(api, "/v1/tools/research", asked))["content"]

    shown = (await ok(api, "/v1/tools/research", asked | {"include_ids": True}))["content"]
    await ok(api, "/v1/tools/forget", {"owner_id": owner, "page_ids": HEADING.findall(shown)[:1]})
    assert [page["page_id"] for page in await pages(api, owner)] == [tax]


@pytest.mark.parametrize("max_tokens", [80, 150, 500])
async def test_the_ids_count_towards_the_budget(api, owner, max_tokens):
    await memorize_all(api, owner, [f"My cat caught mouse {number}." for number in range(20)])
    answer = await research(api, owner, "my cat", max_tokens=max_tokens, include_ids=True)
    context = answer["formatted_context"]
    assert sorted(HEADING.findall(context)) == sorted(page["page_id"] for page in answer["pages"])
    assert answer["pages"]
    assert count_tokens(context) <= answer["total_tokens"] <= max_tokens
