"""Turning an LLM on later: older pages are filled in on request, after their count."""

import httpx
import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.text.tokens import count_tokens
from tests.agents.script import script, until_all
from tests.calls import memorize, memorize_all, ok, pages, post, research


async def counted(api, **params):
    count = (await api.get("/abstracts", params=params)).json()
    return count["missing"], count["queued"]


async def sources(api, owner):
    return [page["abstract"]["source"] for page in await until_all(api, owner)]


async def test_older_pages_are_filled_in_only_on_request(start, provider):
    before = start()
    await memorize_all(before.api, "ann", [f"On day {n} I walked to the coast." for n in range(3)])
    await memorize(before.api, "bob", "Hello.")
    refused = await post(before.api, "/abstracts", {"max_pages": 4})
    assert (refused.status_code, "GAM_LLM__PROVIDER" in refused.text) == (409, True)
    answer = await research(before.api, "ann", "coast", budget="high")
    assert answer["pages"] and "no LLM is configured" in answer["degraded"][0]
    before.stop()

    server = start(before.database_url, llm=provider.settings())
    api = server.api
    assert await counted(api) == (4, 0)
    estimate = (await api.get("/abstracts")).json()["estimated_prompt_tokens"]
    async with httpx.AsyncClient(base_url=server.url, headers={"X-GAM-Owner": "bob"}) as pinned:
        assert await counted(pinned) == (1, 0)
        assert provider.chats == []
        assert (await ok(pinned, "/abstracts", {"max_pages": 9}))["queued"] == 1
    assert await sources(api, "bob") == ["llm"]

    def abstracts(*arguments, typed=None):
        command = ["abstracts", "--url", server.url, "--owner", "ann", *arguments]
        return CliRunner().invoke(cli, command, input=typed)

    declined = abstracts(typed="n\n")
    assert "lack an abstract: 3." in declined.output and "openai/scripted: 3," in declined.output
    assert (declined.exit_code, await counted(api)) == (1, (3, 0))
    assert "Queued: 1." in abstracts("--max-pages", "1", typed="y\n").output
    assert await sources(api, "ann") == ["llm", "extractive", "extractive"]
    assert "Queued: 2." in abstracts("--yes").output
    assert await sources(api, "ann") == ["llm"] * 3
    assert await counted(api) == (0, 0)

    assert len(provider.chats) == 4
    spent = sum(count_tokens(request.system + request.user) for request in provider.chats)
    assert estimate == pytest.approx(spent, rel=0.25)


async def test_a_failed_abstract_counts_as_missing_and_is_queued_once(api, llm, owner):
    llm.chat = script(abstract="Nonsense.")
    await memorize(api, owner, "Hello.")
    await until_all(api, owner, "failed")
    assert await counted(api, owner_id=owner) == (1, 0)
    llm.chat = script()
    body = {"owner_id": owner, "max_pages": 5}
    assert [(await ok(api, "/abstracts", body))["queued"] for _ in range(2)] == [1, 0]
    await until_all(api, owner)
    assert (await pages(api, owner))[0]["abstract"]["source"] == "llm"


async def test_nothing_is_paid_for_without_a_count(api):
    response = await post(api, "/abstracts", {})
    assert (response.status_code, response.json()["detail"]) == (422, "max_pages: required")
