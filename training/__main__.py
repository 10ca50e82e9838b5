"""Fit every model in `app/models/`, and measure the ranker on histories that it did not learn from.

    python -m training locomo10.json beam/100K ... [--measure FILE ...] [--keep FOLDER]

It also learns from `training/examples/`. Each set's histories are dealt into three folds, and each
fold is scored by models that were fitted to the other two. What is saved is fitted to all three.
"""

import argparse
import asyncio
import random
from dataclasses import replace
from pathlib import Path

from app import models
from app.models.words import classifier, framing_terms
from benchmarks.context import Scores, add_options, gam_on, stored
from benchmarks.datasets import load
from benchmarks.harness import database
from training import networks, samples, variations, words
from training.files import EXAMPLES, save

FOLDS = 3
OWN_SETS = [EXAMPLES / "histories", EXAMPLES / "small"]


def fit_words(folder):
    """These come first, since storing and searching use them."""
    requests = words.labelled("requests")
    for name, examples in (("requests", requests), ("correction", words.corrections())):
        fitted, accuracy = words.fit_classifier(examples), words.accuracy(examples)
        print(f"{name}: {accuracy:.2f} of held-back examples get their label", flush=True)
        save(folder, name, vars(fitted))
    save(folder, "framing", words.framing_terms(requests))
    classifier.cache_clear()
    framing_terms.cache_clear()


def dealt(paths):
    """Each history with its set and its fold. The same history in two sets is in one fold."""
    return [(path, at % FOLDS, one) for path in paths for at, one in enumerate(load(path))]


async def collect(gam, histories, weights):
    """Samples for the two networks. `weights` has each fold's word weights."""
    needed, superseded = [], []
    for path, fold, history in histories:
        gam = replace(gam, ranker=gam.ranker._replace(word_weights=weights[fold]))
        strangers = [one for own, _, one in histories if own == path and own not in OWN_SETS]
        for one in variations.varied(history, strangers, random.Random(history.name)):
            needed += [(path, fold, x) for x in await samples.needed(gam, history, one)]
        superseded.append((fold, await samples.superseded(gam, await stored(gam, history))))
        print(f"{history.name}: {len(needed)} samples so far", flush=True)
    return needed, superseded


async def main(url, options):
    folder = Path(models.__file__).parent
    fit_words(folder)
    histories, requests = (
        dealt([*OWN_SETS, *options.data]),
        words.labelled("requests"),
    )
    # The last of these holds back nothing.
    folds = range(FOLDS + 1)
    weights = [
        words.word_weights([x for _, own, x in histories if own != fold], requests)
        for fold in folds
    ]
    async with gam_on(url) as gam:
        needed, superseded = await collect(gam, histories, weights)
        rankers = [
            networks.fit_ranker(
                [(path, one) for path, own, one in needed if own != fold],
                [one for own, one in superseded if own != fold],
                weights[fold],
            )
            for fold in folds
        ]
        save(folder, "needed", vars(rankers[-1].needed))
        save(folder, "superseded", vars(rankers[-1].superseded))
        save(folder, "word_weights", weights[-1])
        save(folder, "cuts", rankers[-1].cuts._asdict())
        scores = Scores(options.tokens, by_kind=options.kinds)
        measured = [(path, FOLDS, one) for path, _, one in dealt(options.measure)]
        for path, fold, history in [*histories, *measured]:
            await scores.add(
                replace(gam, ranker=rankers[fold]), path.stem, await stored(gam, history)
            )
    scores.print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="+", help="see benchmarks.datasets.load")
    parser.add_argument("--measure", type=Path, nargs="+", default=[], help="never learnt from")
    add_options(parser)
    options = parser.parse_args()
    with database(options.keep) as url:
        asyncio.run(main(url, options))
