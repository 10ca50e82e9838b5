"""Short forms of the calls that most tests make."""

import asyncio
import json
import time


async def post(api, path, body, **options):
    """Sent as ASCII, so that a body may hold half of a surrogate pair."""
    headers = {"Content-Type": "application/json", **options.pop("headers", {})}
    return await api.post(path, content=json.dumps(body), headers=headers, **options)


async def ok(api, path, body):
    response = await post(api, path, body)
    assert response.status_code == 200, response.text
    return response.json()


async def memorize(api, owner, user, assistant="", *, wait=True, **fields):
    """Returns the page's id."""
    body = {"owner_id": owner, "user_message": user, "assistant_message": assistant, "wait": wait}
    return (await ok(api, "/memorize", body | fields))["page_id"]


async def memorize_all(api, owner, turns, *, wait=True):
    """Each turn is a user's message, or a dict of fields. Returns the pages' ids."""
    turns = [{"user_message": turn} if isinstance(turn, str) else turn for turn in turns]
    body = {"turns": [{"owner_id": owner, **turn} for turn in turns], "wait": wait}
    return (await ok(api, "/memorize/batch", body))["page_ids"]


async def patch(api, owner, page_id, **changes):
    return await api.patch(f"/pages/{page_id}", json={"owner_id": owner, "wait": True, **changes})


async def edit(api, owner, page_id, **changes):
    response = await patch(api, owner, page_id, **changes)
    assert response.status_code == 200, response.text
    return response.json()


async def research(api, owner, query, **fields):
    return await ok(api, "/research", {"owner_id": owner, "query": query, **fields})


async def found(api, owner, query, **fields):
    """The ids of the pages that a question brings back, best first."""
    return [page["page_id"] for page in (await research(api, owner, query, **fields))["pages"]]


async def pages(api, owner, **params):
    response = await api.get("/pages", params={"owner_id": owner, "limit": 1000, **params})
    assert response.status_code == 200, response.text
    return response.json()["pages"]


async def profile(api, owner, **params):
    response = await api.get("/profile", params={"owner_id": owner, **params})
    assert response.status_code == 200, response.text
    return response.json()


async def in_profile(api, owner, **params):
    return [one["text"] for one in (await profile(api, owner, **params))["statements"]]


async def eventually(check, seconds=30):
    """Poll an async function until it gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := await check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        await asyncio.sleep(0.05)
    return result


async def until_read(api, owner, seconds=30):
    """Until the background work on all of the owner's pages is done."""

    async def is_done():
        return {page["enrichment"] for page in await pages(api, owner)} == {"done"}

    await eventually(is_done, seconds)


async def chat(api, owner, day, *lines, **fields):
    """One conversation, a minute to a turn. The user and the assistant speak in turn."""
    pairs = zip(lines[::2], [*lines[1::2], "Noted."], strict=False)
    turns = [
        {"user_message": user, "assistant_message": reply, "timestamp": f"{day}T10:{at:02}Z"}
        for at, (user, reply) in enumerate(pairs)
    ]
    return await memorize_all(api, owner, [x | {"conversation_id": day} | fields for x in turns])


async def profile_text(api, owner, **params):
    return (await profile(api, owner, **params))["formatted_context"]


async def context(api, owner, query, **fields):
    return (await research(api, owner, query, **fields))["formatted_context"]
