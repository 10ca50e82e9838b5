"""`gam hook`: memory for Claude Code. It runs on every turn, so it loads little."""

import hashlib
import json
import os
import sys
import time
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from app.cli.hook_chat import chat_with
from app.cli.hook_link import Link, link_file, load_link
from app.cli.repositories import owners_of
from app.domain.errors import GamError, safe_message
from app.resources import cache_folder
from app.text.secrets import masked
from app.transcripts.coding_agents import Message, claude_code, turns_to_store

Event = dict[str, Any]

# Claude Code shows a model 10,000 characters of a hook's context.
CONTEXT_TOKENS = 1_500
READ_SECONDS = 2
STORE_SECONDS = 4
# Claude Code writes its transcript in the background.
FLUSH_SECONDS = 0.3


def hook() -> None:
    """Answer one Claude Code hook event from standard input. It never fails."""
    try:
        event = json.loads(sys.stdin.buffer.read())
        name = event["hook_event_name"]
        if name in HANDLERS and (context := HANDLERS[name](load_link(), event)):
            output = {"hookEventName": name, "additionalContext": context}
            print(json.dumps({"hookSpecificOutput": output}))
    except Exception as error:
        cause = safe_message(error)
        if not isinstance(error, GamError):
            cause = f"Could not use the hook's event, transcript or settings ({cause})."
        print(f"gam: {cause}", file=sys.stderr)
        # For the user. The model does not see it.
        print(json.dumps({"systemMessage": f"GAM: {cause}"}))


def _owners(link: Link, event: Event) -> list[str]:
    """All are searched, and the first is written to."""
    own = [link.owner] if link.owner else owners_of(event["cwd"])
    return list(dict.fromkeys([*own, *filter(None, [link.person])]))


def _profile(link: Link, event: Event) -> str:
    owners, deadline = _owners(link, event), time.monotonic() + READ_SECONDS
    # The MCP server that `gam connect` adds cannot tell which repository it serves.
    contexts = (
        [_about_tools(owners[0], link.person)] if link_file().exists() and not link.owner else []
    )
    for owner in owners:
        query = urlencode({"owner_id": owner, "max_tokens": CONTEXT_TOKENS // len(owners)})
        profile = link.call(f"/profile?{query}", None, deadline - time.monotonic())
        if profile["statements"]:
            contexts.append(profile["formatted_context"])
    return "\n\n".join(contexts)


def _about_tools(repository: str, person: str) -> str:
    owners = {"this repository": repository, "the user, in any repository": person}
    return (
        "This conversation is remembered by itself. The gam tools search further, store notes and"
        f" forget. Their owner_id is, for: {json.dumps(owners, ensure_ascii=False)}"
    )


def _recall(link: Link, event: Event) -> str:
    prompt = masked(event["prompt"]).strip()
    if not prompt:
        return ""
    owners, chat = _owners(link, event), chat_with(prompt, event.get("transcript_path") or "")
    body = {"owner_ids": owners, "messages": chat, "budget": "mid", "max_tokens": CONTEXT_TOKENS}
    found = link.call("/research", body, READ_SECONDS)
    return str(found["formatted_context"]) if found["pages"] else ""


def _store(link: Link, event: Event) -> None:
    """Only what follows the last line that was stored, so a turn that was forgotten stays so."""
    transcript = Path(event["transcript_path"]).expanduser()
    bookmark, start = _bookmark(link, transcript), 0
    with suppress(OSError, ValueError):
        start = int(bookmark.read_text())
    messages, end = _new_messages(transcript, start, event)
    owner = _owners(link, event)[0]
    for session, turns in groupby(turns_to_store(messages), lambda turn: turn[0]):
        said = [message for _, turn in turns for message in turn]
        body = {"owner_id": owner, "conversation_id": session, "messages": said}
        link.call("/memorize", body, STORE_SECONDS)
    bookmark.parent.mkdir(parents=True, exist_ok=True)
    bookmark.write_text(str(end))


def _bookmark(link: Link, transcript: Path) -> Path:
    name = hashlib.sha256(json.dumps([link.url, link.owner, str(transcript)]).encode())
    return cache_folder() / "hook" / name.hexdigest()


def _new_messages(transcript: Path, start: int, event: Event) -> tuple[list[Message], int]:
    """The messages of the whole lines from `start` on, and where those end."""
    reply = masked((event.get("last_assistant_message") or "").strip())
    deadline = time.monotonic() + FLUSH_SECONDS
    messages: list[Message] = []
    end = start
    while True:
        with suppress(FileNotFoundError), transcript.open("rb") as file:
            # A file that has shrunk was written anew.
            end = file.seek(end if end <= file.seek(0, os.SEEK_END) else 0)
            for line in file:
                if line.endswith(b"\n") or _is_json(line):
                    messages += claude_code([line])
                    end += len(line)
        last = messages[-1] if messages else {}
        if not reply or (last.get("role") == "assistant" and _ends(reply, last.get("content", ""))):
            return messages, end
        if time.monotonic() > deadline:
            # When its line does come, the server knows it for the end of this turn.
            late = {"role": "assistant", "content": reply, "session_id": last.get("session_id")}
            return [*messages, late] if messages else [], end
        time.sleep(0.01)


def _ends(reply: str, part: str) -> bool:
    return bool(part) and "".join(reply.split()).endswith("".join(part.split()))


def _is_json(line: bytes) -> bool:
    with suppress(ValueError):
        return bool(json.loads(line))
    return False


HANDLERS = {"SessionStart": _profile, "UserPromptSubmit": _recall, "Stop": _store}
