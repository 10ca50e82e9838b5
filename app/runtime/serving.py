"""Running the app on a port, or background work alone, until a signal stops it."""

import asyncio
import errno
import gc
import logging
import os
import socket
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import uvicorn
from fastapi import FastAPI

from app.api.application import create_app, create_status_app
from app.api.middleware.guard import is_loopback
from app.config import Settings
from app.domain.errors import SetupError
from app.runtime.signals import exit_on_signal, run_until_signal
from app.runtime.supervisor import Supervisor
from app.runtime.wiring import running, with_database
from app.services.gam import Gam
from app.telemetry.logs import configure_logging
from app.telemetry.metrics import SHARED_FOLDER

DRAIN_SECONDS = 60
# A search makes thousands that go when it ends. By default they would be walked many times.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int, workers: int = 1) -> None:
    exit_on_signal()
    with _bind(settings, host, port) as listener, with_database(settings) as settings:
        announce = partial(log.info, "GAM is ready at %s", _address(listener))
        if workers == 1:
            run_until_signal(partial(_serve, _memory_app, settings, listener, announce))
        else:
            _supervise(settings, listener, workers, announce)


def work(settings: Settings, host: str, port: int | None) -> None:
    """Background work, even where the settings turn it off: they are shared with the servers."""
    enrichment = settings.enrichment.model_copy(update={"enabled": True})
    settings = settings.model_copy(update={"enrichment": enrichment})
    exit_on_signal()
    with (
        nullcontext() if port is None else _bind(settings, host, port) as listener,
        with_database(settings) as settings,
    ):
        if listener is None:
            run_until_signal(partial(_work, settings))
        else:
            announce = partial(log.info, "GAM's worker is ready at %s", _address(listener))
            run_until_signal(partial(_serve, _status_app, settings, listener, announce))


def _supervise(
    settings: Settings, listener: socket.socket, workers: int, announce: Callable[[], None]
) -> None:
    with tempfile.TemporaryDirectory(prefix="gam-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        supervisor = Supervisor(partial(_serve_as_worker, settings, listener))
        try:
            supervisor.start(workers)
            announce()
            supervisor.watch()
        finally:
            # Or new connections would queue here, with nobody to take them.
            listener.close()
            supervisor.stop()


def _serve_as_worker(
    settings: Settings, listener: socket.socket, announce: Callable[[], None]
) -> None:
    configure_logging(settings)
    run_until_signal(partial(_serve, _memory_app, settings, listener, announce), ctrl_c=False)


async def _work(settings: Settings) -> None:
    async with running(settings):
        log.info("GAM's worker is ready")
        await asyncio.Future()


async def _memory_app(gam: Gam) -> FastAPI:
    await gam.keyring.refuse_to_serve_unguarded()
    return create_app(gam.settings, gam)


async def _status_app(gam: Gam) -> FastAPI:
    return create_status_app(gam.settings, gam)


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()


async def _serve(
    make_app: Callable[[Gam], Awaitable[FastAPI]],
    settings: Settings,
    listener: socket.socket,
    announce: Callable[[], None],
) -> None:
    """Once cancelled, it finishes the requests in flight. Cancelled again, it drops them."""
    # Not in the app's lifespan, where uvicorn would bury a bad setting in a traceback.
    async with running(settings) as gam:
        config = uvicorn.Config(
            await make_app(gam),
            log_config=None,
            access_log=False,
            # Longer than clients keep an idle connection, so that they are the ones to close it.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        server = _Server(config)
        # What was loaded at start stays for good, so the collector need not walk it again.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        listener.listen()
        announce()
        serving = asyncio.create_task(server.serve([listener]))
        while not serving.done():
            try:
                await asyncio.shield(serving)
            except asyncio.CancelledError:
                _wind_down(server)


def _wind_down(server: uvicorn.Server) -> None:
    if not server.should_exit:
        log.info("GAM is finishing the requests in flight. Ctrl-C drops them.")
        server.should_exit = True
        return
    # Uvicorn would log a stack for each.
    logging.getLogger("uvicorn.error").disabled = True
    for connection in list(server.server_state.connections):
        connection.transport.abort()
    for request in server.server_state.tasks:
        request.cancel()


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _bind(settings: Settings, host: str, port: int) -> socket.socket:
    """Take the port first, so that a busy one is told before anything slow is started."""
    if not (is_loopback(host) or settings.has_keys or settings.allow_unauthenticated):
        raise SetupError(
            f"--host {host} would let other machines read every memory. Set GAM_API_KEYS,"
            " or GAM_ALLOW_UNAUTHENTICATED=true if something else guards the port."
        )
    listener = socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP
    )
    # On Windows this would let two servers share the port.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform != "win32")
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise SetupError(f"Port {port} is in use. Choose another with --port.") from None
        raise SetupError(f"Cannot listen on --host {host} --port {port}: {error}") from None
    return listener
