"""`gam hook` as Claude Code runs it: a process for each event."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from app.cli.hook_chat import MAX_MESSAGES
from app.cli.repositories import owners_of
from tests.calls import memorize, ok, pages
from tests.processes import GAM, gam
from tests.scripted_llm import Hang, ScriptedLlm, Status, Trickle
from tests.text.test_secrets import made_up


class Session:
    def __init__(self, folder, url, owner):
        self.transcript = folder / "session.jsonl"
        self.event = {"cwd": str(folder), "transcript_path": str(self.transcript)}
        self.variables = {
            "GAM_URL": url,
            "GAM_OWNER": owner,
            "GAM_CACHE_DIR": str(folder / "cache"),
            "CLAUDE_CONFIG_DIR": str(folder / "claude"),
        }
        self._lines = 0

    def write(self, role, content):
        self._lines += 1
        record = {"type": role, "message": {"role": role, "content": content}, "sessionId": "s"}
        record["timestamp"] = f"2026-03-02T09:00:{self._lines:02}Z"
        with self.transcript.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def turn(self, said, reply="Done."):
        self.write("user", said)
        self.write("assistant", reply)

    def run(self, text, command=GAM, **variables):
        environment = os.environ | self.variables | variables
        done = subprocess.run(
            [*command, "hook"], input=text, env=environment, capture_output=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done

    def send(self, name, variables=None, **fields):
        event = json.dumps(self.event | {"hook_event_name": name} | fields).encode()
        return json.loads(self.run(event, **variables or {}).stdout or "{}")

    def context(self, name, variables=None, **fields):
        output = self.send(name, variables, **fields)["hookSpecificOutput"]
        assert output["hookEventName"] == name
        return output["additionalContext"]

    def chat_sent(self, prompt):
        with ScriptedLlm() as server:
            server.elsewhere = Status(200, body={"pages": []})
            assert self.send("UserPromptSubmit", {"GAM_URL": server.url}, prompt=prompt) == {}
        return [(one["role"], one["content"]) for one in server.strays[0]["messages"]]


@pytest.fixture
def session(tmp_path, server, owner):
    return Session(tmp_path, server.url, owner)


async def said(api, owner):
    stored = reversed(await pages(api, owner))
    return [(page["user_message"], page["assistant_message"]) for page in stored]


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


async def test_each_turn_is_stored_once_and_comes_back(session, api, owner):
    assert session.send("UserPromptSubmit", prompt="How do we deploy?") == {}
    session.turn("We deploy with Nomad.")
    assert session.send("Stop") == session.send("Stop") == {}
    session.turn("Use tabs.")
    session.send("Stop")
    session.send("Stop", {"GAM_CACHE_DIR": str(session.transcript.parent / "lost")})
    assert await said(api, owner) == [("We deploy with Nomad.", "Done."), ("Use tabs.", "Done.")]
    session.transcript.unlink()
    assert "Nomad" in session.context("UserPromptSubmit", prompt="How do we deploy?")


def test_the_chat_since_the_last_compaction_is_sent_with_the_prompt(session):
    session.turn("Old.")
    with session.transcript.open("a") as file:
        file.write('{"type": "system", "subtype": "compact_boundary"}\n')
    picture = {"type": "image", "source": {"type": "base64", "data": "iVBORw0KGgo="}}
    session.turn([picture, {"type": "text", "text": f"Use {made_up(('ghp_', 36))}"}])
    expected = [("user", "Use [secret]"), ("assistant", "Done."), ("user", "Why?")]
    assert session.chat_sent("Why?") == expected
    session.write("user", "Why?")
    assert session.chat_sent("Why?") == expected


def test_only_the_end_of_a_long_transcript_is_sent(session):
    session.turn("x " * 2**20)
    for number in range(MAX_MESSAGES):
        session.write("user", f"m{number}")
    chat = session.chat_sent("Why?")
    assert (len(chat), chat[0], chat[-1]) == (MAX_MESSAGES, ("user", "m1"), ("user", "Why?"))
    for _ in range(3):
        session.turn("y " * 50_000, "z " * 50_000)
    assert [len(text) for _, text in session.chat_sent("Why?")] == [20_001] * 4 + [4]


async def test_the_server_takes_a_real_transcript(session, api, owner):
    await memorize(api, owner, "We deploy with Nomad.")
    fixture = Path(__file__).parents[1] / "transcripts/fixtures/claude-code.jsonl"
    session.transcript.write_text(fixture.read_text().replace("isCompactSummary", "isMeta"))
    assert "Nomad" in session.context("UserPromptSubmit", prompt="How do we deploy?")


async def test_a_reply_that_is_written_late_is_stored_once(session, api, owner):
    session.write("user", "Which port?")
    session.send("Stop", last_assistant_message="Port 81.")
    assert await said(api, owner) == [("Which port?", "Port 81.")]
    session.write("assistant", "Port 81.")
    session.turn("Thanks.")
    session.send("Stop", last_assistant_message="Done.")
    assert await said(api, owner) == [("Which port?", "Port 81."), ("Thanks.", "Done.")]


async def test_the_profile_opens_a_session(session, api, owner):
    assert session.send("SessionStart") == {}
    await memorize(api, owner, "Always answer in French.", in_profile=True)
    assert "Always answer in French." in session.context("SessionStart")


async def test_turns_of_an_outage_are_stored_after_it(session, api, owner, refusing_url):
    session.turn("One.")
    assert "gam serve" in session.send("Stop", {"GAM_URL": refusing_url})["systemMessage"]
    session.turn("Two.")
    session.send("Stop")
    assert await said(api, owner) == [("One.", "Done."), ("Two.", "Done.")]


async def test_what_is_forgotten_stays_so(session, api, owner):
    session.turn("My PIN is 4711.")
    session.send("Stop")
    session.write("user", "Forget 4711.")
    session.write("assistant", [{"type": "tool_use", "id": "1", "name": "mcp__gam__gam_forget"}])
    await ok(api, "/forget", {"owner_id": owner, "containing": "4711"})
    session.write("assistant", "4711 is forgotten.")
    session.turn("Go on.")
    session.send("Stop")
    assert await said(api, owner) == [("Go on.", "Done.")]


@pytest.mark.parametrize("new_id", ["s", "fork"], ids=["moved", "forked"])
async def test_a_transcript_elsewhere_brings_nothing_back(session, server, api, owner, new_id):
    session.turn("Use tabs.")
    session.turn("My PIN is 4711.")
    session.send("Stop")
    await ok(api, "/forget", {"owner_id": owner, "containing": "4711"})
    session.turn("Go on.")
    copy = session.transcript.with_name("copy.jsonl")
    copy.write_text(session.transcript.read_text().replace('"s"', f'"{new_id}"'))
    session.send("Stop", transcript_path=str(copy))
    assert {question for question, _ in await said(api, owner)} == {"Use tabs.", "Go on."}
    imported = gam("import", copy, "--owner", owner, "--url", server.url)
    assert "Left out 1 forgotten turn." in imported.stdout
    assert "4711" not in str(await pages(api, owner))


async def test_no_key_is_stored_even_where_output_is_cut(session, api, owner):
    key = made_up(("npm_", 36))
    session.write("user", f"Publish with {key} please")
    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": f"login {key}"}}
    session.write("assistant", [call])
    error = f"{'x ' * 140}{key} {'y ' * 400}"
    result = {"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": error}
    session.write("user", [result])
    session.send("Stop", last_assistant_message=f"{key} has expired.")
    [page] = await pages(api, owner)
    assert page["content"].count("[secret]") == 4 and key[:12] not in str(page)


async def test_a_repository_is_searched_with_its_person(session, api, owner, tmp_path):
    git(tmp_path, "init")
    (tmp_path / "src").mkdir()
    variables = {"GAM_OWNER": "", "GAM_PERSON": owner}
    await memorize(api, owner, "I like to deploy on Mondays.")
    session.turn("We deploy with Nomad.")
    session.send("Stop", variables, cwd=str(tmp_path / "src"))
    git(tmp_path, "remote", "add", "origin", f"git@example.invalid:{owner}.git")
    session.transcript.unlink()
    context = session.context("UserPromptSubmit", variables, prompt="How do we deploy?")
    assert "Nomad" in context and "Mondays" in context
    assert len(await pages(api, owner)) == 1


def test_a_repository_has_one_owner_in_all_its_folders(tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    main, long = tmp_path / "main", tmp_path / ("é" * 120) / ("b" * 200)
    for folder in (main / "src", long):
        folder.mkdir(parents=True)
    git(main, "init")
    git(main, "commit", "--allow-empty", "-m", "Start")
    git(main, "worktree", "add", "../other")
    folders = [str(one) for one in (main, main / "src", tmp_path / "other")]
    assert [owners_of(folder) for folder in folders] == [[f"repo:{main}"]] * 3
    for address in [
        "git@example.invalid:Acme/shop.git",
        "https://ann:p@ss@example.invalid/acme/shop/",
        "ssh://git@example.invalid:2222/acme/shop.git",
    ]:
        git(main, "config", "remote.origin.url", address)
        assert owners_of(folders[2]) == ["repo:example.invalid/acme/shop", f"repo:{main}"]
    assert owners_of(str(tmp_path)) == [f"repo:{tmp_path}"]
    assert len(owners_of(str(long))[0]) == 255


@pytest.mark.parametrize("text", [b"", b"[]", b"\xff", b'{"hook_event_name": "Stop"}'])
def test_a_bad_event_is_reported_and_fails_nothing(session, text):
    assert "event" in json.loads(session.run(text).stdout)["systemMessage"]


def test_another_event_is_passed_over(session):
    assert session.send("PreToolUse") == {}


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (Hang(), "in time"),
        (Trickle(), "in time"),
        (Status(200, body=b"<html>"), "Is it a GAM server?"),
        (Status(401, body={"detail": "A key is required."}), "A key is required."),
    ],
)
def test_a_slow_or_wrong_server_is_reported_and_gets_no_key(session, reply, told):
    key = made_up(("ghp_", 36))
    with ScriptedLlm() as server:
        server.elsewhere = reply
        output = session.send("UserPromptSubmit", {"GAM_URL": server.url}, prompt=f"Use {key}")
    assert told in output["systemMessage"] and "hookSpecificOutput" not in output
    assert server.strays[0]["messages"] == [{"role": "user", "content": "Use [secret]"}]


def test_the_hook_loads_nothing_heavy(session):
    session.turn("Hello.")
    event = json.dumps(session.event | {"hook_event_name": "Stop"}).encode()
    done = session.run(event, [sys.executable, "-X", "importtime", "-m", "app"])
    loaded = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert "app.transcripts.coding_agents" in loaded
    assert not loaded & {"typer", "httpx", "pydantic", "asyncio", "kingfisher_sdk"}
