"""The Firefox on PATH, driven by WebDriver BiDi. Playwright can drive only a build of its own."""

import asyncio
import itertools
import json
import re
import shutil
from contextlib import asynccontextmanager

from websockets.asyncio.client import connect

from tests.calls import eventually

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
ENTER, ESCAPE = "\ue007", "\ue00c"
_SECONDS = 90


@asynccontextmanager
async def firefox_tab(profile):
    process = await asyncio.create_subprocess_exec(
        *(FIREFOX, "--headless", "--no-remote", "--profile", profile),
        *("--remote-debugging-port", "0"),
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        async with asyncio.timeout(_SECONDS):
            await process.stderr.readuntil(b"WebDriver BiDi listening on ")
            address = re.match(r"\S+", (await process.stderr.readline()).decode())[0]
        async with connect(f"{address}/session", proxy=None, max_size=None) as socket:
            yield await Tab(socket).started()
    finally:
        process.terminate()
        await process.communicate()


class Tab:
    """`faults` holds the scripts' errors."""

    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count()
        self.faults = []

    async def started(self):
        await self.send("session.new", capabilities={})
        await self.send("session.subscribe", events=["log.entryAdded"])
        self.context = (await self.send("browsingContext.create", type="tab"))["context"]
        return self

    async def send(self, method, **params):
        sent = next(self._ids)
        await self._socket.send(json.dumps({"id": sent, "method": method, "params": params}))
        async with asyncio.timeout(_SECONDS):
            while (message := json.loads(await self._socket.recv())).get("id") != sent:
                if message["params"]["level"] == "error":
                    self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    async def goto(self, url):
        await self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    async def reload(self):
        await self.send("browsingContext.reload", context=self.context, wait="complete")

    async def click(self, role, name):
        """Once nothing is loading, as the element might be replaced or moved before the press."""

        async def located():
            if await self._is_loading():
                return []
            locator = {"type": "accessibility", "value": {"role": role, "name": name}}
            found = await self.send(
                "browsingContext.locateNodes", context=self.context, locator=locator
            )
            return not await self._is_loading() and found["nodes"]

        [node, *_] = await eventually(located, _SECONDS)
        origin = {"type": "element", "element": {"sharedId": node["sharedId"]}}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        await self._perform("pointer", [move, *presses])

    async def type(self, text):
        kinds = ("keyDown", "keyUp")
        await self._perform("key", [{"type": kind, "value": key} for key in text for kind in kinds])

    async def text_holding(self, selector, part):
        """The visible text of the elements, once it holds `part`."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        expression = f"{elements}.filter(e => e.checkVisibility()).map(e => e.innerText).join('|')"

        async def shown():
            text = await self._evaluate(expression)
            return part in text and text

        return await eventually(shown, _SECONDS)

    async def _is_loading(self):
        return await self._evaluate("!!document.querySelector('[aria-busy]')")

    async def _evaluate(self, expression):
        target = {"context": self.context}
        answer = await self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=False
        )
        return answer["result"]["value"]

    async def _perform(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        await self.send("input.performActions", context=self.context, actions=[source])
