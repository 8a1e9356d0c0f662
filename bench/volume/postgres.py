# SPDX-License-Identifier: GPL-2.0-or-later
"""pgbench, and a sequential scan of the table that it has changed.

As a program, makes the database that both start from: postgres ARCHIVE.
"""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import loads, settings
from .loads import Figures, Stack, run

SCALE = 3
CLIENTS = 8
FILESYSTEM_MIB = 256
TABLE = "pgbench_accounts"
SETTINGS = """
listen_addresses = ''
dynamic_shared_memory_type = sysv
shared_buffers = 16MB
max_parallel_workers_per_gather = 0
jit = off
"""
# PostgreSQL refuses to run as root.
USER = "nobody" if os.getuid() == 0 else None


def tool(name: str, home: Path, *words: object) -> str:
    """Runs one of Debian's programs, for the server whose socket is in `home`."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if not found:
        sys.exit(f"bench: {name} is missing: install the package postgresql")
    return run(
        *(["setpriv", f"--reuid={USER}"] if USER else []),
        *("env", "-i", "-C", home, f"PGHOST={home}", f"PGDATA={home}/data"),
        *("PGDATABASE=postgres", "PGUSER=bench", found[-1], *words),
    )


def query(home: Path, sql: str) -> str:
    return tool("psql", home, "-XAtc", sql)


@contextmanager
def new_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as home:
        if USER:
            shutil.chown(home, USER)
        yield Path(home)


@contextmanager
def server(home: Path) -> Iterator[None]:
    tool("pg_ctl", home, "start", "-t", 600, "-l", "log", "-o", f"-k '{home}'")
    try:
        yield
    finally:
        tool("pg_ctl", home, "stop", "-t", 600)


@contextmanager
def mounted(stack: Stack) -> Iterator[Path]:
    """Nothing is cached from an earlier mount."""
    with new_home() as home, loads.mounted(stack, home / "disk"):
        (home / "data").symlink_to("disk/data")
        yield home


def pgbench(stack: Stack, clients: int) -> Figures:
    options = "--no-vacuum", "--protocol=prepared", f"--client={clients}"
    if stack.name in ("luks", "aead"):
        # dm-integrity fails the read of a sector that was never written.
        loads.fill(stack, FILESYSTEM_MIB)
    loads.make_ext4(stack, FILESYSTEM_MIB)
    with mounted(stack) as home:
        with stack.cleaning():
            run("tar", "-xf", os.environ["DATABASE"], "-C", home / "disk")
            run("chown", "-R", USER, home / "disk")
            run("sync", "-f", home / "disk")
        with server(home):
            # Or the first stack would pay for loading the programs.
            tool("pgbench", home, *options, "--transactions=1")
            with loads.counted(stack) as figures:
                output = tool("pgbench", home, *options, f"-T{settings.LONG_SECONDS}")
                query(home, "CHECKPOINT")
    done = int(re.findall(r"actually processed: (\d+)", output)[0])
    rate = float(re.findall(r"tps = ([\d.]+)", output)[0])
    # Each changes one page of the table.
    return figures | {"operations": done, "bytes": done * 8192, "seconds": done / rate}


def scan(stack: Stack) -> Figures:
    explain = "EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON)"
    with mounted(stack) as home, server(home):
        size = int(query(home, f"SELECT pg_relation_size('{TABLE}')"))
        with loads.counted(stack) as figures:
            output = query(home, f"{explain} SELECT FROM {TABLE} WHERE filler IS NULL")
    seconds = json.loads(output)[0]["Execution Time"] / 1e3
    return figures | {"operations": size // 8192, "bytes": size, "seconds": seconds}


def make_database(archive: str) -> None:
    with new_home() as home:
        tool("initdb", home, "--no-sync", "--no-locale", "--username=bench")
        with open(home / "data/postgresql.conf", "a") as file:
            file.write(SETTINGS)
        with server(home):
            tool("pgbench", home, "--initialize", f"--scale={SCALE}")
        # Or each stack would be sent the log of all that.
        tool("pg_resetwal", home, home / "data")
        run("tar", "-cf", archive, "-C", home, "data")


if __name__ == "__main__":
    make_database(sys.argv[1])
