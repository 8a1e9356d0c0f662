# SPDX-License-Identifier: GPL-2.0-or-later
"""Times sealedctl's bulk commands beside native AES-GCM, on images in memory.

A full volume is exported to /dev/null and cloned to memory that is allocated
already, which leaves the commands' own cost. A volume of 1 TiB must be copied
to new sparse files, so those rows also pay for the filesystem's allocation.
"""

import argparse
import dataclasses
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

MIB = 1 << 20
BLOCK_BYTES = 4096
SPARSE_DISK_BYTES = 1 << 40
SPARSE_SPAN_BYTES = 900 << 30
METADATA_MIB = 64
NATIVE_ROUNDS = 3
LEAST_RATIO = 0.5
MOST_MEMORY_MIB = 256
BIN = Path("build/bin").resolve()


@dataclasses.dataclass(frozen=True)
class Run:
    seconds: float
    cores: float
    memory_mib: float


@dataclasses.dataclass(frozen=True)
class Layout:
    data_bytes: int
    piece_bytes: int
    dense: bool = False


def native_bytes_per_second() -> float:
    """One core's rate on messages of one block."""
    command = "openssl speed -mr -elapsed -seconds 1 -bytes 4096 -evp aes-256-gcm"
    result = subprocess.run(command.split(), capture_output=True, text=True, check=True)
    line = next(x for x in result.stdout.splitlines() if x.startswith("+F:"))
    return float(line.rsplit(":", 1)[1])


def sealedctl(*arguments: str) -> Run:
    start = time.monotonic()
    command = [str(BIN / "sealedctl"), "-q", "-d", "key", "--anchor", "unix:socket"]
    child = subprocess.Popen([*command, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.monotonic() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"sealedctl {arguments[0]} failed")
    busy = usage.ru_utime + usage.ru_stime
    return Run(seconds, busy / seconds, usage.ru_maxrss / 1024)


def blank(name: str, layout: Layout) -> None:
    """A dense disk has its memory already, as a real disk has its sectors."""
    with open(os.open(name, os.O_WRONLY | os.O_CREAT), "wb") as file:
        if layout.dense:
            mib = layout.data_bytes * 9 // 8 // MIB + METADATA_MIB
            file.writelines([bytes(MIB)] * mib)
        else:
            file.truncate(SPARSE_DISK_BYTES)


def write_plain(layout: Layout) -> float:
    """Spreads the data evenly over the volume, and returns how long that took."""
    piece = os.urandom(layout.piece_bytes)
    count = layout.data_bytes // layout.piece_bytes
    span = layout.data_bytes if layout.dense else SPARSE_SPAN_BYTES
    stride = span // count // BLOCK_BYTES * BLOCK_BYTES
    start = time.monotonic()
    with open("plain", "wb", buffering=0) as file:
        for index in range(count):
            os.pwrite(file.fileno(), piece, index * stride)
    return time.monotonic() - start


def measure(layout: Layout, rounds: int) -> dict[str, Run]:
    """The fastest round of each command, since noise only ever slows one."""
    runs: dict[str, list[Run]] = {"verify": [], "export": [], "clone": []}
    volume = ["--uuid", str(uuid.uuid4())]
    new = ["--anchor-pubkey", "anchor/anchor.pub", "--spare", "5%"]
    output = "-" if layout.dense else "plain"
    blank("disk", layout)
    sealedctl("format", "disk", *new, *volume)
    imported = sealedctl("import", "plain", "disk", *volume)
    os.unlink("plain")
    for _ in range(rounds):
        runs["verify"].append(sealedctl("verify", "disk", *volume))
        runs["export"].append(sealedctl("export", "disk", output, *volume))
        Path("plain").unlink(missing_ok=True)
        blank("copy", layout)
        runs["clone"].append(sealedctl("clone", "disk", "copy", *volume))
        os.unlink("copy")
    os.unlink("disk")
    best = {
        name: min(tries, key=lambda run: run.seconds) for name, tries in runs.items()
    }
    return {"import": imported, **best}


def report(title: str, layout: Layout, rounds: int) -> None:
    # Its best too, or a slow second would flatter every command.
    native = max(native_bytes_per_second() for _ in range(NATIVE_ROUNDS))
    plain_rate = layout.data_bytes / write_plain(layout)
    print(f"\n{layout.data_bytes // MIB} MiB {title}")
    print(f"native AES-256-GCM on one core: {native / MIB:.0f} MiB/s")
    print(f"writing a new plain file on one core: {plain_rate / MIB:.0f} MiB/s")
    print(f"{'command':8}{'MiB/s':>8}{'of native':>11}{'cores':>7}{'peak MiB':>10}")
    for name, run in measure(layout, rounds).items():
        rate = layout.data_bytes / run.seconds
        is_judged = layout.piece_bytes > BLOCK_BYTES and name != "import"
        slow = is_judged and rate < LEAST_RATIO * native
        large = run.memory_mib >= MOST_MEMORY_MIB
        print(
            f"{name:8}{rate / MIB:8.0f}{rate / native:11.2f}{run.cores:7.1f}"
            f"{run.memory_mib:10.0f}{'  misses its target' if slow or large else ''}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=1024, help="how much data")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", default="/dev/shm", help="needs thrice --mib")
    options = parser.parse_args()
    daemon = [str(BIN / "sealed-anchord"), "--listen=unix:socket", "--state=anchor"]
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        os.chdir(folder)
        Path("key").write_bytes(os.urandom(32))
        with subprocess.Popen(daemon, stderr=subprocess.DEVNULL) as anchor:
            try:
                while anchor.poll() is None and not Path("socket").exists():
                    time.sleep(0.01)
                size = options.mib * MIB
                rounds = options.rounds
                report("on a full volume", Layout(size, 4 * MIB, True), rounds)
                report("in pieces of 4 MiB, on 1 TiB", Layout(size, 4 * MIB), rounds)
                report("in single blocks, on 1 TiB", Layout(size // 8, BLOCK_BYTES), 1)
            finally:
                anchor.terminate()


if __name__ == "__main__":
    main()
