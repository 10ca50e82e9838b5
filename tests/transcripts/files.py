"""Writing history files, and reading them back."""

import io
import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from app.transcripts.files.history import History

FIXTURES = Path(__file__).parent / "fixtures"


def fixture(name):
    return json.loads((FIXTURES / name).read_bytes())


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def chat(*texts, **fields):
    """Messages that alternate between user and assistant."""
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": text, **fields} for n, text in enumerate(texts)]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def said(turns):
    return [(turn.user_message, turn.assistant_message) for turn in turns]


def read_fixture(name):
    history = History(FIXTURES / name)
    return list(history), history.skipped
