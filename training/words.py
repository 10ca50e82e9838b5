"""Fitting the classifiers that read words alone, to the labelled sentences in `examples/`."""

from collections import Counter, defaultdict

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

from app.models.words import Classifier, cue_weight, cues
from app.search.long_queries import QUERY_CHARS
from app.text.keywords import keywords
from app.text.terms import terms
from training.files import EXAMPLES

# The kinds of request whose examples name no subject.
SUBJECTLESS = ("self", "last_time", "overview")
FEWEST_HISTORIES = 4
PRIOR, FRAMING_WEIGHT = 5, 0.25


def labelled(name):
    """Each sentence of the file, with the label of its section."""
    found = {}
    for line in (EXAMPLES / f"{name}.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            found |= dict.fromkeys(line.split(" | "), label)
    return found


def corrections():
    """A request of any kind is one more example of what corrects nothing."""
    return dict.fromkeys(labelled("requests"), "other") | labelled("corrections")


def _table(examples):
    found = [cues(text) for text in examples]
    counts = Counter(cue for own in found for cue in own)
    rows = [{cue: cue_weight(len(own)) for cue in own if counts[cue] > 1} for own in found]
    vectorizer = DictVectorizer()
    return vectorizer.fit_transform(rows), vectorizer.feature_names_


def _regression():
    return LogisticRegression(C=20, max_iter=1_000)


def accuracy(examples):
    """On examples that are held back in turn."""
    folds = StratifiedKFold(shuffle=True, random_state=0)
    return cross_val_score(
        _regression(), _table(examples)[0], [*examples.values()], cv=folds
    ).mean()


def fit_classifier(examples):
    table, names = _table(examples)
    model = _regression().fit(table, [*examples.values()])
    weights, bias = model.coef_.T, model.intercept_
    if len(model.classes_) == 2:
        weights, bias = np.pad(weights, [(0, 0), (1, 0)]), np.pad(bias, (1, 0))
    by_cue = dict(zip(names, weights.round(2).tolist(), strict=True))
    return Classifier(model.classes_.tolist(), bias.round(3).tolist(), by_cue)


def framing_terms(requests):
    """The terms that are far likelier in a request with no subject than in one with its own."""

    def shares(kinds):
        texts = [text for text, kind in requests.items() if kind in kinds]
        counts = Counter(term for text in texts for term in keywords(text))
        return {term: count / len(texts) for term, count in counts.items() if count > 1}

    own, others = shares(SUBJECTLESS), shares(("fact", "task", "general"))
    return sorted(term for term in own if own[term] > 2 * others.get(term, 0))


def word_weights(histories, requests):
    """How often the evidence has a request's term, against how often it has any.

    Only the terms of the example requests are weighed, and only if several histories ask with
    them, so that none is learnt as one history's subject.
    """
    asked, held, askers = Counter(), Counter(), defaultdict(set)
    for history in histories:
        for question in (one for one in history.questions if one.evidence):
            own = keywords(question.text[-QUERY_CHARS:]).keys()
            asked.update(own)
            held.update(own & set(terms(" ".join(question.evidence))))
            for term in own:
                askers[term].add(history.name)
    usual, framing = held.total() / asked.total(), set(framing_terms(requests))
    weights = {}
    for term in sorted({term for text in requests for term in keywords(text)}):
        count, times = (
            (asked[term], held[term]) if len(askers[term]) >= FEWEST_HISTORIES else (0, 0)
        )
        # Few observations move a term only a little from where it starts.
        start = FRAMING_WEIGHT if term in framing else 1
        weights[term] = round((times / usual + PRIOR * start) / (count + PRIOR), 2)
    return {term: weight for term, weight in weights.items() if weight < 0.9}
