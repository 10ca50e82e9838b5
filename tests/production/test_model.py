"""Random runs of writes, deletes and searches, held against a dictionary."""

from dataclasses import dataclass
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

    def body(self):
        return {
            "owner_id": self.owner,
            "user_message": f"I think of the {self.word}",
            "assistant_message": "That is worth a thought. " * (50 if self.is_long else 1),
            "conversation_id": self.conversation,
            "timestamp": self.time.isoformat(),
            "idempotency_key": self.key,
        }


keys = st.sampled_from([None, None, "k1", "k2"])
turns = st.builds(Turn, owners, words, conversations, times, st.booleans(), keys)


class Memories(RuleBasedStateMachine):
    """Background work runs meanwhile, and abstracts are written and dropped."""

    def __init__(self, api, database_url):
        super().__init__()
        self.api, self.database_url = api, database_url
        self.pages = {}
        self.ever = []
        for owner in OWNERS:
            self.post("/forget", owner_id=owner, all=True)

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def of(self, owner):
        return {page: turn for page, turn in self.pages.items() if turn.owner == owner}

    def store(self, batch, response, results):
        keyed = {(turn.owner, turn.key): turn for turn in self.pages.values()}
        if any(t.key and keyed.setdefault((t.owner, t.key), t) != t for t in batch):
            assert response.status_code == 409
            return
        for turn, result in zip(batch, results(response.raise_for_status().json()), strict=True):
            is_repeat = turn.key is not None and turn in self.pages.values()
            assert result["created"] != is_repeat
            if is_repeat:
                assert self.pages[result["page_id"]] == turn
            else:
                assert result["page_id"] not in self.ever
                self.pages[result["page_id"]] = turn
                self.ever.append(result["page_id"])

    def delete(self, path, body, is_doomed):
        doomed = [page for page, turn in self.pages.items() if is_doomed(page, turn)]
        assert self.post(path, **body)["deleted"] == len(doomed)
        for page in doomed:
            del self.pages[page]

    @rule(turn=turns, wait=st.booleans(), tries=st.integers(1, 2))
    def memorize(self, turn, wait, tries):
        for _ in range(tries):
            response = self.api.post("/memorize", json=turn.body() | {"wait": wait})
            self.store([turn], response, lambda answer: [answer])

    @rule(batch=st.lists(turns, min_size=2, max_size=6))
    def memorize_batch(self, batch):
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

    @rule(owner=st.none() | owners, before=times)
    def clean_up(self, owner, before):
        body = {"owner_id": owner, "before": before.isoformat()}
        self.delete("/cleanup", body, lambda _, t: owner in (None, t.owner) and t.time < before)

    @rule(owner=owners, word=words, budget=st.sampled_from(["low", "mid", "high"]))
    def research(self, owner, word, budget):
        answer = self.post("/research", owner_id=owner, query=word, budget=budget)
        found, own = [page["page_id"] for page in answer["pages"]], self.of(owner)
        assert len(found) == len(set(found))
        assert {page for page, turn in own.items() if turn.word == word} <= set(found) <= set(own)

    @invariant()
    def the_pages_are_the_models(self):
        for owner in OWNERS:
            listed = self.api.get("/pages", params={"owner_id": owner, "limit": 1000}).json()
            assert sorted((page["page_id"], page["user_message"]) for page in listed["pages"]) == (
                sorted((page, turn.body()["user_message"]) for page, turn in self.of(owner).items())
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
                max_examples=6, stateful_step_count=25, suppress_health_check=list(HealthCheck)
            ),
        )
