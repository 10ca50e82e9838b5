import os

import pytest

from app.domain.errors import SetupError
from app.runtime.postgres import Cluster, private_postgres
from app.runtime.postgres.account import is_root
from tests.runtime.postgres.support import CACHE


def refusal(data_dir):
    with pytest.raises(SetupError) as caught, private_postgres(data_dir, CACHE):
        pass
    assert "\n" not in str(caught.value)
    return str(caught.value)


def snapshot(folder):
    return {path: path.stat().st_ctime_ns for path in folder.rglob("*")}


def test_data_of_another_major_version_is_not_touched(data_dir):
    (Cluster(data_dir).data / "PG_VERSION").write_text("16\n")
    before = snapshot(data_dir)
    assert "belongs to PostgreSQL 16" in refusal(data_dir)
    assert snapshot(data_dir) == before


def test_a_server_that_cannot_start_says_why(data_dir):
    (Cluster(data_dir).data / "postgresql.auto.conf").write_text("no_such_setting = 1\n")
    message = refusal(data_dir)
    assert "postgresql.auto.conf" in message
    assert str(Cluster(data_dir).log) in message


def test_a_file_in_place_of_the_folder_names_the_setting(tmp_path):
    (tmp_path / "file").touch()
    assert "GAM_DATA_DIR" in refusal(tmp_path / "file")


@pytest.mark.skipif(not is_root(), reason="needs root")
def test_root_does_not_take_over_the_data_of_another_user(data_dir):
    os.chown(Cluster(data_dir).home, 1234, 1234)
    before = snapshot(data_dir)
    assert "belongs to another user" in refusal(data_dir)
    assert snapshot(data_dir) == before
