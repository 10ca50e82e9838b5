"""Latency, exactness, memory and disk as one owner grows, with and without a filter.

    python -m benchmarks.growth locomo10.json [--up-to 1000000] [--shared-buffers 4GB]

A second server, whose database stays small, is asked in turn with it and gives the ratios.
"""

import argparse
import json
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from app.repository.index.narrowing import few_of
from benchmarks import copies, harness
from benchmarks.corpus import Corpus, store
from benchmarks.datasets import load
from benchmarks.harness import Client, interleaved, print_table
from tests.servers import run, sql

SIZES = (10_000, 100_000, 1_000_000)
CONTROL_TURNS = 1_000
SMALL_OWNER_TURNS = 200
ROUNDS = 60
TOP = 20
FILTERS = {
    "half pass": {"tags": ["even"], "tags_match": "any_strict"},
    "a twentieth passes": {"tags": ["rare"], "tags_match": "any_strict"},
    "one conversation": {"conversation_id": "talk-7"},
    "a tag that no page has": {"tags": ["absent"], "tags_match": "any_strict"},
}
NEWEST = "SELECT said_at FROM pages ORDER BY said_at DESC OFFSET $1 LIMIT 1"
BYTES_AND_PAGES = """
    SELECT sum(pg_total_relation_size(relid))::bigint, (SELECT sum(pages) FROM owners)
    FROM pg_stat_user_tables
"""


def best(ask, field, rounds=ROUNDS):
    return [[page[field] for page in json.loads(ask(n))["pages"][:TOP]] for n in range(rounds)]


def time_filters(gam, size):
    counts = {
        "the newest 1,500": 1_500,
        "the newest, just too many to list": few_of(size) * 11 // 10,
    }
    return {
        name: {"after": run(sql(gam.database_url, NEWEST, count))[0][0].isoformat()}
        for name, count in counts.items()
    }


def measure(corpus, gam, control, size):
    profile, filters = Client(gam.url), FILTERS | time_filters(gam, size)
    medians = interleaved(
        {
            "mid": corpus.asker(gam.url, "large"),
            "low": corpus.asker(gam.url, "large", budget="low"),
            "profile": lambda _: profile.send("GET", "/profile?owner_id=large"),
            "mid at 1,000": corpus.asker(control.url, "large"),
            "small": corpus.asker(gam.url, "small"),
            "small alone": corpus.asker(control.url, "small"),
            **{name: corpus.asker(gam.url, "large", **one) for name, one in filters.items()},
        },
        ROUNDS,
        warm_up=10,
    )
    among, alone = (best(corpus.asker(one.url, "small"), "content") for one in (gam, control))
    [(on_disk, pages)] = run(sql(gam.database_url, BYTES_AND_PAGES))
    return {
        "mid, ms": f"{medians['mid']:.1f}",
        "to 1,000": f"{medians['mid'] / medians['mid at 1,000']:.2f}",
        **{f"{name}, to no filter": f"{medians[name] / medians['mid']:.2f}" for name in filters},
        "/profile, to low": f"{medians['profile'] / medians['low']:.2f}",
        "small owner, to alone": f"{medians['small'] / medians['small alone']:.2f}",
        "its results the same": f"{fmean(map(list.__eq__, among, alone)):.0%}",
        "resident MB": round(gam.resident_mb()),
        "bytes a turn": round(on_disk / pages),
    }


def share_of_exact(corpus, gam):
    """It leaves the database without its vector indexes, and returns what makes them."""
    ask = corpus.asker(gam.url, "large")
    usual = best(ask, "page_id", ROUNDS // 2)
    indexes = run(copies.drop_vector_indexes(gam.database_url))
    pairs = zip(usual, best(ask, "page_id", ROUNDS // 2), strict=True)
    return fmean(len({*ours} & {*exact}) / len(exact) for ours, exact in pairs if exact), indexes


@contextmanager
def served(shared_buffers):
    with tempfile.TemporaryDirectory() as folder:
        if shared_buffers:
            with harness.database(Path(folder)) as url:
                run(sql(url, f"ALTER SYSTEM SET shared_buffers = '{shared_buffers}'"))
        with harness.database(Path(folder)) as url, harness.gam(url) as gam:
            yield gam


def main(options):
    # Turns this far apart are encoded with no lead-in, which halves the time that loading takes.
    corpus = Corpus(load(options.data), minutes_apart=61)
    large = [
        turn | {"tags": ["even"] * (n % 2 == 0) + ["rare"] * (n % 20 == 0)}
        for n, turn in enumerate(corpus.turns("large", copies.ORIGINALS, "large"))
    ]
    small = corpus.turns("small", SMALL_OWNER_TURNS, "small")
    columns = {}
    with served(options.shared_buffers) as gam, served(options.shared_buffers) as control:
        store(gam, small + large)
        store(control, small + large[:CONTROL_TURNS])
        indexes = run(copies.drop_vector_indexes(gam.database_url))
        for size in (size for size in SIZES if size <= options.up_to):
            run(copies.grow(gam.database_url, "large", size, indexes))
            figures = columns[f"{size:,}"] = measure(corpus, gam, control, size)
            print(size, figures, flush=True)
            share, indexes = share_of_exact(corpus, gam)
            figures[f"of the exact top {TOP}"] = f"{share:.1%}"
    rows = [[name, *(one[name] for one in columns.values())] for name in figures]
    print_table(["passages", *columns], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a LoCoMo file or a BEAM folder")
    parser.add_argument("--up-to", type=int, choices=SIZES, default=100_000)
    parser.add_argument("--shared-buffers", help="PostgreSQL's cache, in place of the default")
    main(parser.parse_args())
