"""Database URLs as hosts print them."""

import asyncio
import ssl
import subprocess
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest

from app.domain.errors import SetupError
from app.repository.database import Database, connect
from app.repository.migrations import migrate
from app.repository.urls import read_url
from tests.calls import memorize

PLAIN = "postgresql://gam:p%40ss@db.example.com:5432/gam"


def options_of(query):
    address, _, kept = read_url(f"{PLAIN}?{query}").dsn.partition("?")
    assert address == PLAIN
    return dict(parse_qsl(kept))


async def test_gam_starts_with_the_options_that_hosts_add(start, database_url):
    added = (
        "connect_timeout=15&channel_binding=prefer&keepalives=1&keepalives_idle=30"
        "&gssencmode=disable&ssl=false&pgbouncer=true&connection_limit=1&schema=public"
        "&application_name=x&options=-c%20statement_timeout%3D1min&"
    )
    server = start(f"{database_url}&{added}")
    await memorize(server.api, "ann", "It starts.")
    assert read_url(server.database_url).timeout == 15


@pytest.mark.parametrize(
    ("query", "mode"),
    [
        ("ssl=true", "require"),
        ("ssl=require", "require"),
        ("ssl=false", "disable"),
        ("ssl=true&sslmode=prefer", "require"),
        ("ssl=false&sslmode=verify-ca", "verify-ca"),
        ("sslmode=no-verify", "require"),
        ("sslmode=require&channel_binding=require", "verify-full"),
        ("sslmode=require&channel_binding=disable", "require"),
        ("sslrootcert=system", "verify-full"),
    ],
)
def test_the_strongest_wish_for_tls_holds(query, mode):
    assert options_of(query)["sslmode"] == mode


def test_a_root_certificate_that_is_named_is_the_one_trusted():
    assert options_of("channel_binding=require&sslrootcert=/a.crt")["sslrootcert"] == "/a.crt"


@pytest.mark.parametrize(
    "option",
    [
        "gssencmode=require",
        "channel_binding=required",
        "ssl=maybe",
        "connect_timeout=soon",
        "require_auth=scram-sha-256",
        "sslaccept=strict",
    ],
)
async def test_what_cannot_be_met_is_refused_by_name(database_url, option):
    with pytest.raises(SetupError, match=option.partition("=")[0]):
        await connect(f"{database_url}&{option}")


@asynccontextmanager
async def behind_tls(database_url, folder):
    """The URL of a TLS front to the database, whose certificate is `folder / "crt"`."""
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out crt -subj /CN=localhost"
    command = [*request.split(), "-addext", "subjectAltName=DNS:localhost"]
    await asyncio.to_thread(subprocess.run, command, cwd=folder, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "crt", folder / "key")
    parts = urlsplit(database_url)
    socket = "{host}/.s.PGSQL.{port}".format_map(dict(parse_qsl(parts.query)))

    async def pipe(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def front(reader, writer):
        inward, outward = await asyncio.open_unix_connection(socket)
        await asyncio.gather(pipe(reader, outward), pipe(inward, writer), return_exceptions=True)

    server = await asyncio.start_server(front, "127.0.0.1", 0, ssl=context)
    port = server.sockets[0].getsockname()[1]
    yield f"postgresql://gam@localhost:{port}{parts.path}?sslnegotiation=direct&sslmode=require"
    server.close()


async def test_channel_binding_is_met_by_checking_the_certificate(
    database_url, tmp_path, monkeypatch, caplog
):
    await migrate(database_url)
    async with behind_tls(database_url, tmp_path) as url:
        await (await connect(url)).close()
        with pytest.raises(SetupError, match=r"certificate verify failed.*channel_binding=require"):
            await connect(f"{url}&channel_binding=require")

        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "crt"))
        database = await Database.open(f"{url}&channel_binding=require", 2)
        await database.ping()
        await database.close()
    assert "no channel binding" in caplog.text
