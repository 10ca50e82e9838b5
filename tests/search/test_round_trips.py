"""How many statements a search sends."""

import pytest

from tests.calls import memorize_all, research
from tests.statements import round_trips

TURNS = ["I live in Porto.", "My sister is a nurse.", "Actually, I moved to Braga last week."]
CHAT = [
    {"role": "user", "content": "I am planning a walk."},
    {"role": "assistant", "content": "Where would you start?"},
    {"role": "user", "content": "Where do I live?"},
]


@pytest.mark.parametrize(
    "fields",
    [
        {"query": "Where do I live?", "budget": "low"},
        {"query": "Where do I live?"},
        {"query": "Where do I live?", "profile": True},
        {"messages": CHAT, "profile": True},
    ],
)
async def test_a_usual_search_takes_two(server, api, owner, fields):
    await memorize_all(api, owner, TURNS)
    with round_trips(server) as sent:
        answer = (await api.post("/research", json={"owner_id": owner, **fields})).json()
    assert "Porto" in answer["formatted_context"] or "Braga" in answer["formatted_context"]
    assert len([one for one in sent if "$1" in one]) == 2
    assert len(sent) == 2 or server.gam.database.layout.sharded


async def test_an_unknown_owner_takes_one(server, api, owner):
    with round_trips(server) as sent:
        assert (await research(api, owner, "Where do I live?"))["pages"] == []
    assert len([one for one in sent if "$1" in one]) == 1
