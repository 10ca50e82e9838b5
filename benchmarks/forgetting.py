"""Forgetting beside storing the same pages, and another owner's wait meanwhile.

    python -m benchmarks.forgetting locomo10.json

Each load runs at its usual size and at ten times that, on a new database and on an analysed one.
Storing is timed until it is acknowledged, so the vectors of what is forgotten are mostly pending.
"""

import argparse
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile
from pathlib import Path

from benchmarks import harness
from benchmarks.corpus import BATCH_TURNS, Corpus
from benchmarks.datasets import load
from benchmarks.harness import Client, percentile_95, print_table, timed_ms
from tests.servers import run, sql


def chinese(characters, seed=0):
    rng = random.Random(seed)
    return "".join(
        "。" if n % 20 == 19 else chr(0x4E00 + int(rng.paretovariate(0.4)) % 3_000)
        for n in range(characters)
    )


def loads(corpus, scale):
    turns = corpus.turns("", 1_500 * scale, "many")
    english = " ".join(turn["user_message"] for turn in turns)[: 20_000 * scale]
    return {
        f"{len(turns):,} English turns": turns,
        f"{150 * scale:,} Chinese turns": [
            {"user_message": chinese(60, n)} for n in range(150 * scale)
        ],
        f"one English page of {len(english):,} characters": [{"user_message": english}],
        f"one Chinese page of {20_000 * scale:,}": [{"user_message": chinese(20_000 * scale)}],
    }


def measure(gam, turns, before_forgetting):
    client = Client(gam.url)

    def store():
        for start in range(0, len(turns), BATCH_TURNS):
            batch = [turn | {"owner_id": "big"} for turn in turns[start : start + BATCH_TURNS]]
            client.post("/memorize/batch", {"turns": batch})

    stored = timed_ms(store)
    run(sql(gam.database_url, before_forgetting))
    return stored, timed_ms(client.post, "/forget", {"owner_id": "big", "before": "9000-01-01"})


def others_wait(corpus, gam, turns):
    client = Client(gam.url)
    own = corpus.turns("other", 1_000, "other")

    def write(number):
        return timed_ms(client.post, "/memorize", own[number % len(own)] | {"wait": True})

    idle = percentile_95([write(number) for number in range(40)])
    with ThreadPoolExecutor(1) as thread:
        work = thread.submit(measure, gam, turns, "SELECT")
        busy = [write(n) for n in takewhile(lambda n: n < 5 or not work.done(), count())]
    return percentile_95(busy) / idle


def main(path):
    corpus = Corpus(load(path))
    small, large = loads(corpus, 1), loads(corpus, 10)
    ratios = {name: [] for name in [*small, *large]}
    with harness.gam() as gam:
        for table in ("pages", "passages", "postings", "vectors", "token_vectors", "jobs"):
            run(sql(gam.database_url, f"ALTER TABLE {table} SET (autovacuum_enabled = off)"))
        for statement in ("SELECT", "ANALYZE"):
            for name, turns in (small | large).items():
                stored, forgot = measure(gam, turns, statement)
                ratios[name].append(f"{forgot / stored:.2f}")
        waits = {name: f"{others_wait(corpus, gam, turns):.1f}" for name, turns in large.items()}
    header = ["forgetting, to storing", "new", "analysed", "another's p95 wait, to idle"]
    print_table(header, [[name, *row, waits.get(name, "")] for name, row in ratios.items()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a LoCoMo file or a BEAM folder")
    main(parser.parse_args().data)
