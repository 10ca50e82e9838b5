"""The private PostgreSQL's lifetime: the first process to come starts it, the last stops it."""

import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from app.domain.errors import SetupError
from app.runtime.postgres.account import make_private
from app.runtime.postgres.cluster import Cluster
from app.runtime.postgres.programs import find_programs

WATCH_SECONDS = 0.5
RETRY_SECONDS = 5

log = logging.getLogger(__name__)


@contextmanager
def private_postgres(data_dir: Path, cache_dir: Path) -> Iterator[str]:
    """Keep a PostgreSQL running on `data_dir`, and give its administrator's URL."""
    cluster = Cluster(data_dir)
    with ExitStack() as stack:
        try:
            cluster.check_version()
            programs = find_programs(cache_dir.absolute())
            make_private(cluster.home)
            stack.enter_context(_membership(cluster, programs))
            with cluster.lock():
                cluster.start(programs)
                cluster.admit_service(programs)
        except OSError as error:
            raise SetupError(
                f"Cannot use {error.filename or data_dir} ({error.strerror}): "
                "fix that, or change GAM_DATA_DIR"
            ) from error
        stack.enter_context(_supervision(cluster, programs))
        yield cluster.address.url()


@contextmanager
def _membership(cluster: Cluster, programs: Path) -> Iterator[None]:
    """Each user holds a lock of its own, which the system releases even after `kill -9`."""
    mine = FileLock(cluster.home / f"user-{uuid.uuid4().hex}", thread_local=False)
    with cluster.lock():
        mine.acquire()
    try:
        yield
    finally:
        with cluster.lock():
            mine.release()
            if not _count_users(cluster):
                cluster.stop(programs)


def _count_users(cluster: Cluster) -> int:
    users = 0
    for path in cluster.home.glob("user-*"):
        try:
            with FileLock(path, blocking=False):
                pass
        except Timeout:
            users += 1
        else:
            path.unlink(missing_ok=True)
    return users


@contextmanager
def _supervision(cluster: Cluster, programs: Path) -> Iterator[None]:
    leaving = threading.Event()

    def watch() -> None:
        while not leaving.wait(WATCH_SECONDS):
            try:
                _revive(cluster, programs)
            except (SetupError, OSError) as error:
                log.error("%s", error)
                leaving.wait(RETRY_SECONDS)

    thread = threading.Thread(target=watch, name="postgres-supervisor", daemon=True)
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        thread.join()


def _revive(cluster: Cluster, programs: Path) -> None:
    if cluster.is_running():
        return
    # An empty database in its place would hide the loss.
    if not cluster.data.exists():
        raise SetupError(f"{cluster.data} is gone: put it back, or restart GAM to begin afresh")
    with suppress(Timeout), cluster.lock().acquire(blocking=False):
        log.warning("The private PostgreSQL stopped, and is being started again")
        cluster.start(programs)
