"""Distributed databases for the tests, on the Citus cluster that `GAM_TEST_DATABASE_URL` names.

It names the coordinator and a superuser, who logs in to each node alike. The nodes must let each
other in as the role `gam_test`, which has the same password.
"""

import uuid
from functools import cached_property
from urllib.parse import unquote, urlencode, urlsplit

import asyncpg

from app.repository.migrations import migrate
from tests.servers import run, sql

ROLE = "gam_test"
SHARDS = 4


class Citus:
    def __init__(self, url):
        self._parts = urlsplit(url)
        self._databases = []
        self._templates = {}
        rows = run(sql(url, "SELECT nodename, nodeport FROM pg_dist_node ORDER BY groupid"))
        # The coordinator first.
        self.nodes = [tuple(row) for row in rows]
        self.url = self.address(self.nodes[0])

    def __enter__(self):
        run(self._make_role())
        return self

    def __exit__(self, *_):
        for name in list(self._databases):
            self._drop(name)

    def address(self, node, database=None, role=None):
        parts = self._parts
        login = (role or parts.username) + (f":{parts.password}" if parts.password else "")
        place = urlencode({"host": node[0], "port": node[1]})
        return f"postgresql://{login}@/{database or parts.path[1:]}?{place}&{parts.query}".strip(
            "&"
        )

    def as_superuser(self, url):
        return self.address(self.nodes[0], urlsplit(url).path[1:])

    async def on_every_node(self, url, statement):
        urls = [self.address(node, urlsplit(url).path[1:]) for node in self.nodes]
        # Citus hides its shards from the catalogue unless asked.
        shown = "&citus.show_shards_for_app_name_prefixes=*"
        return [row for one in urls for row in await sql(one + shown, statement)]

    def new_database(self, shards=SHARDS):
        if shards not in self._templates:
            self._templates[shards] = self._distributed(shards)
        url = self._url(self._copy(self._templates[shards]))
        # Each database has a key of its own.
        rekey = "UPDATE shared_state SET value = gen_random_uuid() WHERE name = 'tombstone_key'"
        run(sql(url, rekey))
        return url

    def undistributed_database(self):
        return self._url(self._copy(self._empty))

    def release(self, url):
        """Citus keeps a busy process on each node for as long as a database exists."""
        self._drop(urlsplit(url).path[1:])

    # Copying a database on each node is far quicker than setting one up.
    @cached_property
    def _empty(self):
        name = self._copy("template1")
        run(self._join_nodes(name))
        return self._close(name)

    def _distributed(self, shards):
        name = self._copy(self._empty)
        # As `gam distribute`, and then the first start.
        for _ in range(2):
            run(migrate(self._url(name), shards=shards))
        return self._close(name)

    def _url(self, name):
        return self.address(self.nodes[0], name, ROLE)

    def _each_node(self, statement):
        for node in self.nodes:
            run(sql(self.address(node) + "&citus.enable_ddl_propagation=off", statement))

    def _copy(self, template):
        name = f"test_{uuid.uuid4().hex}"
        self._databases.append(name)
        self._each_node(f"CREATE DATABASE {name} OWNER {ROLE} TEMPLATE {template}")
        return name

    def _close(self, name):
        """Only a database that is not in use can be copied."""
        self._each_node(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        self._each_node(
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        return name

    def _drop(self, name):
        self._databases.remove(name)
        self._each_node(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    async def _make_role(self):
        db = await asyncpg.connect(self.url)
        # The suite's other process does the same.
        await db.execute("SELECT pg_advisory_lock(0)")
        if not await db.fetch("SELECT FROM pg_roles WHERE rolname = $1", ROLE):
            password = unquote(self._parts.password or "").replace("'", "''")
            await db.execute(f"CREATE ROLE {ROLE} LOGIN PASSWORD '{password}'")
            # So that a test's own statements see every owner. GAM's still narrow it.
            await db.execute(f"ALTER ROLE {ROLE} SET gam.owner = '*'")
        await db.close()

    async def _join_nodes(self, name):
        for node in self.nodes:
            for extension in ("citus", "vector"):
                await sql(self.address(node, name), f"CREATE EXTENSION {extension}")
        coordinator, *workers = self.nodes
        url = self.address(coordinator, name)
        await sql(url, "SELECT citus_set_coordinator_host($1, $2)", *coordinator)
        for worker in workers:
            await sql(url, "SELECT citus_add_node($1, $2)", *worker)
