"""Recall by kind of question, and with each ranking step switched off in turn.

    python -m benchmarks.recall locomo10.json beam/100K [--steps] [--plot recall.png]

GAM runs in this process, so that a step can be switched off. `GAM_*` variables apply, which is
how encoders are compared.
"""

import argparse
import asyncio
import statistics
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

from app.config import Settings
from app.domain.pages import Page, exchange
from app.domain.research import Question
from app.runtime.wiring import running
from app.search import late_interaction as late
from app.search import packing, ranking
from app.services.memorize import memorize
from app.services.research import research
from app.services.storing.sending import Sending
from benchmarks import evidence, plots
from benchmarks.datasets import load
from benchmarks.harness import database, print_table

PLOTTED_TOKENS = (250, 500, 1_000, 2_000, 4_000, 8_000)


def without(*names):
    return patch.object(ranking, "WEIGHTS", replace(ranking.WEIGHTS, **dict.fromkeys(names, 0)))


STEPS = {
    "late interaction": lambda: patch("app.search.gathering.late_scores", _no_late_scores),
    "keyword score": lambda: without("keyword", "identifier"),
    "vector score": lambda: without("vector"),
    "dates": lambda: without("date"),
    "neighbouring turns": lambda: without("neighbours"),
    "conversation's best": lambda: without("conversation"),
    "who spoke": lambda: without("reply", "own_reply"),
    "length": lambda: without("length"),
    "breadth before depth": lambda: patch.object(packing, "DEPTH_SHARE", 1),
}


def _no_late_scores(query, passages):
    return late.late_scores(query, [None] * len(passages))


async def store(gam, history):
    """Keyed, so that a kept database is filled only once."""
    turns = [
        Page(
            messages=exchange(turn["user_message"], turn["assistant_message"]),
            said_at=datetime.fromisoformat(turn["timestamp"]),
            conversation_id=turn["conversation_id"],
            idempotency_key=str(number),
        )
        for number, turn in enumerate(history.turns)
    ]
    await memorize(gam, [(history.name, Sending([turn])) for turn in turns], wait=True)


async def measure(gam, histories, budget="mid", characters=evidence.CHARACTERS):
    """Mean recall for each kind of question and for all, and the median milliseconds."""
    scores, times = defaultdict(list), []
    for history in histories:
        for asked in history.questions:
            question = Question(
                owner_ids=[history.name],
                query=asked.text,
                budget=budget,
                max_tokens=evidence.token_budget(characters),
            )
            found = await research(gam, question)
            score = evidence.recall(asked.evidence, [p.content for p in found.pages], characters)
            scores["all"].append(score)
            scores[asked.kind].append(score)
            times.append(found.duration_ms)
    return {kind: statistics.fmean(s) for kind, s in scores.items()}, statistics.median(times)


async def report(gam, path, steps, characters):
    histories = load(path)
    for history in histories:
        await store(gam, history)
    runs = {"mid": ("mid", nullcontext), "low": ("low", nullcontext)}
    runs |= {f"mid without {step}": ("mid", off) for step, off in STEPS.items() if steps}
    rows = []
    for name, (budget, switch) in runs.items():
        with switch():
            scores, milliseconds = await measure(gam, histories, budget, characters)
        rows.append(
            [name, *(f"{scores[kind]:.3f}" for kind in sorted(scores)), round(milliseconds)]
        )
    print_table([path.name, *sorted(scores), "median ms"], rows)


async def plot(gam, paths, file):
    lines = {}
    for path in paths:
        histories = load(path)
        lines[path.stem] = {
            tokens: (await measure(gam, histories, "mid", 4 * tokens))[0]["all"]
            for tokens in PLOTTED_TOKENS
        }
    plots.draw(file, lines, "tokens read (4 characters each)", "recall of the evidence", top=1)


async def main(url, options):
    settings = Settings(_env_file=None, database_url=url, enrichment={"wait_seconds": 86_400})
    async with running(settings) as gam:
        for path in options.data:
            await report(gam, path, options.steps, options.characters)
        if options.plot:
            await plot(gam, options.data, options.plot)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="+", help="see benchmarks.datasets.load")
    parser.add_argument("--characters", type=int, default=evidence.CHARACTERS, help="to read")
    parser.add_argument("--steps", action="store_true", help="switch off each step in turn")
    parser.add_argument("--plot", type=Path, help="draw recall against tokens into this file")
    parser.add_argument("--keep", type=Path, help="keep the database in this folder, and reuse it")
    options = parser.parse_args()
    with database(options.keep) as url:
        asyncio.run(main(url, options))
