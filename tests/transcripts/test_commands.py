"""`gam import` and `gam export`, against a real server."""

import json
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import orjson
import pytest
from typer.testing import CliRunner

from app.cli import cli, upload
from app.domain.pages import ToolCall
from app.providers.local import DEFAULT_MODEL
from app.transcripts.coding_agents import read, turns_to_store
from app.transcripts.files.history import History
from tests.calls import eventually, found, in_profile, ok, pages, research
from tests.processes import gam
from tests.transcripts.files import FIXTURES, chat, fixture, lines, utc


def run(*arguments, **options):
    return CliRunner().invoke(cli, list(map(str, arguments)), **options)


@pytest.fixture
def bring(server, owner):
    return lambda file, *more: run("import", file, "--owner", owner, "--url", server.url, *more)


async def test_an_export_is_stored_with_its_times_and_can_be_found(server, api, owner):
    result = gam("import", FIXTURES / "chatgpt.json", "--owner", owner, "--url", server.url)
    assert result.returncode == 0, result.stderr
    assert "100% chatgpt.json: 3 turns read" in result.stderr
    assert result.stdout.startswith("Stored 3 turns; 0 already there.\nSkipped:\n")
    assert "  messages on abandoned branches: 1\n" in result.stdout
    best, *_ = await found(api, owner, "split the bill")
    page = (await api.get(f"/pages/{best}", params={"owner_id": owner})).json()
    assert page["user_message"] == "Split this bill by three \ufffd"
    assert page["tool_calls"] == [{"tool_name": "python", "arguments": "84 / 3", "result": "28.0"}]
    assert page["conversation_id"] == "lisbon"
    assert datetime.fromisoformat(page["created_at"]) == utc(2024, 3, 25, 14, 31)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        *[("claude.json", 3), ("messages.jsonl", 2), ("turns.csv", 3), ("messages.csv", 2)],
        *[("telegram.json", 8), ("slack", 6), ("librechat.json", 2), ("group.csv", 3)],
    ],
)
def test_a_second_run_adds_nothing(bring, name, count):
    assert bring(FIXTURES / name).stdout.startswith(f"Stored {count} turns; 0 already there.")
    assert bring(FIXTURES / name).stdout.startswith(f"Stored 0 turns; {count} already there.")


def test_a_newer_export_adds_what_is_new(bring, write):
    bring(FIXTURES / "chatgpt.json")
    newer = fixture("chatgpt.json")
    newer[0]["title"] = "Renamed"
    newer[0]["mapping"]["a2"]["message"]["content"]["parts"] = ["28 euros\0 each"]
    assert bring(write(newer)).stdout.startswith("Stored 1 turn; 2 already there.")


async def test_what_an_earlier_release_read_otherwise_is_not_stored_again(bring, write, api, owner):
    export = fixture("chatgpt.json")[:1]
    nodes = export[0]["mapping"]
    thought = {"author": {"role": "tool", "name": "a8km123"}, "content": {"parts": ["Hmm."]}}
    nodes["thought"] = {"parent": "q3", "message": thought}
    export[0]["current_node"] = "thought"
    *_, turn = History(write(export))
    assert turn.tool_calls == []
    turn.tool_calls = [ToolCall("a8km123", "", "Hmm.")]
    assert turn.idempotency_key == f"import-{turn.fingerprint()}-1"
    body = json.loads(orjson.dumps(turn.body()))
    await ok(api, "/memorize", body | {"owner_id": owner})
    assert bring(write(export)).stdout.startswith("Stored 2 turns; 1 already there.")


async def test_speakers_are_kept(bring, write, api, owner):
    messages = chat("Sum?", "Three.", "Sum?", "Three.", name="Ann")
    messages[1] |= {"name": "Max", "function_call": {"name": "add", "arguments": "[1, 2]"}}
    assert bring(write(messages)).stdout.startswith("Stored 2 turns")
    first, _ = await pages(api, owner, order="oldest")
    assert (first["user_message"], first["assistant_message"]) == ("Ann: Sum?", "Max: Three.")
    assert [call["arguments"] for call in first["tool_calls"]] == ["[1, 2]"]
    for message in messages:
        del message["name"]
    assert bring(write(messages)).stdout.startswith("Stored 0 turns")


