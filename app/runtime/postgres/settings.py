"""The private PostgreSQL's configuration. `ALTER SYSTEM` overrides any of it."""

from pathlib import Path

from app.runtime.postgres.account import is_root

FILE = "gam.conf"

SETTINGS = {
    "fsync": "on",
    "synchronous_commit": "on",
    "jit": "off",
    "shared_buffers": "256MB",
    "max_connections": "200",
    "random_page_cost": "1.1",
    "timezone": "UTC",
    "log_timezone": "UTC",
    # An ERROR's own message can quote a value. This level keeps only LOG, FATAL and PANIC.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_statement": "none",
    "log_parameter_max_length": "0",
    "log_checkpoints": "off",
}


def write_settings(data: Path, address: dict[str, str]) -> None:
    settings = SETTINGS | address
    if is_root():
        # Files in /dev/shm would be open to any other program that runs as `nobody`.
        settings["dynamic_shared_memory_type"] = "mmap"
    lines = [f"{name} = '{value}'\n" for name, value in settings.items()]
    (data / FILE).write_text("".join(["# GAM rewrites this file at each start.\n", *lines]))


def include_settings(data: Path) -> None:
    with (data / "postgresql.conf").open("a") as conf:
        conf.write(f"include '{FILE}'\n")
