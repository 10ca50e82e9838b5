"""Reads, writes and bulk loads, as ratios to the least that a pgvector app does.

python -m benchmarks.speed locomo10.json [--only reads writes]
"""

import argparse
import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import count, takewhile
from pathlib import Path
from uuid import uuid4

from app.config import Settings
from app.providers.local import DEFAULT_MODEL, LocalEncoder
from benchmarks import harness
from benchmarks.corpus import TURNS_PER_CONVERSATION, Corpus, store, wait_until_embedded
from benchmarks.datasets import load
from benchmarks.harness import Client, interleaved, percentile_95, print_table, timed_ms

PASSAGES = 1_000
BULK_TURNS = 1_900
ROUNDS = 300
THROUGHPUT_SECONDS = 4
# An adapter's chat has up to so many turns before its question.
CHAT_TURNS = 4
PARTS = ("reads", "owners", "writes", "bulk", "busy", "throughput")


def text_of(turn):
    return f"{turn['user_message']}\n{turn['assistant_message']}"


def messages_of(turn):
    return [{"role": role, "content": turn[f"{role}_message"]} for role in ("user", "assistant")]


def as_adapters_write(turn):
    labels = {name: turn[name] for name in ("owner_id", "conversation_id", "timestamp")}
    return labels | {"messages": messages_of(turn), "idempotency_key": str(uuid4())}


def as_adapters_ask(corpus, gam, turns):
    """With the profile, and the chat so far, whose turns are stored."""
    client, chats = Client(gam.url), len(turns) // TURNS_PER_CONVERSATION
    now = datetime.fromisoformat(turns[-1]["timestamp"]) + timedelta(days=1)
    body = {"owner_ids": ["reader"], "budget": "mid", "max_tokens": 2_000, "profile": True}

    def ask(number):
        start = number % chats * TURNS_PER_CONVERSATION
        chat = turns[start : start + number % (CHAT_TURNS + 1)]
        messages = [message for turn in chat for message in messages_of(turn)]
        messages.append({"role": "user", "content": corpus.question(number)})
        return client.send(
            "POST", "/research", body | {"messages": messages, "now": now.isoformat()}
        )

    return ask


def row(what, measured, baseline, unit="ms"):
    return what, f"{measured:.1f} {unit}", f"{baseline:.1f} {unit}", f"{measured / baseline:.2f}"


def reads(corpus, gam, baseline, turns):
    plain = Client(baseline.url)
    plain.post("/load", [{"owner_id": "reader", "text": text_of(turn)} for turn in turns])
    medians = interleaved(
        {
            "baseline": lambda n: plain.send(
                "POST", "/read", {"owner_id": "reader", "text": corpus.question(n)}
            ),
            "low": corpus.asker(gam.url, "reader", budget="low"),
            "mid": corpus.asker(gam.url, "reader", budget="mid"),
            "mid, with the profile": corpus.asker(gam.url, "reader", budget="mid", profile=True),
            "mid, as the adapters ask": as_adapters_ask(corpus, gam, turns),
            "mid, 8,000 tokens": corpus.asker(gam.url, "reader", budget="mid", max_tokens=8_000),
        },
        ROUNDS,
    )
    least = medians.pop("baseline")
    return [
        *(row(f"/research, {name}", taken, least) for name, taken in medians.items()),
        row("resident memory after the reads", gam.resident_mb(), baseline.resident_mb(), "MiB"),
    ]


