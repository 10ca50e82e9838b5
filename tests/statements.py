"""Counting the round trips that requests make to the database."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import asyncpg

from app.telemetry.logs import request_id

# Each is one round trip, once its statement is prepared. BEGIN and COMMIT go through `execute`.
# A cursor counts once, however often it fetches.
_CALLS = ("execute", "executemany", "fetch", "fetchmany", "fetchrow", "fetchval", "cursor")


@contextmanager
def round_trips(server):
    """The statements that this `Server` sends for requests meanwhile, in order, each on one line.

    Those of the background workers are left out, as are those that set up a new connection.
    """
    sent, pool = [], server.gam.database._pool

    def counted(call):
        def counting(connection, statement, *arguments, **options):
            is_lent = connection._proxy is not None and connection._proxy._holder._pool is pool
            if is_lent and request_id.get():
                sent.append(" ".join(statement.split()))
            return call(connection, statement, *arguments, **options)

        return counting

    with ExitStack() as patches:
        for name in _CALLS:
            call = getattr(asyncpg.Connection, name)
            patches.enter_context(patch.object(asyncpg.Connection, name, counted(call)))
        yield sent
