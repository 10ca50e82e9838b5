"""The checks that need Node or a client generator. `scripts/test-node` installs and runs them."""

import json
import shutil
import sys

import pytest

from tests.api.tools.support import ROOT, as_user, check_agent, run
from tests.calls import pages

CLIENT = ROOT / "client-ts"
VERCEL = ROOT / "examples/vercel-ai"
GENERATED = ROOT / "tests/api/tools/generated"
# Run apart from the project, whose versions of httpx and typer it would hold back.
PYTHON_GENERATOR = "openapi-python-client@0.29.1"


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    run("npm", "pack", "--ignore-scripts", "--pack-destination", folder, cwd=CLIENT)
    return next(folder.glob("*.tgz"))


def unpack(tarball, project):
    (project / "package.json").write_text('{"type": "module"}')
    (package := project / "node_modules/gam-client").mkdir(parents=True)
    run("tar", "-xf", tarball, "--strip-components", 1, "-C", package)


def test_the_typescript_client_is_current_and_formatted(tmp_path):
    run("scripts/client-types", tmp_path)
    kept = CLIENT / "src/generated"
    stale = [
        one.name for one in kept.iterdir() if one.read_text() != (tmp_path / one.name).read_text()
    ]
    assert not stale, "run scripts/client-types"
    run("npx", "prettier", "--check", "src", "test/*.ts", cwd=CLIENT)


def test_the_packed_client_needs_no_other_package(guarded, tarball, tmp_path):
    unpack(tarball, tmp_path)
    (tmp_path / "main.js").write_text(
        'import { GamClient } from "gam-client"; console.log(await new GamClient().health());'
    )
    assert "healthy" in run("node", "main.js", cwd=tmp_path, **as_user(guarded, "ann"))


@pytest.mark.parametrize("sdk", ["ai6", "ai7"])
def test_the_packed_client(guarded, tarball, tmp_path, sdk):
    unpack(tarball, tmp_path)
    for package in (CLIENT / "test" / sdk / "node_modules").iterdir():
        (tmp_path / "node_modules" / package.name).symlink_to(package)
    sources = [shutil.copy(source, tmp_path) for source in CLIENT.glob("test/*.ts")]
    options = ["--strict", "--skipLibCheck", "--module", "nodenext"]
    run(CLIENT / "node_modules/.bin/tsc", *options, *sources, cwd=tmp_path)
    tests = ["client.test.js", "ai.test.js"]
    run("node", "--test", *tests, cwd=tmp_path, **as_user(guarded, "ann"))


async def test_the_vercel_ai_sdk_example(guarded, keyed, owner):
    owner = f"Zoë 杭州 {owner}"
    run("npm", "run", "check", cwd=VERCEL)
    check_agent(guarded, owner, "npm", "start", "--", cwd=VERCEL)
    said = [page["user_message"] for page in await pages(keyed, owner)]
    assert sorted(said) == ["I moved to Porto.", "Where do I live?"]


def test_a_generated_typescript_client(guarded, owner, tmp_path):
    for name in ("package.json", "client.ts"):
        shutil.copy(GENERATED / name, tmp_path)
    (tmp_path / "node_modules").symlink_to(GENERATED / "node_modules")
    programs = tmp_path / "node_modules/.bin"
    document = f"{guarded.url}/openapi.json"
    run(programs / "openapi-typescript", document, "-o", "gam.d.ts", cwd=tmp_path)
    run(programs / "tsc", "--strict", "--module", "nodenext", "client.ts", cwd=tmp_path)
    check_client(run("node", "client.js", cwd=tmp_path, **as_user(guarded, owner)))


def test_a_generated_python_client(guarded, owner, tmp_path):
    generate = ["uv", "tool", "run", PYTHON_GENERATOR, "generate"]
    options = ["--meta", "none", "--output-path", "gam_api"]
    run(*generate, "--url", f"{guarded.url}/openapi.json", *options, cwd=tmp_path)
    document = json.loads((ROOT / "openapi.json").read_text())
    operations = [one for methods in document["paths"].values() for one in methods.values()]
    # The generator leaves out an operation that takes NDJSON, and must leave out no other.
    expected = [one for one in operations if "x-ndjson" not in str(one.get("requestBody"))]
    assert len(list(tmp_path.glob("gam_api/api/*/[a-z]*.py"))) == len(expected)
    shutil.copy(GENERATED / "client.py", tmp_path)
    check_client(run(sys.executable, "client.py", cwd=tmp_path, **as_user(guarded, owner)))


def check_client(output):
    seen = json.loads(output)
    assert seen["found"] == [seen["stored"]]
    assert "exactly one" in seen["refused"]
    assert seen["deleted"] == 1
