"""Whether ten times the input costs about ten times as much, and what the worst bodies cost.

    python -m benchmarks.scaling [WORD ...]    # only the cases whose names hold one of the words

Time is the processor time of GAM and PostgreSQL, so other load on the machine matters little.
Background work is off. It exits with 1 if a case is past its bound.
"""

import http.client
import json
import random
import sys
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import psutil

from app.config import Limits
from app.domain import limits
from app.runtime.postgres import Cluster
from benchmarks import harness

MAX_RATIO = 15
MEMORY_CAP_MB = 1_024
# Below these, a measurement is mostly noise, so no ratio is taken against less.
FLOOR_MS, FLOOR_MB = 30, 10
BODY_BYTES = Limits().max_body_bytes - 2**12


@dataclass(frozen=True)
class Request:
    path: str
    body: bytes | None = None
    copies: int = 1
    chunked: bool = False


@dataclass
class Cost:
    statuses: Counter[int]
    ms: float = 0
    mb: float = 0
    # The most time that GAM spent on other things while a liveness check waited.
    pause_ms: float = 0


class Meter:
    def __init__(self, served: harness.Served, postgres: psutil.Process) -> None:
        self._served = served
        self._postgres = postgres

    def send(self, request: Request) -> int:
        headers = {"Content-Type": "application/json"}
        body: Any = [request.body] if request.chunked else request.body
        address = urlsplit(self._served.url).netloc
        with closing(http.client.HTTPConnection(address, timeout=900)) as connection:
            connection.request("GET" if body is None else "POST", request.path, body, headers)
            response = connection.getresponse()
            while response.read(2**20):
                pass
            return response.status

    def cost(self, request: Request) -> Cost:
        cost, done = Cost(Counter()), threading.Event()
        resident, spent = self._served.resident_mb(), self._spent_ms()

        def watch_memory() -> None:
            while not done.wait(0.005):
                cost.mb = max(cost.mb, self._served.resident_mb() - resident)

        def watch_loop() -> None:
            client = harness.Client(self._served.url)
            while not done.wait(0.1):
                before = _cpu_ms(self._served.process)
                client.get("/health/live")
                cost.pause_ms = max(cost.pause_ms, _cpu_ms(self._served.process) - before)

        with ThreadPoolExecutor(request.copies + 2) as threads:
            watchers = [threads.submit(watch_memory), threads.submit(watch_loop)]
            try:
                cost.statuses.update(threads.map(self.send, [request] * request.copies))
            finally:
                done.set()
        for watcher in watchers:
            watcher.result()
        cost.ms = self._spent_ms() - spent
        return cost

    def _spent_ms(self) -> float:
        processes = [self._served.process, self._postgres, *self._postgres.children()]
        return sum(map(_cpu_ms, processes))


def _cpu_ms(process: psutil.Process) -> float:
    """With that of its children that have ended."""
    with suppress(psutil.NoSuchProcess):
        return 1000 * sum(process.cpu_times()[:4])
    return 0


def drawn(alphabet: str, size: int) -> str:
    return "".join(random.Random(size).choices(alphabet, k=size))


