"""A network between GAM and a private PostgreSQL, which can be made to fail."""

import asyncio
import socket
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit


class Proxy:
    """`url` names the same database, through a loopback port."""

    def __init__(self, database_url: str) -> None:
        parts = urlsplit(database_url)
        query = parse_qs(parts.query)
        self._target = f"{query['host'][0]}/.s.PGSQL.{query['port'][0]}"
        # Keeps the port ours while nothing listens on it.
        self._port = socket.socket()
        self._port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._port.bind(("127.0.0.1", 0))
        host, port = self._port.getsockname()
        self.url = f"postgresql://{parts.username}@{host}:{port}{parts.path}?sslmode=disable"
        self._flowing = asyncio.Event()
        self._ends: set[asyncio.StreamWriter] = set()
        self._listener: asyncio.Server | None = None

    async def __aenter__(self) -> "Proxy":
        await self.restore()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.refuse()
        self._flowing.set()
        self._port.close()

    def cut(self) -> None:
        """Break the connections that are open. New ones work."""
        for end in self._ends:
            end.transport.abort()

    def refuse(self) -> None:
        """As when the server is down."""
        if self._listener:
            self._listener.close()
        self._listener = None
        self.cut()

    def silence(self) -> None:
        """As when packets are dropped: nothing arrives, not even the end of a connection."""
        self._flowing.clear()

    async def restore(self) -> None:
        self._flowing.set()
        if not self._listener:
            self._listener = await asyncio.start_server(self._join, *self._port.getsockname())

    async def _join(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            from_server, to_server = await asyncio.open_unix_connection(self._target)
        except OSError:
            writer.transport.abort()
            return
        self._ends |= {writer, to_server}
        if not self._listener:
            self.cut()
        await asyncio.gather(self._carry(reader, to_server), self._carry(from_server, writer))
        self._ends -= {writer, to_server}

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await reader.read(2**16):
                await self._flowing.wait()
                writer.write(data)
                await writer.drain()
        await self._flowing.wait()
        writer.close()
