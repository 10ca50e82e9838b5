"""Latency, exactness, memory and disk as one owner grows, with and without a filter.

    python -m benchmarks.growth locomo10.json [--sizes 100000 1000000] [--keep FOLDER]

A second server, whose database stays small, is asked in turn with it and gives the ratios.
"""

import argparse
import json
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from app.repository.index import nearest
from app.repository.index.narrowing import listed_of
from benchmarks import copies, harness
from benchmarks.corpus import Corpus, store, wait_until_embedded
from benchmarks.datasets import load
from benchmarks.harness import Client, interleaved, print_table
from tests.servers import Server, run, settings_for, sql

CONTROL = 1_000
SMALL_OWNER_TURNS = 200
ROUNDS = 60
TOP = 20
FILTERS = {
    "half pass": {"tags": ["even"], "tags_match": "any_strict"},
    "a twentieth passes": {"tags": ["rare"], "tags_match": "any_strict"},
    "that tag or none": {"tags": ["rare"]},
    "a tag that no page has": {"tags": ["absent"], "tags_match": "any_strict"},
    "metadata, a twentieth": {"metadata": {"team": 0}},
    "a speaker, a twentieth": {"speaker": "Ada"},
    "one conversation": {"conversation_id": "talk-7"},
}
NEWEST = "SELECT said_at FROM pages ORDER BY said_at DESC OFFSET $1 LIMIT 1"
BYTES_AND_PAGES = """
    SELECT sum(pg_total_relation_size(oid))::bigint, (SELECT sum(pages) FROM owners)
    FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
"""


def labelled(number, turn):
    """A tag, a value of metadata and a speaker each mark another twentieth of the turns."""
    turn = turn | {"tags": ["even"] * (number % 2 == 0) + ["rare"] * (number % 20 == 0)}
    turn["metadata"] = {"team": (number + 13) % 20}
    if number % 20 == 13:
        turn["messages"] = [
            {"role": "user", "name": "Ada", "content": turn.pop("user_message")},
            {"role": "assistant", "content": turn.pop("assistant_message")},
        ]
    return turn


def build(corpus, folder, size):
    """A folder that was built to its end is left as it is."""
    if (built := folder / "built").exists():
        return
    shutil.rmtree(folder / "postgres", ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    large = corpus.turns("large", min(size, copies.ORIGINALS), "large")
    with harness.database(folder) as url:
        with harness.gam(url) as gam:
            store(gam, corpus.turns("small", SMALL_OWNER_TURNS, "small"))
            store(gam, [labelled(*one) for one in enumerate(large)])
        # A sentence that passes for a request to forget would be copied into hundreds.
        run(sql(url, "DELETE FROM statements WHERE kind = 'forget'"))
        if size > copies.ORIGINALS:
            run(copies.grow(url, "large", size))
    built.touch()


@contextmanager
def served(corpus, folder, size, shared_buffers):
    build(corpus, folder / str(size), size)
    with harness.database(folder / str(size)) as url:
        value = f"'{shared_buffers}'" if shared_buffers else "DEFAULT"
        run(sql(url, f"ALTER SYSTEM SET shared_buffers = {value}"))
    with harness.database(folder / str(size)) as url, harness.gam(url) as gam:
        # Newer code may have pages to rebuild.
        wait_until_embedded(gam)
        read_through(folder / str(size) / "postgres" / "data" / "base")
        yield gam


def read_through(folder):
    """A kept database may have left the system's cache, and it is not the disk that is timed."""
    for path in folder.glob("*/*"):
        with path.open("rb") as file:
            while file.read(2**24):
                pass


def best(ask, field, rounds=ROUNDS):
    return [[page[field] for page in json.loads(ask(n))["pages"][:TOP]] for n in range(rounds)]


def time_filters(gam, size):
    counts = {
        "the newest 1,500": 1_500,
        "the newest, just few enough to list": listed_of(size) * 9 // 10,
        "the newest, just too many to list": listed_of(size) * 11 // 10,
        "the newer half": size // 2,
    }
    return {
        name: {"after": run(sql(gam.database_url, NEWEST, count))[0][0].isoformat()}
        for name, count in counts.items()
    }


def measure(corpus, gam, control, size):
    profile, filters = Client(gam.url), FILTERS | time_filters(gam, size)
    calls = {
        "mid": corpus.asker(gam.url, "large"),
        "low": corpus.asker(gam.url, "large", budget="low"),
        "profile": lambda _: profile.send("GET", "/profile?owner_id=large"),
        "mid at 1,000": corpus.asker(control.url, "large"),
        "small": corpus.asker(gam.url, "small"),
        "small alone": corpus.asker(control.url, "small"),
        **{name: corpus.asker(gam.url, "large", **one) for name, one in filters.items()},
    }
    # Each asks another question in a round, so that none finds its rows cached by the one before.
    apart = {
        name: lambda number, call=call, at=at: call((number + 5 * at) % ROUNDS)
        for at, (name, call) in enumerate(calls.items())
    }
    medians = interleaved(apart, ROUNDS, warm_up=10)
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


def shares_of_exact(corpus, gam):
    """The exact answers come from a server that uses no vector index."""
    filters = {"no filter": {}, "a twentieth passes": FILTERS["a twentieth passes"]}
    shares = {}
    with (
        patch.object(nearest, "EXACT_PASSAGES", 2**31),
        Server(settings_for(gam.database_url)) as exact,
    ):
        for name, fields in filters.items():
            askers = (corpus.asker(one.url, "large", **fields) for one in (gam, exact))
            pairs = zip(*(best(ask, "page_id", ROUNDS // 2) for ask in askers), strict=True)
            share = fmean(len({*ours} & {*right}) / len(right) for ours, right in pairs if right)
            shares[f"of the exact top {TOP}, {name}"] = f"{share:.1%}"
    return shares


def main(options, folder):
    # Turns this far apart are encoded with no lead-in, which halves the time that loading takes.
    corpus, columns = Corpus(load(options.data), minutes_apart=61), {}
    with served(corpus, folder, CONTROL, options.shared_buffers) as control:
        for size in options.sizes:
            with served(corpus, folder, size, options.shared_buffers) as gam:
                figures = measure(corpus, gam, control, size) | shares_of_exact(corpus, gam)
            columns[f"{size:,}"] = figures
    rows = [[name, *(one[name] for one in columns.values())] for name in figures]
    print_table(["passages", *columns], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a LoCoMo file or a BEAM folder")
    sizes = (10_000, 100_000, 1_000_000)
    parser.add_argument("--sizes", type=int, nargs="+", choices=sizes, default=sizes[:2])
    parser.add_argument("--keep", type=Path, help="a folder in which databases are kept for reuse")
    parser.add_argument("--shared-buffers", help="PostgreSQL's cache, in place of the default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options, options.keep or Path(scratch))
