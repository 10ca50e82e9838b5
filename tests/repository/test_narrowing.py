"""What indexes tell of a filter must agree with what its SQL says of each page."""

import random
from uuid import UUID

import numpy as np
import pytest

from app.domain.filters import Filter, TagGroup, TagMatch
from app.repository.database import Database
from app.repository.index import candidates, narrowing, postings
from app.repository.pages.filters import Where
from app.repository.store import owner_key
from app.services import edit as editing
from app.text import facets
from benchmarks.consistency import inconsistencies
from tests.calls import edit, found, memorize, memorize_all, ok, research
from tests.statements import round_trips

TAGS = ["a", "b", "two words"]
MODES = ["any", "all", "any_strict", "all_strict", "exact"]
METADATA = [
    {},
    {"n": 1},
    {"n": 1.0, "s": "1"},
    {"n": 0, "none": None},
    {"n": -0.0},
    {"n": 10**23},
    {"n": 1e23},
    {"s": "1"},
    {"deep": {"n": 1, "list": ["x", "y"]}},
    {"deep": {"list": ["y"]}},
    {"deep": {"list": []}},
    {"rows": [{"a": 1, "b": 2}, {"a": 3}]},
    {"rows": [{"a": 3, "b": 2}]},
    {f"key{n}": n for n in range(facets.METADATA_VALUES + 1)},
    {f"key{facets.METADATA_VALUES}": facets.METADATA_VALUES},
]


def some_tags(rng):
    return rng.sample(TAGS, rng.randint(0, 3))


def some_match(rng, depth=2):
    if depth and rng.random() < 0.5:
        parts = [some_match(rng, depth - 1) for _ in range(rng.randint(0, 2))]
        return TagGroup(rng.choice(["and", "or", "not"]), parts)
    return TagMatch(some_tags(rng), rng.choice(MODES))


def strictly(tag):
    return {"tags": [tag], "tags_match": "any_strict", "min_relevance": 0}


@pytest.fixture
async def compared(server, owner):
    """Gives the passages that a filter's facets allow, and those that pass it."""
    database = await Database.open(server.database_url, 1)

    async def compare(**fields):
        wanted = Filter(**fields)
        where = Where(wanted)
        async with database.store(owner) as store:
            entries = await postings.read(store, narrowing.terms_of(wanted))
            passing = await store.column(
                f"SELECT number FROM passages WHERE owner = $owner AND {where.passes('page')}",
                **where.values,
            )
        mask = narrowing.by_facets(wanted, entries)
        return set(range(entries.end) if mask is None else np.flatnonzero(mask)), set(passing)

    yield compare
    await database.close()


async def test_tags_allow_just_what_passes_before_and_after_edits(server, api, owner, compared):
    rng = random.Random(0)
    texts = [f"Turn {n}." for n in range(30)] + ["A long one. " * 200]
    turns = [{"user_message": text, "tags": some_tags(rng)} for text in texts]
    ids = await memorize_all(api, owner, turns)
    await memorize_all(api, f"{owner}-other", [one | {"tags": TAGS} for one in turns], wait=False)
    for edited in ([], ids[::3]):
        for page_id in edited:
            await edit(api, owner, page_id, tags=some_tags(rng))
        for match in (some_match(rng) for _ in range(60)):
            allowed, passing = await compared(tags=match)
            assert allowed == passing, match
    assert await inconsistencies(server.database_url) == []


async def test_metadata_allows_all_that_passes_and_little_else(api, owner, compared):
    await memorize_all(api, owner, [{"user_message": "Hi.", "metadata": x} for x in METADATA])
    for own, metadata in list(enumerate(METADATA))[1:]:
        allowed, passing = await compared(metadata=metadata)
        assert own in passing <= allowed, metadata
        # The page with much metadata is allowed, as is one whose list has the values apart.
        assert len(allowed - passing) <= 2 or metadata == {"deep": {"list": []}}, metadata


