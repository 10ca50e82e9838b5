"""One data folder and the server that runs on it."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from filelock import BaseFileLock, FileLock

from app.domain.errors import SetupError
from app.runtime.postgres.account import command_prefix, hand_over
from app.runtime.postgres.address import ROLE, address_of
from app.runtime.postgres.programs import MAJOR
from app.runtime.postgres.settings import include_settings, write_settings

# Recovery after a crash can be slow on a slow disk.
START_SECONDS = 300
STOP_SECONDS = 20
SERVICE_ROLE_SCRIPT = Path(__file__).with_name("service_role.sql")
ORPHANS_REMAIN = "pre-existing shared memory block"


class Cluster:
    """Call `start` and `stop` under `lock()`. While it is held, nobody else restarts the server."""

    def __init__(self, data_dir: Path) -> None:
        self.home = data_dir.resolve() / "postgres"
        self.data = self.home / "data"
        self.log = self.home / "postgres.log"
        self.address = address_of(self.home)
        self._pid_file = self.data / "postmaster.pid"

    def lock(self) -> BaseFileLock:
        return FileLock(self.home / "lock")

    def check_version(self) -> None:
        version = self.data / "PG_VERSION"
        if version.exists() and (found := version.read_text().strip()) != MAJOR:
            raise SetupError(
                f"{self.data} belongs to PostgreSQL {found}, and GAM runs {MAJOR}: upgrade it with "
                f"pg_upgrade, or serve it with PostgreSQL {found} and set GAM_DATABASE_URL"
            )

    def pid(self) -> int | None:
        """The live postmaster's pid. After a crash, the recorded one may be another program's."""
        try:
            process = psutil.Process(int(self._pid_lines()[0]))
            arguments = process.cmdline()
            return process.pid if self.data.samefile(arguments[arguments.index("-D") + 1]) else None
        except (OSError, LookupError, ValueError, psutil.Error):
            return None

    def is_running(self) -> bool:
        # The socket also finds a server in another container, whose pid means nothing here.
        return self.pid() is not None or self.address.answers()

    def start(self, programs: Path) -> None:
        """Return once the server takes connections, having created, started or adopted it."""
        if not self.data.exists():
            self._create(programs)
        deadline = time.monotonic() + START_SECONDS
        launched = None
        while not (self.is_running() and "ready" in self._pid_lines()):
            if time.monotonic() > deadline:
                raise SetupError(f"The private PostgreSQL is still not ready: see {self.log}")
            if launched and launched.poll() is not None:
                output = self.log.read_text(errors="replace")
                if ORPHANS_REMAIN in output:
                    # A killed server's backends leave as soon as their queries end.
                    time.sleep(0.2)
                    launched = None
                elif launched.returncode or not self.is_running():
                    raise SetupError(
                        f"The private PostgreSQL did not start ({_cause(output)}): see {self.log}"
                    )
            if not launched and not self.is_running():
                launched = self._launch(programs)
            time.sleep(0.02)

    def admit_service(self, programs: Path) -> None:
        """Ready the role that GAM serves through."""
        url = self.address.url()
        # Kept off the command line, which other users can read.
        password = urlsplit(url).password or ""
        address = url.replace(f":{password}@", "@")
        result = subprocess.run(
            [programs / "psql", "-Xq1", "--file", SERVICE_ROLE_SCRIPT, address],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=self._environment() | {"PGPASSWORD": password},
        )
        if result.returncode:
            raise SetupError(f"The private PostgreSQL refused GAM's role: {_cause(result.stderr)}")

    def stop(self, programs: Path) -> None:
        # A fast stop can hang if it meets crash recovery. An immediate one loses no commit.
        for mode in ("fast", "immediate"):
            if self.pid():
                self._run(programs / "pg_ctl", "stop", "-m", mode, "-t", str(STOP_SECONDS))
        self.address.release()

    def _create(self, programs: Path) -> None:
        """Build the folder aside and rename it, so that an interrupted start leaves no half."""
        for abandoned in self.home.glob("new-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        new = Path(tempfile.mkdtemp(prefix="new-", dir=self.home))
        hand_over(new)
        result = self._run(
            programs / "initdb",
            f"--pgdata={new}",
            f"--username={ROLE}",
            "--encoding=UTF8",
            "--locale=C",
            # PostgreSQL's own Unicode rules: the same on every system, and through its upgrades.
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
            *self.address.initdb_options(),
        )
        if result.returncode:
            raise SetupError(
                f"Cannot create a database in {self.home} ({_cause(result.stderr)}): "
                "change GAM_DATA_DIR, or set GAM_DATABASE_URL"
            )
        include_settings(new)
        new.rename(self.data)

    def _launch(self, programs: Path) -> subprocess.Popen[bytes]:
        hand_over(self.data)
        write_settings(self.data, self.address.prepare())
        # PostgreSQL would take a zombie, or a reused pid, for a live server. Its shared memory
        # still keeps a second server off this folder.
        self._pid_file.unlink(missing_ok=True)
        if self.log.exists():
            shutil.copyfile(self.log, self.log.with_suffix(".previous.log"))
        # On Windows, only pg_ctl can shed an administrator's rights.
        program = ["pg_ctl", "start"] if sys.platform == "win32" else ["postgres"]
        with self.log.open("wb") as log:
            process = subprocess.Popen(
                [*command_prefix(), programs / program[0], *program[1:], "-D", self.data],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.home,
                env=self._environment(),
                # Out of the terminal's reach: on Ctrl-C, GAM first finishes its requests.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        threading.Thread(target=process.wait, name="postgres-reaper", daemon=True).start()
        return process

    def _run(self, program: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*command_prefix(), program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            cwd=self.home,
            env=self._environment(),
        )

    def _environment(self) -> dict[str, str]:
        """No key, and none of the user's PG* or locale variables."""
        kept = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "COMSPEC")
        inherited = {name: os.environ[name] for name in kept if name in os.environ}
        return inherited | {"LC_ALL": "C", "TZ": "UTC", "PGDATA": str(self.data)}

    def _pid_lines(self) -> list[str]:
        try:
            text = self._pid_file.read_text(errors="replace")
        except FileNotFoundError:
            return []
        return [line.strip() for line in text.splitlines()]


def _cause(output: str) -> str:
    """The line of a program's output that says why it failed."""
    lines = output.strip().splitlines() or ["no message"]
    reasons = [line for line in lines if any(w in line for w in ("FATAL:", "PANIC:", "error:"))]
    return reasons[0].partition(": ")[2].strip() if reasons else lines[-1]
