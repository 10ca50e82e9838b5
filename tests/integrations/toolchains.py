"""The checks that need Node or a client generator. `scripts/test-node` installs and runs them."""

import json
import shutil
import sys

from tests.calls import pages
from tests.integrations.support import ROOT, as_user, check_agent, run

VERCEL = ROOT / "examples/vercel-ai"
GENERATED = ROOT / "tests/integrations/generated"
# Run apart from the project, whose versions of httpx and typer it would hold back.
PYTHON_GENERATOR = "openapi-python-client@0.29.1"


async def test_the_vercel_ai_sdk_example(guarded, keyed, owner):
    owner = f"Zoë 杭州 {owner}"
    run("npm", "run", "check", cwd=VERCEL)
    check_agent(guarded, owner, "npm", "start", "--", cwd=VERCEL)
    assert len(await pages(keyed, owner)) == 1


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
