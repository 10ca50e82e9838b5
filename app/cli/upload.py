"""Sending a stream of turns to `/memorize/batch`."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import httpx
import orjson

from app.cli.patience import patiently
from app.transcripts.files.history import History

BATCH_TURNS = 200
BATCH_BYTES = 1 << 20
# Just under the server's default limit on a request.
MAX_TURN_BYTES = 31 << 20
_JSON = {"Content-Type": "application/json"}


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
        body = b'{"turns":[' + b",".join(batch) + b"]}"
        answer = patiently(
            client, lambda: client.post("/memorize/batch", content=body, headers=_JSON)
        ).json()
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
