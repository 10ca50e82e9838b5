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
from app.models.judges import PARTS, JudgeModel, load_judge_model
from app.profile.finding import find_statements
from app.profile.judge import DIMENSIONS_WITHOUT_ENCODER, FITTED, Judge, texts_of
from app.providers.local import LocalEncoder
from training import judge as fitting
from training import links, slips
from training.files import save
from training.judge_examples import FOLDS, labels_of, read_examples, turns_of, with_tastes

FOLDER = Path(models.__file__).parent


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
    """A judge for each fold that has not seen its examples, and last, one that has seen all."""
    by_words, centre = encoder and load_judge_model("words"), np.zeros(0)
    if encoder:
        texts = (text for one in examples for text in texts_of(one.exchange))
        await Remembering(encoder, by_words, by_words, vectors).encode(texts)
        examples = [x for x in examples if all(text in vectors for text in texts_of(x.exchange))]
        centre = np.mean([vectors[one.exchange.text] for one in examples], axis=0)

    def judges_of(models):
        return [Remembering(encoder, one, by_words, vectors) for one in models]

    fitted = []
    for fold in range(FOLDS + 1):
        own = [one for one in examples if one.fold != fold]
        parts = (fit(own, vectors, centre) for fit in (fitting.fit_form, fitting.fit_topics))
        fitted.append(JudgeModel(centre, *parts, None, None, {}))
    held, judges = [one for one in examples if one.person], judges_of(fitted)
    chances = [judges[one.fold].verdict(one.exchange, vectors).chances for one in held]
    cuts = fitting.fit_cuts(np.array(chances), held)
    by_sentence, by_pair = await slips.fit(judges[-1], people, examples)
    fitted = [
        x._replace(slips=by_sentence, cuts=cuts, decisions={"slips": by_pair}) for x in fitted
    ]

    samples, judges = defaultdict(list), judges_of(fitted)
    for at, person in enumerate(people):
        judge, person = judges[at % FOLDS], with_tastes(person, at % FOLDS, examples)
        found = await find_statements(judge, turns_of(person))
        said = [one for own in found.values() for one in own]
        labels = {one.id: labels_of(one.text, person.exchanges[one.page]) for one in said}
        samples["direct"].append(await links.question_sample(judge, person, said, labels))
        for name, sample in links.pair_samples(judge, said, labels).items():
            samples[name].append(sample)
    decisions = {name: links.fit_decision(name, own) for name, own in samples.items()}
    return judges_of(
        one._replace(decisions=one.decisions | {name: own[at] for name, own in decisions.items()})
        for at, one in enumerate(fitted)
    )


def save_judge(name, model):
    arrays = {"centre": model.centre} | {
        f"{part}_{field}": x
        if field == "cues"
        else x.round(2 if field == "by_cue" else 4).astype(np.float16)
        for part in PARTS
        for field, x in vars(getattr(model, part)).items()
        if not field.startswith("_")
    }
    np.savez_compressed(FOLDER / f"judge_{name}.npz", **arrays)
    decisions = {x: [vars(one.network), one.cut] for x, one in model.decisions.items()}
    save(FOLDER, f"judge_{name}", {"cuts": model.cuts._asdict(), "decisions": decisions})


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
