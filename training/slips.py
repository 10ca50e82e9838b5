"""Fitting what finds the correction of a slip: first in a sentence alone, then in a pair."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from app.domain.pages import Page, exchange
from app.profile import slips
from app.profile.exchanges import exchanges
from app.profile.judge import slip_cues
from app.profile.turns import Turn
from training import links
from training.files import EXAMPLES
from training.judge import best_cut, cue_table, linear_model
from training.judge_examples import FOLDS, turns_of
from training.words import labelled

# A sentence that is passed over is never paired, so here recall counts far more than precision.
RECALL_WEIGHT = 6
# Every so many dialogues are also read as one message.
JOINED_EVERY = 4


class Dialogue(NamedTuple):
    turn: Turn
    # The words of the slip and of its correction, or None for both.
    wrong: str | None = None
    right: str | None = None


def read_dialogues():
    found = []
    for path in sorted((EXAMPLES / "slips").glob("*.txt")):
        for at, line in enumerate(path.read_text("utf-8").splitlines()):
            first, reply, second, *marks = line.split(" | ")
            before = Page(messages=exchange(first, reply), number=0)
            found.append(
                Dialogue(Turn(Page(messages=exchange(second), number=1), [before]), *marks)
            )
            if at % JOINED_EVERY == 0 and not reply.endswith(("?", "？")):
                joined = Page(messages=exchange(f"{first}\n{second}"), number=0)
                found.append(Dialogue(Turn(joined), *marks))
    return found


def exchanges_of(turn):
    return slips.with_terse(turn.page, exchanges(turn.page, turn.before))


def is_slip(dialogue, pair):
    if not dialogue.wrong or dialogue.right not in pair.later.text:
        return False
    return pair.earlier.page == 0 and dialogue.wrong in pair.earlier.text


def _others(people, known):
    """The people's turns, less any that may change the one before."""
    for person in people:
        for turn, said in zip(turns_of(person), person.exchanges, strict=True):
            changes = any(one.kind == "changes" for one in said.labels)
            if not changes and not any(known.get(x.text) for x in exchanges_of(turn)):
                yield Dialogue(turn)


async def fit(judge, people, examples):
    """The model of sentences and the decision on pairs. `judge` has its form and topics."""
    dialogues, listed = read_dialogues(), {x: y == "slip" for x, y in labelled("slips").items()}
    wanted = {one.exchange.text: False for one in examples}
    for one in (x for x in dialogues if x.turn.before):
        wanted |= {x.text: False for x in exchanges_of(Turn(one.turn.before[0]))}
        wanted |= {x.text: bool(one.right and one.right in x.text) for x in exchanges_of(one.turn)}
    wanted |= listed
    vectors = await judge.encode(wanted)
    wanted = {x: y for x, y in wanted.items() if x in vectors or not judge.encoder}
    model, odds = _fit_sentences(wanted, vectors, judge.model.centre)
    samples = []
    for one in (*dialogues, *_others(people, listed)):
        for pairs in slips.pairs(one.turn, exchanges_of(one.turn), lambda x: odds.get(x, 0) > 0):
            if slips.texts_in(pairs) <= odds.keys():
                table = slips.pair_table(judge, pairs, vectors, odds).T
                labels = np.array([is_slip(one, pair) for pair in pairs])
                samples.append(links.sample_of(table, labels, slips.FEATURES))
    return model, links.fit_decision("slips", samples)[FOLDS]


def _fit_sentences(wanted, vectors, centre):
    """With each sentence's odds when it is held back. They are over 0 if it is worth pairing."""
    cues, table = cue_table([slip_cues(text) for text in wanted])
    dense = np.array([vectors[x] - centre if len(centre) else centre for x in wanted])
    table, labels = sparse.hstack([dense, table]).tocsr(), list(wanted.values())
    model, folds = LogisticRegression(C=20, max_iter=1_000), KFold(shuffle=True, random_state=0)
    odds = cross_val_predict(model, table, labels, cv=folds, method="decision_function")
    cut, precision, recall = best_cut(odds, labels, RECALL_WEIGHT)
    print(f"  may correct a slip: precision {precision:.2f}, recall {recall:.2f}", flush=True)
    by_vector, by_cue = np.split(model.fit(table, labels).coef_.T, [len(centre)])
    # Most cues weigh next to nothing, and would only take up room.
    kept = abs(by_cue[:, 0]) > 0.05
    fitted = linear_model(cues[kept], by_cue[kept], by_vector, model.intercept_ - cut, 32)
    return fitted, dict(zip(wanted, odds - cut, strict=True))
