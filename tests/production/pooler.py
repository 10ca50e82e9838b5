"""A real PgBouncer in transaction mode, in front of the tests' PostgreSQL."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest

from app.runtime.postgres.account import command_prefix

# Few server connections, taken in turn, so that no client can count on keeping its session.
_SETTINGS = """
[databases]
* = host={host} port={server_port} user={user}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 5
server_round_robin = 1
"""


@contextmanager
def pgbouncer(server_url, folder):
    """Gives a function from a database's own URL to its URL through the pooler."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pgbouncer is not installed")
    server = urlsplit(server_url)
    query = parse_qs(server.query)
    # Bound and not listening, it keeps the port from others, and PgBouncer can still take it.
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    port = reserved.getsockname()[1]
    settings, log = folder / "pgbouncer.ini", folder / "pgbouncer.log"
    settings.write_text(
        _SETTINGS.format(
            host=query["host"][0], server_port=query["port"][0], user=server.username, port=port
        )
    )
    with log.open("w") as output:
        process = subprocess.Popen([*command_prefix(), program, settings], stderr=output)
    try:
        while "process up" not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.02)
        yield lambda url: f"postgresql://{server.username}@127.0.0.1:{port}{urlsplit(url).path}"
    finally:
        process.kill()
        process.wait()
        reserved.close()
