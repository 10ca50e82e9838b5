"""Sending a stream of turns to `/memorize/batch`."""

import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import httpx
import orjson

from app.domain.errors import GamError
from app.transcripts.files.history import History

BATCH_TURNS = 200
BATCH_BYTES = 1 << 20
# Just under the server's default limit on a request.
MAX_TURN_BYTES = 31 << 20
_PATIENCE_SECONDS = 120


@dataclass
class Counts:
    sent: int = 0
    created: int = 0
    forgotten: int = 0
    # What the server could not do for these turns.
    notices: set[str] = field(default_factory=set)

    @property
    def existing(self) -> int:
        return self.sent - self.created - self.forgotten


def batches(history: History, shared: Mapping[str, Any]) -> Iterator[list[bytes]]:
    """Each turn as JSON with the shared fields, in groups that make one request."""
    batch: list[bytes] = []
    size = 0
    for turn in history:
        body = orjson.dumps({**shared, **turn.body()})
        if len(body) > MAX_TURN_BYTES:
            history.skipped.problems.append(f"{turn.describe()} is over {MAX_TURN_BYTES >> 20} MiB")
            continue
        if batch and (len(batch) == BATCH_TURNS or size + len(body) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(body)
        size += len(body)
    if batch:
        yield batch


def send(client: httpx.Client, groups: Iterator[list[bytes]], counts: Counts) -> None:
    """The next batch is read while one is stored. Only one is in flight, so order is kept."""

    def store(batch: list[bytes]) -> None:
        answer = patiently(client, "/memorize/batch", b'{"turns":[' + b",".join(batch) + b"]}")
        counts.notices.update(answer.get("degraded", ()))
        counts.created += answer["created"]
        counts.forgotten += sum(not one["page_ids"] for one in answer["pages"])
        counts.sent += len(batch)

    with ThreadPoolExecutor(1) as sender:
        in_flight: Future[None] | None = None
        for batch in groups:
            if in_flight:
                in_flight.result()
            in_flight = sender.submit(store, batch)
        if in_flight:
            in_flight.result()


def patiently(client: httpx.Client, path: str, body: bytes) -> Any:
    """Post what is safe to send twice, again and again while the server says that it is busy."""
    if _raise_if_busy not in client.event_hooks["response"]:
        client.event_hooks["response"].insert(0, _raise_if_busy)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    headers = {"Content-Type": "application/json"}
    while True:
        try:
            return client.post(path, content=body, headers=headers).json()
        except httpx.HTTPStatusError as busy:
            wait = int(busy.response.headers["retry-after"])
            if time.monotonic() + wait > deadline:
                raise GamError(f"The server keeps answering {busy.response.status_code}.") from None
            time.sleep(wait)


def _raise_if_busy(response: httpx.Response) -> None:
    if response.status_code in (429, 503) and response.headers.get("retry-after", "").isdecimal():
        response.raise_for_status()
