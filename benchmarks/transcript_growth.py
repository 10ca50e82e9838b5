"""What it costs to send a whole transcript again for one new turn.

python -m benchmarks.transcript_growth [--turns 200] [--rounds 40]

Each call is a synchronous retain that adds one turn, so it includes the wait for its vectors.
The calls take turns, and are set beside sending that turn alone.
"""

import argparse
import random
import time
from collections.abc import Callable

from benchmarks import harness

WARM_UP = 5
WORDS = (  # noqa: SIM905
    "boat cat garden train letter winter sister museum coffee river piano market bridge doctor"
    " paint visit repair borrow cook plan miss find green quiet early heavy new small the a my"
).split()


def sentence(chance: random.Random, words: int = 20) -> str:
    return " ".join(chance.choices(WORDS, k=words)).capitalize() + "."


def turn(chance: random.Random) -> str:
    return f"[user]\n{sentence(chance)}\n\n[assistant]\n{sentence(chance, 60)}"


def retain(client: harness.Client, bank: str, turns: list[str], document_id: str | None) -> None:
    item = {"content": "\n\n".join(turns), "document_id": document_id}
    client.post(f"/v1/default/banks/{bank}/memories", {"items": [item]})


def growing(
    client: harness.Client, bank: str, turns: list[str], start: int, document_id: str | None
) -> Callable[[int], None]:
    retain(client, bank, turns[:start], document_id)
    return lambda number: retain(client, bank, turns[: start + number + 1], document_id)


def page_counts(client: harness.Client) -> dict[str, int]:
    return {owner["owner_id"]: owner["page_count"] for owner in client.get("/owners")["owners"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    start, added = options.turns, WARM_UP + options.rounds
    chance = random.Random(0)
    turns = [turn(chance) for _ in range(start + added)]

    with harness.gam(GAM_ENRICHMENT__WAIT_SECONDS="300") as served:
        client = harness.Client(served.url)
        alone, whole = "the new turn alone", f"{start} turns for the first time"
        started = time.perf_counter()
        unnamed = growing(client, "unnamed", turns, start, None)
        first_ms = (time.perf_counter() - started) * 1000
        calls: dict[str, Callable[[int], object]] = {
            alone: lambda number: retain(client, "alone", [turns[start + number]], None),
            f"after {start} turns, no document_id": unnamed,
            f"after {start} turns, as a document": growing(client, "named", turns, start, "chat"),
        }
        times = harness.interleaved(calls, options.rounds, WARM_UP) | {whole: first_ms}
        if page_counts(client) != {"alone": added, "named": len(turns), "unnamed": len(turns)}:
            raise SystemExit("a turn was not stored exactly once")

    harness.print_table(
        ["sent", "ms", "against the turn alone"],
        [[name, f"{ms:.1f}", f"{ms / times[alone]:.2f}"] for name, ms in times.items()],
    )


if __name__ == "__main__":
    main()
