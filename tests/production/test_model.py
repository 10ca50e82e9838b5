"""Random runs of writes, deletes and searches, held against a dictionary."""

import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from benchmarks.consistency import inconsistencies
from benchmarks.traffic import scripted_reply
from tests.scripted_llm import ScriptedLlm
from tests.servers import Server, run, settings_for

OWNERS = ["ann", "Ann", "a%"]
WORDS = ["walrus", "quince", "tundra"]

owners = st.sampled_from(OWNERS)
words = st.sampled_from(WORDS)
conversations = st.sampled_from(["x", "y"])
times = st.integers(0, 5).map(lambda n: datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=n))


@dataclass(frozen=True)
class Turn:
    owner: str
    word: str
    conversation: str
    time: datetime
    is_long: bool
    key: str | None
    form: str
    tag: str
    # Tells the turns of a chat apart.
    reply: str = ""

    @property
    def content(self):
        return {name: value for name, value in self.body().items() if name != "timestamp"}

    @property
    def said(self):
        return f"I think of the {self.word}"

    def body(self):
        said, reply = (
            self.said,
            self.reply or "That is worth a thought. " * (50 if self.is_long else 1),
        )
        forms = {
            "turn": {"user_message": said, "assistant_message": reply},
            "note": {"text": said, "title": "Thoughts"},
        }
        return forms[self.form] | {
            "owner_id": self.owner,
            "tags": [self.tag],
            "conversation_id": self.conversation,
            "timestamp": self.time.isoformat(),
            "idempotency_key": self.key,
        }


tags = st.sampled_from(["red", "blue"])
keys = st.sampled_from([None, None, "k1", "k2"])
turns = st.builds(
    Turn,
    owners,
    words,
    conversations,
    times,
    st.booleans(),
    keys,
    st.sampled_from(["turn", "note"]),
    tags,
)


