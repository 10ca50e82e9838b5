import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from app.runtime.postgres import Cluster, find_programs, private_postgres
from tests.calls import eventually
from tests.runtime.postgres.support import CACHE, ask, ask_patiently, other_process, url_of


def test_data_outlives_the_server_which_stops_even_on_an_error(data_dir):
    with pytest.raises(KeyError), private_postgres(data_dir, CACHE) as url:
        ask(url, "CREATE TABLE kept AS SELECT 7 AS n")
        postmaster = psutil.Process(Cluster(data_dir).pid())
        raise KeyError
    assert psutil.wait_procs([postmaster], timeout=30)[1] == []
    with private_postgres(data_dir, CACHE) as url:
        assert ask(url, "SELECT n FROM kept") == 7


def test_first_starts_at_once_share_a_server_and_the_last_to_leave_stops_it(tmp_path):
    started = "SELECT pg_postmaster_start_time()"
    with other_process(tmp_path) as first, other_process(tmp_path) as second:
        url = url_of(first)
        start = ask(url, started)
        assert url_of(second) == url
        first.communicate()
        assert first.returncode == 0
        assert ask(url, started) == start
    assert second.returncode == 0
    assert not Cluster(tmp_path).is_running()


def test_the_server_of_a_killed_gam_is_adopted_and_stopped(data_dir):
    cluster = Cluster(data_dir)
    with other_process(data_dir) as killed:
        url_of(killed)
        killed.kill()
    orphan = cluster.pid()
    assert orphan
    with private_postgres(data_dir, CACHE) as url:
        assert ask(url, "SELECT 1") == 1
        assert cluster.pid() == orphan
    assert not cluster.is_running()


def test_a_killed_server_comes_back_with_what_it_committed(data_dir):
    cluster = Cluster(data_dir)
    with private_postgres(data_dir, CACHE) as url:
        ask(url, "CREATE TABLE kept AS SELECT 7 AS n")
        killed = cluster.pid()
        os.kill(killed, signal.SIGKILL)
        assert ask_patiently(url, "SELECT n FROM kept") == 7
        assert cluster.pid() not in (killed, None)


def test_it_can_be_held_down_and_started_by_hand(data_dir):
    cluster, programs = Cluster(data_dir), find_programs(CACHE)
    with private_postgres(data_dir, CACHE) as url, cluster.lock():
        cluster.stop(programs)
        with pytest.raises(OSError):
            ask(url, "SELECT 1")
        cluster.start(programs)
        assert ask(url, "SELECT 1") == 1


async def test_a_server_that_hangs_while_stopping_is_stopped_anyway(data_dir, monkeypatch):
    monkeypatch.setattr("app.runtime.postgres.cluster.STOP_SECONDS", 1)
    with private_postgres(data_dir, CACHE) as url:
        ask(url, "CREATE TABLE kept AS SELECT 7 AS n")
        postmaster = psutil.Process(Cluster(data_dir).pid())
        # It may not have listed itself yet.
        listed = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
        writer = await eventually(lambda: asyncio.to_thread(ask, url, listed))
        os.kill(writer, signal.SIGSTOP)
    # After five seconds, the postmaster kills it.
    with suppress(ProcessLookupError):
        os.kill(writer, signal.SIGCONT)
    assert psutil.wait_procs([postmaster], timeout=30)[1] == []
    assert "immediate shutdown" in Cluster(data_dir).log.read_text()
    with private_postgres(data_dir, CACHE) as url:
        assert ask(url, "SELECT n FROM kept") == 7


def test_a_pid_that_another_program_now_has_is_left_alone(data_dir):
    cluster = Cluster(data_dir)
    waiting = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE) as bystander:
        stale = f"{bystander.pid}\n{cluster.data}\n1\n5432\n\n\n\nready\n"
        (cluster.data / "postmaster.pid").write_text(stale)
        with private_postgres(data_dir, CACHE) as url:
            assert ask(url, "SELECT 1") == 1
        assert bystander.poll() is None


def test_ctrl_c_does_not_reach_the_server(data_dir):
    with other_process(data_dir) as gam:
        url = url_of(gam)
        postmaster = Cluster(data_dir).pid()
        os.killpg(gam.pid, signal.SIGINT)
        assert ask(url, "SELECT 1 FROM pg_sleep(0.1)") == 1
        assert Cluster(data_dir).pid() == postmaster
