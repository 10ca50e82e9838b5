"""Session files, in the shapes that Claude Code 2.1 and Codex 0.177 write."""

import json
import subprocess
import sys

import pytest

from app.cli.upload import batches
from app.domain.errors import InvalidInputError
from app.transcripts.coding_agents import claude_code, codex
from app.transcripts.files.history import History
from tests.transcripts.files import FIXTURES


def brief(messages):
    return [
        (one["role"], one.get("content") or tuple(one["tool_calls"][0]["function"].values()))
        for one in messages
    ]


def typed(content):
    return brief(claude_code([json.dumps({"type": "user", "message": {"content": content}})]))


def test_claude_code_gives_what_was_said_with_commands_paths_and_errors():
    messages = list(claude_code((FIXTURES / "claude-code.jsonl").read_bytes().splitlines()))
    assert brief(messages) == [
        ("user", "Why does the build fail?"),
        ("assistant", ("Bash", "make test")),
        ("tool", "Exit code 2\nlibfoo.so: not found"),
        ("assistant", ("Edit", "/src/Makefile")),
        ("assistant", "It lacked libfoo."),
        ("user", "/review the Makefile"),
        ("user", "And use tabs."),
        ("assistant", "Tabs it is."),
    ]
    assert {one["session_id"] for one in messages} == {"claude-session"}
    assert messages[0]["timestamp"] == "2026-03-02T09:00:00.000Z"


@pytest.mark.parametrize("name", ["claude-code.jsonl", "codex.jsonl"])
@pytest.mark.parametrize(
    "saved",
    [
        json.dumps,
        lambda records: json.dumps(records, indent=2),
        lambda records: "\n".join(json.dumps(one, indent=2) for one in records),
    ],
    ids=["list", "indented list", "indented records"],
)
def test_a_session_that_was_saved_anew_is_read_the_same(tmp_path, name, saved):
    lines = (FIXTURES / name).read_text().splitlines()
    (path := tmp_path / "a.json").write_text(saved(list(map(json.loads, lines))))
    assert list(History(path)) == list(History(FIXTURES / name)) != []


@pytest.mark.parametrize(
    "saved",
    [
        {"type": "user", "isSidechain": True, "message": {"content": "Look."}},
        {"messages": [{"type": "user", "isSidechain": False, "message": {"content": "Look."}}]},
        {"messages": [{"type": "response_item", "payload": {}}]},
    ],
)
def test_its_records_are_not_taken_for_messages(tmp_path, saved):
    (path := tmp_path / "a.json").write_text(json.dumps(saved))
    with pytest.raises(InvalidInputError, match="1: it is from a session of Claude Code or Codex"):
        list(History(path))


def test_codex_gives_the_same():
    messages = list(codex((FIXTURES / "codex.jsonl").read_text().splitlines()))
    assert brief(messages) == [
        ("user", "Why does the build fail?"),
        ("assistant", ("exec_command", "make test")),
        ("tool", "Process exited with code 2\nOutput:\nlibfoo.so: not found"),
        ("assistant", ("apply_patch", "Update File: Makefile")),
        ("assistant", "It lacked libfoo."),
    ]
    assert {one["session_id"] for one in messages} == {"codex-session"}


@pytest.mark.parametrize(
    "text", ["<div>Why is this blue?</div>", "What is a <system-reminder>x</system-reminder>?"]
)
def test_a_users_own_markup_stays(text):
    assert typed(text) == [("user", text)]


def test_a_long_error_keeps_both_its_ends():
    error = {"type": "tool_result", "tool_use_id": "t", "is_error": True}
    [(_, text)] = typed([error | {"content": "Traceback" + "." * 9000 + "KeyError"}])
    assert (text[:9], text[-8:], len(text) < 700) == ("Traceback", "KeyError", True)


def test_it_loads_nothing_but_the_standard_library():
    code = "import app.transcripts.coding_agents"
    subprocess.run([sys.executable, "-S", "-c", code], check=True, cwd=FIXTURES.parents[2])


def test_half_an_emoji_in_a_tools_arguments_can_be_sent(write):
    call = {"type": "function_call", "name": "sh", "arguments": json.dumps({"cmd": "echo \ud83d"})}
    [[body]] = batches(
        History(write({"type": "response_item", "payload": call})), {"owner_id": "ann"}
    )
    assert brief(json.loads(body)["messages"]) == [("assistant", ("sh", "echo \ufffd"))]