class Memories(RuleBasedStateMachine):
    """Background work runs meanwhile, and abstracts are written and dropped."""

    def __init__(self, api, database_url):
        super().__init__()
        self.api, self.database_url = api, database_url
        self.pages = {}
        self.ever = []
        # What each keyed page first held, and the pages of each owner's document.
        self.first = {}
        self.documents = {}
        # What a front end holds of each owner's chat, and the keyed turns that were ever stored.
        self.chats = {owner: [] for owner in OWNERS}
        self.spent = set()
        # Tombstones outlive their owner, so each run has names of its own.
        self.run = uuid.uuid4().hex
        for owner in OWNERS:
            self.post("/forget", owner_id=owner, all=True)

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def of(self, owner):
        return {page: turn for page, turn in self.pages.items() if turn.owner == owner}

    def store(self, batch, response, results):
        first = [self.first.get(page, turn) for page, turn in self.pages.items()]
        keyed = {(turn.owner, turn.key): turn for turn in first}
        if any(t.key and keyed.setdefault((t.owner, t.key), t).content != t.content for t in batch):
            assert response.status_code == 409
            return
        for turn, result in zip(batch, results(response.raise_for_status().json()), strict=True):
            same = [p for p, one in self.of(turn.owner).items() if turn.key and one.key == turn.key]
            is_forgotten = not same and (turn.owner, turn.key, turn.word) in self.spent
            assert (result["created"], result["forgotten"]) == (
                not (same or is_forgotten),
                is_forgotten,
            )
            if same or is_forgotten:
                assert result["page_ids"] == same
            else:
                assert result["page_id"] not in self.ever
                self.pages[result["page_id"]] = turn
                self.ever.append(result["page_id"])

    def delete(self, path, body, is_doomed):
        doomed = [page for page, turn in self.pages.items() if is_doomed(page, turn)]
        assert self.post(path, **body)["deleted"] == len(doomed)
        for page in doomed:
            self.spend(self.pages.pop(page))

    def spend(self, turn):
        if turn.key:
            self.spent.add((turn.owner, turn.key, turn.word))

    def own(self, turn):
        return replace(turn, key=turn.key and turn.key + self.run)

    @rule(turn=turns, wait=st.booleans(), tries=st.integers(1, 2))
    def memorize(self, turn, wait, tries):
        turn = self.own(turn)
        for _ in range(tries):
            response = self.api.post("/memorize", json=turn.body() | {"wait": wait})
            self.store([turn], response, lambda answer: [answer])

    @rule(batch=st.lists(turns, min_size=2, max_size=6))
    def memorize_batch(self, batch):
        batch = list(map(self.own, batch))
        response = self.api.post("/memorize/batch", json={"turns": [t.body() for t in batch]})
        self.store(batch, response, lambda answer: answer["pages"])

    @rule(owner=owners, places=st.lists(st.integers(0, 50), min_size=1, max_size=4))
    def forget_pages(self, owner, places):
        """Among them may be pages of other owners, and pages that are gone."""
        if named := self.ever and [self.ever[at % len(self.ever)] for at in places]:
            body = {"owner_id": owner, "page_ids": named}
            self.delete("/forget", body, lambda page, turn: turn.owner == owner and page in named)

    @rule(owner=owners, form=st.one_of(conversations, times, st.just(True)))
    def forget(self, owner, form):
        match form:
            case str():
                body, matches = {"conversation_id": form}, lambda turn: turn.conversation == form
            case datetime():
                body, matches = {"before": form.isoformat()}, lambda turn: turn.time < form
            case _:
                body, matches = {"all": True}, lambda turn: True
        body["owner_id"] = owner
        self.delete("/forget", body, lambda _, turn: turn.owner == owner and matches(turn))

    @rule(owner=owners, word=words, tag=st.none() | tags)
    def forget_a_phrase(self, owner, word, tag):
        body = {"owner_id": owner, "containing": f"THE {word}", "tags": tag}

        def is_doomed(_, turn):
            return (turn.owner, turn.word) == (owner, word) and tag in (None, turn.tag)

        shown = self.post("/forget", **body, dry_run=True)
        assert shown["matched"] == sum(is_doomed(*page) for page in self.pages.items())
        self.delete("/forget", body, is_doomed)

    @rule(owner=owners, place=st.integers(0, 50), word=words, tag=tags)
    def edit(self, owner, place, word, tag):
        """The page may be another owner's, or gone."""
        if not self.ever:
            return
        page = self.ever[place % len(self.ever)]
        body = {"owner_id": owner, "user_message": f"I think of the {word}", "tags": [tag]}
        status = self.api.patch(f"/pages/{page}", json=body).status_code
        assert status == (200 if page in self.of(owner) else 404)
        if status == 200:
            self.first.setdefault(page, self.pages[page])
            if word != self.pages[page].word:
                self.spend(self.pages[page])
            self.pages[page] = replace(self.pages[page], word=word, tag=tag)

    @rule(owner=owners, word=words, time=times, window=st.sampled_from([2, 3, 100]))
    def go_on_with_a_chat(self, owner, word, time, window):
        """Only the new turn is stored, whatever was forgotten or edited since the last."""
        chat = self.chats[owner]
        chat.append(Turn(owner, word, "chat", time, False, None, "turn", "red", uuid.uuid4().hex))
        messages = [
            {"role": role, "content": text}
            for turn in chat[-window:]
            for role, text in (("user", turn.said), ("assistant", turn.reply))
        ]
        body = {"conversation_id": self.run, "timestamp": time.isoformat(), "tags": ["red"]}
        answer = self.post("/memorize", owner_id=owner, messages=messages, **body)
        assert answer["page_id"] not in self.ever
        self.pages[answer["page_id"]] = chat[-1]
        self.ever.append(answer["page_id"])

    @rule(owner=owners, said=st.lists(words, min_size=1, max_size=3), time=times, tag=tags)
    def replace_a_document(self, owner, said, time, tag):
        version = [Turn(owner, word, "doc", time, False, None, "turn", tag) for word in said]
        body = {"owner_id": owner, "document_id": "doc", "timestamp": time.isoformat()}
        messages = [{"role": "user", "content": turn.said} for turn in version]
        ids = self.post("/memorize", **body, tags=[tag], messages=messages)["page_ids"]
        for page in self.documents.get(owner, ()):
            self.pages.pop(page, None)
        listed = self.api.get("/pages", params={"owner_id": owner, "document_id": "doc"}).json()
        stored = {page["page_id"]: page for page in listed["pages"]}
        assert sorted(stored) == sorted(ids)
        for page in stored.values():
            # A turn that was forgotten or edited stays so, and a kept one keeps its date.
            word, time = (
                page["user_message"].split()[-1],
                datetime.fromisoformat(page["created_at"]),
            )
            assert word in said or page["page_id"] in self.first
            self.pages[page["page_id"]] = replace(version[0], word=word, time=time)
        self.documents[owner] = ids
        self.ever += ids

    @rule(owner=st.none() | owners, before=times)
    def clean_up(self, owner, before):
        body = {"owner_id": owner, "before": before.isoformat()}
        self.delete("/cleanup", body, lambda _, t: owner in (None, t.owner) and t.time < before)

    @rule(
        asked=st.sets(owners, min_size=1),
        word=words,
        budget=st.sampled_from(["low", "mid", "high"]),
    )
    def research(self, asked, word, budget):
        answer = self.post("/research", owner_ids=sorted(asked), query=word, budget=budget)
        found = {page["page_id"]: page for page in answer["pages"]}
        assert len(found) == len(answer["pages"])
        for page_id, page in found.items():
            turn = self.pages[page_id]
            assert turn.owner == page["owner_id"] in asked
            assert not any(other in page["content"] for other in WORDS if other != turn.word)
        folded = {self.pages[page].word for page in found if found[page]["repeats"] > 1}
        holding = {p for p, turn in self.pages.items() if turn.owner in asked and turn.word == word}
        assert holding <= found.keys() or word in folded

    @invariant()
    def the_pages_are_the_models(self):
        for owner in OWNERS:
            listed = self.api.get("/pages", params={"owner_id": owner, "limit": 1000}).json()
            assert sorted((page["page_id"], page["user_message"]) for page in listed["pages"]) == (
                sorted((page, turn.said) for page, turn in self.of(owner).items())
            )

    def teardown(self):
        assert run(inconsistencies(self.database_url)) == []


@pytest.fixture(scope="module")
def enriching(postgres):
    with ScriptedLlm(scripted_reply, dimensions=32) as llm:
        options = {
            "llm": llm.settings(),
            "embedding": llm.settings(),
            "search": {"late_interaction": False},
            "research": {"min_relevance_score": 0},
        }
        with Server(settings_for(postgres.new_database(), **options)) as server:
            yield server


def test_no_page_is_lost_doubled_brought_back_or_shown_to_another(enriching):
    with httpx.Client(base_url=enriching.url, timeout=60) as api:
        run_state_machine_as_test(
            lambda: Memories(api, enriching.database_url),
            settings=settings(
                max_examples=8, stateful_step_count=30, suppress_health_check=list(HealthCheck)
            ),
        )
