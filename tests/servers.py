"""GAM in a thread of the test process, on a free port."""

import asyncio
import socket
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from urllib.parse import urlsplit

import asyncpg
import httpx
import uvicorn

from app.api.application import create_app
from app.config import Settings
from app.runtime.wiring import running

# A barrier for races: it has rows once a statement waits for a lock that the test holds.
WAITING_FOR_A_LOCK = """
    SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND (
        wait_event_type = 'Lock'
        -- A coordinator sees only that it waits for a worker.
        OR wait_event = 'ClientRead' AND state = 'active'
        AND query_start < now() - '1s'::interval
    )
"""


def settings_for(database_url, **overrides):
    return Settings(_env_file=None, database_url=database_url, **overrides)


def run(coroutine):
    """Run a coroutine to its end, from code that may already be inside an event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


async def sql(url, statement, *arguments):
    connection = await asyncpg.connect(url, statement_cache_size=0)
    try:
        return await connection.fetch(statement, *arguments)
    finally:
        await connection.close()


class Postgres:
    def __init__(self, url):
        self.url = url

    async def on_every_node(self, url, statement):
        return await sql(url, statement)

    def as_superuser(self, url):
        return url

    def release(self, url):
        """The whole server is thrown away at the end."""

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        run(sql(self.url, f"CREATE DATABASE {name}"))
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}"


class Server:
    """`url` is its address, `api` an async client of it, and `gam` its shared objects."""

    def __init__(self, settings):
        self.settings = settings
        self.database_url = settings.database_url.get_secret_value()
        self._thread = ThreadPoolExecutor(1)
        self._listening = Future()

    @cached_property
    def api(self):
        return self.client()

    def client(self):
        # It speaks plain HTTP, and loading certificates would take longer than most tests.
        return httpx.AsyncClient(base_url=self.url, timeout=60, verify=False)

    def __enter__(self):
        self._serving = self._thread.submit(asyncio.run, self._serve())
        self.url = self._listening.result()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._uvicorn.should_exit = True
        self._serving.result()
        self._thread.shutdown()

    async def _serve(self):
        try:
            async with running(self.settings) as self.gam:
                self.app = create_app(self.settings, self.gam)
                config = uvicorn.Config(
                    self.app,
                    log_config=None,
                    access_log=False,
                    timeout_graceful_shutdown=5,
                    timeout_keep_alive=75,
                )
                self._uvicorn = uvicorn.Server(config)
                with socket.socket(proto=socket.IPPROTO_TCP) as listener:
                    listener.bind(("127.0.0.1", 0))
                    listener.listen()
                    self._listening.set_result(f"http://127.0.0.1:{listener.getsockname()[1]}")
                    await self._uvicorn.serve([listener])
        except Exception as error:
            with suppress(Exception):
                self._listening.set_exception(error)
            raise
