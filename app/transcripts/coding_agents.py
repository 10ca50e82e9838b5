"""The session files of Claude Code and Codex, as messages that `POST /memorize` takes.

Of a tool's use, only what a later question could want is kept: commands, paths and errors.
Keys and tokens are masked. A hook reads with this on every turn, so it imports little.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

from app.text.secrets import masked
from app.transcripts.attachments import without_files

Message = dict[str, Any]

_LONGEST_TOOL_TEXT = 600
_TELLING_ARGUMENTS = (
    "command", "cmd", "file_path", "notebook_path", "path", "pattern", "url", "query"
)  # fmt: skip
# What the programs put before a user's words, or in their place.
_INJECTED = re.compile(
    r"(?:# AGENTS\.md instructions.*|\[Request interrupted by user[^\]]*\]|\s*<("
    r"system-reminder|task-notification|local-command-\w+|command-\w+|bash-std\w+|ide_\w+"
    r"|user-prompt-submit-hook|environment_context|user_instructions|user_shell_command"
    r"|turn_aborted|subagent_notification|hook_prompt|skill"
    r")[ >].*?</\1>)*",
    re.DOTALL,
)
# A command that is a prompt opens so. One that only sets up the program opens with its name.
_SLASH_COMMAND = re.compile(
    r"<command-message>[^<]*</command-message>\s*<command-name>([^<]*)</command-name>"
    r"(?:\s*<command-args>(.*)</command-args>)?",
    re.DOTALL,
)
_PATCHED_FILE = re.compile(r"^\*\*\* (\w+ File: .*)", re.MULTILINE)
_FAILED = re.compile(r'(?:Process exited with code|Exit code:|"exit_code":) ?-?[1-9]')


def claude_code(lines: Iterable[str | bytes]) -> Iterator[Message]:
    """Each has its `timestamp` and `session_id`. A subagent's work is left out."""
    for record in _records(lines):
        if any(map(record.get, ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage"))):
            continue
        match record:
            case {"message": {"model": "<synthetic>"}}:
                continue
            case {"type": "user" | "assistant" as role, "message": {"content": content}}:
                pass
            # What the user typed while the agent was at work.
            case {"attachment": {"type": "queued_command", "prompt": content}}:
                role = "user"
            case _:
                continue
        stamp = {"timestamp": record.get("timestamp"), "session_id": record.get("sessionId")}
        for part in content if isinstance(content, list) else []:
            match part:
                case {"type": "tool_result", "is_error": True, "tool_use_id": call_id}:
                    yield _error(call_id, _texts(part.get("content"))) | stamp
        yield from (message | stamp for message in _said(role, content))
        for part in content if isinstance(content, list) else []:
            match part:
                case {"type": "tool_use", "id": call_id, "name": name}:
                    yield _call(call_id, name, part.get("input")) | stamp


def is_compaction(line: bytes) -> bool:
    """Whether Claude Code put a summary in place of all that came before this line."""
    return any(
        record.get("isCompactSummary") or record.get("subtype") == "compact_boundary"
        for record in _records([line])
    )


def codex(lines: Iterable[str | bytes]) -> Iterator[Message]:
    """As `claude_code`. Its events repeat what its items hold, so only the items are read."""
    session = None
    for record in _records(lines):
        match record:
            case {"type": "session_meta", "payload": {"source": {"subagent": _}}}:
                return
            case {"type": "session_meta", "payload": {"id": name}}:
                session = name
            case {"type": "response_item", "payload": {"type": str()} as item}:
                stamp = {"timestamp": record.get("timestamp"), "session_id": session}
                yield from (message | stamp for message in _codex_item(item))


def turns_to_store(
    messages: Iterable[Message], on_left_out: Callable[[], None] = lambda: None
) -> Iterator[tuple[str | None, list[Message]]]:
    """Each with its session. One that calls `gam_forget` is left out: it names what is to go."""
    for session, own in groupby(messages, lambda message: message.pop("session_id", None)):
        for turn in _turns(own):
            calls = (call["function"] for one in turn for call in one.get("tool_calls", ()))
            if any(str(call["name"]).endswith("gam_forget") for call in calls):
                on_left_out()
            else:
                yield session, turn


def _turns(messages: Iterable[Message]) -> Iterator[list[Message]]:
    turn: list[Message] = []
    for message in messages:
        if turn and message["role"] == "user":
            yield turn
            turn = []
        turn.append(message)
    yield turn


def _codex_item(item: dict[str, Any]) -> Iterator[Message]:
    kind, call_id = item["type"], item.get("call_id")
    if kind == "message" and item.get("role") in ("user", "assistant"):
        yield from _said(item["role"], item.get("content"))
    elif kind.endswith("_call"):
        given = item.get("arguments") or item.get("input") or item.get("action")
        if kind == "function_call" and isinstance(given, str):
            given = next(_records([given]), given)
        yield _call(call_id, item.get("name") or kind.removesuffix("_call"), given)
    elif kind.endswith("_call_output"):
        texts = _texts(item.get("output"))
        # The status stands before or after the output, which may quote others.
        if any(_FAILED.search(text[:200] + text[-100:]) for text in texts):
            yield _error(call_id, texts)


def _records(lines: Iterable[str | bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):  # The last line may still be being written.
            continue
        if isinstance(record, dict):
            yield record


def _texts(content: Any) -> list[str]:
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return [text for text in texts if isinstance(text, str)]


def _said(role: str, content: Any) -> Iterator[Message]:
    texts = map(_typed if role == "user" else str.strip, _texts(content))
    if text := "\n\n".join(filter(None, texts)):
        yield {"role": role, "content": masked(text)}


def _typed(text: str) -> str:
    if command := _SLASH_COMMAND.match(text):
        return f"{command[1]} {command[2] or ''}".strip()
    return _INJECTED.sub("", text, count=1).strip()


def _call(call_id: Any, name: Any, arguments: Any) -> Message:
    if isinstance(arguments, dict):
        telling = [arguments[key] for key in _TELLING_ARGUMENTS if key in arguments]
        arguments = " ".join(text for value in telling for text in _texts(value))
    text = " ".join(_texts(arguments))
    function = {"name": name, "arguments": _trimmed("; ".join(_PATCHED_FILE.findall(text)) or text)}
    return {"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]}


def _error(call_id: Any, texts: list[str]) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": _trimmed("\n".join(texts))}


def _trimmed(text: str) -> str:
    """An error's cause is as often at its end as at its start."""
    # Masked first, since the rules would not know half a key.
    text = masked(without_files(text))
    # Arguments are JSON within JSON, where half an emoji has passed the reader of the file.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    half = _LONGEST_TOOL_TEXT // 2
    return text.strip() if len(text) <= 2 * half else f"{text[:half]} [...] {text[-half:]}"
