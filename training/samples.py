"""Running GAM's own retrieval on each question, and labelling the candidates that it draws."""

import random
from dataclasses import dataclass, replace

import numpy as np

from app.search.corrections import FEATURES, Pairs
from app.search.features import feature_table
from app.search.folding import folded
from app.search.matching import match
from app.search.request import read_request
from app.search.retrieval import draw, prepare
from app.search.timing import Stopwatch
from benchmarks.context import stored
from benchmarks.evidence import runs
from training.variations import SMALL_SIZES

# Each question is also asked in one of these ways, so that one model serves them all.
WAYS = ("low", "low", "keywords", "provider", "provider at low", "pending")
# What a question counts for if it is asked in another way, or is made up, or its owner is.
WAY_WEIGHT, MADE_UP_WEIGHT, SMALL_OWNER_WEIGHT = 0.4, 0.5, 0.2
# Most of an agent's turns need no memory, and few of these questions are such.
NO_EVIDENCE_WEIGHT = 3
PAIRED_QUESTIONS = 25


@dataclass(frozen=True)
class Sample:
    """One question's candidates, or pairs of them, with a row of features for each."""

    table: np.ndarray
    # From 0 to 1.
    labels: np.ndarray
    weights: np.ndarray
    features: list[str]
    # Whether it was asked with the default settings, and whether it is one of its set's own.
    is_default: bool = True
    is_given: bool = True


async def _matched(gam, question, way, rng):
    options = {"budget": "low"} if "low" in way else {"by": "keywords"} if way == "keywords" else {}
    question = replace(question, knows_withheld=True, **options)
    request = await read_request(gam.database, question, gam.ranker.word_weights)
    found = await prepare(gam.index, question, request, Stopwatch(), with_profile=False)
    for owner_id in found.owners:
        await draw(gam.index, found, owner_id)
    if way == "pending":
        waiting = {x.source.page for x in found.passages.values() if rng.random() < 0.3}
        found.statements = [x for x in found.statements if x.source.page not in waiting]
        for key, one in found.passages.items():
            if one.source.page in waiting:
                found.passages[key] = one._replace(space=None, token_space=None)
    matched = match(found)
    if matched.candidates:
        matched = folded(matched, found.routines)
    if "provider" in way:
        matched.overall["calibrated"] = 0
    return found, matched


async def needed(gam, history, variation):
    """Two samples for each question of this variation of a history."""
    rng, found = random.Random(variation.name), []
    for asked, question in await stored(gam, variation):
        is_whole = variation.name == history.name
        is_given = is_whole and asked in history.questions
        weight = 1 if is_given else MADE_UP_WEIGHT if is_whole else SMALL_OWNER_WEIGHT
        # Small owners have few candidates, and would be fitted poorly beside the large ones.
        weight *= 3 if len(history.turns) < max(SMALL_SIZES) else 1
        weight *= 1 if asked.evidence else NO_EVIDENCE_WEIGHT
        for way, share in (("mid", 1), (rng.choice(WAYS), WAY_WEIGHT)):
            drawn, matched = await _matched(gam, question, way, rng)
            if matched.candidates:
                sample = _sample(drawn.request, matched, asked.evidence, weight * share, rng)
                found.append(replace(sample, is_default=way == "mid", is_given=is_given))
    return found


def _sample(request, matched, evidence, weight, rng):
    names, table = feature_table(request, matched)
    found = labels(matched.candidates, evidence)
    # Most poor matches are left out for speed, and those that stay count for them.
    shares = np.where(found > 0, 1, np.clip(8 / np.exp(table[names.index("match_rank")]), 0.15, 1))
    kept = np.array([rng.random() < share for share in shares])
    # Else the questions with much evidence would outweigh those with one piece.
    weights = weight * np.where(found > 0, max(len(evidence), 1) ** -0.25, 1) / shares
    return Sample(table.T[kept], found[kept], weights[kept], names)


def labels(candidates, evidence):
    """The share of a piece of evidence that each holds."""
    pieces = [(piece.strip(), set(runs(piece))) for piece in evidence]
    found = np.zeros(len(candidates), np.float32)
    for at, one in enumerate(candidates if pieces else ()):
        own = set(runs(one.text))
        for piece, wanted in pieces:
            shared = len(wanted) if piece in one.text else len(own & wanted)
            if 2 * shared >= min(len(own), len(wanted)):
                found[at] = max(found[at], shared / len(wanted))
    # Where one sentence is all that is needed, the rest of its message is not.
    enough = {
        x.key for x, y in zip(candidates, found, strict=True) if y == 1 and x.text != x.message
    }
    return found * [not (one.key in enough and one.text == one.message) for one in candidates]


async def superseded(gam, questions):
    """Of one history. Only what is labelled as evidence or as taken back is known to be either."""
    retracted = {tuple(pair) for asked, _ in questions for pair in asked.retracted}
    known = {*(x for asked, _ in questions for x in asked.evidence), *(old for old, _ in retracted)}
    found = {}
    for asked, question in questions[:PAIRED_QUESTIONS]:
        drawn, matched = await _matched(gam, question, "mid", None)
        said = [x for x in matched.candidates if x.is_users and x.is_whole]
        said = [one for one in said if any(piece in one.text for piece in known)]
        own, table = Pairs(matched.candidates).of(said, drawn.links.after)
        for (one, later), column in zip(own, table.T, strict=True):
            # Where no retractions are labelled, later evidence may well be one.
            if retracted or not any(piece in later.text for piece in asked.evidence):
                found[one.text, later.text] = column
    is_so = [any(old in x and new in y for old, new in retracted) for x, y in found]
    table = np.array([*found.values()], np.float32).reshape(-1, len(FEATURES))
    return Sample(table, np.array(is_so, np.float32), np.ones(len(found)), FEATURES)
