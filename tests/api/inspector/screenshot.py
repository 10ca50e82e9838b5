"""Takes docs/inspector.png, from a server of its own that holds made-up conversations."""

import asyncio
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from app.config import Settings
from app.runtime.postgres import private_postgres
from tests.api.inspector.chromium import CHROMIUM, launched
from tests.calls import memorize_all, research
from tests.servers import Server, settings_for

QUESTION = "What did the physio tell me about running on my knee?"

# For each conversation: its id, tag and first day, and its turns.
STORY = {
    ("first-10k", "running", "2025-01-12"): [
        ("I signed up for a 10K in June. I can jog about 3 km now.", "Add half a km a week."),
        ("I run before work, along the river.", "A flat route is ideal to begin with."),
    ],
    ("sourdough", "cooking", "2025-02-02"): [
        ("My sourdough keeps coming out dense.", "Let the first rise go two hours longer."),
        ("I bake with rye, and my kitchen is cold.", "Then proof it in the oven, light on."),
    ],
    ("sore-knee", "health", "2025-03-09"): [
        (
            "My left knee aches after long runs, mostly going downstairs.",
            "Rest it for a few days, and see a physio if it lasts.",
        ),
    ],
    ("physio-visit", "health", "2025-03-24"): [
        (
            "The physio says my knee is only irritated. I can keep running, but no hills for"
            " six weeks and at most 5 km at a time.",
            "Good news. That leaves a month to build up before the race.",
        ),
        (
            "I also have to do step-downs and side planks three times a week.",
            "Put them on your rest days, so that your legs are fresh.",
        ),
    ],
    ("autumn-trip", "travel", "2025-04-19"): [
        ("I want to see the coast by train in October.", "Book the sleeper early."),
        ("I need a window seat, or I get travel-sick.", "Noted: window, facing forward."),
    ],
    ("follow-up", "health", "2025-05-06"): [
        (
            "Back from the physio: I am cleared for hills again, and the knee feels fine.",
            "Start with one gentle climb a week.",
        ),
    ],
}
WORDS = ["bread", "ticket", "library", "weather", "kitchen", "market", "umbrella", "garden"]


def turns():
    for (conversation, tag, day), said in STORY.items():
        for at, (user, assistant) in enumerate(said):
            yield {
                "user_message": user,
                "assistant_message": assistant,
                "conversation_id": conversation,
                "tags": [tag],
                "timestamp": f"{day}T18:{10 + 2 * at}:00Z",
            }


def small_talk(count):
    chance, first = random.Random(count), datetime(2025, 1, 6, tzinfo=UTC)
    for _ in range(count):
        time = first + timedelta(days=chance.triangular(0, 320, 220))
        yield {
            "user_message": f"How do I spell {chance.choice(WORDS)} in Portuguese?",
            "conversation_id": f"vocabulary-{time:%m}",
            "timestamp": time.isoformat(),
        }


async def fill(api):
    await memorize_all(api, "me", [*turns(), *small_talk(150)])
    for owner, count in {"support-agent": 42, "team-notes": 17}.items():
        await memorize_all(api, owner, small_talk(count))


async def shoot(server, target):
    async with server.api as api, launched() as browser:
        await fill(api)
        # A server's first question also prepares its statements.
        await research(api, "me", QUESTION)
        page = await browser.new_page(viewport={"width": 1280, "height": 841}, timezone_id="UTC")
        await page.goto(f"{server.url}/#owner=me")
        await page.get_by_label("Question").fill(QUESTION)
        await page.keyboard.press("Enter")
        await page.get_by_role("region", name="Context").wait_for()
        await page.get_by_label("Question").blur()
        await page.screenshot(path=target)


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit("chromium is not on PATH.")
    with (
        TemporaryDirectory() as folder,
        private_postgres(Path(folder), Settings(_env_file=None).cache_dir) as url,
        Server(settings_for(url)) as running,
    ):
        asyncio.run(shoot(running, sys.argv[1]))
