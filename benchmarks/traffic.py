"""Clients that write, delete and read over every protocol, and keep a ledger of the answers."""

import asyncio
import json
import random
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

import httpx

from benchmarks.ledger import Ledger, Write
from tests.api.talk import SMALL_TALK, filler
from tests.scripted_llm import Request

OWNERS = [f"owner-{number}" for number in range(8)]
# Past this, a request counts as hung.
TIMEOUT_SECONDS = 60


def scripted_reply(request: Request) -> dict[str, Any]:
    """For the scripted LLM: an abstract, or a plan that asks for nothing more."""
    if request.title == "abstract":
        return {"summary": f"About: {json.loads(request.user)['turn']['user']}", "headers": ["a"]}
    return {"findings": [], "searches": [], "page_ids": [], "enough": True, "missing": ""}


class Traffic:
    """Set `url` again when the server moves. `outcomes` counts statuses and broken connections."""

    def __init__(self, url: str, seed: int) -> None:
        self.url = url
        self.ledger = Ledger()
        self.outcomes: Counter[int | str] = Counter()
        self._random = random.Random(seed)
        self._stopping = False
        # A connection is given up before the server would close it, which a request could meet.
        limits = httpx.Limits(max_keepalive_connections=100, keepalive_expiry=1)
        self._http = httpx.AsyncClient(timeout=TIMEOUT_SECONDS, limits=limits)

    @asynccontextmanager
    async def running(self, roles: Sequence[str], pause: float) -> AsyncIterator[None]:
        """One client for each of `write`, `delete` and `read`. Each ends its step at the end."""

        async def client(role: str) -> None:
            while not self._stopping:
                await getattr(self, f"_{role}")()
                await asyncio.sleep(self._random.uniform(0, 2 * pause))

        async with self._http, asyncio.TaskGroup() as clients:
            for role in roles:
                clients.create_task(client(role))
            yield
            self._stopping = True

    async def _write(self) -> None:
        way = self._random.choice(["keyed", "plain", "batch", "tool", "mcp", "retain"])
        size = self._random.randint(2, 4) if way in ("batch", "retain") else 1
        write = self.ledger.open(self._random.choice(OWNERS), size)
        turns = [self._turn(write, mark) for mark in write.marks]
        # Only a request with a key or an operation id is safe to send again.
        match way:
            case "keyed":
                keyed = turns[0] | {"idempotency_key": write.conversation}
                answer = await self._insist("/memorize", keyed)
                write.page_ids = [answer.json()["page_id"]]
            case "plain":
                answer = await self._send("/memorize", turns[0])
            case "batch":
                answer = await self._send("/memorize/batch", {"turns": turns})
                write.page_ids = answer.json()["page_ids"] if answer else None
            case "tool":
                answer = await self._send("/v1/tools/memorize", turns[0])
            case "mcp":
                answer = await self._mcp("gam_memorize", turns[0])
            case _:
                answer = await self._retain(write, turns)
        if answer:
            write.state = "stored"

    async def _delete(self) -> None:
        if (write := self._pick()) and write.state == "stored":
            write.state = "doomed"
            form = {"page_ids": write.page_ids} if write.page_ids else {}
            form = form or {"conversation_id": write.conversation}
            await self._insist("/forget", {"owner_id": write.owner, **form})
            write.state = "deleted"

    async def _read(self) -> None:
        if not (write := self._pick()):
            return
        state, query = write.state, write.marks[0]
        question = {"owner_id": write.owner, "query": query, "budget": "mid"}
        match self._random.choice(["low", "mid", "high", "tool", "mcp", "recall", "pages"]):
            case "tool":
                answer = await self._send("/v1/tools/research", question)
            case "mcp":
                answer = await self._mcp("gam_research", question)
            case "recall" if state in ("stored", "deleted"):
                path = f"/v1/default/banks/{write.owner}/memories/recall"
                answer = await self._send(path, {"query": query})
            case "recall" | "pages":
                path = f"/pages?owner_id={write.owner}&conversation_id={write.conversation}"
                answer = await self._send(path)
            case budget:
                answer = await self._send("/research", question | {"budget": budget})
        if answer:
            self.ledger.check_answer(write, state, answer.text.replace("\\n", " "))

    def _pick(self) -> Write | None:
        """Mostly a recent one, whose background work may still be under way."""
        writes = self.ledger.writes[-20 if self._random.random() < 0.7 else 0 :]
        return self._random.choice(writes) if writes else None

    def _turn(self, write: Write, mark: str) -> dict[str, Any]:
        said, reply = self._random.choice(SMALL_TALK)
        if self._random.random() < 0.05:
            reply = filler(2_000, self._random.randrange(1_000))
        return {
            "owner_id": write.owner,
            "conversation_id": write.conversation,
            "user_message": f"{said}, see {mark}",
            "assistant_message": reply,
        }

    async def _retain(self, write: Write, turns: list[dict[str, Any]]) -> httpx.Response:
        lines = (f"User: {t['user_message']}\nAssistant: {t['assistant_message']}" for t in turns)
        item = {"content": "\n".join(lines), "document_id": write.conversation}
        body = {"items": [item], "async": True, "operation_id": write.conversation}
        return await self._insist(f"/v1/default/banks/{write.owner}/memories", body)

    async def _mcp(self, name: str, arguments: dict[str, Any]) -> httpx.Response | None:
        params = {"name": name, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        answer = await self._send("/mcp", message)
        if answer and answer.json()["result"]["isError"]:
            self.outcomes["MCP error"] += 1
            return None
        return answer

    async def _insist(self, path: str, body: object) -> httpx.Response:
        async with asyncio.timeout(5 * TIMEOUT_SECONDS):
            while not (answer := await self._send(path, body)):  # noqa: ASYNC110
                await asyncio.sleep(0.3)
        return answer

    async def _send(self, path: str, body: object = None) -> httpx.Response | None:
        """None unless the answer is a 200."""
        method, headers = "GET" if body is None else "POST", {"Accept": "application/json"}
        try:
            answer = await self._http.request(method, self.url + path, json=body, headers=headers)
        except httpx.TimeoutException:
            self.ledger.problems.append(f"no answer in {TIMEOUT_SECONDS} seconds: {path}")
            return None
        except httpx.TransportError:
            self.outcomes["no connection"] += 1
            return None
        self.outcomes[answer.status_code] += 1
        if answer.status_code not in (200, 503):
            self.ledger.problems.append(f"{answer.status_code} from {path}: {answer.text:.200}")
        return answer if answer.status_code == 200 else None

    async def check_pages(self) -> None:
        """Hold every owner's export against the ledger."""
        messages = []
        async with httpx.AsyncClient(base_url=self.url, timeout=TIMEOUT_SECONDS) as http:
            for owner in OWNERS:
                export = (await http.get("/export", params={"owner_id": owner})).raise_for_status()
                self.ledger.check_owner(owner, export.text)
                lines = map(json.loads, export.content.splitlines())
                messages += [line["user_message"] for line in lines if line.get("type") == "page"]
        self.ledger.check_pages(messages)
