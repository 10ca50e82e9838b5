"""The command that fits the models, on the project's own examples."""

import random
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

from app.models.words import classifier, forgetting_terms, framing_terms
from app.profile.judge import Chances
from benchmarks.context import Scores, gam_on, stored
from benchmarks.datasets import load
from training import links, networks, profile, samples, variations, words
from training.__main__ import OWN_SETS
from training.judge import answers
from training.judge_examples import read_examples


def test_each_labelled_evidence_stands_in_its_history():
    for history in (one for path in OWN_SETS for one in load(path)):
        said = "\n".join(text for turn in history.turns for text in variations.texts_of(turn))
        labelled = [x for one in history.questions for x in (*one.evidence, *chain(*one.retracted))]
        assert [piece for piece in labelled if piece not in said] == [], history.name


@pytest.mark.parametrize("name", ["requests", "correction"])
def test_a_shipped_classifier_is_what_its_examples_give(name):
    examples = words.labelled(name) if name == "requests" else words.corrections()
    fitted, shipped = words.fit_classifier(examples), classifier(name)
    assert fitted.weights.keys() == shipped.weights.keys()
    for text in random.Random(0).sample(list(examples), 50):
        assert fitted.chances(text) == pytest.approx(shipped.chances(text), abs=0.05)


def test_the_shipped_framing_terms_are_what_the_examples_give():
    assert set(words.framing_terms(words.labelled("requests"))) == framing_terms()


async def test_a_newly_fitted_ranker_finds_evidence_in_histories_that_it_has_not_seen(database_url):
    histories = [one for one in load(OWN_SETS[1]) if one.name.startswith("casual")]
    needed, superseded, scores = [], [], Scores([60])
    async with gam_on(database_url) as gam:
        for history in histories[::2]:
            for varied in variations.varied(history, [], random.Random(0)):
                needed += [("own", one) for one in await samples.needed(gam, history, varied)]
            superseded.append(await samples.superseded(gam, await stored(gam, history)))
        ranker = networks.fit_ranker(needed, superseded, {})
        for history in histories[-1::-6]:
            await scores.add(replace(gam, ranker=ranker), "own", await stored(gam, history))
    assert not np.array_equal(ranker.needed.centre, gam.ranker.needed.centre)
    assert scores.mean("own", 60, "recall") > 0.55


def test_the_shipped_terms_of_forgetting_are_what_the_examples_give():
    assert set(links.forgetting_terms(read_examples()[0])) == forgetting_terms()


async def test_a_newly_fitted_judge_finds_facts_of_people_that_it_has_not_seen():
    people, examples = read_examples()
    fitted_to = {one.name for one in people[::14]}
    own = [one for one in examples if one.person in fitted_to]
    *_, judge = await profile.fit(None, people[::14], own, {})
    others = [one for one in examples[::20] if one.person not in fitted_to]
    found = [
        judge.verdict(one.exchange, {}).chances.fact >= judge.model.cuts.fact for one in others
    ]
    is_fact = np.array([answers(one)[Chances._fields.index("fact")] for one in others])
    assert np.mean(found, where=is_fact) > np.mean(found, where=~is_fact) + 0.3
