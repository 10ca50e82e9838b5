"""Latency, exactness, memory and disk as one owner grows to 100,000 passages.

    python -m benchmarks.growth locomo10.json [--plot latency.png]

A second server, whose database stays small, is asked in turn with it and gives the ratios.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean

from benchmarks import harness, plots
from benchmarks.corpus import Corpus, store
from benchmarks.datasets import load
from benchmarks.harness import Client, interleaved, print_table
from tests.servers import run, sql

SIZES = (1_000, 3_000, 10_000, 30_000, 100_000)
SMALL_OWNER_TURNS = 200
ROUNDS = 100
TOP = 20
# With any filter, the vector search is an exact scan.
EXACTLY = {"after": "1900-01-01"}
BYTES_AND_PAGES = """
    SELECT sum(pg_total_relation_size(relid))::bigint, (SELECT sum(pages) FROM owners)
    FROM pg_stat_user_tables
"""


def contents(answer):
    return [page["content"] for page in json.loads(answer)["pages"]]


def share_of_exact(corpus, url):
    usual, exact = corpus.asker(url, "large"), corpus.asker(url, "large", **EXACTLY)
    pairs = ((contents(usual(n))[:TOP], contents(exact(n))[:TOP]) for n in range(ROUNDS))
    return fmean(len(set(ours) & set(best)) / len(set(best)) for ours, best in pairs if best)


def fill(served, turns):
    """Stores those that a kept database does not have yet."""
    owners = Client(served.url).get("/owners")["owners"]
    held = sum(one["page_count"] for one in owners if one["owner_id"] == turns[0]["owner_id"])
    store(served, turns[held:])
    return held <= len(turns)


def measure(corpus, gam, control):
    medians = interleaved(
        {
            "mid": corpus.asker(gam.url, "large"),
            "low": corpus.asker(gam.url, "large", budget="low"),
            "mid at 1,000": corpus.asker(control.url, "large"),
            "small": corpus.asker(gam.url, "small"),
            "small alone": corpus.asker(control.url, "small"),
        },
        ROUNDS,
    )
    among, alone = corpus.asker(gam.url, "small"), corpus.asker(control.url, "small")
    same = fmean(contents(among(n)) == contents(alone(n)) for n in range(ROUNDS))
    [(on_disk, pages)] = run(sql(gam.database_url, BYTES_AND_PAGES))
    return medians, {
        "mid, ms": f"{medians['mid']:.1f}",
        "ratio to 1,000": f"{medians['mid'] / medians['mid at 1,000']:.2f}",
        f"of exact top {TOP}": f"{share_of_exact(corpus, gam.url):.1%}",
        "small owner, ratio to alone": f"{medians['small'] / medians['small alone']:.2f}",
        "its results the same": f"{same:.0%}",
        "resident MB": round(gam.resident_mb()),
        "bytes a turn": round(on_disk / pages),
    }


def main(options):
    # Turns this far apart are encoded with no lead-in, which halves the time that loading takes.
    corpus = Corpus(load(options.data), minutes_apart=61)
    large = corpus.turns("large", options.up_to, "large")
    small = corpus.turns("small", SMALL_OWNER_TURNS, "small")
    rows, lines = [], {"mid": {}, "low": {}}
    with harness.database(options.keep) as url, harness.gam(url) as gam, harness.gam() as control:
        fill(gam, small)
        fill(control, small)
        fill(control, large[: SIZES[0]])
        for size in (size for size in SIZES if size <= options.up_to):
            if fill(gam, large[:size]):
                medians, figures = measure(corpus, gam, control)
                rows.append([f"{size:,}", *figures.values()])
                for budget, points in lines.items():
                    points[size] = medians[budget] / medians["mid at 1,000"]
                print(size, figures, flush=True)
    print_table(["passages", *figures], rows)
    if options.plot:
        plots.draw(
            options.plot,
            lines,
            "passages of one owner",
            "median /research, as a ratio to mid at 1,000",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a LoCoMo file or a BEAM folder")
    parser.add_argument("--up-to", type=int, choices=SIZES, default=SIZES[-1])
    parser.add_argument("--plot", type=Path, help="draw latency against size into this file")
    parser.add_argument("--keep", type=Path, help="keep the database in this folder, and reuse it")
    main(parser.parse_args())
