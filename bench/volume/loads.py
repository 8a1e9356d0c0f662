# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs one load on one stack, and counts what reaches the disk beneath it."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

Figures = dict[str, float]

ENGINE_COUNTERS = (
    "commits",
    "anchor_advances",
    "carried_commits",
    "checkpoints",
    "node_reads",
    "moved_blocks",
)
ENGINE_MEDIANS = ("commit_latency_us.p50", "anchor_latency_us.p50")
# Without randrepeat=0, fio 3.33 visits the same addresses whatever the seed.
FIO_DEFAULTS = (
    "name=bench ioengine=libaio direct=1 thread end_fsync=1 group_reporting "
    "norandommap random_generator=tausworthe64 clocksource=clock_gettime "
    "disk_util=0 invalidate=0 eta=never percentile_list=50:99 lat_percentiles=1 "
    "randrepeat=0 output-format=json"
)
REDIS_SETS_PER_SECOND = 1500


def run(*words: object) -> str:
    command = [str(word) for word in words]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"bench: {' '.join(command)} failed:\n{result.stderr}{result.stdout}")
    return result.stdout


@cache
def table_without_options(name: str) -> str:
    return " ".join(run("dmsetup", "table", name).split()[:7])


class Stack(NamedTuple):
    name: str
    device: str
    disk: str

    @property
    def is_sealed(self) -> bool:
        return self.name.startswith(("sealed", "aged"))

    def status(self) -> Figures:
        words = run("dmsetup", "status", Path(self.device).name).split()
        pairs = (word.partition("=") for word in words)
        return {key: int(value) for key, _, value in pairs if value.isdigit()}

    def disk_counters(self) -> Figures:
        folder = Path("/sys/class/block", Path(self.disk).name).resolve()
        # Only a whole disk counts flushes.
        if (folder / "partition").exists():
            folder = folder.parent
        stat = [int(word) for word in (folder / "stat").read_text().split()]
        return {
            "disk_reads": stat[0],
            "disk_read_bytes": stat[2] * 512,
            # A flush on its own also counts as an empty write.
            "disk_writes": stat[4],
            "disk_write_bytes": stat[6] * 512,
            "disk_flushes": stat[15],
        }

    def counters(self) -> Figures:
        status = self.status() if self.is_sealed else {}
        engine = {key: status[key] for key in ENGINE_COUNTERS if status}
        return engine | self.disk_counters()

    def medians(self) -> Figures:
        """Over all commits since the volume was opened."""
        status = self.status() if self.is_sealed else {}
        return {key: status[key] for key in ENGINE_MEDIANS if status}

    def reload(self, options: str) -> None:
        name = Path(self.device).name
        table = f"{table_without_options(name)} {options}"
        run("dmsetup", "reload", name, "--table", table)
        run("dmsetup", "resume", name, "--nolockfs")

    @contextmanager
    def cleaning(self) -> Iterator[None]:
        """Off at other times, so that it gets no rest and slows no other stack."""
        name = Path(self.device).name
        is_off = self.is_sealed and "no_cleaner" in run("dmsetup", "table", name)
        if is_off:
            self.reload("0")
        yield
        if is_off:
            self.reload("1 no_cleaner")

    def settle(self) -> None:
        """Waits out background writes, which would slow the next stack down."""
        before = None
        while before != (before := self.disk_counters()):
            time.sleep(0.15)


@contextmanager
def counted(stack: Stack, whole_turn: bool = True) -> Iterator[Figures]:
    """Adds the counts. A whole turn has the cleaner, and the work that follows."""
    before = stack.counters()
    figures: Figures = {}
    if whole_turn:
        with stack.cleaning():
            yield figures
        stack.settle()
    else:
        yield figures
    figures |= {key: value - before[key] for key, value in stack.counters().items()}


def fio(stack: Stack, options: str, whole_turn: bool = True) -> Figures:
    flags = [f"--{word}" for word in f"{FIO_DEFAULTS} {options}".split()]
    with counted(stack, whole_turn) as figures:
        output = run("fio", *flags, f"--filename={stack.device}")
    job = json.loads(output[output.index("{") :])["jobs"][0]
    read, write = job["read"], job["write"]
    main = write if write["total_ios"] else read
    latency = (job["sync"] if "fsync=1" in options.split() else main)["lat_ns"]
    return figures | {
        "operations": read["total_ios"] + write["total_ios"],
        "bytes": read["io_bytes"] + write["io_bytes"],
        # fio stops this clock after the closing fsync.
        "seconds": main["runtime"] / 1e3,
        "p50_ms": latency["percentile"]["50.000000"] / 1e6,
        "p99_ms": latency["percentile"]["99.000000"] / 1e6,
        "longest_ms": max(main["lat_ns"]["max"], job["sync"]["lat_ns"]["max"]) / 1e6,
    }


