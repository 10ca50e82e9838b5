"""The labelled people and sentences, read as GAM reads a conversation."""

import random
from dataclasses import replace

from app.domain.pages import Page, exchange
from app.profile.exchanges import Exchange, exchanges
from app.profile.turns import EARLIER_TURNS, Turn
from app.text.statements import Sentence
from training import people as labelled
from training.files import EXAMPLES
from training.judge import Example
from training.people import Label, read_people

FOLDS = 3
# By the sign that opens a line of lone sentences.
SIGNS = {"+": "lasts", ">": "changes", "x": "retracts", "!": "forget", "*": "manner", ":": "voice"}
# The share of the lone sentences that are put into someone's chat, so that having none is no cue.
PLACED = 0.7
BARE_EVERY = 3
# On these topics a person holds many things at once.
TASTES = (
    *("learning", "food", "drink", "health", "sport", "devices", "transport", "travel", "money"),
    *("music", "stories", "hobbies", "looks", "house"),
)


def read_examples():
    paths = sorted((EXAMPLES / "people").glob("*.txt"))
    people, rng = [one for path in paths for one in read_people(path)], random.Random(0)
    said = [x._replace(fold=at % FOLDS) for at, one in enumerate(people) for x in examples_of(one)]
    hosts = [one for one in said if not one.exchange.questions]

    def placed(one, host):
        own, chat = one.exchange, host.exchange
        message = chat.message.replace(chat.text, own.text)
        moved = replace(own, place=chat.place, earlier=chat.earlier, message=message)
        return one._replace(exchange=moved if rng.random() < PLACED else own, fold=host.fold)

    lone = [placed(one, rng.choice(hosts)) for one in lone_sentences()]
    answers = [x for x in said if x.labels and all(label.questions for label in x.labels)]
    # An answer whose question is not stored says nothing.
    bare = [
        Example(replace(x.exchange, questions=()), [], fold=x.fold) for x in answers[::BARE_EVERY]
    ]
    return people, said + lone + bare


def with_tastes(person, fold, examples):
    """Real people change less often than the examples do, so more that stays true is added."""
    rng = random.Random(person.name)
    added = []
    for topic in rng.sample(TASTES, 3):
        own = (x for x in examples if (x.person, x.fold, x.topic) == (None, fold, topic))
        own = [x for x in own if all(label.kind == "lasts" for label in x.labels)]
        for one in rng.sample(own, min(len(own), 12)):
            when = rng.choice(person.exchanges).when.replace(hour=22, minute=rng.randrange(60))
            added.append(
                labelled.Exchange(one.exchange.text, "", when, str(len(added) - 99), one.labels)
            )
    return replace(person, exchanges=sorted([*person.exchanges, *added], key=lambda x: x.when))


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
