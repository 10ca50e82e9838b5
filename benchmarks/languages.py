"""What a token costs to store in each language, against English.

    python -m benchmarks.languages XQUAD

The cost is the CPU time of GAM and PostgreSQL together, for the write alone and with its vectors.
XQuAD has no Japanese, so that text is made up, as is Chinese in which no pair comes twice.
"""

import argparse
import asyncio
import random
import time
from pathlib import Path

import psutil

from app.config import Settings
from app.domain.pages import Page, exchange
from app.runtime.wiring import running
from app.services.memorize import memorize
from app.services.storing.sending import Sending
from app.text.tokens import count_tokens
from benchmarks.datasets import load
from benchmarks.harness import database, print_table

CHARACTERS = 40_000


def made_up(letters, weights=None):
    choose = random.Random(0).choices
    return "".join("".join(choose(letters, weights, k=29)) + "。" for _ in range(CHARACTERS // 30))


def texts(path):
    han = [chr(code) for code in range(0x4E00, 0x9FA6)]
    japanese = [*map(chr, range(0x3041, 0x3094)), *han[::10]]
    return {
        history.name: " ".join(turn["user_message"] for turn in history.turns)[:CHARACTERS]
        for history in load(path)
    } | {
        "made-up Japanese": made_up(japanese, [1 / (rank + 10) for rank in range(len(japanese))]),
        "random Chinese": made_up(han),
    }


async def seconds_to_store(gam, owner, text, *, wait):
    async with gam.database.connection() as db:
        postgres = psutil.Process(await db.fetchval("SELECT pg_backend_pid()")).parent()

    def spent():
        return time.process_time() + sum(sum(one.cpu_times()[:2]) for one in postgres.children())

    before = spent()
    await memorize(gam, [(owner, Sending([Page(messages=exchange(text, ""))]))], wait=wait)
    return spent() - before


async def main(url, path):
    settings = Settings(_env_file=None, database_url=url, enrichment={"wait_seconds": 3_600})
    idle = Settings(_env_file=None, database_url=url, enrichment={"enabled": False})
    stored = texts(path)
    costs = {name: [] for name in stored}
    for chosen, rounds, wait in ((settings, 1, True), (idle, 5, False)):
        async with running(chosen) as gam:
            for name, text in stored.items():
                await seconds_to_store(gam, "warm-up", text[:3_000], wait=wait)
                owners = [f"{name} {wait} {number}" for number in range(rounds)]
                seconds = sum([await seconds_to_store(gam, one, text, wait=wait) for one in owners])
                costs[name].insert(0, 1e6 * seconds / rounds / count_tokens(text))
    print_table(
        ["text", "µs a token to write", "× English", "with vectors", "× English"],
        [
            [
                name,
                *(
                    f"{n:.1f}"
                    for a, b in zip(own, costs["xquad-en"], strict=True)
                    for n in (a, a / b)
                ),
            ]
            for name, own in costs.items()
        ],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("xquad", type=Path, help="see benchmarks.datasets.load")
    options = parser.parse_args()
    with database() as url:
        asyncio.run(main(url, options.xquad))
