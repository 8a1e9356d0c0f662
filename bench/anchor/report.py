# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures sealed-anchord over TCP on loopback, and checks its targets."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from tests.lib import anchor as servers

LOAD = servers.BIN.parent / "bench" / "anchor-load"
FLEET = LOAD.with_name("anchor-fleet")
BUSY_VOLUMES = STRANGERS = 1000
# A disk's sync time drifts, so the two sides of a ratio take turns.
TURNS, TURN_SECONDS, BUSY_SECONDS = 5, 0.4, 3.0
FLOODS, FLOOD_SECONDS = 7, 2.0


class Run(NamedTuple):
    updates: float
    seconds: float
    p50_us: float
    p99_us: float
    syncs: float = 0

    @property
    def rate(self) -> float:
        return self.updates / self.seconds


class Figures(NamedTuple):
    one_rate: float
    one_p50_us: float
    bare_us: float
    over_bare: float
    flood_over_quiet: float
    busy: Run
    peak_mib: float
    restart_seconds: float


class Row(NamedTuple):
    name: str
    figure: float
    at_least: float | None = None
    at_most: float | None = None
    # The stores for which that is a target.
    stores: Sequence[str] = ("sqlite",)


def run_bare(folder: Path) -> Run:
    command = [str(LOAD), "bare", str(folder / "bare.db"), str(TURN_SECONDS)]
    return Run(*map(float, subprocess.check_output(command).split()))


def run_volumes(
    daemon: servers.Anchord, address: str, count: int, seconds: float
) -> Run:
    words = [LOAD, "commit", address, daemon.state / "anchor.pub", count, seconds]
    with subprocess.Popen(
        list(map(str, words)), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as load:
        assert load.stdout and load.stdout.readline(), daemon.log[-2000:]
        before = daemon.report("health")
        run = Run(*map(float, load.communicate(b"\n")[0].split()))
    after = daemon.report("health")
    assert after["commits"] - before["commits"] == run.updates
    return run._replace(syncs=after["store_syncs"] - before["store_syncs"])


def flood_over_quiet(daemon: servers.Anchord, address: str) -> float:
    """One volume's 99th percentile among strangers, over that without them."""

    def await_connections(count: int) -> None:
        servers.wait_for(
            lambda: daemon.report("health")["connections"] == count, "strangers"
        )

    quiet = run_volumes(daemon, address, 1, FLOOD_SECONDS)
    with subprocess.Popen([FLEET, "strangers", address, str(STRANGERS)]) as strangers:
        try:
            await_connections(STRANGERS)
            flooded = run_volumes(daemon, address, 1, FLOOD_SECONDS)
            assert strangers.poll() is None
        finally:
            strangers.kill()
    await_connections(0)
    return flooded.p99_us / quiet.p99_us


def peak_mib(server: servers.Server) -> float:
    assert server.process
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def measure(stack: ExitStack, folder: Path, store: str, idle: int) -> Figures:
    address = f"tcp:127.0.0.1:{servers.free_ports(1)[0]}"
    options = servers.start_store(stack, folder, store)
    daemon = servers.Anchord(stack, folder / "daemon", *options)
    daemon.address = address
    daemon.start()
    for _ in range(idle // BUSY_VOLUMES):
        run_volumes(daemon, address, BUSY_VOLUMES, 0)
    turns = [
        (run_bare(folder), run_volumes(daemon, address, 1, TURN_SECONDS))
        for _ in range(TURNS)
    ]
    floods = [flood_over_quiet(daemon, address) for _ in range(FLOODS)]
    busy = run_volumes(daemon, address, BUSY_VOLUMES, BUSY_SECONDS)
    peak = peak_mib(daemon)
    daemon.kill()
    killed = time.monotonic()
    daemon.start()
    return Figures(
        one_rate=statistics.median(one.rate for _, one in turns),
        one_p50_us=statistics.median(one.p50_us for _, one in turns),
        bare_us=statistics.median(bare.p50_us for bare, _ in turns),
        over_bare=statistics.median(one.p50_us / bare.p50_us for bare, one in turns),
        flood_over_quiet=statistics.median(floods),
        busy=busy,
        peak_mib=peak,
        restart_seconds=time.monotonic() - killed,
    )


def report(store: str, figures: Figures) -> bool:
    busy = figures.busy
    rows = [
        Row("bare durable SQLite update, median us", figures.bare_us),
        Row("1 volume: round trip, median us", figures.one_p50_us),
        Row("1 volume: round trip / bare update", figures.over_bare, at_most=1.5),
        Row("1 volume: commits/s", figures.one_rate),
        Row(
            "1 volume: p99, 1000 strangers / none",
            figures.flood_over_quiet,
            at_most=2,
            stores=servers.STORES,
        ),
        Row("1000 volumes: commits/s", busy.rate),
        Row(
            "1000 volumes: rate / 1 volume's", busy.rate / figures.one_rate, at_least=5
        ),
        Row("1000 volumes: commits per sync", busy.updates / busy.syncs, at_least=100),
        Row("1000 volumes: round trip, median ms", busy.p50_us / 1000),
        Row("1000 volumes: round trip, p99 ms", busy.p99_us / 1000),
        Row("daemon's peak memory, MiB", figures.peak_mib, at_most=64),
        Row("restart after a kill, s", figures.restart_seconds),
    ]
    all_met = True
    for name, figure, low, high, stores in rows:
        verdict = ""
        if store in stores and (low or high):
            met = (low or figure) <= figure <= (high or figure)
            target = f"at least {low}" if low else f"at most {high}"
            verdict = f"  {'meets' if met else 'MISSES'} {target}"
            all_met &= met
        print(f"anchor {store:7}{name:40}{figure:10.2f}{verdict}", flush=True)
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", action="append", choices=servers.STORES)
    parser.add_argument("--idle", type=int, default=0, help="enroll this many first")
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to measure")
    arguments = parser.parse_args()
    all_met = True
    for store in arguments.store or servers.STORES:
        with ExitStack() as stack:
            scratch = tempfile.TemporaryDirectory(dir=arguments.folder)
            folder = Path(stack.enter_context(scratch))
            all_met &= report(store, measure(stack, folder, store, arguments.idle))
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
