"""Search must keep finding the evidence for a set of model-labelled questions.

No model was fitted to them. The budget holds only a few turns, so the ranking's order decides.
To see what is measured: pytest -s tests/search/test_recall_floor.py
"""

from collections import defaultdict
from pathlib import Path
from statistics import mean

import httpx
import pytest

from benchmarks.datasets import written
from tests.calls import memorize_all, research, until_read

OWNER = "recall-floor"
NOW = "2025-10-06T12:00:00Z"
MAX_TOKENS = 200
# Measured over all: 0.843 and 0.877. That may lose two questions, and a kind of question one.
FLOORS = {
    "low": {"all": 0.82, "date": 0.75, "identifier": 0.83, "neighbour": 0.92, "reply": 0.33},
    "mid": {"all": 0.86, "date": 0.83, "identifier": 0.88, "neighbour": 0.92, "reply": 0.5},
}

[HISTORY] = written(Path(__file__).with_name("recall_floor.txt"))
TURNS, QUESTIONS = HISTORY.turns, [(x.kind, x.text, x.evidence) for x in HISTORY.questions]


@pytest.fixture(scope="module")
async def remembering(server):
    """A client of a server that holds the turns, with all their vectors."""
    async with httpx.AsyncClient(base_url=server.url, timeout=60) as api:
        await memorize_all(api, OWNER, TURNS)
        await until_read(api, OWNER, seconds=120)
        yield api


def test_each_evidence_is_in_exactly_one_turn():
    texts = [f"{turn['user_message']}\n{turn['assistant_message']}" for turn in TURNS]
    counts = {
        words: sum(words in text for text in texts)
        for _, _, evidence in QUESTIONS
        for words in evidence
    }
    assert set(counts.values()) == {1}, [words for words in counts if counts[words] != 1]


@pytest.mark.parametrize("budget", FLOORS)
async def test_recall_stays_above_its_floor(remembering, budget):
    shares, missed = defaultdict(list), []
    for kind, question, evidence in QUESTIONS:
        answer = await research(
            remembering, OWNER, question, budget=budget, max_tokens=MAX_TOKENS, now=NOW
        )
        assert answer["total_tokens"] <= MAX_TOKENS
        share = mean(words in answer["formatted_context"] for words in evidence)
        shares["all"].append(share)
        shares[kind].append(share)
        if share < 1:
            missed.append(f"{kind}: {question}")

    recall = {kind: round(mean(values), 3) for kind, values in shares.items()}
    print(f"\n{budget}: {recall}")
    under = {kind: recall[kind] for kind, floor in FLOORS[budget].items() if recall[kind] < floor}
    assert not under, "\n".join([f"Under the floor: {under}. Missed:", *missed])
