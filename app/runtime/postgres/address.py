"""How the private PostgreSQL is reached, by its own user and by nobody else."""

import hashlib
import os
import re
import secrets
import socket
import sys
from contextlib import suppress
from pathlib import Path

from app.runtime.postgres.account import hand_over, make_private

# The administrator, and the role that service_role.sql makes.
ROLE = "gam"
SERVICE_ROLE = "gam_service"
DATABASE = "postgres"


class UnixSocket:
    """A socket inside a private folder. The folder is the only guard, so there is no password."""

    PORT = 5432

    def __init__(self, home: Path) -> None:
        # A socket's whole path holds about 100 bytes, and clients split a host at commas.
        self._elsewhere = not re.fullmatch(r"[\w./-]{1,80}", str(home), re.ASCII)
        if self._elsewhere:
            digest = hashlib.sha256(os.fsencode(home)).hexdigest()[:16]
            # Not TMPDIR: it may be long, and every process must arrive at the same place.
            home = Path("/tmp", f"gam-{os.geteuid()}-{digest}")
        self._folder = home / "run"
        self._socket = self._folder / f".s.PGSQL.{self.PORT}"

    def url(self) -> str:
        return f"postgresql://{ROLE}@/{DATABASE}?host={self._folder}&port={self.PORT}"

    def initdb_options(self) -> list[str]:
        return ["--auth-local=trust", "--auth-host=reject"]

    def prepare(self) -> dict[str, str]:
        """Clear the way for a server that is about to start, and return its settings."""
        make_private(self._folder.parent)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        hand_over(self._folder)
        Path(f"{self._socket}.lock").unlink(missing_ok=True)
        return {
            "listen_addresses": "",
            "port": str(self.PORT),
            "unix_socket_directories": str(self._folder),
        }

    def release(self) -> None:
        if self._elsewhere:
            with suppress(OSError):
                self._folder.rmdir()
                self._folder.parent.rmdir()

    def answers(self) -> bool:
        make_private(self._folder.parent)
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(1)
            return probe.connect_ex(str(self._socket)) == 0


class Loopback:
    """A loopback port and a password, for Windows, where asyncpg has no Unix sockets."""

    def __init__(self, home: Path) -> None:
        self._password = home / "password"
        self._port = home / "port"

    def url(self) -> str:
        password, port = self._password.read_text(), self._port.read_text()
        return f"postgresql://{ROLE}:{password}@127.0.0.1:{port}/{DATABASE}"

    def initdb_options(self) -> list[str]:
        self._password.write_text(secrets.token_hex(32))
        return ["--auth=scram-sha-256", f"--pwfile={self._password}"]

    def prepare(self) -> dict[str, str]:
        # The last port is kept while it is free, so that a URL outlives a restart.
        with socket.socket() as probe:
            if sys.platform != "win32":
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind(("127.0.0.1", int(self._port.read_text())))
            except (OSError, ValueError):
                probe.bind(("127.0.0.1", 0))
            port = str(probe.getsockname()[1])
        self._port.write_text(port)
        return {"listen_addresses": "127.0.0.1", "port": port, "unix_socket_directories": ""}

    def release(self) -> None:
        """A port leaves nothing behind."""

    def answers(self) -> bool:
        # Whatever listens on a port may be anybody's, so it proves nothing.
        return False


def as_service(url: str) -> str:
    """From the administrator's URL to the one that GAM serves through."""
    return url.replace(f"://{ROLE}", f"://{SERVICE_ROLE}", 1)


def address_of(home: Path) -> UnixSocket | Loopback:
    return Loopback(home) if sys.platform == "win32" else UnixSocket(home)
