"""A `gam serve` process with its database, network and LLM, and the ways to break each."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from app.config import Settings
from app.runtime.postgres import Cluster, private_postgres
from benchmarks.proxy import Proxy
from benchmarks.traffic import scripted_reply
from tests.processes import serving
from tests.scripted_llm import Request, ScriptedLlm

# Short, so that a stall outlasts the LLM's timeout and a dead server's work soon comes back.
_SETTINGS = {
    "GAM_LOG_LEVEL": "info",
    "GAM_LLM__TIMEOUT_SECONDS": "3",
    "GAM_ENRICHMENT__LEASE_SECONDS": "3",
    "GAM_ENRICHMENT__RETRY_SECONDS": "0.5",
}


class Rig:
    """Each fault takes the seconds that it lasts, and returns once it is lifted."""

    def __init__(self, cluster: Cluster, proxy: Proxy, llm: ScriptedLlm) -> None:
        self.database_url = cluster.address.url()
        self.log = ""
        self._cluster = cluster
        self._proxy = proxy
        self._environment = _SETTINGS | llm.env() | {"GAM_DATABASE_URL": proxy.url}
        self._process = ExitStack()
        self._llm_answers = threading.Event()
        self._llm_answers.set()
        llm.chat = self._reply

    async def start_server(self) -> None:
        starting = serving(**self._environment)
        self.server: Any = await asyncio.to_thread(self._process.enter_context, starting)
        self._process.callback(self._end_server)

    async def stop_server(self) -> None:
        await asyncio.to_thread(self._process.close)

    async def kill_server(self, _: float) -> None:
        self.server.kill()
        await self.stop_server()
        await self.start_server()

    async def kill_postgres(self, seconds: float) -> None:
        """With all its processes. GAM's own supervisor starts it again, once the lock is free."""
        lock = self._cluster.lock()
        while not lock.is_locked:
            with suppress(TimeoutError):
                lock.acquire(blocking=False)
            await asyncio.sleep(0.02)
        try:
            postmaster = psutil.Process(self._cluster.pid() or -1)
            for process in [postmaster, *postmaster.children()]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            await asyncio.sleep(seconds)
        finally:
            lock.release()

    async def cut_connections(self, seconds: float) -> None:
        for _ in range(5):
            self._proxy.cut()
            await asyncio.sleep(seconds / 5)

    async def silence_network(self, seconds: float) -> None:
        self._proxy.silence()
        await asyncio.sleep(seconds)
        await self._proxy.restore()

    async def stall_llm(self, seconds: float) -> None:
        self._llm_answers.clear()
        await asyncio.sleep(seconds)
        self._llm_answers.set()

    def _reply(self, request: Request) -> object:
        self._llm_answers.wait(60)
        return scripted_reply(request)

    def _end_server(self) -> None:
        self.server.terminate()
        self.server.wait(90)
        self.log += self.server.log.read_text()


@asynccontextmanager
async def rigged(folder: Path) -> AsyncIterator[Rig]:
    cache_dir = Settings(_env_file=None).cache_dir
    with private_postgres(folder, cache_dir) as url, ScriptedLlm() as llm:
        async with Proxy(url) as proxy:
            rig = Rig(Cluster(folder), proxy, llm)
            try:
                await rig.start_server()
                yield rig
            finally:
                await rig.stop_server()
