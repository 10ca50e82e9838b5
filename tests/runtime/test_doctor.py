"""`gam doctor`."""

import uuid

import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.repository.migrations import VERSION_TABLE, migrate
from app.runtime.postgres import private_postgres
from tests.scripted_llm import Status
from tests.servers import run, sql


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_doctor(**variables):
        variables = {"GAM_DATA_DIR": str(tmp_path / "data")} | variables
        result = CliRunner().invoke(cli, ["doctor"], env=variables, catch_exceptions=False)
        lines = [line.split(maxsplit=2) for line in result.output.splitlines()]
        assert result.exit_code == any(level == "error" for level, _, _ in lines)
        return {f"{level} {subject}: {text}" for level, subject, text in lines}

    return run_doctor


def has(findings, start, *words):
    return any(one.startswith(start) and all(word in one for word in words) for one in findings)


def test_a_sound_setup_passes(doctor, server, database_url, llm):
    # `server` has downloaded the encoder, but its database holds what other tests left.
    run(migrate(database_url))

    findings = doctor(GAM_DATABASE_URL=database_url, **llm.env("llm"), **llm.env("embedding"))

    assert [one for one in findings if not one.startswith("ok")] == []
    for words in ["is enabled", "up to date", "loads and runs", "256 dimensions", "llm: openai"]:
        assert has(findings, "ok", words)


def test_it_changes_nothing(doctor, database_url, tmp_path):
    assert has(doctor(GAM_CACHE_DIR=str(tmp_path / "cache")), "warning encoder", "not downloaded")
    assert has(doctor(GAM_DATABASE_URL=database_url), "ok database", "will create GAM's tables")

    assert not list(tmp_path.iterdir())
    assert not run(sql(database_url, "SELECT FROM pg_tables WHERE schemaname = 'public'"))
    assert not run(sql(database_url, "SELECT FROM pg_extension WHERE extname = 'vector'"))


def test_it_gives_a_running_private_databases_address(doctor, server, tmp_path):
    with private_postgres(tmp_path / "data", server.settings.cache_dir) as url:
        assert has(doctor(), "ok database", url)


def test_misspelt_and_bad_settings_are_named(doctor, tmp_path):
    (tmp_path / ".env").write_text("GAM_DATABASE_ULR=hunter2\n")

    findings = doctor(GAM_LLM_PROVIDER="openai", GAM_TTL__MAX_AGE_DAYS="soon", GAM_API_KEY="k")

    assert has(findings, "error settings", "GAM_DATABASE_ULR", "mean GAM_DATABASE_URL?")
    assert has(findings, "error settings", "mean GAM_LLM__PROVIDER?")
    assert has(findings, "warning settings", "set GAM_API_KEYS")
    assert has(findings, "error settings", "GAM_TTL__MAX_AGE_DAYS")
    assert not has(findings, "", "hunter2")


def test_every_fault_is_told_at_once_and_no_secret(doctor, private, llm):
    findings = doctor(
        GAM_DATABASE_URL=private.url.replace("gam@/postgres", "gam:hunter2@/missing"),
        GAM_API_KEYS="hunter2",
        GAM_PROMPTS__DIRECTORY="nowhere",
        GAM_EMBEDDING__MODEL="./no/such/folder",
        **llm.env("llm", api_key="hunter2"),
    )

    assert has(findings, "error database", "GAM_DATABASE_URL", '"missing" does not exist')
    assert has(findings, "warning access", "under 16 characters")
    assert has(findings, "error prompts", "GAM_PROMPTS__DIRECTORY")
    assert has(findings, "error encoder", "GAM_EMBEDDING__MODEL")
    assert has(findings, "error llm", "GAM_LLM__API_KEY")
    assert not has(findings, "", "hunter2")


@pytest.mark.parametrize("provider", ["openai", "azure", "ollama"])
def test_a_used_up_quota_is_told_with_what_still_works(doctor, llm, provider):
    llm.check = Status(429)
    llm.embed = lambda request: Status(429)

    findings = doctor(
        GAM_SEARCH__LATE_INTERACTION="false",
        **llm.env("llm", provider),
        **llm.env("embedding", provider),
    )

    assert has(findings, "error llm", "quota", "without its agents")
    assert has(findings, "error embedding", "quota", "by keyword")


def test_a_role_without_rights_is_told_what_to_ask_for(doctor, database_url):
    role = f"role_{uuid.uuid4().hex}"
    run(sql(database_url, f"CREATE ROLE {role} LOGIN"))

    findings = doctor(
        GAM_DATABASE_URL=database_url.replace("gam@", f"{role}@"),
        GAM_SEARCH__KEYWORD_ENGINE="vchord_bm25",
    )

    assert has(findings, "warning database", "CREATE EXTENSION vector")
    assert has(findings, "error database", "GRANT CREATE")
    assert has(findings, "error database", "vchord_bm25 is missing")


def test_a_schema_of_another_version_is_told(doctor, database_url):
    run(migrate(database_url))
    for version, level, fix in [("0001", "warning", "gam migrate"), ("9999", "error", "Upgrade")]:
        run(sql(database_url, f"UPDATE {VERSION_TABLE} SET version_num = $1", version))
        assert has(doctor(GAM_DATABASE_URL=database_url), f"{level} database", version, fix)


def test_it_foretells_the_refusal_to_serve_tenants_without_keys(doctor, database_url):
    run(migrate(database_url))
    assert not has(doctor(GAM_DATABASE_URL=database_url), "error")

    adding = "INSERT INTO keys (digest, name, read, write) VALUES ('', 'Acme', '{}', '{acme:*}')"
    run(sql(database_url, adding))

    assert has(doctor(GAM_DATABASE_URL=database_url), "error database", "tenants' keys")
    assert not has(doctor(GAM_DATABASE_URL=database_url, GAM_API_KEYS="k" * 32), "error")
