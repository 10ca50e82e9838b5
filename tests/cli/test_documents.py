import json
import os
import subprocess

from app.cli.folders import files_under
from tests.calls import pages


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def titles(run):
    return sorted(one["title"] for one in json.loads(run("documents", "--json"))["documents"])


async def test_a_folder_is_stored_and_kept_in_step(run, api, owner, tmp_path, monkeypatch):
    files = {"docs/a.md": "Use tabs.", "docs/b.md": "Old.", "docs/same.md": "Same."}
    write(tmp_path, files | {"docs/gone.md": "Gone.", "docs-2/c.md": "Beside it."})
    run("add", tmp_path / "docs", tmp_path / "docs-2")
    before = {page["text"]: page["page_id"] for page in await pages(api, owner)}

    write(tmp_path, {"docs/b.md": "New.", "docs/.gitignore": ".*\na.md"})
    (tmp_path / "docs/gone.md").unlink()
    monkeypatch.chdir(tmp_path / "docs")
    assert run("add", ".", "--dry-run").count("Would remove") == 2
    assert len(await pages(api, owner)) == 5
    assert run("add", ".").endswith("2 files up to date, 0 skipped, 2 removed.\n")

    after = {page["text"]: page["page_id"] for page in await pages(api, owner)}
    assert set(after) == {"New.", "Same.", "Beside it."} and after["Same."] == before["Same."]
    assert titles(run) == ["docs-2/c.md", "docs/b.md", "docs/same.md"]
    assert run("documents").endswith("3 documents.\n")


async def test_what_is_no_text_is_skipped_by_name(run, api, owner, tmp_path):
    folder, odd_name = tmp_path / "in", os.fsdecode(b"caf\xe9.txt")
    skipped = {
        "logo.png": b"\x89PNG\0",
        "old.txt": b"caf\xe9",
        "empty": " ",
        "big": "x" * 2_000_001,
    }
    taken = {"wide.txt": "Zoë".encode("utf-16"), odd_name: "Odd.", f"{'d' * 250}/a": "Deep."}
    write(folder, skipped | taken | {"../outside": "Private."})
    (folder / "link").symlink_to(tmp_path / "outside")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe")
    for _ in range(2):
        report = run("add", folder)
        assert all(f"Skipped in/{name}: " in report for name in [*skipped, "link", "loop", "pipe"])
        assert {page["text"] for page in await pages(api, owner)} == {"Zoë", "Odd.", "Deep."}


def test_the_files_are_those_that_git_would_take(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    names = ["a.log", "keep.log", "build/x", "build/keep.log", "top", "own", "b.md", "é #.md"]
    write(tmp_path, {f"{at}{name}": "x" for at in ("", "src/", "src/in/") for name in names})
    rules = {".gitignore": "*.log\nbuild/\n/top\n", "src/.gitignore": "!keep.log\r\n/b.md\r\n"}
    write(tmp_path, rules | {".git/info/exclude": "own"})
    for folder in (tmp_path, tmp_path / "src", tmp_path / "src/in"):
        command = ["git", "ls-files", "-z", "--others", "--exclude-standard"]
        listed = subprocess.check_output(command, cwd=folder, text=True).split("\0")[:-1]
        assert set(files_under(folder)) == {folder / name for name in listed}
    assert list(files_under(tmp_path / "a.log")) == [tmp_path / "a.log"]