async def test_what_others_say_is_found_under_their_names_and_is_not_in_the_profile(
    bring, api, owner
):
    printed = bring(FIXTURES / "telegram.json").stdout
    assert "out of the profile: Bob (2), Claude (1), Dana (1), Deleted Account (1).\n" in printed

    async def both_lines():
        lines = await in_profile(api, owner)
        return len(lines) > 1 and set(lines)

    assert await eventually(both_lines) == {"I live in Porto.", "I'm a vegetarian."}
    context = (await research(api, owner, "Who is allergic to peanuts?"))["formatted_context"]
    assert "Bob: I'm allergic to peanuts" in context


async def test_the_owner_can_be_named_later(bring, server, api, owner):
    group = FIXTURES / "group.csv"
    assert "is called 'Anna'. The speakers are Bob (1), Ana" in str(
        bring(group, "--me", "Anna").exception
    )
    assert "Stored 3 turns" in (printed := bring(group).stdout) and "--me NAME" in printed
    run("forget", "--speaker", "Ana", "--yes", "--owner", owner, "--url", server.url)
    assert "Stored 1 turn; 2 already there" in bring(group, "--me", "Ana", "--restore").stdout
    assert await eventually(lambda: in_profile(api, owner)) == ["I live in Porto."]


async def test_a_name_that_two_people_have_does_not_tell_the_owner(bring, api, owner, write):
    said = [{"from": "Ana", "from_id": f"user{n}", "text": f"I have {n} cats."} for n in (1, 2)]
    group = write({"type": "private_group", "id": 9, "messages": said})
    assert "one of user1, user2" in str(bring(group, "--me", "Ana").exception)
    assert bring(group, "--me", "user2").stdout.startswith("Stored 2 turns")
    assert await eventually(lambda: in_profile(api, owner)) == ["I have 2 cats."]


async def test_a_folder_of_coding_sessions(bring, api, owner, tmp_path):
    folder = tmp_path / "2026/03/02"
    folder.mkdir(parents=True)
    session = (FIXTURES / "claude-code.jsonl").read_text()
    (folder / "a.jsonl").write_text(session[: session.index("It lacked")])
    (folder / "rollout.jsonl").write_bytes((FIXTURES / "codex.jsonl").read_bytes())
    (tmp_path / "history.jsonl").write_text('{"display": "Why does the build fail?"}')
    printed = bring(tmp_path).stdout
    assert printed.startswith("Stored 2 turns")
    assert "lines that are cut off or not JSON: 1" in printed
    assert "files that are no session, or a subagent's: 1" in printed
    (folder / "a.jsonl").write_text(session)
    assert bring(tmp_path).stdout.startswith("Stored 3 turns; 1 already there.")
    assert bring(folder / "a.jsonl").stdout.startswith("Stored 0 turns; 3 already there.")
    said = [one for turn in turns_to_store(read(session.splitlines())) for one in turn.messages]
    whole = {"messages": said, "owner_id": owner}
    assert not (await ok(api, "/memorize", whole | {"conversation_id": "claude-session"}))[
        "created"
    ]
    first, _, _ = await pages(api, owner, conversation_id="claude-session", order="oldest")
    assert first["assistant_message"] == "It lacked libfoo."
    assert first["tool_calls"][0]["result"] == "Exit code 2\nlibfoo.so: not found"


async def test_a_session_and_its_forks_are_stored_once(bring, api, owner, tmp_path):
    session = (FIXTURES / "claude-code.jsonl").read_text()
    # The first was forked in the middle of a turn.
    (tmp_path / "a.jsonl").write_text(
        session[: session.index("It lacked")].replace("claude-s", "a")
    )
    (tmp_path / "b.jsonl").write_text(session)
    (tmp_path / "c.jsonl").write_text(session.replace("claude-s", "c"))
    bring(tmp_path)
    everything = "".join(page["content"] for page in await pages(api, owner))
    for words in ("Why does", "make test", "It lacked libfoo.", "/review", "Tabs it is."):
        assert everything.count(words) == 1
    assert bring(tmp_path).stdout.startswith("Stored 0 turns")