def several_owners(corpus, gam):
    owners = ["reader", "project", "team"]
    for owner in owners[1:]:
        store(gam, corpus.turns(owner, PASSAGES, owner))
    asks = {
        "one": corpus.asker(gam.url, "reader"),
        "three": corpus.asker(gam.url, None, owner_ids=owners),
    }
    medians = interleaved(asks, ROUNDS // 2)
    return [row("/research of three owners, against one", medians["three"], medians["one"])]


def writes(corpus, gam, baseline):
    turns = corpus.turns("writer", 2 * ROUNDS, "writer")
    chats = list(map(as_adapters_write, corpus.turns("adapter", 2 * ROUNDS, "adapter")))
    ours, plain = Client(gam.url), Client(baseline.url)

    def against_baseline(what, bodies):
        """Each by itself, so that one kind's background work does not fall on the other."""
        medians = interleaved(
            {
                "gam": lambda n: ours.send("POST", "/memorize", bodies[n]),
                "baseline": lambda n: plain.send(
                    "POST", "/write", {"owner_id": "writer", "text": text_of(turns[n])}
                ),
            },
            ROUNDS,
        )
        wait_until_embedded(gam)
        return row(what, medians["gam"], medians["baseline"])

    return [
        against_baseline("/memorize", turns),
        against_baseline("/memorize, as the adapters send it", chats),
    ]


def bulk(corpus, gam):
    turns = corpus.turns("bulk", BULK_TURNS, "bulk")
    texts = [text_of(turn) for turn in turns[: BULK_TURNS // 4]]
    encoder = LocalEncoder(DEFAULT_MODEL, Settings(_env_file=None).cache_dir)

    async def one_by_one(lead_ins):
        for text, lead_in in zip(texts, lead_ins, strict=True):
            await encoder.encode([text], [lead_in])

    def encoder_rate(lead_ins):
        return 1000 * len(texts) / timed_ms(asyncio.run, one_by_one(lead_ins))

    same_input, alone = encoder_rate(["", *texts[:-1]]), encoder_rate([""] * len(texts))
    rate = 1000 * len(turns) / timed_ms(store, gam, turns)
    return [
        row("bulk load, against one encoder thread on the same input", rate, same_input, "turns/s"),
        row("bulk load, against one encoder thread with no lead-ins", rate, alone, "turns/s"),
    ]


def reads_during_bulk(corpus, gam):
    ask = corpus.asker(gam.url, "reader", budget="mid")
    idle = [timed_ms(ask, number) for number in range(ROUNDS)]
    with ThreadPoolExecutor(1) as thread:
        loading = thread.submit(store, gam, corpus.turns("loader", BULK_TURNS, "loader"))
        busy = [timed_ms(ask, n) for n in takewhile(lambda _: not loading.done(), count())]
    return [row("/research in a bulk load, p95", percentile_95(busy), percentile_95(idle))]


def throughput(make_call, clients):
    def work(client):
        call, end = make_call(client), time.monotonic() + THROUGHPUT_SECONDS
        return sum(
            bool(call(n)) for n in takewhile(lambda _: time.monotonic() < end, count(client * 20))
        )

    with ThreadPoolExecutor(clients) as threads:
        return round(sum(threads.map(work, range(clients))) / THROUGHPUT_SECONDS)


def throughputs(corpus, gam):
    turns = corpus.turns("", 1_000, "many")

    def writer(_):
        client, own = Client(gam.url), {"owner_id": str(uuid4())}
        return lambda n: client.send("POST", "/memorize", as_adapters_write(turns[n % 1_000] | own))

    calls = {
        "/research, low": lambda _: corpus.asker(gam.url, "reader", budget="low"),
        "/research, mid": lambda _: corpus.asker(gam.url, "reader", budget="mid"),
        "/memorize, as the adapters send it": writer,
    }
    return [[name, *(throughput(call, n) for n in (1, 8, 32))] for name, call in calls.items()]


def main(path, only):
    corpus = Corpus(load(path))
    turns = corpus.turns("reader", PASSAGES, "reader")
    with (
        harness.gam() as gam,
        harness.serve(["benchmarks.baseline"], gam.database_url, {}) as plain,
    ):
        if set(only) - {"writes", "bulk"}:
            store(gam, turns)
        ratios = {
            "reads": lambda: reads(corpus, gam, plain, turns),
            "owners": lambda: several_owners(corpus, gam),
            "writes": lambda: writes(corpus, gam, plain),
            "bulk": lambda: bulk(corpus, gam),
            "busy": lambda: reads_during_bulk(corpus, gam),
        }
        if rows := [one for name, measure in ratios.items() if name in only for one in measure()]:
            print_table(["what", "GAM", "compared with", "ratio"], rows)
        if "throughput" in only:
            print_table(["requests a second", "1 client", "8", "32"], throughputs(corpus, gam))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a LoCoMo file or a BEAM folder")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="parts to run")
    options = parser.parse_args()
    main(options.data, options.only)
