"""Running GAM's own retrieval on each question, and labelling the candidates that it draws."""

from dataclasses import dataclass, replace

import numpy as np

from app.search.features import feature_table
from app.search.links import Pairs, read_links
from app.search.matching import match
from app.search.request import read_request
from app.search.retrieval import retrieve
from app.search.timing import Stopwatch
from benchmarks.evidence import runs, shares_in

# Each question is also asked in one of these ways, so that one model serves them all.
WAYS = ("low", "low", "keywords", "provider", "provider at low", "pending")


@dataclass(frozen=True)
class Sample:
    """One question's candidates, or pairs of them, with a column of features for each."""

    table: np.ndarray
    # From 0 to 1.
    labels: np.ndarray


async def matched_for(gam, question, way, rng):
    options = {"budget": "low"} if "low" in way else {"by": "keywords"} if way == "keywords" else {}
    question = replace(question, **options)
    request = await read_request(gam.database, question, gam.ranker.word_weights)
    found = await retrieve(gam.index, question, request, Stopwatch())
    if way == "pending":
        waiting = {x.source.page for x in found.passages.values() if rng.random() < 0.3}
        found.statements = [x for x in found.statements if x[1].source.page not in waiting]
        for key, one in found.passages.items():
            if one.source.page in waiting:
                found.passages[key] = one._replace(vector=None, signs=None)
    matched = match(gam.encoders, question, request, found)
    if "provider" in way:
        matched.overall["calibrated"] = 0
    return request, matched


def needed(request, matched, asked):
    return Sample(feature_table(request, matched)[1], labels(matched.candidates, asked.evidence))


def labels(candidates, evidence):
    """1 for all of a piece of evidence, and less for a part of a long one."""
    pieces = [(piece.strip(), set(runs(piece))) for piece in evidence]
    found = np.zeros(len(candidates), np.float32)
    for at, one in enumerate(candidates if pieces else ()):
        own = set(runs(one.text))
        for piece, wanted in pieces:
            shared = len(wanted) if piece in one.text else len(own & wanted)
            if 2 * shared >= min(len(own), len(wanted)):
                found[at] = max(found[at], (shared / len(wanted)) ** 0.5)
    # Where one sentence is all that is needed, the rest of its message is not.
    enough = {
        x.key for x, y in zip(candidates, found, strict=True) if y == 1 and x.text != x.message
    }
    return found * [not (one.key in enough and one.text == one.message) for one in candidates]


async def superseded(gam, question, matched, asked):
    """Only what is labelled as evidence or as taken back is paired, as the rest is not known."""
    known = [*asked.evidence, *(old for old, _ in asked.retracted)]
    earlier = [x for x in matched.candidates if max(shares_in(x.text, known), default=0) >= 0.5]
    neighbours, _ = await read_links(gam.index, question, earlier)
    pairs, table = Pairs(matched.candidates, neighbours).of(earlier)
    is_so = [
        any(
            min(*shares_in(x.text, [old]), *shares_in(y.text, [new])) >= 0.5
            for old, new in asked.retracted
        )
        for x, y in pairs
    ]
    return Sample(table, np.array(is_so, np.float32))