async def test_a_speaker_is_known_in_any_case(api, owner, compared):
    said = [[{"role": "user", "name": name, "content": name}] for name in ("Weiß", "Ada", "WEISS")]
    await memorize_all(api, owner, [{"messages": one} for one in said])
    assert await compared(speaker="weiss") == ({0, 2}, {0, 2})


async def test_a_document_that_is_sent_again_is_found_by_its_new_labels_alone(api, owner):
    note = {"owner_id": owner, "text": "The gate code is 4711.", "document_id": "gate"}
    [page_id] = (await ok(api, "/memorize", note | {"tags": ["old"]}))["page_ids"]
    await ok(api, "/memorize", note | {"tags": ["new"]})
    assert await found(api, owner, "gate code", **strictly("new")) == [page_id]
    assert await found(api, owner, "gate code", **strictly("old")) == []
    await ok(api, "/memorize", note | {"tags": ["new"], "metadata": {"floor": 2}})
    assert await found(api, owner, "gate code", metadata={"floor": 2}) == [page_id]


async def test_a_page_from_before_facets_is_filtered_by_its_row(api, db, owner):
    turns = [{"user_message": f"The {tag} gate is open.", "tags": [tag]} for tag in ("red", "blue")]
    red, _ = await memorize_all(api, owner, turns)
    await db.execute(
        "DELETE FROM postings WHERE owner = $1 AND term LIKE '=%' AND term <> $2",
        owner_key(owner),
        facets.of_tag("red"),
    )
    await db.execute(
        """
        UPDATE postings SET term = $2, entries = entries || int4send(1) || int4send(0)
        WHERE owner = $1 AND term LIKE '=%'
        """,
        owner_key(owner),
        facets.UNKNOWN,
    )
    assert await found(api, owner, "gate", **strictly("red")) == [red]


async def test_a_filter_by_facets_takes_no_further_statement(server, api, owner):
    page_id = await memorize(api, owner, "I live in Porto.", tags=["a"], metadata={"n": 1})
    with round_trips(server) as sent:
        answer = await research(api, owner, "Porto", metadata={"n": 1}, **strictly("a"))
    assert [page["page_id"] for page in answer["pages"]] == [page_id]
    assert len([one for one in sent if "$1" in one]) == 2


@pytest.mark.parametrize("query", ["key", "How do I get into the house?"])
@pytest.mark.parametrize(("step", "name"), [(narrowing, "by_columns"), (candidates, "find")])
async def test_a_page_reworded_in_the_middle_of_a_search_is_found(
    server, api, owner, monkeypatch, step, name, query
):
    labels = {"conversation_id": "door", "tags": ["a"]}
    page_id = await memorize(api, owner, "The key is under the mat.", **labels)
    original, change = getattr(step, name), {"user_message": "The key is under the doormat."}

    async def overtaken(*arguments):
        monkeypatch.setattr(step, name, original)
        await editing.edit(server.gam, owner, UUID(page_id), change, version=None, wait=True)
        return await original(*arguments)

    monkeypatch.setattr(step, name, overtaken)
    assert await found(api, owner, query, min_relevance=0, **labels) == [page_id]
    assert getattr(step, name) is original


async def test_a_wide_filter_finds_a_keyword_behind_many_that_fail_it(start, monkeypatch):
    monkeypatch.setattr(narrowing, "listed_of", lambda _: 0)
    api = start(enrichment={"enabled": False}).api
    turns = [
        {
            "user_message": f"{chr(97 + n % 26)}{chr(97 + n // 26)}x invoice",
            "timestamp": f"{2021 if n else 2020}-01-01T00:00:00Z",
        }
        for n in range(400)
    ]
    ids = await memorize_all(api, "ann", turns, wait=False)
    options = {"budget": "low", "before": "2020-06-01", "min_relevance": 0}
    assert await found(api, "ann", "invoice", **options) == ids[:1]
