"""A fact that has changed many times."""

from datetime import date, timedelta

from app.repository.index import links
from app.repository.store import owner_key
from tests.calls import context, memorize_all

CITIES = ["Leeds", "York", "Paris", "Berlin", "Rome", "Madrid", "Oslo", "Lisbon", "Dublin"]
CITIES += ["Vienna", "Prague", "Porto"]


async def test_only_its_latest_changes_that_pass_come_with_it(api, db, owner, monkeypatch):
    days = (date(2020, 1, 1) + timedelta(60 * n) for n in range(len(CITIES)))
    turns = [
        {"user_message": f"I have moved to {city}.", "timestamp": f"{day}T10:00Z"}
        for city, day in zip(CITIES, days, strict=True)
    ]
    ids = await memorize_all(api, owner, turns)
    # Each is linked with the next alone, so the way to the last leads through excluded pages.
    await db.execute("DELETE FROM statement_links WHERE owner = $1", owner_key(owner))
    await db.execute(
        """
        INSERT INTO statement_links (owner, earlier, later, effect) SELECT owner, x.id, y.id, 'ends'
        FROM statements AS x JOIN statements AS y USING (owner)
        WHERE owner = $1 AND y.page = x.page + 1
        """,
        owner_key(owner),
    )
    of, read = links.of, []

    def recorded(*arguments):
        read.append(of(*arguments))
        return read[-1]

    monkeypatch.setattr(links, "of", recorded)
    shown = await context(api, owner, "Leeds", exclude_page_ids=[ids[-1], *ids[1:-4]])

    assert "Leeds" in shown and "Prague" in shown and "Porto" not in shown
    assert "Porto" in await context(api, owner, "Leeds")
    for found, latest in zip(read, (CITIES[-4:-1], CITIES[-3:]), strict=True):
        changes = [one.later for one in found.changes[owner, 0]]
        assert changes == [f"I have moved to {city}." for city in reversed(latest)]
