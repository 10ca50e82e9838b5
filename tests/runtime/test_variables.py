"""Settings as people really write them."""

import pytest

from app.config import load_settings
from app.domain.errors import SetupError
from app.runtime.variables import refuse_misspelt
from tests.processes import gam


@pytest.fixture(autouse=True)
def no_env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", ["serve", "worker", "mcp", "migrate"])
def test_a_misspelt_setting_stops_the_start(command, tmp_path):
    done = gam(command, GAM_DATA_DIR=str(tmp_path / "data"), GAM_TTL_OWNER_IDS="ann")
    assert (done.returncode, done.stderr) == (
        1,
        "gam: GAM_TTL_OWNER_IDS is not a setting. Did you mean GAM_TTL__OWNER_IDS?\n",
    )
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("name", ["GAM_DATABASE_ULR", "GAM_APIKEYS", "GAM_TTL_DAYS"])
def test_in_the_env_file_too(name, tmp_path):
    (tmp_path / ".env").write_text(f"{name}=x\n")
    with pytest.raises(SetupError, match=name):
        refuse_misspelt()


@pytest.mark.parametrize(
    "name",
    ["GAM_PORT", "GAM_SERVICE_HOST", "GAM_DATABASE_PORT", "GAM_TEST_DATABASE_URL", "GAM_API_KEY"],
)
def test_another_programs_variable_is_only_a_warning(name, monkeypatch, caplog):
    monkeypatch.setenv(name, "x")
    refuse_misspelt()
    assert name in caplog.text


def test_a_name_beside_the_setting_that_it_resembles_is_only_a_warning(monkeypatch, caplog):
    monkeypatch.setenv("GAM_DATABASE_URL", "postgresql://db")
    monkeypatch.setenv("GAM_DATABASE_USER", "gam")
    refuse_misspelt()
    assert "GAM_DATABASE_USER" in caplog.text


@pytest.mark.parametrize("written", ["[]", ",", " "])
def test_an_empty_list_of_owners_to_clean_up_is_not_taken_for_all(written, monkeypatch):
    monkeypatch.setenv("GAM_TTL__OWNER_IDS", written)
    with pytest.raises(SetupError, match="GAM_TTL__OWNER_IDS: lists no owner"):
        load_settings()


def test_an_empty_value_is_unset(monkeypatch):
    monkeypatch.setenv("GAM_TTL__OWNER_IDS", "")
    assert load_settings().ttl.owner_ids == []


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("ann, bob", ["ann", "bob"]),
        ('["ann", "b,ob"]', ["ann", "b,ob"]),
        (" [1, 2] ", ["1", "2"]),
        ("[::1]", ["[::1]"]),
        ("[::1],[::2]", ["[::1]", "[::2]"]),
    ],
)
def test_a_list_with_commas_or_as_json(written, meant, monkeypatch):
    monkeypatch.setenv("GAM_ALLOWED_HOSTS", written)
    assert load_settings().allowed_hosts == meant


@pytest.mark.parametrize("written", ["['secret']", "[secret]", '["secret"'])
def test_a_list_that_is_neither_is_refused(written, monkeypatch):
    monkeypatch.setenv("GAM_API_KEYS", written)
    with pytest.raises(SetupError, match=r"^GAM_API_KEYS: must be like one,two") as refusal:
        load_settings()
    assert "secret" not in str(refusal.value)
