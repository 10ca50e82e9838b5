"""Each release has a folder here, named for its version. It is written once and never edited."""

import json
from pathlib import Path

HERE = Path(__file__).parent
RELEASES = sorted(folder for folder in HERE.glob("[0-9]*") if folder.is_dir())


def read(folder, name):
    return json.loads((folder / name).read_bytes())


def write(folder, name, sections):
    """JSON with a line for each entry of each section."""

    def text(value):
        return json.dumps(value, ensure_ascii=False)

    def section(entries):
        return ",\n".join(f"  {text(key)}: {text(value)}" for key, value in entries.items())

    body = ",\n".join(f" {text(key)}: {{\n{section(part)}\n }}" for key, part in sections.items())
    (folder / name).write_bytes(f"{{\n{body}\n}}\n".encode())
