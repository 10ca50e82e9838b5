"""Each release has a folder here, named for its version. It is written once and never edited."""

import gzip
import json
import tempfile
from pathlib import Path

from tests.operations.support import run_program

HERE = Path(__file__).parent
RELEASES = sorted(folder for folder in HERE.glob("[0-9]*") if folder.is_dir())
FIRST = HERE / "0.1.0"


def read(folder, name):
    return json.loads((folder / name).read_bytes())


def page_count(folder):
    return len(read(folder, "answers.json")["pages"])


def load_database(folder, url, *, strict=True):
    """A plain role may not comment on the extension, so it needs `strict` off."""
    with tempfile.TemporaryDirectory() as scratch:
        dump = Path(scratch) / "database.sql"
        dump.write_bytes(gzip.decompress((folder / "database.sql.gz").read_bytes()))
        run_program("psql", "-Xq", "-v", f"ON_ERROR_STOP={strict}", "-f", dump, url)


def write(folder, name, sections):
    """JSON with a line for each entry of each section."""

    def text(value):
        return json.dumps(value, ensure_ascii=False)

    def section(entries):
        return ",\n".join(f"  {text(key)}: {text(value)}" for key, value in entries.items())

    body = ",\n".join(f" {text(key)}: {{\n{section(part)}\n }}" for key, part in sections.items())
    (folder / name).write_bytes(f"{{\n{body}\n}}\n".encode())
