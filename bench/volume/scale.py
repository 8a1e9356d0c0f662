# SPDX-License-Identifier: GPL-2.0-or-later
"""Loads for large volumes that have one block written in each leaf, and for AEAD."""

import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path

from . import loads, settings
from .loads import Figures, Stack
from .rows import ROWS

ROUND_SECONDS = 10
READS_PER_SECOND = 2000
FANOUT, BLOCK_BYTES = 128, 4096


def reads(turn: int) -> str:
    """Each turn has addresses of its own."""
    count = READS_PER_SECOND * settings.SECONDS
    return f"{ROWS['scale-read'].fio} number_ios={count} randseed={turn + 1}"


def warm(stack: Stack) -> None:
    """Reads every leaf if they fit in memory, and otherwise every parent of leaves."""
    size = int(loads.run("blockdev", "--getsize64", stack.device))
    free = os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    stride = BLOCK_BYTES * FANOUT ** (1 if size / FANOUT < free / 2 else 2)
    options = f"rw=read:{stride - BLOCK_BYTES} bs=4k iodepth=32"
    loads.fio(stack, f"{options} number_ios={size // stride}")


def write_ahead(stack: Stack) -> None:
    """AEAD can read only what it wrote. A new table then forgets the tags."""
    for turn in range(settings.REPEATS):
        loads.fio(stack, f"{reads(turn)} rw=randwrite")
    tags = f"{Path(stack.device).name}-tags"
    loads.run("dmsetup", "reload", tags, "--table", loads.run("dmsetup", "table", tags))
    loads.run("dmsetup", "resume", tags)


def prepare_reads(stacks: list[Stack]) -> None:
    for stack in stacks:
        (warm if stack.is_sealed else write_ahead)(stack)


def writes(seeds: Iterator[int]) -> str:
    options = f"{ROWS['scale-write'].fio} time_based runtime={ROUND_SECONDS}"
    return f"{options} randseed={next(seeds)}"


def until_checkpoint(stack: Stack, seeds: Iterator[int]) -> Figures:
    rounds: list[Figures] = []
    start, before = time.monotonic(), stack.counters()
    while stack.counters()["checkpoints"] == before["checkpoints"]:
        rounds.append(loads.fio(stack, writes(seeds), whole_turn=False))
    return {
        **{key: value - before[key] for key, value in stack.counters().items()},
        **{key: sum(each[key] for each in rounds) for key in ("operations", "bytes")},
        "longest_ms": max(each["longest_ms"] for each in rounds),
        # The tree's work goes on between rounds.
        "seconds": time.monotonic() - start,
    }


def sustained(stack: Stack, stacks: list[Stack]) -> Figures:
    """From one checkpoint to the next: before the first, writes only fill the queue."""
    for each in stacks:
        each.settle()
    seeds = itertools.count(settings.REPEATS + 1)
    if not stack.is_sealed:
        return loads.fio(stack, writes(seeds))
    with stack.cleaning():
        first, second = until_checkpoint(stack, seeds), until_checkpoint(stack, seeds)
    return second | {"longest_ms": max(first["longest_ms"], second["longest_ms"])}
