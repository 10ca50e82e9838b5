"""Reading the labelled people in `examples/people/`. `examples/README.md` has the format."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from app.profile.judge import TOPICS

KINDS = ("lasts", "while", "changes", "retracts", "forget", "manner", "voice", "names")
_LABEL = re.compile(rf"\{{({'|'.join(KINDS)})\b([^:{{}}]*): ([^{{}}]+)\}}")


@dataclass
class Label:
    kind: str
    text: str
    # Where it stands in its message.
    start: int
    name: str = ""
    topic: str = ""
    days: int = 0
    # How many of the assistant's questions it needs, and the label that says who "she" is.
    questions: int = 0
    earlier: str = ""
    repeats: str = ""
    ends: list[str] = field(default_factory=list)


@dataclass
class Exchange:
    user: str
    assistant: str
    when: datetime
    conversation: str
    labels: list[Label]


@dataclass
class Person:
    name: str
    exchanges: list[Exchange] = field(default_factory=list)
    # Each with the name of a `forget` label, and whether it asks directly about that.
    questions: list[tuple[str, str, bool]] = field(default_factory=list)


def read_people(path):
    people = []
    for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
        try:
            if line.startswith("==="):
                people.append(Person(f"{path.stem}.{len(people) + 1}"))
            elif line.startswith("= "):
                when = datetime.fromisoformat(line[2:12]).replace(hour=10, tzinfo=UTC)
                conversation = str(number)
            elif asked := re.fullmatch(r"\? (direct|aside) (\w+) \| (.+)", line):
                people[-1].questions.append((asked[3], asked[2], asked[1] == "direct"))
            elif line.strip() and not line.startswith("# "):
                user, assistant = line.replace("\\n", "\n").split(" | ")
                user, labels = _labelled(user)
                when += timedelta(minutes=2)
                people[-1].exchanges.append(Exchange(user, assistant, when, conversation, labels))
                _check(people[-1], labels)
        except ValueError as error:
            raise ValueError(f"{path.name}, line {number}: {error}") from error
    return people


def _labelled(marked):
    labels = []
    while found := _LABEL.search(marked):
        labels.append(label := Label(found[1], found[3], found.start()))
        for word in found[2].split():
            if word in TOPICS:
                label.topic = word
            elif word in ("^", "^^"):
                label.questions = len(word)
            elif re.fullmatch(r"\d+d", word):
                label.days = int(word[:-1])
            elif word[0] == ">":
                label.ends += word[1:].split(",")
            elif name := {"#": "name", "<": "earlier", "=": "repeats"}.get(word[0]):
                setattr(label, name, word[1:])
            else:
                raise ValueError(f"{word} is no topic or mark")
        marked = marked[: found.start()] + found[3] + marked[found.end() :]
    if re.search(rf"\{{({'|'.join(KINDS)})\b", marked):
        raise ValueError("a label is not closed, or has no colon")
    return marked, labels


def _check(person, labels):
    names = Counter(x.name for one in person.exchanges for x in one.labels if x.name)
    for one in labels:
        for name in filter(None, [one.name, one.earlier, one.repeats, *one.ends]):
            if names[name] != 1:
                raise ValueError(f"{names[name]} labels so far are named {name}")
        if one.kind in ("lasts", "while", "changes") and not one.topic:
            raise ValueError(f"{one.kind} needs a topic")
        if one.kind == "while" and not one.days:
            raise ValueError("while needs its days")
