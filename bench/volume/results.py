# SPDX-License-Identifier: GPL-2.0-or-later
"""From samples to medians, ratios and verdicts."""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from . import rows
from .rows import AGED_TARGETS, ROWS, TARGETS, Target

Sample = dict[str, Any]
MIB = 1 << 20


class Spread(NamedTuple):
    median: float
    low: float
    high: float


def spread(values: Iterable[float]) -> Spread | None:
    known = list(values)
    return Spread(median(known), min(known), max(known)) if known else None


def over_turns(samples: list[Sample], values: list[float]) -> Spread | None:
    """An aged volume pays in one turn for the last, and a median would hide that."""
    figures = spread(values)
    if not figures or not samples[0]["stack"].startswith("aged"):
        return figures
    seconds = [sample["seconds"] for sample in samples[: len(values)]]
    return figures._replace(median=fmean(values, seconds))


def speed(sample: Sample) -> float:
    if ROWS[sample["row"]].unit == "MiB/s":
        return float(sample["bytes"] / MIB / sample["seconds"])
    return float(sample["operations"] / sample["seconds"])


def requests_per_operation(sample: Sample) -> float:
    return float((sample["disk_reads"] + sample["disk_writes"]) / sample["operations"])


def per(numerator: str, denominator: str) -> Callable[[Sample], float]:
    return lambda sample: float(sample[numerator] / sample[denominator])


def disk_bytes_per_byte(sample: Sample) -> float:
    moved = sample["disk_read_bytes"] + sample["disk_write_bytes"]
    return float(moved / sample["bytes"])


class Results:
    """Keeps each row's last run, so that any row can be run again on its own."""

    def __init__(self, path: Path) -> None:
        runs: dict[tuple[str, str], list[Sample]] = defaultdict(list)
        for number, line in enumerate(path.read_text().splitlines(), 1):
            try:
                sample = json.loads(line)
                kept = runs[sample["disk"], sample["row"]]
                if kept and kept[0]["run"] != sample["run"]:
                    kept.clear()
            except (ValueError, KeyError, TypeError):
                sys.exit(f"bench: line {number} of {path} is not a sample: delete it")
            kept.append(sample)
        self.samples = [sample for kept in runs.values() for sample in kept]

    def of(self, disk: str, row: str, stack: str) -> list[Sample]:
        key = (disk, row, stack)
        return [s for s in self.samples if (s["disk"], s["row"], s["stack"]) == key]

    def peer(self, disk: str, row: str, stack: str) -> list[Sample]:
        """For dm-crypt, the faster of its two configurations."""
        names = ("crypt", "crypt-inline") if stack == "crypt" else (stack,)
        found = filter(None, (self.of(disk, row, name) for name in names))
        return max(found, key=lambda each: median(map(speed, each)), default=[])

    def ratio(self, disk: str, row: str, stack: str, peer: str) -> Spread | None:
        """Taken within each turn, since the machine's speed drifts."""
        samples = self.of(disk, row, stack)
        pairs = zip(samples, self.peer(disk, row, peer))
        return over_turns(samples, [speed(ours) / speed(its) for ours, its in pairs])

    @property
    def disks(self) -> list[str]:
        on_device = any(sample["disk"] == "device" for sample in self.samples)
        return ["device"] if on_device else ["nvme", "cloud", "far"]

    @property
    def sizes_gib(self) -> list[int]:
        names = {sample["stack"].partition("sealed-")[2] for sample in self.samples}
        return sorted(int(name) for name in names if name)


class Verdict(NamedTuple):
    disk: str
    workload: str
    against: str
    at_least: float | None
    at_most: float | None
    measured: Spread | None

    @property
    def verdict(self) -> str:
        if not self.measured:
            return "not run"
        if self.at_least is not None and self.measured.median < self.at_least:
            return "missed"
        if self.at_most is not None and self.measured.median > self.at_most:
            return "missed"
        return "met"


def judge(results: Results, target: Target, stack: str) -> Verdict:
    disk, row, peer, bound = target
    # A user's disk may be of either kind, so it is held to both.
    where = disk if disk in results.disks else "device"
    measured = results.ratio(where, row, stack, peer)
    title = ROWS[row].title
    if stack != "sealed" and not row.startswith("aged"):
        title = f"Aged: {title}"
    return Verdict(disk, title, rows.STACKS[peer], bound or None, None, measured)


def speed_verdicts(results: Results) -> list[Verdict]:
    return [judge(results, target, "sealed") for target in TARGETS]


def far_verdicts(results: Results) -> list[Verdict]:
    targets = rows.FAR_TARGETS if "far" in results.disks else ()
    return [judge(results, target, "sealed") for target in targets]


def aged_counterparts(results: Results) -> list[Verdict]:
    """One for each of speed_verdicts(), against the same peer. Some have no bound."""
    bounds = {(target.disk, target.row): target.ratio for target in AGED_TARGETS}
    verdicts = []
    for disk, row, peer, _ in TARGETS:
        if disk == "cloud":
            row = rows.LONGER_WHEN_AGED.get(row, row)
        target = Target(disk, row, peer, bounds.get((disk, row), 0))
        verdicts.append(judge(results, target, "aged-tight"))
    return verdicts


def aged_verdicts(results: Results) -> list[Verdict]:
    readers = (sample for sample in results.samples if sample["row"] == "aged-reader")
    # A cleaner that wrote nothing in that time has shown nothing.
    slowdown = spread(
        s["p99_ms"] / s["no_cleaner_p99_ms"] for s in readers if s["disk_write_bytes"]
    )
    title, bound = "Aged: a reader's p99 beside the cleaner", rows.MAX_READER_SLOWDOWN
    return [
        *(judge(results, target, "aged-tight") for target in AGED_TARGETS),
        Verdict("cloud", title, "without it", None, bound, slowdown),
    ]


def count_verdicts(results: Results) -> list[Verdict]:
    def at_most(
        title: str, bound: float, names: set[str], figure: Callable[[Sample], float]
    ) -> Verdict:
        samples = (s for s in results.samples if s["row"] in names)
        measured = spread(figure(s) for s in samples if s["stack"] == "sealed")
        return Verdict("any", title, "", None, bound, measured)

    syncing = {"fsync", "fsync-16", "redis"}
    return [
        at_most(
            "Bytes written per byte of sequential writes",
            rows.MAX_WRITE_AMPLIFICATION,
            {"seq-write"},
            per("disk_write_bytes", "bytes"),
        ),
        at_most(
            "Disk flushes per commit",
            1,
            syncing,
            per("disk_flushes", "commits"),
        ),
        at_most(
            "Anchor round trips per commit",
            1,
            syncing,
            per("anchor_advances", "commits"),
        ),
        at_most(
            "Commits per fsync, 16 jobs",
            0.5,
            {"fsync-16"},
            per("commits", "operations"),
        ),
    ]


def scale_verdicts(results: Results) -> list[Verdict]:
    sizes = results.sizes_gib
    small, large = (sizes[0], sizes[-1]) if len(sizes) > 1 else (1, 1024)
    kept = results.ratio("nvme", "scale-pac", f"sealed-{large}", f"sealed-{small}")
    title = f"PAC's, Zipf 2.5, at {large:,} GiB"
    verdicts = [
        Verdict("nvme", title, f"{small} GiB", rows.MIN_SCALE_RATIO, None, kept)
    ]

    for disk, row, peer, bound in rows.SCALE_TARGETS:
        ratio = results.ratio(disk, row, f"sealed-{large}", f"{peer}-{large}")
        title = f"{ROWS[row].title} at {large:,} GiB"
        verdicts.append(Verdict(disk, title, rows.STACKS[peer], bound, None, ratio))
    reads = results.of("nvme", "scale-read", f"sealed-{large}")
    title, most = f"Requests a read at {large:,} GiB", rows.MAX_REQUESTS_PER_READ
    requests = spread(map(requests_per_operation, reads))
    verdicts.append(Verdict("nvme", title, "", None, most, requests))

    stalls = [
        sample["longest_ms"]
        for gib in sizes
        for sample in results.of("nvme", "scale-write", f"sealed-{gib}")
    ]
    stall = spread([max(stalls) / 1e3] if stalls else [])
    title = "Longest write through a checkpoint, seconds"
    verdicts.append(Verdict("nvme", title, "", None, rows.MAX_STALL_SECONDS, stall))
    return verdicts
