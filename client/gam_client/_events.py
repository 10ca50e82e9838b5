"""The server-sent events of a research."""

import json
from collections.abc import Iterator

from gam_client._call import refusal, understood
from gam_client._json import reader
from gam_client.errors import UnreachableError
from gam_client.models import Research, Step


class Events:
    """Fed bytes, as httpx would also end a line at a U+2028 inside a memory."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._name = b""
        self._data: list[bytes] = []
        self._complete = False

    def feed(self, chunk: bytes) -> Iterator[Step | Research]:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line, self._line = bytes(self._line + end).rstrip(b"\r"), bytearray()
            name, _, value = line.partition(b":")
            if name == b"event":
                self._name = value.strip()
            elif name == b"data":
                self._data.append(value)
            elif not line:
                yield from self._event()
        self._line += rest

    def end(self) -> None:
        if not self._complete:
            raise UnreachableError("the stream ended before its result")

    def _event(self) -> Iterator[Step | Research]:
        name, data = self._name, b"\n".join(self._data)
        self._name, self._data = b"", []
        if name not in (b"step", b"result", b"error"):
            return
        with understood():
            value = json.loads(data)
            if name == b"error":
                raise refusal(value["status"], data)
            event = reader(Step if name == b"step" else Research)(value)
        self._complete |= name == b"result"
        yield event