def replay(stack: Stack, requests: int, *flags: str) -> Figures:
    command = ["build/bench/replay", f"--requests={requests}"]
    trace = ["--", os.environ["TRACE"]]
    span = json.loads(run(*command, "--describe", *trace))["span_bytes"]
    if span > int(run("blockdev", "--getsize64", stack.device)):
        command.append("--compact")
    with counted(stack) as figures:
        result = json.loads(run(*command, *flags, *trace, stack.device))
    return figures | {
        "operations": result["reads"] + result["writes"],
        "bytes": result["read_bytes"] + result["write_bytes"],
        "seconds": result["seconds"],
    }


def fill(stack: Stack, size_mib: int) -> None:
    fio(stack, f"rw=write bs=1m iodepth=4 size={size_mib}m")


def make_ext4(stack: Stack, size_mib: int) -> None:
    """Without discards, so an aged volume stays full."""
    run(
        *("mkfs.ext4", "-qF", "-b4096", "-Enodiscard,lazy_journal_init=1"),
        *(stack.device, f"{size_mib}M"),
    )


@contextmanager
def mounted(stack: Stack, folder: Path) -> Iterator[None]:
    folder.mkdir()
    run("mount", "-t", "ext4", "-o", "noinit_itable", stack.device, folder)
    try:
        yield
    finally:
        run("umount", folder)


@contextmanager
def redis_server(stack: Stack, size_mib: int) -> Iterator[Path]:
    """Yields the socket of a server on a new ext4."""
    make_ext4(stack, size_mib)
    with ExitStack() as undo:
        home = Path(undo.enter_context(tempfile.TemporaryDirectory()))
        data, socket = home / "data", home / "socket"
        undo.enter_context(mounted(stack, data))
        command = ["redis-server", "--port", "0", "--unixsocket", str(socket)]
        command += ["--dir", str(data), "--save", "", "--appendonly", "yes"]
        command += ["--appendfsync", "always", "--hz", "1"]
        server = undo.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        undo.callback(server.terminate)
        assert server.stdout
        if not any(b"ready to accept" in line.lower() for line in server.stdout):
            sys.exit(f"bench: redis-server did not start on {stack.device}")
        yield socket


def redis(stack: Stack, socket: Path, seconds: int) -> Figures:
    sets = REDIS_SETS_PER_SECOND * seconds
    with counted(stack) as figures:
        output = run(
            *("redis-benchmark", "-s", socket, "-t", "set", "-c", 50, "-d", 100),
            *("-r", 100000, "-n", sets, "--csv"),
        )
    result = next(csv.DictReader(output.splitlines()))
    return figures | {
        "operations": sets,
        "bytes": sets * 100,
        "seconds": sets / float(result["rps"]),
        "p50_ms": float(result["p50_latency_ms"]),
        "p99_ms": float(result["p99_latency_ms"]),
        "longest_ms": float(result["max_latency_ms"]),
    }


def kernel_memory_bytes() -> int:
    lines = Path("/proc/meminfo").read_text().splitlines()
    kib = {line.split(":")[0]: int(line.split()[1]) for line in lines}
    others = ("MemFree", "Buffers", "Cached", "AnonPages", "SReclaimable")
    return (kib["MemTotal"] - sum(kib[name] for name in others)) * 1024


def reopen(stack: Stack) -> Figures:
    """Opens from a table file, and leaves the disk as the crash left it."""
    name = f"sealed-bench-{stack.name}"
    memory, start = kernel_memory_bytes(), time.monotonic()
    run("dmsetup", "create", name, stack.device)
    seconds = time.monotonic() - start
    status = stack._replace(device=name).status()
    memory = kernel_memory_bytes() - memory
    run("dmsetup", "message", name, 0, "abandon")
    run("dmsetup", "remove", name)
    return {
        "seconds": seconds,
        "replayed_records": status["replayed_records"],
        "memory_bytes": status["memory_bytes"],
        "kernel_memory_bytes": memory,
    }
