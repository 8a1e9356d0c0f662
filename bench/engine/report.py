# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs engine-bench against a new anchor, and sets its figures by the targets."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tests.lib.anchor import Anchord

Run = dict[str, Any]

BUILD = Path("build")
BENCH = BUILD / "bench/engine-bench"
RATIO_TARGET = 0.85
# Or this share of what the bare cipher gains.
SCALING_TARGET, SCALING_SHARE = 1.8, 0.95
LOCKED_TARGETS_US = {"read": 0.1, "write": 0.3}
# The kernel maps the engine's memory in huge pages, so here malloc does too.
HEAP = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


def measure(repeats: int) -> list[Run]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        anchor = Anchord(stack, Path(folder, "anchor"))
        anchor.start()
        words = [BENCH, anchor.address, anchor.state / "anchor.pub", repeats]
        output = subprocess.check_output(list(map(str, words)), env=os.environ | HEAP)
    return [json.loads(line) for line in output.splitlines()]


def spread(values: list[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "min": min(values), "max": max(values)}


def summarise(runs: list[Run], workload: str) -> Run:
    runs = [run for run in runs if run["workload"] == workload]

    def having(key: str, threads: int) -> list[Run]:
        return [run for run in runs if key in run and run["threads"] == threads]

    one, two = having("engine_us", 1), having("engine_us", 2)

    def held(key: str, threads: int = 1) -> dict[str, float]:
        return spread([r[key] / r["blocks"] / 1000 for r in having(key, threads)])

    def scaling(key: str) -> dict[str, float]:
        return spread([a[key] / b[key] for a, b in zip(one, two, strict=True)])

    return {
        "workload": workload,
        "request_bytes": one[0]["request_bytes"],
        "mib_per_s": spread([r["blocks"] / 256 / r["engine_us"] * 1e6 for r in one]),
        "of_cipher": spread([r["cipher_us"] / r["engine_us"] for r in one]),
        "overhead_us_per_block": spread(
            [(r["engine_us"] - r["cipher_us"]) / r["blocks"] for r in one]
        ),
        "two_threads": scaling("engine_us"),
        "cipher_two_threads": scaling("cipher_us"),
        "locked_us_per_block": held("locked_ns"),
        "mutex_us_per_block": held("mutex_ns"),
        "two_threads_mutex_us_per_block": held("mutex_ns", 2),
    }


def cell(figure: dict[str, float], met: bool = True) -> str:
    text = "{median:.2f} ({min:.2f} to {max:.2f})".format(**figure)
    return text if met else f"{text}, missed"


def print_table(rows: list[Run]) -> None:
    print(
        f"| Workload | MiB/s | Of the cipher's rate (target {RATIO_TARGET}) "
        f"| Extra µs a block | Two threads ({SCALING_TARGET}) | The cipher on two "
        "| µs a block under any lock ({read}; writes {write}) "
        "| Under the volume's mutex "
        "| That, with two threads |".format(**LOCKED_TARGETS_US)
    )
    print("|---" * 9 + "|")
    for row in rows:
        ratio, locked = row["of_cipher"], row["locked_us_per_block"]
        two, cipher_two = row["two_threads"], row["cipher_two_threads"]
        scaling_target = min(SCALING_TARGET, SCALING_SHARE * cipher_two["median"])
        locked_target = LOCKED_TARGETS_US[row["workload"].split()[-1]]
        cells = [
            f"{row['workload']}, {row['request_bytes'] // 1024} KiB",
            f"{row['mib_per_s']['median']:.0f}",
            cell(ratio, ratio["median"] >= RATIO_TARGET),
            cell(row["overhead_us_per_block"]),
            cell(two, two["median"] >= scaling_target),
            cell(cipher_two),
            cell(locked, locked["median"] <= locked_target),
            cell(row["mutex_us_per_block"]),
            cell(row["two_threads_mutex_us_per_block"]),
        ]
        print("| " + " | ".join(cells) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    runs = measure(parser.parse_args().repeats)
    workloads = dict.fromkeys(run["workload"] for run in runs)
    rows = [summarise(runs, workload) for workload in workloads]
    (BUILD / "bench/engine.json").write_text(json.dumps(rows, indent=1) + "\n")
    print_table(rows)


if __name__ == "__main__":
    main()
