import shutil

import pytest

from app.runtime.postgres import Cluster, find_programs, private_postgres
from tests.runtime.postgres.support import CACHE


@pytest.fixture(scope="session")
def stopped_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    with private_postgres(folder, CACHE):
        pass
    return Cluster(folder).data


@pytest.fixture
def data_dir(tmp_path, stopped_data):
    """A copy, as a restored backup would be: quicker than initdb, and under a mode 700 folder."""
    cluster = Cluster(tmp_path)
    shutil.copytree(stopped_data, cluster.data)
    yield tmp_path
    cluster.stop(find_programs(CACHE))
    shutil.rmtree(cluster.home, ignore_errors=True)
