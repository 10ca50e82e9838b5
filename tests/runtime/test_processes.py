"""`gam serve --workers` and `gam worker`, as real processes."""

import asyncio
import json
import os
import re
import signal
import subprocess
from contextlib import asynccontextmanager, closing, suppress

import httpx
import psutil
import pytest

from app.runtime.postgres import Cluster
from tests.calls import eventually, memorize, pages
from tests.operations.support import total
from tests.processes import GAM, gam


class Process:
    """In a process group of its own, as under a terminal."""

    def __init__(self, folder, arguments, environment):
        self._log = folder / "log"
        with self._log.open("w") as output:
            self.popen = subprocess.Popen(
                [*GAM, *arguments, "--port", "0"],
                env=os.environ | {"GAM_DATA_DIR": str(folder)} | environment,
                cwd=folder,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def workers(self):
        children = psutil.Process(self.popen.pid).children()
        return [child for child in children if "spawn_main" in " ".join(child.cmdline())]

    async def says(self, pattern):
        async def said():
            alive = self.popen.poll() is None
            match = re.search(pattern, self.log)
            assert match or alive, self.log
            return match

        return await eventually(said, 120)

    def signal_group(self, number):
        os.killpg(self.popen.pid, number)

    async def ends_cleanly(self):
        assert await asyncio.to_thread(self.popen.wait, 60) == 0, self.log
        assert not re.search('Traceback|ERROR|"error"', self.log), self.log


@asynccontextmanager
async def running(folder, *arguments, **environment):
    process = Process(folder, arguments, environment)
    try:
        url = (await process.says(r"ready at (http://[\d.:]+)"))[1]
        # A new connection each time, so that requests reach every worker.
        async with httpx.AsyncClient(
            base_url=url, timeout=60, headers={"Connection": "close"}
        ) as api:
            yield process, api
    finally:
        with suppress(ProcessLookupError):
            process.signal_group(signal.SIGTERM)
        await asyncio.to_thread(process.popen.wait, 90)


@asynccontextmanager
async def half_sent(api):
    """A request that the server has begun. Gives a function that sends its body and is answered."""
    body = json.dumps({"owner_id": "ann", "user_message": "last words"}).encode()
    reader, writer = await asyncio.open_connection(api.base_url.host, api.base_url.port)

    async def finish():
        writer.write(body)
        answer = await asyncio.wait_for(reader.read(), 60)
        assert answer.startswith(b"HTTP/1.1 200 "), answer
        return json.loads(answer.partition(b"\r\n\r\n")[2])

    with closing(writer):
        writer.write(
            b"POST /memorize HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Connection: close\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
        )
        # Sent once the app asks for the body.
        interim = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 60)
        assert interim.startswith(b"HTTP/1.1 100 "), interim
        yield finish


async def test_workers_on_the_private_database(tmp_path):
    environment = {"GAM_LOG_FORMAT": "json"}
    async with running(tmp_path, "serve", "--workers", "2", **environment) as (process, api):
        first, second = process.workers
        for paused, text in [(first, "one"), (second, "two")]:
            paused.suspend()
            await memorize(api, "ann", text, wait=False)
            await api.get("/health")
            paused.resume()

        first.kill()
        await process.says(f"worker {first.pid} ended")
        second.suspend()
        # Only the replacement can answer, and it knows what the others counted.
        text = (await api.get("/metrics")).text
        second.resume()
        assert total(text, "gam_request_duration_seconds_count", route="/memorize") == 2
        assert len(workers := process.workers) == 2

        async with half_sent(api) as finish:
            process.popen.terminate()
            await process.says("finishing the requests")
            # Time enough for a server that would not wait to leave.
            await asyncio.sleep(0.5)
            assert (await finish())["created"]
        await process.ends_cleanly()
    assert not any(worker.is_running() for worker in workers)
    assert Cluster(tmp_path).pid() is None
    lines = [json.loads(line) for line in process.log.splitlines()]
    assert len({line["pid"] for line in lines if line.get("route") == "/memorize"}) >= 2


@pytest.mark.parametrize("workers", ["1", "2"])
async def test_ctrl_c_waits_for_requests_until_it_comes_again(tmp_path, workers):
    async with (
        running(tmp_path, "serve", "--workers", workers) as (process, api),
        half_sent(api) as finish,
        half_sent(api),
    ):
        process.signal_group(signal.SIGINT)
        await process.says("finishing the requests")
        assert (await finish())["created"]
        assert process.popen.poll() is None
        process.signal_group(signal.SIGINT)
        await process.ends_cleanly()
    assert Cluster(tmp_path).pid() is None


async def test_workers_leave_with_a_killed_parent(tmp_path, database_url):
    environment = {"GAM_DATABASE_URL": database_url, "TMPDIR": str(tmp_path)}
    async with running(tmp_path, "serve", "--workers", "2", **environment) as (process, api):
        process.popen.kill()

        async def port_is_free():
            try:
                await api.get("/health/live")
            except httpx.TransportError as error:
                return isinstance(error, httpx.ConnectError)

        await eventually(port_is_free)


def test_a_setting_that_only_workers_find_bad_is_one_line(server):
    environment = {"GAM_DATABASE_URL": server.database_url, "GAM_EMBEDDING__DIMENSIONS": "7"}
    done = gam("serve", "--workers", 2, "--port", 0, **environment)

    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert "GAM_EMBEDDING__DIMENSIONS" in line


async def test_a_worker_does_what_servers_leave(start, tmp_path):
    server = start(enrichment={"enabled": False})
    await memorize(server.api, "ann", "I keep bees.", wait=False)

    async def enriched():
        return (await pages(server.api, "ann"))[0]["enrichment"] == "done"

    assert not await enriched()
    environment = {"GAM_DATABASE_URL": server.database_url, "GAM_ENRICHMENT__ENABLED": "false"}
    async with running(tmp_path, "worker", **environment) as (process, api):
        await eventually(enriched)
        assert total((await api.get("/metrics")).text, "gam_database_up") == 1
        assert (await api.get("/owners")).status_code == 404
        process.signal_group(signal.SIGINT)
        await process.ends_cleanly()
