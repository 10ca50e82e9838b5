"""Running the app on a port, with its database, until a signal stops it."""

import asyncio
import errno
import logging
import signal
import socket
import sys

import uvicorn

from app.api.guard import is_loopback
from app.config import Settings
from app.errors import SetupError
from app.main import create_app
from app.wiring import running, with_database

DRAIN_SECONDS = 60

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int) -> None:
    if not (is_loopback(host) or settings.has_keys or settings.allow_unauthenticated):
        raise SetupError(
            f"--host {host} would let other machines read every memory. Set GAM_API_KEYS,"
            " or GAM_ALLOW_UNAUTHENTICATED=true if something else guards the port."
        )
    # As an exception, so that the private database is stopped on the way out.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with (
        _bind(host, port) as listener,
        with_database(settings) as settings,
        asyncio.Runner(loop_factory=uvicorn.Config("", log_config=None).get_loop_factory()) as loop,
    ):
        loop.run(_serve(settings, listener))


async def _serve(settings: Settings, listener: socket.socket) -> None:
    # Not in the app's lifespan, where uvicorn would bury a bad setting in a traceback.
    async with running(settings) as gam:
        config = uvicorn.Config(
            create_app(settings, gam),
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        listener.listen()
        host, port = listener.getsockname()[:2]
        log.info("GAM is ready at http://%s:%d", f"[{host}]" if ":" in host else host, port)
        await uvicorn.Server(config).serve([listener])


def _bind(host: str, port: int) -> socket.socket:
    """Take the port first, so that a busy one is told before anything slow is started."""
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
