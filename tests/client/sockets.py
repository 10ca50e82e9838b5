"""Addresses at which no server answers."""

import socket
from contextlib import contextmanager


@contextmanager
def dead_address(*, hanging):
    """It refuses connections, or accepts them and stays silent."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if hanging:
            held.listen()
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
