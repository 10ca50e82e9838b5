"""Database URLs as hosts print them, for libpq and other drivers, put as asyncpg reads them.

asyncpg sends an option that it does not know to the server, which refuses it by name. So an option
is dropped here only if no security rests on it.
"""

import os
import ssl
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

import certifi

from app.domain.errors import SetupError

# GAM has its own keepalives and pool, always speaks UTF-8, and notices a pooler by itself.
_NEEDLESS = {
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"),
    *("tcp_user_timeout", "client_encoding", "fallback_application_name", "load_balance_hosts"),
    *("sslcompression", "sslsni", "uselibpqcompat"),
    *("pgbouncer", "connection_limit", "pool_timeout", "supa"),
}
# From the weakest to the strongest.
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_SSL_SPELLINGS = {
    **dict.fromkeys(("true", "on", "1", "no-verify"), "require"),
    **dict.fromkeys(("false", "off", "0"), "disable"),
}

BINDING_REPLACED = (
    "GAM's driver has no channel binding. For channel_binding=require it checks the server's"
    " certificate and name instead, as sslmode=verify-full does."
)


class Target(NamedTuple):
    dsn: str
    # None where the URL sets none.
    timeout: float | None
    binding_replaced: bool


def read_url(url: str) -> Target:
    address, _, query = url.partition("?")
    options = {name: value for name, value in parse_qsl(query) if name not in _NEEDLESS}
    if _choice(options, "gssencmode") == "require":
        raise SetupError(
            "GAM_DATABASE_URL: GAM's driver cannot meet gssencmode=require."
            " Use sslmode=verify-full in its place."
        )
    binding = _choice(options, "channel_binding") == "require"
    _settle_tls(options, verify=binding or options.get("sslrootcert") == "system")
    # Prisma's name for it.
    if (schema := options.pop("schema", "public")) != "public":
        options["search_path"] = schema
    timeout = options.pop("connect_timeout", "0")
    if not timeout.isdecimal():
        raise SetupError("GAM_DATABASE_URL: connect_timeout must be a whole number of seconds.")
    dsn = f"{address}?{urlencode(options)}" if options else address
    return Target(dsn, int(timeout) or None, binding)


def _choice(options: dict[str, str], name: str) -> str:
    value = options.pop(name, "prefer")
    if value not in ("disable", "prefer", "require"):
        raise SetupError(f"GAM_DATABASE_URL: {name} must be disable, prefer or require.")
    return value


def _settle_tls(options: dict[str, str], *, verify: bool) -> None:
    """Of all the ways in which the URL asks for TLS, the strongest holds."""
    modes = ["verify-full"] if verify else []
    for name in options.keys() & {"ssl", "sslmode"}:
        value = options.pop(name).lower().replace("_", "-")
        modes.append(_SSL_SPELLINGS.get(value, value))
        if modes[-1] not in _SSL_MODES:
            raise SetupError(f"GAM_DATABASE_URL: {name} must be one of {', '.join(_SSL_MODES)}.")
    if modes:
        options["sslmode"] = max(modes, key=_SSL_MODES.index)
    roots = options.get("sslrootcert") or _own_roots() or "system"
    if options.get("sslmode") == "verify-full" and roots == "system":
        options["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()


def _own_roots() -> str | None:
    """The authorities that libpq and asyncpg trust when a URL names none."""
    usual = Path(os.path.expanduser("~/.postgresql/root.crt"))  # noqa: PTH111
    return os.environ.get("PGSSLROOTCERT") or (str(usual) if usual.exists() else None)
