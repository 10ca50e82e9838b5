"""What the profile holds, what an unrelated request gets, and the profile's time against `low`.

    python -m benchmarks.profile assistant-dev.jsonl [--lives FILE] [--turns 100000] [--keep FOLDER]

The file pools LongMemEval's histories (Wu et al., 2025) with PrefEval's preferences (Zhao et al.,
2025) planted in them. `benchmarks.context` gives the recall of both. A file of lives has histories
whose `profile` lists what it `should` and `should_not` hold, and the pairs that are `retracted`.
"""

import argparse
import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks import evidence, harness
from benchmarks.corpus import Corpus, store
from benchmarks.datasets import load
from benchmarks.harness import Client, print_table

# A model wrote these. No preference bears on them.
UNRELATED = [
    "What is the boiling point of mercury?",
    "How does a transistor work?",
    "Prove that the square root of two is irrational.",
    "When did the Ming dynasty end?",
    "How many legs has a woodlouse?",
    "Write a regular expression for a postcode.",
    "Who designed the Eiffel Tower?",
    "Thanks!",
]


def fill(served, owner, turns):
    """A kept database is filled only once."""
    if not Client(served.url).get(f"/pages/count?owner_id={owner}")["page_count"]:
        store(served, [turn | {"owner_id": owner} for turn in turns])


def share_in_profile(client, histories, tokens):
    shares = []
    for history in histories:
        lines = client.get(f"/profile?owner_id={history.name}&max_tokens={tokens}")["statements"]
        text = " ".join(line["text"] for line in lines)
        preferences = (one.evidence for one in history.questions if one.source == "prefeval")
        shares += [evidence.recall(one, [text], 2 * len(text) + 100) for one in preferences]
    return fmean(shares)


def truth_of(served, path):
    client, values = Client(served.url), defaultdict(list)
    for history, line in zip(load(path), path.read_bytes().splitlines(), strict=True):
        fill(served, history.name, history.turns)
        labels, profile = (
            json.loads(line)["profile"],
            client.get(f"/profile?owner_id={history.name}"),
        )
        shares = partial(evidence.shares_in, profile["formatted_context"])
        values["held"] += [min(shares(parts)) >= 0.5 for parts in labels["should"]]
        values["stale"] += [old >= 0.5 > new for old, new in map(shares, labels["retracted"])]
        values["unwanted"] += [share >= 0.5 for share in shares(labels["should_not"])]
    return [[name, f"{fmean(own):.2f}", len(own)] for name, own in values.items()]


def statements_for_unrelated(client, histories):
    answers = (
        client.post("/research", {"owner_id": history.name, "query": query})
        for history in histories
        for query in UNRELATED
    )
    return fmean(
        sum("statement" in page["retrieved_by"] for page in answer["pages"]) for answer in answers
    )


def times(served, corpus, owner):
    get = partial(Client(served.url).send, "GET", f"/profile?owner_id={owner}")
    calls = {"profile": lambda _: get(), "low": corpus.asker(served.url, owner, budget="low")}
    profile, low = harness.interleaved(calls, 200).values()
    return [f"{profile:.1f}", f"{low:.1f}", f"{profile / low:.2f}"]


def main(served, options):
    if options.lives:
        print_table([options.lives.name, "share", "of"], truth_of(served, options.lives))
    histories, client = load(options.data), Client(served.url)
    for history in histories:
        fill(served, history.name, history.turns)
    rows = [
        [
            f"preferences in a profile of {tokens:,} tokens",
            f"{share_in_profile(client, histories, tokens):.3f}",
        ]
        for tokens in (1_000, 2_000)
    ]
    unrelated = statements_for_unrelated(client, histories)
    print_table(
        [options.data.name, ""],
        [*rows, ["statements for an unrelated request", f"{unrelated:.1f}"]],
    )

    corpus, first = Corpus(histories), histories[0]
    rows = [[len(first.turns), *times(served, corpus, first.name)]]
    for size in options.turns:
        owner = f"turns-{size}"
        fill(served, owner, corpus.turns(owner, size, owner))
        rows.append([size, *times(served, corpus, owner)])
    print_table(["turns", "/profile, ms", "low, ms", "ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="JSON Lines of histories")
    parser.add_argument("--lives", type=Path, help="histories that say what the profile holds")
    parser.add_argument("--turns", type=int, nargs="*", default=[], help="also time such owners")
    parser.add_argument("--keep", type=Path, help="keep the database in this folder, and reuse it")
    options = parser.parse_args()
    with harness.database(options.keep) as url, harness.gam(url) as served:
        main(served, options)
