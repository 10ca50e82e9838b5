"""Short forms of the protocol's calls, for what a typed client would refuse to send."""

from urllib.parse import quote

from tests.calls import ok, pages, post


def bank(owner):
    return f"/v1/default/banks/{quote(owner, safe='')}"


def transcript(*turns):
    """Each turn is a user's message, which gets a reply that names it."""
    return "\n\n".join(f"[user]\n{said}\n\n[assistant]\nNoted: {said}" for said in turns)


async def retain(api, owner, content, *, wait=False, **item):
    body = {"items": [{"content": content, **item}], "async": not wait}
    return await ok(api, f"{bank(owner)}/memories", body)


async def recall(api, owner, query, **fields):
    return (await ok(api, f"{bank(owner)}/memories/recall", {"query": query, **fields}))["results"]


async def refusal(api, path, body, status=422):
    response = await post(api, path, body)
    assert response.status_code == status, response.text
    return response.json()["detail"]


async def stored(api, owner):
    return await pages(api, owner, order="oldest")


async def said(api, owner):
    return [page["user_message"] for page in await stored(api, owner)]
