"""What the tests of operations share."""

import json
import re
import shlex
import subprocess
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from app.config import Settings
from app.runtime.postgres import find_programs
from tests.calls import memorize_all

NDJSON = {"Content-Type": "application/x-ndjson"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


async def export(api, owner):
    response = await api.get("/export", params={"owner_id": owner})
    assert response.status_code == 200, response.text
    return response.content


def records(exported):
    """An export's lines, without the time at which it was made."""
    lines = [json.loads(line) for line in exported.decode().splitlines()]
    return [{k: v for k, v in line.items() if k != "exported_at"} for line in lines]


def ndjson(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


async def send_import(api, content, headers=None, **params):
    return await api.post(
        "/import", content=content, params=params, headers=NDJSON | (headers or {})
    )


async def imported(api, content, **params):
    """How many pages were created, and how many were already there."""
    response = await send_import(api, content, **params)
    assert response.status_code == 200, response.text
    assert response.json()["success"] is True
    return response.json()["created"], response.json()["existing"]


async def fill(api, owner):
    """A little of everything that an owner can have. Arrival is not in order of time."""
    bank = f"/v1/default/banks/{owner}"
    profile = {"name": "Zoë", "mission": "Remember her travels.", "disposition_empathy": 5}
    (await api.put(bank, json=profile)).raise_for_status()
    trip = {"conversation_id": "trip", "tags": ["travel", "2025"]}
    turns = [
        {
            "user_message": "Book the night train to Porto.",
            "assistant_message": "Booked: coach 7.\r\nBoa viagem!\u2028🚆",
            "timestamp": "2025-03-10T14:30:00.123456Z",
            "turn_number": 2,
            "tool_calls": [{"tool_name": "book", "arguments": {"to": "Porto"}, "result": [7]}],
            "metadata": {"z": 2**70, "a": [1.5, None, {"deep": True}]},
            "idempotency_key": "booking-1",
            **trip,
        },
        {"user_message": "I am afraid of flying.", "timestamp": "2025-03-10T14:00:00Z", **trip},
        {"user_message": "下周三我要去杭州出差", "timestamp": "2025-03-01"},
        {"user_message": "My beagle is called Biscuit.", "timestamp": "2025-03-01"},
    ]
    page_ids = await memorize_all(api, owner, turns)
    note = {"content": "The passport expires in 2031.", "document_id": "papers"}
    (await api.post(f"{bank}/memories", json={"items": [note]})).raise_for_status()
    return page_ids


def write_abstract(request):
    """For `ScriptedLlm`. No page has the word "zeppelin"."""
    said = json.loads(request.user)["turn"].get("user", "")
    return {"summary": f"About: {said}", "headers": ["zeppelin" if "Porto" in said else "note"]}


def run_program(name, *arguments):
    """One of PostgreSQL's own programs. Returns its output."""
    program = find_programs(Settings(_env_file=None).cache_dir) / name
    done = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def back_up_and_restore(source, target, folder, *dump_options):
    """By the manual's own commands."""
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text("utf-8")
    values = {"$DATABASE_URL": source, "$EMPTY_DATABASE_URL": target, "gam.dump": folder / "dump"}
    for program, options in (("pg_dump", dump_options), ("pg_restore", ())):
        [line] = re.findall(rf"^{program} (.*)", manual, re.MULTILINE)
        for name, value in values.items():
            line = line.replace(name, str(value))
        run_program(program, *options, *shlex.split(line))


def total(text, name, **labels):
    """The sum of a metric's samples that have these labels."""
    return sum(
        sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )
