# SPDX-License-Identifier: GPL-2.0-or-later
"""The workloads, and what each must reach."""

from typing import NamedTuple

STACKS = {
    "sealed": "dm-sealed",
    "aead": "AEAD",
    "luks": "LUKS",
    "crypt": "dm-crypt",
    "crypt-inline": "dm-crypt, no queues",
    "raw": "Raw",
    "aged": "Aged",
    "aged-tight": "Aged, 5% spare",
}
DISKS = {
    "nvme": "NVMe",
    "cloud": "Cloud",
    "far": "Far",
    "device": "Device",
    "any": "Any",
}
# Filled in order before any row runs, since a hole costs nothing to read.
FILLED_MIB = {"nvme": 128, "cloud": 48, "far": 48, "device": 1024}


class Row(NamedTuple):
    title: str
    fio: str = ""
    unit: str = "IOPS"

    @property
    def reads(self) -> bool:
        return "rw=randrw" in self.fio or "read " in self.fio


SEQUENTIAL = "bs=128k iodepth=16"
PAC = "rw=randrw rwmixread=1 bs=32k iodepth=32 fsync=1000"
FSYNC = "rw=randwrite bs=4k ioengine=psync fsync=1"
RANDOM_WRITE = "rw=randwrite bs=4k iodepth=32"


def sustained_write(kib: int, alignment: int) -> tuple[str, Row]:
    name, words = ("", "") if alignment == kib else ("-unaligned", ", not aligned")
    return f"aged-write-{kib}{name}", Row(
        f"Aged: {kib} KiB random write{words}, sustained",
        f"rw=randwrite bs={kib}k blockalign={alignment}k iodepth=32 fsync=1000",
    )


# Each finds the volume much as 4 KiB writes leave it: whole clusters, which would
# fill the log's zone, come last.
LARGER_WRITES = dict(
    [sustained_write(kib, alignment) for kib in (8, 16) for alignment in (kib, 4)]
    + [sustained_write(kib, 4) for kib in (32, 64, 128)]
    + [sustained_write(kib, kib) for kib in (32, 64, 128)]
)

# Reads come first, while the fresh volume's data is still in order.
ROWS = {
    "seq-read": Row("Sequential read", f"rw=read {SEQUENTIAL}", "MiB/s"),
    "rand-read-1": Row("4 KiB random read, depth 1", "rw=randread bs=4k iodepth=1"),
    "rand-read": Row("4 KiB random read, depth 32", "rw=randread bs=4k iodepth=32"),
    "seq-write": Row("Sequential write", f"rw=write {SEQUENTIAL}", "MiB/s"),
    "rand-write": Row("4 KiB random write, depth 32", RANDOM_WRITE),
    "rand-write-flush": Row(
        "4 KiB random write, flush per 1,000", f"{RANDOM_WRITE} fsync=1000"
    ),
    "pac": Row("PAC's, Zipf 2.5", f"{PAC} random_distribution=zipf:2.5", "MiB/s"),
    "pac-uniform": Row("PAC's, uniform", PAC, "MiB/s"),
    "fsync": Row("4 KiB write and fsync, one job", FSYNC),
    "fsync-16": Row("4 KiB write and fsync, 16 jobs", f"{FSYNC} numjobs=16"),
    "redis": Row("Redis, appendfsync always", unit="SET/s"),
    "trace": Row("Block trace, flush per 1,000"),
    "aged-seq-read": Row("Aged: sequential read", f"rw=read {SEQUENTIAL}", "MiB/s"),
    # Each of the sequential rows has a part of the volume to itself.
    "aged-seq-write": Row(
        "Aged: sequential write", f"rw=write {SEQUENTIAL} offset=50%", "MiB/s"
    ),
    "aged-seq-write-on": Row(
        "Aged: sequential write, sustained",
        f"rw=write {SEQUENTIAL} offset=75%",
        "MiB/s",
    ),
    **LARGER_WRITES,
    # Last, so that the cleaner has work left for the rows that follow.
    **dict([sustained_write(4, 4)]),
    "aged-reader": Row("Aged: one reader beside the cleaner", "rw=randread bs=4k"),
    "aged-tidy-seq-read": Row(
        "After defrag: sequential read", f"rw=read {SEQUENTIAL}", "MiB/s"
    ),
    "aged-tidy-seq-write": Row(
        "After defrag: sequential write", f"rw=write {SEQUENTIAL} offset=25%", "MiB/s"
    ),
    "aged-tidy-burst": Row(
        "After defrag: 4 KiB random write, half the spare", f"{RANDOM_WRITE} fsync=1000"
    ),
    "postgres": Row("pgbench", unit="TPS"),
    "postgres-1": Row("pgbench, one client", unit="TPS"),
    "postgres-scan": Row("PostgreSQL's sequential scan after it", unit="MiB/s"),
    # Only a leaf's first block is populated.
    "scale-read": Row("Uniform read", "rw=randread bs=4k blockalign=512k iodepth=32"),
    "scale-pac": Row("PAC's, Zipf 2.5", f"{PAC} random_distribution=zipf:2.5", "MiB/s"),
    "scale-write": Row("Uniform write", f"{RANDOM_WRITE} fsync=1000"),
    "crash": Row("Open after a crash", unit="s"),
}


class Target(NamedTuple):
    disk: str
    row: str
    peer: str
    ratio: float


TARGETS = (
    Target("nvme", "seq-write", "aead", 1.0),
    Target("nvme", "rand-write", "aead", 1.0),
    Target("nvme", "seq-read", "aead", 1.0),
    Target("nvme", "rand-read-1", "aead", 0.9),
    Target("nvme", "rand-read", "aead", 0.9),
    Target("nvme", "pac", "aead", 1.0),
    Target("nvme", "pac-uniform", "aead", 1.0),
    Target("nvme", "fsync", "luks", 0.6),
    Target("nvme", "fsync-16", "luks", 1.0),
    Target("nvme", "redis", "luks", 0.8),
    Target("cloud", "rand-write-flush", "crypt", 5.0),
    Target("cloud", "seq-write", "crypt", 0.9),
    Target("cloud", "seq-read", "crypt", 0.9),
    Target("cloud", "rand-read", "crypt", 0.9),
    Target("cloud", "fsync", "luks", 1.0),
    Target("cloud", "trace", "crypt", 1.0),
)
FAR_TARGETS = tuple(
    Target("far", row, "crypt", 0.85) for row in ("fsync", "redis", "postgres-1")
)
# For the largest volume, beside AEAD at that size.
SCALE_TARGETS = tuple(
    Target("nvme", row, "aead", 1.0) for row in ("scale-read", "scale-write")
)
# For the stack aged-tight.
AGED_TARGETS = (
    *(target._replace(ratio=0.8) for target in TARGETS if target.peer == "aead"),
    Target("cloud", "aged-seq-read", "crypt", 0.8),
    Target("cloud", "aged-seq-write", "crypt", 0.8),
    Target("cloud", "aged-seq-write-on", "crypt", 0.8),
    Target("cloud", "aged-write-4", "crypt", 0.8),
    *(Target("cloud", row, "crypt", 0.6) for row in LARGER_WRITES),
    Target("cloud", "aged-tidy-seq-read", "crypt", 0.95),
    Target("cloud", "aged-tidy-seq-write", "crypt", 0.95),
    Target("cloud", "aged-tidy-burst", "crypt", 8.0),
)
# On the cloud disk these fresh rows are too short to get past an aged one's burst.
LONGER_WHEN_AGED = {
    "seq-read": "aged-seq-read",
    "seq-write": "aged-seq-write",
    "rand-write-flush": "aged-write-4",
}
MAX_READER_SLOWDOWN = 2.0
MAX_WRITE_AMPLIFICATION = 1.05
MIN_SCALE_RATIO = 0.9
MAX_REQUESTS_PER_READ = 2.05
MAX_STALL_SECONDS = 0.25


def rows_of(part: str, disk: str) -> list[str]:
    far = [target.row for target in FAR_TARGETS]
    if part == "far":
        return far
    if part != "table":
        return [name for name in ROWS if name.startswith(part) and name not in far]
    wanted = {target.row for target in TARGETS if disk in (target.disk, "device")}
    return [name for name in ROWS if name in wanted - {"trace"}]


def is_judged(disk: str, row: str, stack: str) -> bool:
    """Whether a verdict rests on it. Only those are worth repeating."""
    if stack.startswith("aged"):
        rows = [t.row for t in AGED_TARGETS if disk in (t.disk, "device")]
        return stack == "aged-tight" and row in rows
    peers = [
        t.peer
        for t in TARGETS + FAR_TARGETS + SCALE_TARGETS
        if t.row == row and disk in (t.disk, "device")
    ]
    return stack.startswith(("sealed", *peers))
