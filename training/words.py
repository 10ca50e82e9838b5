"""Fitting the classifiers that read words alone, to the labelled sentences in `examples/`."""

from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

from app.models.words import Classifier, cue_weight, cues
from app.text.keywords import keywords

EXAMPLES = Path(__file__).with_name("examples")
# The kinds of request whose examples name no subject.
SUBJECTLESS = ("self", "last_time", "overview")


def labelled(name):
    """Each sentence of the file, with the label of its section."""
    found = {}
    for line in (EXAMPLES / f"{name}.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            found |= dict.fromkeys(line.split(" | "), label)
    return found


def fit_classifier(examples):
    """Returns it, and its accuracy on examples that are held back in turn."""
    found = [cues(text) for text in examples]
    counts = Counter(cue for own in found for cue in own)
    rows = [{cue: cue_weight(len(own)) for cue in own if counts[cue] > 1} for own in found]
    vectorizer, labels = DictVectorizer(), list(examples.values())
    table, model = vectorizer.fit_transform(rows), LogisticRegression(C=20, max_iter=1_000)
    folds = StratifiedKFold(shuffle=True, random_state=0)
    accuracy = cross_val_score(model, table, labels, cv=folds).mean()
    model.fit(table, labels)
    weights, bias = model.coef_.T, model.intercept_
    if len(model.classes_) == 2:
        weights, bias = np.pad(weights, [(0, 0), (1, 0)]), np.pad(bias, (1, 0))
    by_cue = dict(zip(vectorizer.feature_names_, weights.round(2).tolist(), strict=True))
    return Classifier(model.classes_.tolist(), bias.round(3).tolist(), by_cue), accuracy


def framing_terms(requests):
    """The terms that are far likelier in a request with no subject than in one with its own."""

    def shares(kinds):
        texts = [text for text, kind in requests.items() if kind in kinds]
        counts = Counter(term for text in texts for term in keywords(text))
        return {term: count / len(texts) for term, count in counts.items() if count > 1}

    own, others = shares(SUBJECTLESS), shares(("fact", "task", "general"))
    return sorted(term for term in own if own[term] > 4 * others.get(term, 0))
