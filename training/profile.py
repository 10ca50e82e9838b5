"""Fit the profile's judge to `training/examples/`, for words alone and for each encoder.

    python -m training.profile [words] [default] [multilingual]

The people are dealt into three folds. Each cut is chosen, and each figure measured, on people that
the model was not fitted to. What is saved is fitted to all.
"""

import asyncio
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from app import models
from app.config import Settings
from app.domain.pages import Page, exchange
from app.models.judges import JudgeModel, load_judge_model
from app.profile.exchanges import Exchange, exchanges
from app.profile.finding import find_statements
from app.profile.judge import DIMENSIONS_WITHOUT_ENCODER, FITTED, Judge, texts_of
from app.profile.turns import EARLIER_TURNS, Turn
from app.providers.local import LocalEncoder
from app.text.statements import Sentence
from training import judge as fitting
from training import links
from training.files import EXAMPLES, save
from training.judge import Example
from training.links import FOLDS
from training.people import Label, read_people

FOLDER = Path(models.__file__).parent
# By the sign that opens a line of lone sentences.
SIGNS = {"+": "lasts", ">": "changes", "x": "retracts", "!": "forget", "*": "manner", ":": "voice"}


def turns_of(person):
    pages = [
        Page(
            messages=exchange(x.user, x.assistant),
            number=at,
            said_at=x.when,
            conversation_id=x.conversation,
        )
        for at, x in enumerate(person.exchanges)
    ]
    turns = []
    for at, page in enumerate(pages):
        before = [one for one in pages[:at] if one.conversation_id == page.conversation_id]
        turns.append(Turn(page, before[-EARLIER_TURNS:], [x.user_message for x in before[::-1]]))
    return turns


def labels_of(text, said):
    """Those of which these words hold a good part."""
    start = said.user.index(text)

    def is_held(label):
        shared = min(start + len(text), label.start + len(label.text)) - max(start, label.start)
        return shared >= 0.4 * len(label.text) or shared >= max(0.8 * len(text), 20)

    return list(filter(is_held, said.labels))


def examples_of(person):
    pointed_to = {
        x.earlier for one in person.exchanges for x in one.labels if x.kind != "forget"
    } - {""}
    for turn, said in zip(turns_of(person), person.exchanges, strict=True):
        for one in exchanges(turn.page, turn.before):
            labels = labels_of(one.text, said)
            topic = next((x.topic for x in labels if x.topic), None)
            yield Example(
                one, labels, person.name, topic, any(x.name in pointed_to for x in labels)
            )


def lone_sentences():
    for path in sorted((EXAMPLES / "sentences").glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            if line.startswith("["):
                topic = line.strip("[]")
            elif line and not line.startswith("#"):
                for text in line[2:].split(" | "):
                    labels = [Label(SIGNS[line[0]], text, 0)] if line[0] in SIGNS else []
                    own = None if line[0] in "x!*" else topic
                    yield Example(
                        Exchange(Sentence(text, 0), None, text, 0, (), ()), labels, None, own
                    )


class Remembering(Judge):
    """Encodes each text once for all the folds."""

    def __init__(self, encoder, model, by_words, vectors):
        centre = model.centre if encoder else np.zeros(DIMENSIONS_WITHOUT_ENCODER, np.float32)
        super().__init__(encoder, model, by_words or model, centre)
        self.vectors = vectors

    async def encode(self, texts):
        self.vectors |= await super().encode(x for x in texts if x not in self.vectors)
        return self.vectors


async def fit(encoder, people, examples, vectors):
    """A judge for each fold that has not seen its people, and last, one that has seen all."""
    by_words = encoder and load_judge_model("words")
    if encoder:
        texts = (text for one in examples for text in texts_of(one.exchange))
        await Remembering(encoder, by_words, by_words, vectors).encode(texts)
        examples = [x for x in examples if all(text in vectors for text in texts_of(x.exchange))]
    centre = (
        np.mean([vectors[x.exchange.text] for x in examples], axis=0) if encoder else np.zeros(0)
    )
    fold_of = {one.name: at % FOLDS for at, one in enumerate(people)}
    judges = []
    for fold in range(FOLDS + 1):
        own = [one for one in examples if fold_of.get(one.person) != fold]
        parts = (fit(own, vectors, centre) for fit in (fitting.fit_form, fitting.fit_topics))
        judges.append(Remembering(encoder, JudgeModel(centre, *parts, None, {}), by_words, vectors))

    def amend(changes):
        for judge, own in zip(judges, changes, strict=True):
            judge.__init__(encoder, judge.model._replace(**own), by_words, vectors)

    held = [one for one in examples if one.person]
    chances = [judges[fold_of[x.person]].verdict(x.exchange, vectors).chances for x in held]
    amend([{"cuts": fitting.fit_cuts(np.array(chances), held)}] * len(judges))
    samples = defaultdict(list)
    for person in people:
        judge = judges[fold_of[person.name]]
        found = await find_statements(judge, turns_of(person))
        said = [one for own in found.values() for one in own]
        labels = {one.id: labels_of(one.text, person.exchanges[one.page]) for one in said}
        samples["direct"].append(await links.question_sample(judge, person, said, labels))
        for name, sample in links.pair_samples(judge, said, labels).items():
            samples[name].append(sample)
    fitted = {name: links.fit_decision(name, own) for name, own in samples.items()}
    amend({"decisions": {x: own[at] for x, own in fitted.items()}} for at in range(len(judges)))
    return judges


def save_judge(name, model):
    arrays = {"centre": model.centre} | {
        f"{part}_{field}": x
        if field == "cues"
        else x.round(2 if field == "by_cue" else 4).astype(np.float16)
        for part in ("form", "topics")
        for field, x in vars(getattr(model, part)).items()
        if not field.startswith("_")
    }
    np.savez_compressed(FOLDER / f"judge_{name}.npz", **arrays)
    decisions = {x: [vars(one.network), one.cut] for x, one in model.decisions.items()}
    save(FOLDER, f"judge_{name}", {"cuts": model.cuts._asdict(), "decisions": decisions})


def read_examples():
    people = [x for path in sorted((EXAMPLES / "people").glob("*.txt")) for x in read_people(path)]
    return people, [*(x for one in people for x in examples_of(one)), *lone_sentences()]


async def main(names):
    people, examples = read_examples()
    save(FOLDER, "rarity", links.rarity(people))
    save(FOLDER, "forgetting", links.forgetting_terms(people))
    # Words come first, since the others fall back on them.
    for model, name in {None: "words", **FITTED}.items():
        if name in names or not names:
            print(name, flush=True)
            encoder = model and LocalEncoder(model, Settings(_env_file=None).cache_dir)
            save_judge(name, (await fit(encoder, people, examples, {}))[-1].model)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
