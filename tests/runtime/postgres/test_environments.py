import os
import stat
import subprocess
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import asyncpg
import psutil
import pytest

from app.runtime.postgres import Cluster, private_postgres
from app.runtime.postgres.account import is_root
from app.runtime.postgres.address import Loopback
from tests.runtime.postgres.support import CACHE, ask, ask_patiently, other_process, url_of

as_root = pytest.mark.skipif(not is_root(), reason="needs root")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_awkward_path_and_environment_work_and_no_folder_is_opened_up(tmp_path):
    data_dir = tmp_path / 'Zoë\'s $HOME, 100% "mine"' / ("long " * 25 + "name")
    env = {name: value for name, value in os.environ.items() if name != "LANG"}
    env |= {"LC_ALL": "xx_XX.bogus", "PGPORT": "1", "PGDATA": "elsewhere", "PGUSER": "someone"}
    with other_process(data_dir, env=env) as gam:
        url = url_of(gam)
        assert ask(url, "SELECT lower($1)", "ÉΩ") == "éω"
        ask(url, "SELECT '[1]'::vector IS NULL")
        ask(url, "CREATE DATABASE another")
        guard = Path(parse_qs(urlsplit(url).query)["host"][0]).parent
        assert (mode(guard), guard.stat().st_uid) == (0o700, os.geteuid())
    assert mode(tmp_path) == mode(Cluster(data_dir).home) == 0o700
    assert not guard.exists()


def test_it_is_durable_and_off_the_network(data_dir):
    with private_postgres(data_dir, CACHE) as url:
        for name in ("fsync", "synchronous_commit", "full_page_writes"):
            assert ask(url, f"SHOW {name}") == "on"
        assert ask(url, "SHOW listen_addresses") == ""
        assert psutil.Process(Cluster(data_dir).pid()).uids().effective != 0


def test_the_log_holds_no_text_of_a_failed_or_crashed_statement(data_dir):
    failing = [
        ("SELECT $1::text::uuid", "my secret"),
        ("INSERT INTO notes VALUES ($1), ($1)", "my secret"),
        ("SELECT 'my secret' my secret",),
        # The server logs a crashed backend's statement as a detail.
        ("COPY (SELECT 'my secret') TO PROGRAM 'kill -9 $PPID'",),
    ]
    with private_postgres(data_dir, CACHE) as url:
        ask(url, "CREATE TABLE notes (text text PRIMARY KEY)")
        for statement in failing:
            with pytest.raises(asyncpg.PostgresError):
                ask(url, *statement)
        ask_patiently(url, "SELECT 1")
    log = Cluster(data_dir).log.read_text()
    assert "terminated by signal 9" in log
    assert "secret" not in log


@as_root
def test_root_with_only_the_capabilities_of_a_default_container(tmp_path):
    kept = "chown dac_override fowner fsetid kill setgid setuid setpcap net_bind_service net_raw"
    bounds = ",+".join(["-all", *kept.split()])
    with other_process(tmp_path, ["setpriv", f"--bounding-set={bounds}"]) as gam:
        assert ask(url_of(gam), "SELECT '[1]'::vector IS NULL") is False
    assert not Cluster(tmp_path).is_running()


@as_root
def test_an_ordinary_user(data_dir):
    # In a user namespace, another user can still read this checkout and its Python.
    ordinary = ["unshare", "--map-user=daemon", "--map-group=daemon"]
    if subprocess.call([*ordinary, "true"]):
        pytest.skip("user namespaces are not allowed here")
    with other_process(data_dir, ordinary) as gam:
        assert ask(url_of(gam), "SHOW dynamic_shared_memory_type") == "posix"
    assert gam.returncode == 0
    assert Cluster(data_dir).pid() is None


def test_the_loopback_address_needs_its_password_and_keeps_its_port(tmp_path, monkeypatch):
    monkeypatch.setattr("app.runtime.postgres.cluster.address_of", Loopback)
    with private_postgres(tmp_path, CACHE) as url:
        assert ask(url, "SHOW listen_addresses") == "127.0.0.1"
        with pytest.raises(asyncpg.InvalidPasswordError):
            ask(url.replace(urlsplit(url).password, "wrong"), "SELECT 1")
    with private_postgres(tmp_path, CACHE):
        assert ask(url, "SELECT 1") == 1
