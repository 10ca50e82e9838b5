"""Fitting the judge of sentences to labelled exchanges."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import precision_recall_curve

from app.models.judges import JudgeCuts, SentenceModel
from app.profile.exchanges import Exchange
from app.profile.judge import TOPICS, Chances, form_cues, form_vector, texts_of, weighed
from app.providers.base import unit

FACTS = ("lasts", "while", "changes")
UNITS, EPOCHS, BATCH, DROPOUT = 256, 20, 128, 0.5
# For each cut, the output that it is for, and how many times recall counts against precision.
CUTS = {
    "kept": ("fact", 2),
    "kept_retraction": ("retraction", 4),
    "fact": ("fact", 1),
    "passing": ("passing", 0.7),
    "change": ("change", 1),
    "retraction": ("retraction", 1),
    "forget": ("forget", 0.5),
    "forget_after_fact": ("forget", 1),
    "manner": ("manner", 0.7),
    "voice": ("voice", 1),
    "question": ("question", 1.5),
    "two_questions": ("two_questions", 1),
    "earlier": ("earlier", 1.5),
}


class Example(NamedTuple):
    exchange: Exchange
    labels: list
    # A lone sentence has no person, and may have a topic though it states nothing.
    person: str | None = None
    topic: str | None = None
    is_pointed_to: bool = False
    fold: int = 0


def answers(example):
    """What each of the judge's outputs should be. NaN is for not known."""
    labels, kinds = example.labels, {one.kind for one in example.labels}
    facts = [one for one in labels if one.kind in FACTS]
    questions = max((one.questions for one in labels), default=0)
    # Only what is labelled says what it needs.
    known = 1 if kinds - {"names", "voice"} else math.nan
    chances = Chances(
        fact=bool(facts),
        passing=all(one.kind == "while" for one in facts) if facts else math.nan,
        change="changes" in kinds,
        retraction="retracts" in kinds,
        forget="forget" in kinds,
        manner="manner" in kinds,
        voice="voice" in kinds,
        question=known * (questions > 0) if example.exchange.questions else math.nan,
        two_questions=questions > 1 if questions and example.exchange.questions[1:] else math.nan,
        earlier=known * any(one.earlier for one in labels) if example.person else math.nan,
        names=example.is_pointed_to,
    )
    return [*chances, math.log(max((one.days for one in facts), default=0) or math.nan)]


def cue_table(rows):
    counts = Counter(cue for row in rows for cue in row)
    vectorizer = DictVectorizer(dtype=np.float32)
    table = vectorizer.fit_transform(
        [{x: y for x, y in row.items() if counts[x] > 1} for row in rows]
    )
    return np.array(vectorizer.feature_names_), table


def fit_form(examples, vectors, centre):
    """By Adam with dropout, which scikit-learn's networks lack and which gains much here."""
    cues, by_cues = cue_table([form_cues(one.exchange) for one in examples])
    # So that a vector's numbers are about the size of a cue's weight.
    scale = 10
    dense = scale * np.array([form_vector(one.exchange, vectors, centre) for one in examples])
    wanted = np.array([answers(one) for one in examples], np.float32)
    rng, units, outputs = np.random.default_rng(0), UNITS * bool(len(centre)), wanted.shape[1]
    mean = np.nanmean(wanted, axis=0)
    start = [
        np.zeros((len(cues), outputs)),
        rng.normal(0, 0.02, (dense.shape[1], units)),
        np.zeros(units),
        rng.normal(0, 0.03, (units, outputs)),
        np.append(np.log(mean[:-1] / (1 - mean[:-1])), mean[-1]),
    ]
    weights = [one.astype(np.float32) for one in start]
    by_cue, hidden, hidden_bias, output, output_bias = weights
    moments = [np.zeros((2, *one.shape), np.float32) for one in weights]

    def dropped(shape):
        return (rng.random(shape, np.float32) >= DROPOUT) / np.float32(1 - DROPOUT)

    batches = len(examples) // BATCH + 1
    order = (
        x for _ in range(EPOCHS) for x in np.array_split(rng.permutation(len(examples)), batches)
    )
    for step, batch in enumerate(order, 1):
        seen, inputs = by_cues[batch], dense[batch] * dropped(dense[batch].shape)
        sums = inputs @ hidden + hidden_bias
        slopes = (sums > 0) * dropped(sums.shape)
        found = (sums * slopes) @ output + seen @ by_cue + output_bias
        found[:, :-1] = 0.5 + 0.5 * np.tanh(found[:, :-1] / 2)
        errors = np.nan_to_num(found - wanted[batch]) / len(batch)
        errors[:, -1] /= 4
        back = errors @ output.T * slopes
        gradients = [
            seen.T @ errors,
            inputs.T @ back,
            back.sum(0),
            (sums * slopes).T @ errors,
            errors.sum(0),
        ]
        rate = 2e-3 * (1 - step / (EPOCHS * batches))
        for one, gradient, (first, second) in zip(weights, gradients, moments, strict=True):
            first += 0.1 * (gradient - first)
            second += 0.001 * (gradient**2 - second)
            # A cue is seldom seen, so it takes longer steps.
            own = rate * (7 if one is by_cue else 1)
            one -= own * (first / (np.sqrt(second / (1 - 0.999**step)) + 1e-7) + 0.05 * one)
    return SentenceModel(cues, by_cue, scale * hidden, hidden_bias, output, output_bias)


def fit_topics(examples, vectors, centre):
    """A ridge regression."""
    known = [one for one in examples if one.topic is not None]
    texts = [texts_of(x.exchange)[-any(y.questions for y in x.labels)] for x in known]
    # Beside a vector, which tells a topic better, words count for less.
    share = 0.4 if len(centre) else 1
    cues, table = cue_table([weighed(text) for text in texts])
    dense = np.array([unit(vectors[x] - centre) if len(centre) else centre for x in texts])
    wanted = np.array([[one.topic == topic for topic in TOPICS] for one in known], np.float32)
    fitted = Ridge(1.2).fit(sparse.hstack([dense, share * table]).tocsr(), wanted)
    by_vector, by_cue = np.split(fitted.coef_.T, [len(centre)])
    return linear_model(cues, share * by_cue, by_vector, fitted.intercept_, 4)


def linear_model(cues, by_cue, by_vector, bias, most):
    """As a network whose units pass their sums on. Lifted by `most`, none is cut off at 0."""
    lift = np.full(len(bias), float(most))
    return SentenceModel(cues, by_cue, by_vector, lift, np.eye(len(bias)), bias - lift)


def best_cut(chances, labels, recall_weight):
    """The chance with the best F score, and its precision and recall."""
    precision, recall, cuts = precision_recall_curve(labels, chances)
    scores = precision * recall / np.maximum(recall_weight**2 * precision + recall, 1e-9)
    # The middle of all that do about as well, as the very best is partly luck.
    good = np.flatnonzero(scores[:-1] >= 0.99 * scores.max())
    at = good[len(good) // 2]
    return float(cuts[at]), precision[at], recall[at]


def fit_cuts(chances, examples):
    """`chances` are of people that the judge was not fitted to."""
    wanted, cuts = np.array([answers(one) for one in examples], np.float32), {}
    for name, (output, recall_weight) in CUTS.items():
        at = Chances._fields.index(output)
        known = ~np.isnan(wanted[:, at])
        cuts[name], *figures = best_cut(chances[known, at], wanted[known, at], recall_weight)
        print(
            f"  {name}: cut {cuts[name]:.2f}, precision {figures[0]:.2f}, recall {figures[1]:.2f}"
        )
    return JudgeCuts(**cuts)
