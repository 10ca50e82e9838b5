"""The wheel, built through the source distribution as a release builds it."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHIPPED = {"app": "app", "alembic": "app/_bundled/alembic", "prompts": "app/_bundled/prompts"}


def build(target, source, output):
    command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", output]
    subprocess.run(command, cwd=source, check=True)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built here")
    build("sdist", ROOT, folder)
    (folder / "source").mkdir()
    subprocess.run(["tar", "-xf", *folder.glob("*.tar.gz")], cwd=folder / "source", check=True)
    build("wheel", next((folder / "source").iterdir()), folder)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder


def files(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in paths if path.is_file()}


def test_the_wheel_holds_the_code_migrations_and_prompts_and_nothing_else(dist):
    expected = {f"{to}/{name}" for source, to in SHIPPED.items() for name in files(ROOT / source)}
    assert {name for name in files(dist / "site") if ".dist-info/" not in name} == expected


def test_the_installed_command_loads_and_finds_its_folders_outside_the_checkout(dist):
    (metadata,) = (dist / "site").glob("*.dist-info")
    assert "gam = app.cli:main" in (metadata / "entry_points.txt").read_text()
    assert (metadata / "licenses/LICENSE").exists()
    program = "from app.cli import main; from app import resources as r\n"
    program += "print(r.MIGRATIONS, r.PROMPTS, sep='\\n')"
    output = subprocess.check_output([sys.executable, "-c", program], cwd=dist / "site", text=True)
    migrations, prompts = map(Path, output.splitlines())
    assert migrations.parent == prompts.parent == dist / "site/app/_bundled"
    assert list(migrations.glob("versions/*.py"))
    assert list(prompts.glob("*.txt"))


def test_the_image_is_built_from_all_that_the_wheel_needs():
    admitted = set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert admitted == {*SHIPPED, "LICENSE", "README.md", "pyproject.toml", "uv.lock"}


def test_the_lock_file_names_public_hosts_only():
    hosts = set(re.findall(r"https?://([^/\"]+)", (ROOT / "uv.lock").read_text()))
    assert hosts == {"pypi.org", "files.pythonhosted.org"}
