"""GAM beside any servers that speak Hindsight's protocol: the same turns, questions and calls.

python -m benchmarks.peer locomo10.json http://127.0.0.1:8888 --histories 1 --every 4
"""

import argparse
import uuid
from pathlib import Path
from statistics import fmean, median

from benchmarks import evidence, harness
from benchmarks.datasets import load
from benchmarks.harness import Client, print_table, timed_ms

RETAINED_AT_A_TIME = 20
TRANSCRIPT = "[user]\n{user_message}\n\n[assistant]\n{assistant_message}"


class Bank:
    def __init__(self, url, name):
        self._client = Client(url)
        self._path = f"/v1/default/banks/{name}/memories"

    def retain(self, turns):
        items = [
            {
                "content": TRANSCRIPT.format_map(turn),
                "timestamp": turn["timestamp"],
            }
            for turn in turns
        ]
        for start in range(0, len(items), RETAINED_AT_A_TIME):
            self._client.post(self._path, {"items": items[start : start + RETAINED_AT_A_TIME]})

    def ask(self, question, budget):
        """The recall of its evidence, and the milliseconds taken."""
        max_tokens = evidence.token_budget(evidence.CHARACTERS)
        body = {"query": question.text, "budget": budget, "max_tokens": max_tokens}
        answer = {}
        taken = timed_ms(lambda: answer.update(self._client.post(f"{self._path}/recall", body)))
        return evidence.recall(question.evidence, [one["text"] for one in answer["results"]]), taken


def main(options):
    with harness.gam() as gam:
        runs = {("GAM", gam.url, "mid"): []}
        runs |= {(url, url, budget): [] for url in options.peers for budget in options.budgets}
        for history in load(options.data)[: options.histories]:
            name = f"{history.name}-{uuid.uuid4().hex[:8]}"
            banks = {url: Bank(url, name) for _, url, _ in runs}
            for bank in banks.values():
                bank.retain(history.turns)
            for question in history.questions[:: options.every]:
                for (_, url, budget), results in runs.items():
                    results.append(banks[url].ask(question, budget))
    ours = median(taken for _, taken in next(iter(runs.values())))
    rows = []
    for (server, _, budget), results in runs.items():
        scores, times = zip(*results, strict=True)
        figures = f"{fmean(scores):.3f}", f"{median(times):.1f}", f"{median(times) / ours:.1f}"
        rows.append([server, budget, len(results), *figures])
    print_table(["server", "budget", "questions", "recall", "median ms", "ratio to GAM"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a LoCoMo file or a BEAM folder")
    parser.add_argument(
        "peers", nargs="+", help="their URLs; each is left with a new bank a history"
    )
    parser.add_argument("--budgets", nargs="+", default=["mid"], choices=["low", "mid", "high"])
    parser.add_argument("--histories", type=int, help="only the first N histories")
    parser.add_argument("--every", type=int, default=1, help="only every Nth question")
    main(parser.parse_args())
