import json
import re
import sys

import pytest
from jsonschema import Draft202012Validator

from app.api.middleware.guard import PUBLIC_PATHS
from tests.api.tools.support import KEY, ROOT, run

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


@pytest.fixture
async def document(api):
    return (await api.get("/openapi.json")).json()


def operations(document):
    return [(path, one) for path, methods in document["paths"].items() for one in methods.values()]


def test_the_file_is_current(document):
    current = json.loads((ROOT / "openapi.json").read_text()) == document
    assert current, "openapi.json is out of date: run scripts/openapi"


def test_operations_and_schemas_have_short_names_of_their_own(document):
    ids = [operation["operationId"] for _, operation in operations(document)]
    assert len(set(ids)) == len(ids)
    assert [name for name in ids if not re.fullmatch(r"[a-z][A-Za-z]{2,29}", name)] == []
    schemas = document["components"]["schemas"]
    assert [name for name in schemas if not re.fullmatch(r"[A-Z][A-Za-z]+", name)] == []


def test_guarded_operations_tell_of_the_key_the_pin_and_the_errors(document):
    for path, operation in operations(document):
        if path not in PUBLIC_PATHS:
            assert {"bearer": []} in operation["security"]
            assert {"$ref": "#/components/parameters/PinnedOwner"} in operation["parameters"]
            assert {"401", "403", "422", "503"} < set(operation["responses"])
    assert "ValidationError" not in json.dumps(document)


def test_examples_fit_their_schemas(document):
    schemas = document["components"]["schemas"]
    shown = {name: schema["examples"] for name, schema in schemas.items() if "examples" in schema}
    assert {"MemorizeRequest", "ResearchRequest", "ForgetRequest", "Problem"} < set(shown)
    for name, examples in shown.items():
        validator = Draft202012Validator({**document, "$ref": f"#/components/schemas/{name}"})
        for example in examples:
            validator.validate(example)


async def test_schemathesis_finds_no_500_and_no_response_outside_the_schema(start, tmp_path):
    # A server of its own, since `/cleanup` reaches every owner.
    server = start(api_keys=[KEY])
    run(
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {KEY}", "--checks", ",".join(CHECKS)),
        *("--phases", "examples,fuzzing", "--max-examples", 12, "--seed", 1),
        *("--request-timeout", 60),
        *("--suppress-health-check", "all", "--generation-database", "none", "--no-shrink"),
        cwd=tmp_path,
        PYTHONHASHSEED="0",
        PYTHONPATH=str(ROOT),
        SCHEMATHESIS_HOOKS="tests.api.tools.schemathesis_hooks",
    )