@pytest.mark.parametrize(
    ("name", "tool", "left"), [("claude-code.jsonl", "Bash", 2), ("codex.jsonl", "exec_command", 0)]
)
async def test_a_request_to_forget_is_not_imported(bring, write, api, owner, name, tool, left):
    result = bring(write((FIXTURES / name).read_text().replace(tool, "mcp__gam__gam_forget")))
    assert "  turns that ask to forget: 1\n" in result.stdout
    stored = await pages(api, owner)
    assert len(stored) == left and "build fail" not in str(stored)


def test_the_report_says_what_the_encoder_cannot_read(start, write):
    url = start(embedding={"model": DEFAULT_MODEL}).url

    def report(*said):
        return run("import", write(chat(*said)), "--owner", "ann", "--url", url).stdout

    assert "GAM_EMBEDDING__MODEL" not in report("I have a dog.")
    printed = report("我养了一只狗，它喜欢在公园跑步。", "真好", "它很可爱")
    assert printed.count("GAM_EMBEDDING__MODEL=multilingual") == 1


async def test_a_dry_run_stores_nothing(bring, api, owner):
    result = bring(FIXTURES / "turns.csv", "--dry-run")
    assert result.stdout == "Dry run: found 3 turns, and stored nothing.\n"
    assert await pages(api, owner) == []


async def test_an_import_that_stopped_goes_on(bring, write, api, owner, monkeypatch):
    monkeypatch.setattr(upload, "BATCH_TURNS", 2)
    whole = lines([{"messages": chat("Again?", "Again.")}] * 7)
    stopped = bring(write(whole[:-10]))
    assert "file: the JSON is cut off at line 7" in str(stopped.exception)
    assert "Stopped early. Stored 4 turns; 0 already there." in stopped.stderr
    assert bring(write(whole)).stdout == "Stored 3 turns; 4 already there.\n"
    assert len(await pages(api, owner)) == 7


def test_what_could_not_be_imported_fails_the_command_after_the_rest(bring, write):
    result = bring(write([{"mapping": 7}, *fixture("chatgpt.json")]))
    assert result.exit_code == 1
    assert result.stdout.startswith("Stored 3 turns")
    assert "file: conversation 1: mapping: Input should be a valid dictionary" in result.stderr


@pytest.mark.parametrize("more", [(), ("--dry-run",)])
def test_records_that_yield_no_turn_fail_the_command(bring, write, more):
    result = bring(write([{"role": "user", "utterance": "I live in Porto"}]), *more)
    assert result.exit_code == 1
    assert "Fields not used: 'utterance'\n" in result.stdout
    assert str(result.exception) == "file: none of its records holds text that GAM can read."
    assert bring(write([]), *more).exit_code == 0


def test_history_needs_an_owner():
    assert "--owner NAME" in str(run("import", FIXTURES / "turns.csv").exception)


def test_a_busy_server_is_asked_again():
    answers = [
        httpx.Response(429, headers={"Retry-After": "0"}),
        httpx.Response(503, headers={"Retry-After": "0"}),
        httpx.Response(200, json={"created": 1, "pages": []}),
    ]
    transport = httpx.MockTransport(lambda _: answers.pop(0))
    counts = upload.Counts()
    with httpx.Client(base_url="http://localhost", transport=transport) as client:
        upload.send(client, iter([[b"{}", b"{}"]]), counts)
    assert counts == upload.Counts(sent=2, created=1)


async def test_an_export_comes_back_whole(bring, server, api, owner, tmp_path):
    bring(FIXTURES / "claude.json")
    file, url, other = tmp_path / "backup", ("--url", server.url), f"{owner}-copy"
    written = run("export", "--owner", owner, "--output", file, *url)
    assert (written.exit_code, written.stderr) == (0, f"Wrote 3 pages to {file}.\n")
    printed = run("export", "--owner", owner, *url).stdout
    assert printed.splitlines()[1:] == file.read_text("utf-8").splitlines()[1:]
    again = run("import", file, *url, env={"GAM_OWNER": other})
    assert again.stdout == "Stored 0 turns; 3 already there.\n"
    copy = ("import", file, "--owner", other, *url)
    assert run(*copy, "--dry-run").stdout == "Dry run: would store 3 turns; 0 already there.\n"
    assert await pages(api, other) == []
    assert run(*copy).stdout == "Stored 3 turns; 0 already there.\n"
    copied = run("import", FIXTURES / "claude.json", "--owner", other, *url)
    assert copied.stdout.startswith("Stored 0 turns; 3 already there.")


