"""Fit the network that tells a sentence in another language from an English one.

    python -m training.languages [ENGLISH ...] [--measure FILE ...]

It learns from `training/examples/`, and from the given sets, whose users must write English alone.
The cut is chosen, and each figure measured, on sentences that the network was not fitted to.
"""

import argparse
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from app import models
from app.config import Settings
from app.providers.local import DEFAULT_MODEL, LocalEncoder
from app.search.foreign import (
    FEATURES,
    WORD,
    Words,
    features,
    is_doubtful,
    is_foreign,
    own_sentences,
)
from app.text.languages import likelihoods, script_in
from benchmarks.datasets import load
from benchmarks.harness import print_table
from training.files import EXAMPLES, save
from training.networks import fit_network
from training.people import read_people
from training.words import labelled

FOLDS = 5
# An English word is usual if so many of the English owners use it.
FEWEST_OWNERS = 3
# By group of English sentences, the share that may pass the cut. The hard ones are names, dishes
# and loan phrases by themselves, and some of the ordinary ones do quote another language.
MISTAKEN = {"hard English": 0.07, "ordinary English": 0.0003}
OTHER = "other languages"


def messages(history):
    return [turn.get("text") or turn["user_message"] for turn in history.turns]


def sentences_of(said):
    return [one for text in said for one in own_sentences(text)]


def example_owners():
    """The sentences of each, for those who write mostly English and for the rest."""
    people = (one for path in sorted(EXAMPLES.glob("people/*.txt")) for one in read_people(path))
    owners = [[one.user for one in person.exchanges] for person in people]
    owners += [messages(one) for name in ("histories", "small") for one in load(EXAMPLES / name)]
    english, others = [], []
    for own in filter(None, map(sentences_of, owners)):
        share = np.mean([likelihoods(one.lower(), most=3).get("en", 0) for one in own])
        # One who mixes two languages teaches neither.
        if share >= 0.5:
            english.append(own)
        elif share < 0.15 and len(own) > 1:
            others.append(own)
    return english, others


def examples(more_english):
    """The group of each sentence, and the usual English words."""
    english, others = example_owners()
    users = Counter(word for own in english for word in set(WORD.findall(" ".join(own).lower())))
    lines = (EXAMPLES / "sentences" / "other_languages.txt").read_text("utf-8").splitlines()
    lone = [x for line in lines if line[:1] not in "#[" for x in line[2:].split(" | ")]
    written = dict.fromkeys(lone, "other") | labelled("languages")
    groups = {one: OTHER for own in others for one in own}
    groups |= {one: "ordinary English" for own in (*english, more_english) for one in own}
    for text, label in written.items():
        groups |= dict.fromkeys(own_sentences(text), OTHER if label == "other" else "hard English")
    return groups, frozenset(word for word, count in users.items() if count >= FEWEST_OWNERS)


def fit(encoder, groups, english):
    """What is saved, and each sentence's chance when it was held back."""
    words = {x: set(WORD.findall(x.lower())) - english for x in groups if groups[x] == OTHER}
    # Another script tells by itself.
    uses = Counter(word for own in words.values() for word in own if script_in(word) == "Latin")

    def row(sentence):
        """A word is not known from the sentence itself."""
        own = words.get(sentence, ())
        other = {x for x in WORD.findall(sentence.lower()) if uses[x] > (x in own)}
        return features(encoder, sentence, Words(english, other))

    asked = [one for one in groups if is_doubtful(one, Words(english, uses))]
    table = np.array(list(map(row, asked)), np.float32)
    labels = np.array([groups[one] == OTHER for one in asked], float)
    folds, held = np.arange(len(asked)) % FOLDS, np.zeros(len(asked))

    def network(rows):
        sample = SimpleNamespace(features=FEATURES, table=table[rows], labels=labels[rows])
        return fit_network(
            [sample], np.ones(rows.sum()), units=16, members=3, epochs=90, decay=0.05
        )

    for fold in range(FOLDS):
        held[folds == fold] = network(folds != fold).chances(table[folds == fold].T)
    chances = dict.fromkeys(groups, 0.0) | dict(zip(asked, held.tolist(), strict=True))
    cut = max(
        np.quantile([chances[one] for one in groups if groups[one] == group], 1 - share)
        for group, share in MISTAKEN.items()
    )
    saved = {"network": vars(network(folds >= 0)), "cut": round(float(cut), 3)}
    return saved | {"english": sorted(english), "other": sorted(uses)}, chances


def main(options):
    encoder = LocalEncoder(DEFAULT_MODEL, Settings(_env_file=None).cache_dir)
    given = (text for path in options.english for one in load(path) for text in messages(one))
    groups, english = examples(sentences_of(given))
    numbers, chances = fit(encoder, groups, english)
    save(Path(models.__file__).parent, "foreign", numbers)
    taken = Counter(group for one, group in groups.items() if chances[one] >= numbers["cut"])
    rows = [[group, count, taken[group]] for group, count in Counter(groups.values()).items()]
    print_table(["held back", "sentences", "taken for another language"], rows)
    rows = []
    for history in (one for path in options.measure for one in load(path)):
        found = [is_foreign(encoder, text) for text in messages(history)]
        rows.append([history.name, len(found), sum(found)])
    print_table(["history", "messages", "taken for another language"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("english", type=Path, nargs="*", help="see benchmarks.datasets.load")
    parser.add_argument("--measure", type=Path, nargs="+", default=[], help="never learnt from")
    main(parser.parse_args())