def prose(size: int, seed: int = 0) -> str:
    draw = random.Random(seed)
    words = (f"w{int(draw.paretovariate(0.3)) % 50_000}" for _ in range(size // 3))
    return "".join(word + (". " if draw.random() < 0.1 else " ") for word in words)[:size]


TEXTS: dict[str, Callable[[int], str]] = {
    "prose": prose,
    "no spaces": partial(drawn, "abcdefghijklmnopqrstuvwxyz"),
    "all spaces": lambda size: f"a{' ' * (size - 2)}b",
    "CJK": partial(drawn, "".join(map(chr, range(0x4E00, 0x5600)))),
    "one character": lambda size: "a" * size,
}


def post(path: str, **fields: object) -> Request:
    return Request(path, json.dumps(fields, ensure_ascii=False).encode())


def turn(**fields: object) -> dict[str, object]:
    return {"owner_id": uuid.uuid4().hex, "user_message": "hello", **fields}


def export_of(owner_id: str, count: int, fields: Callable[[int], dict[str, object]]) -> Request:
    times = {"created_at": "2025-01-01", "stored_at": "2025-01-01"}
    lines = [
        {"format": "gam", "version": 1, "owner_id": owner_id},
        *(
            {"type": "page", "page_id": uuid.uuid4().hex, **times, **fields(n)}
            for n in range(count)
        ),
        {"type": "end", "pages": count},
    ]
    return Request("/import", "\n".join(map(json.dumps, lines)).encode())


def said(number: int) -> dict[str, object]:
    return {"user_message": prose(200, number)}


def abstracted(number: int) -> dict[str, object]:
    return said(number) | {"abstract": {"summary": prose(100, -number), "headers": ["a header"]}}


def growing() -> Iterator[tuple[str, int, Callable[[int], Request]]]:
    """Each case's name, its larger size, and its request. Some read what the one before wrote."""
    for kind, text in TEXTS.items():
        yield (
            f"memorize characters: {kind}",
            500_000,
            lambda n, text=text: post("/memorize", **turn(owner_id=text(9), user_message=text(n))),
        )
        yield (
            f"research characters: {kind}",
            limits.MAX_QUERY_CHARS,
            lambda n, text=text: post("/research", owner_id=text(9), query=text(n)),
        )
    yield (
        "batch turns",
        limits.MAX_BATCH_TURNS,
        lambda n: post("/memorize/batch", turns=[turn(owner_id="b", **said(k)) for k in range(n)]),
    )
    yield (
        "metadata values",
        limits.MAX_JSON_VALUES - 10,
        lambda n: post("/memorize", **turn(metadata=dict.fromkeys(map(str, range(n)), "x"))),
    )
    yield "import pages", 5_000, lambda n: export_of(f"p{n}", n, said)
    yield "export pages", 5_000, lambda n: Request(f"/export?owner_id=p{n}")
    yield "forget pages", 5_000, lambda n: post("/forget", owner_id=f"p{n}", before="2026-01-01")
    yield "import pages with abstracts", 5_000, lambda n: export_of(f"a{n}", n, abstracted)


def worst() -> Iterator[tuple[str, Callable[[], Request]]]:
    """Each is about as big as a body may be."""

    def tiny() -> str:
        return json.dumps(turn(metadata={"a": [[]] * (BODY_BYTES // 4)}))

    def word() -> Request:
        return post("/memorize", **turn(user_message="a" * BODY_BYTES))

    def full(text: Callable[[int], str]) -> Request:
        message = text(limits.MAX_MESSAGE_CHARS)
        turns = [turn(owner_id="full", user_message=message)]
        return post("/memorize/batch", turns=turns * (BODY_BYTES // len(message.encode())))

    def heavy(_: int) -> dict[str, object]:
        return {"user_message": "hello", "metadata": {"filler": "x" * 2**19}}

    def unknown() -> Request:
        return post("/memorize", **dict.fromkeys(map(str, range(limits.MAX_JSON_VALUES - 10))))

    yield "tiny values", lambda: Request("/memorize", tiny().encode())
    yield "tiny values, chunked", lambda: Request("/memorize", tiny().encode(), chunked=True)
    yield (
        "tiny values in a string",
        lambda: post("/tools/execute", name="memorize", arguments=tiny()),
    )
    yield "unknown fields", unknown
    yield "one word, as a message", word
    yield (
        "one word, as metadata",
        lambda: post("/memorize", **turn(metadata={"a": "a" * BODY_BYTES})),
    )
    yield "256 bodies at once", lambda: Request("/memorize", word().body, copies=256)
    yield "a full batch of prose", lambda: full(prose)
    yield "a full batch of CJK", lambda: full(TEXTS["CJK"])
    yield "import 1,000 heavy pages", lambda: export_of("heavy", 1_000, heavy)
    yield "export 1,000 heavy pages", lambda: Request("/export?owner_id=heavy")
    yield "list 1,000 heavy pages", lambda: Request("/pages?owner_id=heavy&limit=1000")


def growth_rows(meter: Meter, wanted: Callable[[str], bool]) -> Iterator[list[object]]:
    for name, size, request in growing():
        if wanted(name):
            small, large = meter.cost(request(size // 10)), meter.cost(request(size))
            time, memory = large.ms / max(small.ms, FLOOR_MS), large.mb / max(small.mb, FLOOR_MB)
            answered = set(small.statuses + large.statuses) == {200}
            figures = (f"{large.ms:.0f}", f"{time:.1f}", f"{large.mb:.0f}", f"{memory:.1f}")
            yield [name, f"{size:,}", *figures, _verdict(answered, max(time, memory) <= MAX_RATIO)]


def worst_rows(meter: Meter, wanted: Callable[[str], bool]) -> Iterator[list[object]]:
    for name, request in worst():
        if wanted(name):
            cost = meter.cost(request())
            figures = (f"{figure:.0f}" for figure in (cost.ms, cost.mb, cost.pause_ms))
            statuses = ", ".join(map(str, sorted(cost.statuses)))
            yield [
                name,
                statuses,
                *figures,
                _verdict(max(cost.statuses) < 500, cost.mb < MEMORY_CAP_MB),
            ]


def _verdict(answered: bool, within: bool) -> str:
    return "FAILED" if not answered else "ok" if within else "PAST"


def main(words: list[str]) -> bool:
    def wanted(name: str) -> bool:
        return not words or any(word in name for word in words)

    with (
        TemporaryDirectory() as data,
        harness.database(Path(data)) as url,
        # Freed memory goes back to the system, or one case's peak would hide the next one's.
        harness.gam(url, GAM_ENRICHMENT__ENABLED="false", MALLOC_TRIM_THRESHOLD_="131072") as gam,
    ):
        if sys.platform == "linux":
            # Twice the bound, so that a case which is past it can still be measured.
            cap = gam.process.memory_info().data + 2 * MEMORY_CAP_MB * 2**20
            gam.process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        meter = Meter(gam, psutil.Process(Cluster(Path(data)).pid()))
        meter.send(post("/memorize", **turn(owner_id="warm")))
        meter.send(post("/research", owner_id="warm", query="hello yesterday"))
        growth = list(growth_rows(meter, wanted))
        harness.print_table(["input", "size", "ms", "× a tenth", "MB", "× a tenth", ""], growth)
        bodies = list(worst_rows(meter, wanted))
        harness.print_table(["request", "status", "ms", "MB", "longest pause, ms", ""], bodies)
    return all(row[-1] == "ok" for row in growth + bodies)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
