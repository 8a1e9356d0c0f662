# SPDX-License-Identifier: GPL-2.0-or-later
"""measure PART DISK_KIND SAMPLES STACK=DEVICE=DISK...: appends one line a sample."""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack

from . import aged, loads, postgres, scale, settings
from .loads import Figures, Stack
from .rows import FILLED_MIB, ROWS, is_judged, rows_of

Load = Callable[[Stack, int], Figures]

# One long run each: a throttled disk, or a whole checkpoint, sets their pace.
SINGLE_RUNS = ("trace", "scale-write", "aged", "postgres")


def turns(disk: str, row: str) -> int:
    if row.startswith(SINGLE_RUNS):
        return 1
    # These share their cipher with AEAD's, and differ by less than the host drifts.
    return settings.REPEATS * (3 if (disk, row) == ("nvme", "seq-read") else 1)


def timed(row: str, size: str) -> Load:
    options = f"{ROWS[row].fio} {size} time_based runtime={settings.SECONDS}"

    def load(stack: Stack, turn: int) -> Figures:
        # A sequential write leaves its part of an aged volume in order.
        moves_on = row == "seq-write" and stack.name.startswith("aged")
        offset = (turn % 7 + 1) * 12 if moves_on else 0
        return loads.fio(stack, f"{options} randseed={turn + 1} offset={offset}%")

    return load


def prepare(row: str, disk: str, stacks: list[Stack], undo: ExitStack) -> Load:
    if row == "crash":
        return lambda stack, _: loads.reopen(stack)
    if row == "scale-write":
        return lambda stack, _: scale.sustained(stack, stacks)
    if row == "scale-read":
        scale.prepare_reads(stacks)
        return lambda stack, turn: loads.fio(stack, scale.reads(turn))
    if row.startswith("aged"):
        spare = int(max(s.status()["spare_bytes"] for s in stacks if s.is_sealed))
        return lambda stack, _: aged.load(row, disk, stack, spare)
    if row in ("postgres", "postgres-1"):
        clients = postgres.CLIENTS if row == "postgres" else 1
        return lambda stack, _: postgres.pgbench(stack, clients)
    if row == "postgres-scan":
        return lambda stack, _: postgres.scan(stack)
    if row == "redis":
        sockets = {
            stack: undo.enter_context(loads.redis_server(stack, FILLED_MIB[disk]))
            for stack in stacks
        }
        return lambda stack, _: loads.redis(stack, sockets[stack], settings.SECONDS)
    if row == "trace":
        for stack in stacks:
            # The others read an unwritten block from the disk like any other.
            if stack.is_sealed or disk == "device":
                loads.replay(stack, settings.TRACE_REQUESTS, "--prefill")
        return lambda stack, _: loads.replay(
            stack, settings.TRACE_REQUESTS, "--flush-every=1000"
        )
    in_filled_part = ROWS[row].reads and not row.startswith("scale")
    return timed(row, f"size={FILLED_MIB[disk]}m" if in_filled_part else "")


def fill(disk: str, stacks: list[Stack]) -> None:
    for stack in stacks:
        if not stack.name.startswith("aged"):
            loads.fill(stack, FILLED_MIB[disk])


def main() -> None:
    part, disk, path, *words = sys.argv[1:]
    stacks = [Stack(*word.split("=")) for word in words]
    rows = [row for row in rows_of(part, disk) if row in settings.CHOSEN_ROWS]
    origin = {
        "run": time.time(),
        "machine": os.environ["BENCH_MACHINE"],
        "kernel": os.uname().release,
        "disk": disk,
    }
    if part == "aged":
        stacks = [s for s in stacks if s.name.startswith(("aged-tight", "crypt"))]
        if not any(stack.is_sealed for stack in stacks):
            return
    # The first start is slow, and a cleaner would take it for a rest.
    loads.run("fio", "--version")
    if part != "crash":
        # Opening has left a replay to apply.
        for stack in stacks:
            stack.settle()
    if part == "far":
        # For good: after a reload, three round trips go to connecting anew.
        for stack in stacks:
            if stack.is_sealed:
                stack.reload("0")
    if part == "table" and any(ROWS[row].reads or row == "redis" for row in rows):
        fill(disk, stacks)
    for row in rows:
        with ExitStack() as undo:
            load = prepare(row, disk, stacks, undo)
            for turn in range(turns(disk, row)):
                # Back and forth, so that a drift in speed favours nobody.
                for stack in stacks[:: -1 if turn % 2 else 1]:
                    if turn and not is_judged(disk, row, stack.name):
                        continue
                    if row in ("aged-reader", "scale-pac") and not stack.is_sealed:
                        continue
                    sample = {"row": row, "stack": stack.name, "turn": turn}
                    figures = load(stack, turn)
                    if row == "fsync":
                        figures |= stack.medians()
                    with open(path, "a") as samples:
                        print(json.dumps(origin | sample | figures), file=samples)
        print(f"measured {disk} {row}", flush=True)


if __name__ == "__main__":
    main()
