import asyncio
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import asyncpg

from app.config import Settings

CACHE = Settings().cache_dir
ROOT = Path(__file__).parents[3]

# Stays until its input closes. Like a draining server, it outlasts Ctrl-C.
USER = """
import signal, sys
from pathlib import Path
from app.runtime.postgres import private_postgres

signal.signal(signal.SIGINT, lambda *_: None)
with private_postgres(Path(sys.argv[1]), Path(sys.argv[2])) as url:
    print(url, flush=True)
    sys.stdin.read()
"""


def ask(url, query, *arguments):
    async def fetch():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetchval(query, *arguments)
        finally:
            await connection.close()

    # In a thread, since asyncio.run would unset the loop that the async tests share.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, fetch()).result()


def ask_patiently(url, query):
    deadline = time.monotonic() + 60
    while True:
        try:
            return ask(url, query)
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


@contextmanager
def other_process(data_dir, prefix=(), env=None):
    with subprocess.Popen(
        [*prefix, sys.executable, "-c", USER, data_dir, CACHE],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=ROOT,
        env=env,
        start_new_session=True,
    ) as process:
        yield process


def url_of(process):
    url = process.stdout.readline().strip()
    assert url, "the process ended before PostgreSQL started"
    return url
