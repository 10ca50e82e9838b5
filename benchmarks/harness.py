"""What the benchmarks share: servers of their own, a lean client, and fair timing."""

import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil

from app.config import Settings
from app.runtime.postgres import private_postgres

ROOT = Path(__file__).parent.parent


class Client:
    """One kept-alive connection. It adds less to a timing than httpx would."""

    def __init__(self, url: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=600)
        self._used = time.monotonic()

    def send(self, method: str, path: str, body: Any = None) -> bytes:
        # The server hangs up on an idle connection.
        if time.monotonic() - self._used > 2:
            self._connection.close()
        content = None if body is None else json.dumps(body).encode()
        self._connection.request(method, path, content, {"Content-Type": "application/json"})
        response = self._connection.getresponse()
        answer = response.read()
        self._used = time.monotonic()
        if response.status != 200:
            raise SystemExit(f"{path} answered {response.status}: {answer[:300]!r}")
        return answer

    def post(self, path: str, body: Any) -> Any:
        return json.loads(self.send("POST", path, body))

    def get(self, path: str) -> Any:
        return json.loads(self.send("GET", path))


@dataclass(frozen=True)
class Served:
    url: str
    database_url: str
    process: psutil.Process

    def resident_mb(self) -> float:
        return self.process.memory_info().rss / 2**20


@contextmanager
def database(data_dir: Path | None = None) -> Iterator[str]:
    """The URL of a private PostgreSQL, thrown away afterwards unless its folder is given."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        private_postgres(data_dir or Path(scratch), Settings(_env_file=None).cache_dir) as url,
    ):
        yield url


@contextmanager
def gam(database_url: str | None = None, **environment: str) -> Iterator[Served]:
    """`gam serve` with default settings but for these variables, by default on a new database."""
    if database_url is None:
        with database() as url, gam(url, **environment) as served:
            yield served
        return
    with serve(["app", "serve"], database_url, environment) as served:
        yield served


@contextmanager
def serve(
    module: Sequence[str], database_url: str, environment: Mapping[str, str]
) -> Iterator[Served]:
    """Run a module that takes `--port` and answers `/health`, away from the user's settings."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    inherited = {k: v for k, v in os.environ.items() if k[:4] != "GAM_" or k == "GAM_CACHE_DIR"}
    own = {"GAM_DATABASE_URL": database_url, "GAM_LOG_LEVEL": "warning", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", *module, "--port", str(port)]
    with (
        tempfile.TemporaryDirectory() as empty,
        subprocess.Popen(command, env={**inherited, **own, **environment}, cwd=empty) as process,
    ):
        try:
            url = f"http://127.0.0.1:{port}"
            while not _answers(url):
                if process.poll() is not None:
                    raise SystemExit(f"{module[0]} did not start")
                time.sleep(0.2)
            yield Served(url, database_url, psutil.Process(process.pid))
        finally:
            process.terminate()


def _answers(url: str) -> bool:
    with suppress(OSError):
        return bool(Client(url).get("/health"))
    return False


def timed_ms(call: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - started) * 1000


def interleaved(
    calls: Mapping[str, Callable[[int], object]], rounds: int, warm_up: int = 20
) -> dict[str, float]:
    """Each call's median milliseconds. They take turns, so a slow spell is shared by all.

    A call is given the number of the round.
    """
    times: dict[str, list[float]] = {name: [] for name in calls}
    names = list(calls)
    for number in range(warm_up + rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            times[name].append(timed_ms(calls[name], number))
    return {name: statistics.median(taken[warm_up:]) for name, taken in times.items()}


def percentile_95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20)[-1]


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
