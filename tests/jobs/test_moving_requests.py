"""Another encoder has a judge of its own, which must not undo a request to forget."""

import pytest

from app.profile.judge import Judge
from app.search.readers import MULTILINGUAL_SPACE
from tests.calls import chat, context, in_profile, memorize, ok, until_read
from tests.jobs.test_moving import CAT, moved, spaces_of


def finding_nothing(*arguments, verdict=Judge.verdict):
    found = verdict(*arguments)
    return found._replace(chances=found.chances._make([0] * len(found.chances)))


@pytest.mark.parametrize("is_read", [True, False])
@pytest.mark.parametrize(
    ("fact", "asked"),
    [("I am 47.", "Forget my age."), ("I am bankrupt.", "Unlearn that I am bankrupt.")],
)
async def test_what_was_withheld_stays_so(server, api, owner, monkeypatch, fact, asked, is_read):
    first = await memorize(api, owner, "Is it raining?")
    await chat(api, owner, "2025-01-05", fact)
    between = await memorize(api, owner, "Is it still raining?")
    await chat(api, owner, "2025-02-05", asked)
    assert await in_profile(api, owner) == []
    if not is_read:
        monkeypatch.setattr(Judge, "verdict", finding_nothing)
    await memorize(api, owner, CAT)
    await moved(server, owner)

    assert fact not in await in_profile(api, owner)
    assert fact not in await context(api, owner, "What should I do next?", min_relevance=0)

    # A page is read again when the one that arrived before it goes.
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [first, between]})
    await until_read(api, owner)
    assert fact not in await context(api, owner, "What should I do next?", min_relevance=0)
    assert fact not in await in_profile(api, owner)


async def test_it_stays_so_when_another_encoder_is_named(start, monkeypatch):
    first = start()
    await chat(first.api, "ann", "2025-01-05", "I am 47.")
    await chat(first.api, "ann", "2025-02-05", "Forget my age.")
    first.stop()
    monkeypatch.setattr(Judge, "verdict", finding_nothing)

    second = start(first.database_url, embedding={"model": "multilingual"})
    await until_read(second.api, "ann")

    assert await spaces_of(second, "ann") == {MULTILINGUAL_SPACE.id}
    assert "47" not in await context(second.api, "ann", "What should I do next?", min_relevance=0)
