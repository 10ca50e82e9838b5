"""Noticing a database that has gone silent, as it does behind a dropped network.

A time limit on statements would also cut off a big import or forget. So when callers wait and
none gets an answer, the watchdog tries to log in. A database that is only busy lets it.
"""

import asyncio
import errno
import logging
import socket
from typing import Any
from weakref import WeakSet

import asyncpg

from app.domain.errors import UnavailableError
from app.repository.urls import Target

WATCH_SECONDS = 1.0
LOGIN_SECONDS = 4.0

# The kernel finds a single dead connection, such as one that a firewall forgot, in 30 seconds.
_KEEPALIVE = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 4, "TCP_USER_TIMEOUT": 30_000}
# The same at PostgreSQL's end, which frees the locks of a replica that vanished.
SERVER_KEEPALIVE = {
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "4",
    "tcp_user_timeout": "30000",
}

log = logging.getLogger(__name__)


class Watchdog:
    """Callers count themselves in `callers`, and set `answered` when they were served."""

    def __init__(self, target: Target) -> None:
        self.callers = 0
        self.answered = False
        self._dsn = target.dsn
        self._login_seconds = target.timeout or LOGIN_SECONDS
        self._silent = False
        self._connections: WeakSet[asyncpg.Connection[Any]] = WeakSet()

    async def connect(self, *arguments: Any, **options: Any) -> "asyncpg.Connection[Any]":
        """For the pool. During a silence it refuses at once, so that nobody waits."""
        if self._silent:
            raise TimeoutError
        try:
            connection: asyncpg.Connection[Any] = await asyncpg.connect(
                *arguments, timeout=self._login_seconds, **options
            )
        except asyncpg.PostgresError as error:
            # A password that was changed, say, is no fault of the request.
            raise UnavailableError(
                f"The database refused a connection ({type(error).__name__}). Try again shortly."
            ) from error
        self._connections.add(connection)
        _keep_alive(connection)
        return connection

    async def run(self) -> None:
        while True:
            self.answered = False
            await asyncio.sleep(WATCH_SECONDS)
            if self._is_stalled() and await self._login_is_ignored() and self._is_stalled():
                await self._sit_out()

    def _is_stalled(self) -> bool:
        return self.callers > 0 and not self.answered

    async def _sit_out(self) -> None:
        log.warning("The database does not answer. Requests get a 503 until it does.")
        self._silent = True
        for connection in list(self._connections):
            connection.terminate()
        while await self._login_is_ignored():  # noqa: ASYNC110
            await asyncio.sleep(WATCH_SECONDS / 4)
        self._silent = False
        log.info("The database answers again.")

    async def _login_is_ignored(self) -> bool:
        """A refusal is an answer too: the connections that are open may be working well."""
        login = asyncio.create_task(self._log_in())
        try:
            # In steps, so that a pause of this process is not taken for the database's.
            for _ in range(8):
                await asyncio.wait([login], timeout=self._login_seconds / 8)
            return not login.done() or login.result() in (errno.EHOSTUNREACH, errno.ENETUNREACH)
        finally:
            login.cancel()

    async def _log_in(self) -> int | None:
        """Returns the system's error number, if there was one."""
        try:
            connection = await asyncpg.connect(self._dsn)
            await connection.close()
        except Exception as error:
            return getattr(error, "errno", None)
        return None


def _keep_alive(connection: Any) -> None:
    # asyncpg has no option for this.
    line = connection._transport.get_extra_info("socket")
    if line.family in (socket.AF_INET, socket.AF_INET6):
        line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                line.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
