"""A memory that a release stored goes on under today's code, from its database or its export."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.calls import context, ok, pages, post, research, until_read
from tests.operations.support import imported, records
from tests.released.calls import export, gam_import, recall, retain, saying
from tests.released.comparing import as_today, assert_kept
from tests.released.folders import RELEASES, load_database, read
from tests.servers import Server

# How a page is ranked may change, and so may how much of it is shown.
RANKING = {"relevance_score", "retrieved_by", "scores", "token_count"}
SHOWN = {"content": None, "text": None}

pytestmark = [
    pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name),
    pytest.mark.parametrize("source", ["database", "export"]),
]


@dataclass
class Memory:
    folder: Path
    server: Server

    def __post_init__(self):
        self.api = self.server.api
        self.sent = read(self.folder, "sent.json")
        self.answers = read(self.folder, "answers.json")
        self.exported = (self.folder / "export.ndjson").read_bytes()
        self.owner = json.loads(self.exported.partition(b"\n")[0])["owner_id"]

    async def pages(self):
        return await pages(self.api, self.owner, order="oldest")

    async def assert_kept(self, then, now, but):
        by_id = {page["page_id"]: page for page in await self.pages()}
        assert_kept([as_today(self.folder, one, by_id) for one in then], now, but)

    async def assert_as_released(self):
        await self.assert_kept(self.answers["pages"].values(), await self.pages(), {"enrichment"})


@pytest.fixture
async def memory(folder, source, start, database_url):
    """Only just opened: nothing has waited for background work."""
    if source == "database":
        load_database(folder, database_url)
    memory = Memory(folder, start(database_url))
    if source == "export":
        assert await imported(memory.api, memory.exported) == (len(memory.answers["pages"]), 0)
    return memory


def ids(listed):
    return [page["page_id"] for page in listed]


async def test_it_answers_at_once_and_is_whole(memory):
    api, owner = memory.api, memory.owner
    but = RANKING | SHOWN.keys()
    for query, words in memory.sent["queries"].items():
        researched = (await research(api, owner, query))["pages"][:1]
        recalled = (await recall(api, owner, query))[:1]
        await memory.assert_kept([memory.answers["research"][query] | SHOWN], researched, but)
        await memory.assert_kept([memory.answers["recall"][query] | SHOWN], recalled, but)
        assert words in researched[0]["content"]
        assert words in recalled[0]["text"]

    await memory.assert_as_released()
    then, now = records(memory.exported), records(await export(api, owner))
    await memory.assert_kept(then, now, but={"version"})

    await until_read(api, owner)
    profile = (await api.get("/profile", params={"owner_id": owner})).json()["formatted_context"]
    for words, held in memory.sent.get("profile", {}).items():
        assert (words in profile) == held, words
    for query, words in memory.sent.get("withheld", {}).items():
        assert words not in await context(api, owner, query, min_relevance=0)


async def test_a_key_still_tells_a_retry_from_other_content(memory):
    for turn in memory.sent["turns"].values():
        (page,) = saying(memory.answers["pages"].values(), turn["user_message"])
        body = turn | {"owner_id": memory.owner}

        retry = await ok(memory.api, "/memorize", body)
        other = await post(memory.api, "/memorize", body | {"user_message": "Something else."})

        assert (retry["created"], retry["page_id"]) == (False, page["page_id"])
        assert other.status_code == 409, other.text
    await memory.assert_as_released()


async def test_what_is_sent_again_adds_nothing(memory, tmp_path):
    for transcript in memory.sent["transcripts"].values():
        await retain(memory.api, memory.owner, transcript["item"])
    for note in memory.sent["notes"].values():
        await retain(memory.api, memory.owner, note)
    for name, body in memory.sent.get("bodies", {}).items():
        again = await ok(memory.api, "/memorize", body | {"owner_id": memory.owner})
        assert not again["created"], name
    for name, text in memory.sent["files"].items():
        (tmp_path / name).write_bytes(text.encode())
        printed = gam_import(memory.server, tmp_path / name, "--owner", memory.owner)
        assert printed.startswith("Stored 0 turns"), name
    assert await imported(memory.api, memory.exported) == (0, len(memory.answers["pages"]))

    await memory.assert_as_released()


async def test_transcripts_go_on_and_notes_are_replaced(memory):
    for name, transcript in memory.sent["transcripts"].items():
        before = await memory.pages()
        longer = transcript["item"] | {"content": transcript["longer"]}
        await retain(memory.api, memory.owner, longer)
        after = await memory.pages()

        gone = [page for page in before if page["page_id"] not in ids(after)]
        new = [page for page in after if page["page_id"] not in ids(before)]
        unfinished = transcript["unfinished"]
        assert gone == (saying(before, unfinished) if unfinished else []), name
        assert len(new) == len(transcript["adds"]), name
        for page, phrases in zip(new, transcript["adds"], strict=True):
            for words in phrases:
                assert saying(after, words) == [page], name
        # They join the stored document, also where GAM made up its id.
        (document,) = {page["document_id"] for page in new}
        assert document in {page["document_id"] for page in before if page not in gone} - {None}
        if transcript["forget"]:
            assert not saying(after, transcript["forget"]), name

        await retain(memory.api, memory.owner, longer)
        assert ids(await memory.pages()) == ids(after), name

    for document, note in memory.sent["notes"].items():
        await retain(memory.api, memory.owner, note | {"content": "It was rewritten."})
        kept = [page for page in await memory.pages() if page["document_id"] == document]
        assert [page["user_message"] for page in kept] == ["It was rewritten."]
