"""Keeping several worker processes running.

Uvicorn's supervisor would stop the whole server when one replacement cannot start, as in an outage
of the database. It also leaves workers on the port after `kill -9`, and cannot say when all are
ready, or why one is not.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from app.domain.errors import GamError, SetupError
from app.runtime.signals import ignore_signals

RESTART_SECONDS = 1

# Runs until SIGTERM, and calls its argument once it is ready.
Work = Callable[[Callable[[], None]], None]

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, work: Work) -> None:
        self._work = work
        # By the pipe on which each reports: None once it is ready, or why it cannot start.
        self._workers: dict[Connection, BaseProcess] = {}

    def start(self, count: int) -> None:
        """Return once all are ready, or raise the first one's complaint."""
        starting = [self._spawn() for _ in range(count)]
        for reports in starting:
            try:
                complaint = reports.recv()
            except EOFError:
                complaint = "A worker died as it started. Is memory short? Try fewer --workers."
            if complaint:
                raise SetupError(complaint)

    def watch(self) -> None:
        """Replace each worker that dies, for ever."""
        while True:
            ready = wait(list(self._workers))
            for reports in [one for one in self._workers if one in ready]:
                try:
                    if complaint := reports.recv():
                        log.error("a worker could not start: %s", complaint)
                except EOFError:
                    self._replace(reports)

    def stop(self) -> None:
        """Let the workers finish their requests, unless Ctrl-C says not to wait."""
        ignore_signals()
        signal.signal(signal.SIGINT, lambda *_: self._kill())
        for process in self._workers.values():
            process.terminate()
        for process in self._workers.values():
            process.join()
        ignore_signals()

    def _kill(self) -> None:
        for process in self._workers.values():
            process.kill()

    def _replace(self, reports: Connection) -> None:
        process = self._workers.pop(reports)
        reports.close()
        process.join()
        log.warning("worker %s ended with code %s, and is replaced", process.pid, process.exitcode)
        time.sleep(RESTART_SECONDS)
        self._spawn()

    def _spawn(self) -> Connection:
        # Not a fork: this process has threads.
        context = multiprocessing.get_context("spawn")
        reports, theirs = context.Pipe(duplex=False)
        process = context.Process(target=_run, args=(self._work, theirs), daemon=True)
        # A terminal sends Ctrl-C to every process. Workers inherit deafness to it, and are told.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        theirs.close()
        self._workers[reports] = process
        return reports


def _run(work: Work, reports: Connection) -> None:
    threading.Thread(target=_leave_with_parent, name="parent-watcher", daemon=True).start()
    with suppress(BrokenPipeError):
        try:
            work(lambda: reports.send(None))
        except GamError as error:
            reports.send(str(error))


def _leave_with_parent() -> None:
    """After `kill -9` of the parent, its workers must not keep the port."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
