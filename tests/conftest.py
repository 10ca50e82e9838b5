"""Real parts for every test: PostgreSQL, the encoder, and GAM behind a real HTTP server.

Most tests take `api` and `owner`: a client of one shared server, and an owner of their own.
`start` runs a server with other settings, and `tests.processes` runs the `gam` command.
With `GAM_TEST_DATABASE_URL`, those servers keep their data on that Citus cluster.
"""

import asyncio
import gc
import os
import uuid
from contextlib import ExitStack

import asyncpg
import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from app.config import Settings
from app.providers.local import LocalEncoder
from app.providers.local.files import MULTILINGUAL_MODEL
from app.providers.local.network import is_ready
from app.runtime.postgres import private_postgres
from tests.client.sockets import dead_address
from tests.cluster import Citus
from tests.servers import Postgres, Server, settings_for

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
hypothesis_settings.load_profile("seeded")

# Under another name, since xdist's workers start only after the settings are cleared.
CLUSTER_URL = os.environ.setdefault("TEST_CLUSTER_URL", os.environ.get("GAM_TEST_DATABASE_URL", ""))
# A developer's own settings must not reach the tests. Downloads may still be shared.
for name in [name for name in os.environ if name.startswith("GAM_") and name != "GAM_CACHE_DIR"]:
    del os.environ[name]


def pytest_collection_finish():
    # Each full collection would walk all that was imported, and stall the servers in this process.
    gc.freeze()


@pytest.fixture(scope="session")
def private(tmp_path_factory):
    """A PostgreSQL of this run's own, for tests that administer it or break it."""
    cache_dir = Settings(_env_file=None).cache_dir
    with private_postgres(tmp_path_factory.mktemp("data"), cache_dir) as url:
        yield Postgres(url)


@pytest.fixture(scope="session")
def postgres(request):
    # Else a test that stores another language would race the download, which nothing waits for.
    if not is_ready(MULTILINGUAL_MODEL, cache_dir := Settings(_env_file=None).cache_dir):
        LocalEncoder(MULTILINGUAL_MODEL, cache_dir)
    if not CLUSTER_URL:
        yield request.getfixturevalue("private")
        return
    with Citus(CLUSTER_URL) as cluster:
        yield cluster


@pytest.fixture
def database_url(private):
    """An empty database."""
    return private.new_database()


@pytest.fixture(scope="session")
def server(postgres):
    """Shared, with default settings: tests keep apart by their owners."""
    with Server(settings_for(postgres.new_database())) as running:
        yield running


@pytest.fixture
async def api(server):
    async with server.client() as client:
        yield client


@pytest.fixture
async def db(server):
    """A connection to the shared server's database."""
    connection = await asyncpg.connect(server.database_url)
    yield connection
    await connection.close()


@pytest.fixture
def owner():
    return f"owner-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def refusing_url():
    """Its port stays taken, so that no other server can get it meanwhile."""
    with dead_address(hanging=False) as url:
        yield url


@pytest.fixture
async def start(postgres):
    """`start(ttl={"enabled": True})` gives a running `Server`, by default on a new database."""
    servers = []

    def start_server(database_url=None, **overrides):
        if not database_url:
            database_url = postgres.new_database()
            stack.callback(postgres.release, database_url)
        server = Server(settings_for(database_url, **overrides))
        servers.append(stack.enter_context(server))
        return server

    with ExitStack() as stack:
        yield start_server
        await asyncio.gather(*(server.api.aclose() for server in servers))
