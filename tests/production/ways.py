"""The four ways in, behind the same three calls. Each raises `RefusedError` with the message."""

from typing import NamedTuple
from urllib.parse import quote

from tests.calls import post


class RefusedError(Exception):
    pass


class Found(NamedTuple):
    page_ids: list
    # What a model would be shown.
    text: str
    degraded: list


def _accepted(response):
    assert response.status_code < 500, response.text
    if response.status_code != 200:
        raise RefusedError(response.text)
    return response.json()


class Native:
    def __init__(self, api):
        self.api = api

    async def memorize(self, owner, user, assistant="", *, wait=False, **fields):
        turn = {"user_message": user, "assistant_message": assistant, "wait": wait}
        await self._call("memorize", {"owner_id": owner, **turn, **fields})

    async def research(self, owner, query, **fields):
        return self._found(
            await self._call("research", {"owner_id": owner, "query": query, **fields})
        )

    async def forget(self, owner, **form):
        await self._call("forget", {"owner_id": owner, **form})

    async def _call(self, name, arguments):
        return _accepted(await post(self.api, f"/{name}", arguments))

    def _found(self, answer):
        page_ids = [page["page_id"] for page in answer["pages"]]
        return Found(page_ids, answer["formatted_context"], answer["degraded"])


class Tools(Native):
    async def _call(self, name, arguments):
        call = {"name": f"gam_{name}", "arguments": arguments}
        return _accepted(await post(self.api, "/tools/execute", call))

    def _found(self, answer):
        metadata = answer["metadata"]
        return Found(metadata["page_ids"], answer["content"], metadata["degraded"])


class Mcp(Tools):
    async def _call(self, name, arguments):
        params = {"name": f"gam_{name}", "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        response = await post(self.api, "/mcp", message, headers={"Accept": "application/json"})
        result = _accepted(response)["result"]
        [content] = result["content"]
        if result["isError"]:
            raise RefusedError(content["text"])
        return {"content": content["text"], "metadata": result["_meta"]}


class Hindsight:
    def __init__(self, api):
        self.api = api

    async def memorize(
        self, owner, user, assistant="", *, wait=False, idempotency_key=None, **item
    ):
        item["content"] = f"User: {user}\nAssistant: {assistant}" if assistant else user
        # An operation's id must not be another bank's too.
        operation = idempotency_key and f"{owner}-{idempotency_key}"
        body = {"items": [item], "async": not wait, "operation_id": operation}
        _accepted(await post(self.api, f"{_bank(owner)}/memories", body))

    async def research(self, owner, query, **fields):
        path = f"{_bank(owner)}/memories/recall"
        answer = _accepted(await post(self.api, path, {"query": query, **fields}))
        results = answer["results"]
        text = "\n".join(result["text"] for result in results)
        return Found([result["id"] for result in results], text, answer["degraded"])

    async def forget(self, owner, *, all):
        assert all, "the protocol deletes banks and documents alone"
        _accepted(await self.api.delete(_bank(owner)))


def _bank(owner):
    return f"/v1/default/banks/{quote(owner, safe='', errors='surrogatepass')}"


WAYS = [Native, Tools, Mcp, Hindsight]
