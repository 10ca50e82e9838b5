"""Fitting what is decided after the judge: links between statements, and direct questions."""

import math
from collections import Counter, defaultdict

import numpy as np

from app.models.judges import Decision
from app.models.words import root
from app.profile import links
from app.profile.withheld import Withheld, resolved
from app.repository.profile import Request
from app.search import withholding
from app.text.keywords import keywords
from app.text.statements import gist
from training.judge import FACTS, best_cut
from training.judge_examples import FOLDS
from training.networks import fit_network
from training.samples import Sample

# How many times recall counts against precision. A line that is wrongly ended is lost, but one
# that is wrongly changed only stands beside another.
RECALL_WEIGHTS = {
    "repeats": 0.7,
    "changes": 2,
    "contradicts": 1,
    "ends": 0.35,
    "direct": 0.7,
    "slips": 1.5,
}


def rarity(people):
    """For the terms that several people use, how rare each is."""
    counts = Counter(
        x for one in people for x in {root(x) for y in one.exchanges for x in gist(y.user).split()}
    )
    return {
        x: round(1 - math.log(n) / math.log(len(people)), 2)
        for x, n in sorted(counts.items())
        if n > 3
    }


def forgetting_terms(people):
    """Those of requests to forget that their targets lack, and that few facts have."""
    asked, shared, stated, totals = Counter(), Counter(), Counter(), Counter()
    for person in people:
        labels = [label for one in person.exchanges for label in one.labels]
        for one in labels:
            own = keywords(one.text).keys()
            if one.kind == "forget":
                asked.update(own)
                shared.update(
                    own & keywords(" ".join(x.text for x in labels if x.name in one.ends))
                )
            stated.update(own if one.kind in FACTS else ())
            totals.update(forget=one.kind == "forget", facts=one.kind in FACTS)
    return sorted(
        term
        for term, count in asked.items()
        if count > 2 + 4 * shared[term]
        and count / totals["forget"] > 2 * (stated[term] + 1) / totals["facts"]
    )


def pair_samples(judge, statements, labels):
    """Of one person. `labels` has each statement's, by its id."""
    pairs = links.pairs(statements, labels.keys())
    every = [one for own in labels.values() for one in own]
    first = {one.name: one.repeats or one.name for one in every if one.name}
    ended = defaultdict(set)

    def name(label):
        return first.get(label.repeats, label.repeats) or label.name or id(label)

    for one in every:
        for target in (first.get(x, x) for x in one.ends):
            ended[name(one)] |= {target} | (ended[target] if one.kind == "changes" else set())

    def effects(earlier, later):
        claims = {name(x) for x in earlier if x.kind in (*FACTS, "manner", "names")}
        gone = claims & {x for one in later for x in ended[name(one)]}
        return bool(claims & set(map(name, later))), bool(gone), bool(gone) and gone == claims

    table = links.pair_table(judge, pairs).T
    wanted = np.array([effects(labels[x.id], labels[y.id]) for x, y in pairs]).reshape(-1, 3)
    asked = np.array([links.decision_for(judge, *pair) for pair in pairs], str)
    parts = {
        "repeats": (asked == "repeats", 0),
        "changes": (asked == "changes", 1),
        "contradicts": (asked == "contradicts", 1),
        "ends": (asked != "repeats", 2),
    }
    return {
        x: sample_of(table[own], wanted[own, at], links.FEATURES) for x, (own, at) in parts.items()
    }


async def question_sample(judge, person, statements, labels):
    columns, wanted = [np.zeros((len(withholding.FEATURES), 0))], []
    requests = {}
    for one in (x for x in statements if x.kind == "forget"):
        for label in (x for x in labels[one.id] if x.kind == "forget"):
            targets = [x for x in statements if any(y.name in label.ends for y in labels[x.id])]
            requests[label.name] = Withheld(resolved(Request(one, None, 0, targets)), {})
    # A person's other requests are ordinary ones, which bring nothing up.
    others = [(one.user, None, False) for one in person.exchanges[::8] if not one.labels]
    for text, asked_of, is_direct in [*person.questions, *others] if requests else ():
        columns.append(await withholding.question_table(judge, text, list(requests.values())))
        wanted += [is_direct and name == asked_of for name in requests]
    return sample_of(np.hstack(columns).T, np.array(wanted, bool), withholding.FEATURES)


def sample_of(table, wanted, features):
    return Sample(
        table.astype(np.float32), wanted.astype(np.float32), np.ones(len(wanted)), features
    )


def fit_decision(name, samples):
    """`samples` has one for each person. Returns those fitted without each fold, then to all."""

    def fitted(own):
        weights = np.concatenate([one.weights for one in own])
        return fit_network(own, weights, units=16, members=3, epochs=24, decay=0.1)

    networks = [
        fitted([one for at, one in enumerate(samples) if at % FOLDS != fold])
        for fold in range(FOLDS + 1)
    ]
    chances = np.concatenate(
        [networks[at % FOLDS].chances(x.table.T) for at, x in enumerate(samples)]
    )
    cut, precision, recall = best_cut(
        chances, np.concatenate([x.labels for x in samples]), RECALL_WEIGHTS[name]
    )
    print(f"  {name}: cut {cut:.2f}, precision {precision:.2f}, recall {recall:.2f}", flush=True)
    return [Decision(network, cut) for network in networks]