def test_an_unknown_owner_leaves_the_older_file_alone(server, owner, tmp_path):
    output = tmp_path / "backup.ndjson"
    output.write_text("older")
    result = run("export", "--owner", owner, "--url", server.url, "-o", output)
    assert str(result.exception) == f"There is no owner {owner!r}, so nothing was written."
    assert [file.read_text() for file in tmp_path.iterdir()] == ["older"]


def test_an_export_saved_as_utf_16_is_read(bring, server, owner, write):
    bring(FIXTURES / "turns.csv")
    export = run("export", "--owner", owner, "--url", server.url).stdout
    content = export.replace("\n", "\r\n").encode("utf-16")
    assert bring(write(content)).stdout == "Stored 0 turns; 3 already there.\n"
    assert "file: line 5 is not UTF-16LE text" in str(bring(write(content[:-1])).exception)


def test_a_bad_line_of_an_export_is_named(bring, server, owner, write):
    bring(FIXTURES / "claude.json")
    heading = run("export", "--owner", owner, "--url", server.url).stdout.splitlines()[0]
    result = bring(write(f"{heading}\nThis export was cut off.\n"))
    assert "line 2" in str(result.exception).lower()


@pytest.fixture
def failing_url():
    """A server that hangs up after an export's first line."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path.startswith("/owner"):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                return
            line = b'{"format": "gam", "version": 1}\n'
            head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
            self.wfile.write(head + b"%x\r\n%b\r\n" % (len(line), line))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_cut_off_export_leaves_the_older_file_alone(failing_url, tmp_path):
    output = tmp_path / "backup.ndjson"
    output.write_text("older")
    result = run("export", "--owner", "a", "--url", failing_url, "--output", output)
    assert "stopped before the export's end" in str(result.exception)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["older"]


def test_a_cut_off_export_on_standard_output_ends_in_a_broken_line(failing_url):
    result = run("export", "--owner", "a", "--url", failing_url)
    first, *_, last = result.stdout.splitlines()
    assert result.exit_code == 1
    assert json.loads(first)["format"] == "gam"
    assert last == "This export was cut off."


@pytest.mark.parametrize("name", ["chatgpt.json", "claude.json", "messages.jsonl", "turns.csv"])
async def test_what_is_forgotten_is_left_out_until_it_is_restored(bring, api, owner, name):
    bring(FIXTURES / name)
    first, *others = await pages(api, owner)
    await ok(api, "/forget", {"owner_id": owner, "page_ids": [first["page_id"]]})
    assert bring(FIXTURES / name).stdout.startswith(
        f"Stored 0 turns; {len(others)} already there.\nLeft out 1 forgotten turn. To store"
    )
    await ok(api, "/forget", {"owner_id": owner, "all": True})
    assert f"Left out {len(others) + 1} forgotten turns." in bring(FIXTURES / name).stdout
    assert await pages(api, owner) == []
    restored = bring(FIXTURES / name, "--restore").stdout
    assert restored.startswith(f"Stored {len(others) + 1} turns; 0 already there.")
    assert "Left out" not in restored + bring(FIXTURES / name).stdout


async def test_words_that_a_file_says_anew_are_stored(bring, write, api, owner):
    def file(*said):
        messages = [{"role": "user", "content": one} for one in said]
        return write({"conversation_id": "c", "messages": messages})

    bring(file("a", "card", "b"))
    await ok(api, "/forget", {"owner_id": owner, "containing": "card"})
    assert bring(file("a", "card", "b", "card", "c")).stdout.startswith(
        "Stored 2 turns; 2 already there.\nLeft out 1 forgotten turn."
    )
