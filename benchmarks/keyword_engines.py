"""Recall and latency with each keyword engine that can be run, asked in turn on one PostgreSQL.

python -m benchmarks.keyword_engines locomo10.json [--histories 2]
"""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

from benchmarks import evidence, harness
from benchmarks.corpus import store
from benchmarks.datasets import load
from benchmarks.harness import Client, interleaved, print_table
from tests.repository.postgres import postgres_with_extensions
from tests.servers import Postgres

ENGINES = ("builtin", "pg_textsearch", "pg_search")


def asker(url, questions, answers):
    client = Client(url)

    def ask(number):
        owner, question = questions[number]
        max_tokens = evidence.token_budget(evidence.CHARACTERS)
        body = {"owner_id": owner, "query": question.text, "max_tokens": max_tokens}
        answers.append((question, client.send("POST", "/research", body)))

    return ask


def recall(answers):
    return fmean(
        evidence.recall(question.evidence, [page["content"] for page in json.loads(raw)["pages"]])
        for question, raw in answers
    )


def main(histories):
    questions = [(history.name, asked) for history in histories for asked in history.questions]
    calls, answers = {}, {engine: [] for engine in ENGINES}
    with postgres_with_extensions() as url, ExitStack() as stack:
        for engine in ENGINES:
            database = Postgres(url).new_database()
            gam = stack.enter_context(harness.gam(database, GAM_SEARCH__KEYWORD_ENGINE=engine))
            store(gam, [turn | {"owner_id": one.name} for one in histories for turn in one.turns])
            calls[engine] = asker(gam.url, questions, answers[engine])
        medians = interleaved(calls, len(questions), warm_up=0)
    rows = [
        [engine, f"{recall(answers[engine]):.3f}", f"{medians[engine] / medians['builtin']:.2f}"]
        for engine in ENGINES
    ]
    print_table(["engine", f"recall of {len(questions)} questions", "median time, ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a LoCoMo file or a BEAM folder")
    parser.add_argument("--histories", type=int, help="only the first N histories")
    options = parser.parse_args()
    main(load(options.data)[: options.histories])
