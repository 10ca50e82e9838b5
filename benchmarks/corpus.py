"""Any number of distinct short turns, made by pairing the sentences of a data set at random."""

import asyncio
import random
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count, islice

import asyncpg

from app.text.splitting import sentences
from benchmarks.datasets import History
from benchmarks.harness import Client, Served

TURNS_PER_CONVERSATION = 20
BATCH_TURNS = 200


class Corpus:
    def __init__(self, histories: Sequence[History], minutes_apart: int = 1) -> None:
        self._gap = timedelta(minutes=minutes_apart)
        messages = (
            turn[side]
            for history in histories
            for turn in history.turns
            for side in ("user_message", "assistant_message")
        )
        pieces = (sentence.strip() for message in messages for sentence in sentences(message))
        self._sentences = [piece for piece in pieces if 30 <= len(piece) <= 300]
        self.questions = [asked.text for history in histories for asked in history.questions]
        random.Random(0).shuffle(self.questions)

    def turns(self, owner: str, total: int, seed: str) -> list[dict[str, str]]:
        """Each is one passage."""
        return list(islice(self._endless(owner, random.Random(seed)), total))

    def question(self, number: int) -> str:
        return self.questions[number % len(self.questions)]

    def asker(self, url: str, owner: str, **fields: object) -> Callable[[int], bytes]:
        """Asks the question of a given number, on a connection of its own."""
        client, body = Client(url), {"owner_id": owner, "max_tokens": 2_000, **fields}
        return lambda number: client.send(
            "POST", "/research", body | {"query": self.question(number)}
        )

    def _endless(self, owner: str, rng: random.Random) -> Iterator[dict[str, str]]:
        for number in count():
            conversation, place = divmod(number, TURNS_PER_CONVERSATION)
            said_at = datetime(2023, 1, 1, tzinfo=UTC) + timedelta(hours=conversation)
            said_at += place * self._gap
            yield {
                "owner_id": owner,
                "user_message": rng.choice(self._sentences),
                "assistant_message": rng.choice(self._sentences),
                "conversation_id": f"talk-{conversation}",
                "timestamp": said_at.isoformat(),
            }


def store(served: Served, turns: Sequence[dict[str, str]]) -> None:
    """Returns once they can be found by meaning."""
    client = Client(served.url)
    for start in range(0, len(turns), BATCH_TURNS):
        client.post("/memorize/batch", {"turns": turns[start : start + BATCH_TURNS]})
    wait_until_embedded(served)


def wait_until_embedded(served: Served) -> None:
    async def drained() -> None:
        db = await asyncpg.connect(served.database_url)
        while await db.fetchval("SELECT true FROM jobs WHERE due_at IS NOT NULL LIMIT 1"):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        await db.close()

    asyncio.run(drained())
