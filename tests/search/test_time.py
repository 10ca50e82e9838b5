"""Local days, the order within a day, "last time", and questions about a whole thread."""

import re

import pytest

from tests.calls import memorize_all, pages, post, research

CHATTER = ["The printer is jammed.", "Write a limerick.", "Is it going to rain?", "Sort this list."]


async def told(api, owner, *turns):
    talk = [(f"2025-01-0{day}", text) for day, text in enumerate(CHATTER, 1)]
    await memorize_all(
        api, owner, [{"timestamp": t, "user_message": x} for t, x in [*talk, *turns]]
    )


def lines(answer):
    """What the user said, in the context's order, each with its day."""
    days = answer["formatted_context"].split("## Memory from ")[1:]
    return [(day[:10], text) for day in days for text in re.findall("User: (.*)", day)]


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (("05T19:30-07:00", "06T19:30-07:00"), {"now": "2025-05-07T09:00-07:00"}),
        (("05T19:30-07:00", "06T19:30-07:00"), {"now": "2025-05-08T03:00Z"}),
        (("06T02:30Z", "07T02:30Z"), {"now": "2025-05-07T09:00-07:00"}),
        (
            ("06T02:30Z", "07T02:30Z"),
            {"now": "2025-05-08T03:00Z", "timezone": "america/los angeles"},
        ),
        (("04T16:00Z", "05T16:00Z"), {"now": "2025-05-06T23:00Z", "timezone": "Asia/Tokyo"}),
    ],
)
async def test_a_day_is_the_users_day(api, owner, times, options):
    meals = ("Dinner was ramen.", "Dinner was tacos.")
    await told(api, owner, *((f"2025-05-{t}", meal) for t, meal in zip(times, meals, strict=True)))
    answer = await research(api, owner, "What was dinner yesterday?", **options)
    best, *others = answer["pages"]
    assert ("2025-05-06", meals[1]) in lines(answer)
    assert (best["content"], "date" in best["retrieved_by"]) == (f"User: {meals[1]}", True)
    assert not any("date" in page["retrieved_by"] for page in others)


async def test_the_timeline_counts_local_days_and_a_page_keeps_its_offset(api, owner):
    times = ["2025-03-29T23:30+01:00", "2025-03-30T00:30+01:00", "2025-04-20T12:00Z"]
    await memorize_all(
        api, owner, [{"timestamp": t, "user_message": "x"} for t in times], wait=False
    )
    answer = await api.get("/timeline", params={"owner_id": owner, "timezone": "Europe/Berlin"})
    assert [(one["start"], one["end"]) for one in answer.json()["periods"][:2]] == [
        ("2025-03-28T23:00:00Z", "2025-03-29T23:00:00Z"),
        ("2025-03-29T23:00:00Z", "2025-03-30T22:00:00Z"),
    ]
    first = (await pages(api, owner))[-1]
    assert (first["created_at"], first["utc_offset"]) == ("2025-03-29T22:30:00Z", 3_600)


@pytest.mark.parametrize("name", ["PST8", "+02:00", "../etc/passwd", ""])
async def test_an_unknown_zone_is_named(api, owner, name):
    response = await post(api, "/research", {"owner_id": owner, "query": "x", "timezone": name})
    assert (response.status_code, response.json()["detail"][:9]) == (422, "timezone:")


async def test_a_days_pages_stand_in_order_under_one_heading(api, owner):
    turns = [("15:00", "We use pnpm."), ("09:00", "We use npm as the package manager.")]
    await told(api, owner, *((f"2025-03-03T{time}+02:00", text) for time, text in turns))
    answer = await research(api, owner, "Do we use pnpm or npm?")
    assert f"2025-03-03\nUser: {turns[1][1]}\n\nUser: {turns[0][1]}" in answer["formatted_context"]


@pytest.mark.parametrize("query", ["What did we talk about last time?", "Where did we leave off?"])
async def test_last_time_is_the_latest_conversation(api, owner, query):
    skiing, boat = "That was the last time I went skiing.", ["Name my boat.", "Heron is good."]
    turns = [
        ("02-01", skiing),
        ("08-01T10:00", boat[0]),
        ("08-01T10:05", boat[1]),
        ("08-03T09:00", "Hi"),
    ]
    await told(api, owner, *((f"2025-{time}", text) for time, text in turns))
    file = {"text": "Use tabs.", "document_id": "style.md", "timestamp": "2025-08-01T20:00"}
    await memorize_all(api, owner, [file])

    async def said(query, now):
        return [text for _, text in lines(await research(api, owner, query, now=now))]

    assert await said(query, "2025-08-02") == boat
    assert await said(query, "2025-08-03T09:01") == [*boat, "Hi"]
    assert skiing in await said("When was the last time I went skiing?", "2025-08-02")


async def test_a_thread_comes_as_the_users_words_in_time_order(api, owner):
    steps = "ordered bricks;dug footings;poured concrete;raised walls;fitted beams;tiled a roof"
    steps += ";hung a door;wired lights;laid flooring;painted trim;built shelves;added gutters"
    advice = "When building a garden shed, plan each aspect of the work in order. " * 9
    turns = [
        {
            "timestamp": f"2025-{month:02}-01",
            "user_message": f"For the garden shed I {step}.",
            "assistant_message": f"{step}! {advice}",
        }
        for month, step in enumerate(steps.split(";"), 1)
    ]
    await memorize_all(api, owner, turns[::-1])
    answer = await research(
        api, owner, "In what order did I build the garden shed?", max_tokens=800
    )
    assert [text for _, text in lines(answer)] == [turn["user_message"] for turn in turns]
