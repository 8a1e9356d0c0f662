# SPDX-License-Identifier: GPL-2.0-or-later
"""The benchmark's variables. As a program, checks them before anything starts."""

import os
import re
import sys
from collections.abc import Collection

from .rows import ROWS, STACKS

PARTS = (
    "images",
    "nvme",
    "cloud",
    "far",
    "aged",
    "postgres",
    "trace",
    "scale",
    "crash",
)


def names(variable: str, known: Collection[str]) -> list[str]:
    chosen = os.environ.get(variable, "").split()
    for name in chosen:
        if name not in known or chosen.count(name) > 1:
            sys.exit(f"bench: {variable} has '{name}'; choose from: {' '.join(known)}")
    return chosen or list(known)


def text(variable: str, default: str, pattern: str, meaning: str) -> str:
    value = os.environ.get(variable, "").strip() or default
    if not re.fullmatch(pattern, value):
        sys.exit(f"bench: {variable} is '{value}', but must be {meaning}")
    return value


def count(variable: str, default: int) -> int:
    return int(text(variable, str(default), r"[1-9]\d{0,3}", "from 1 to 9999"))


names("BENCH_PARTS", PARTS)
names("BENCH_STACKS", STACKS)
text("BENCH_SIZES", "1", r"([1-9]\d{0,3}( +|$))+", "whole GiB, such as '1 32 1024'")
text("BENCH_NO_FLUSH", "off", "on|off", "on or off")
text("BENCH_CARRY", "on", "on|off", "on or off")
count("BENCH_FAR_MS", 40)
CHOSEN_ROWS = names("BENCH_ROWS", ROWS)
if "postgres-scan" in CHOSEN_ROWS and "postgres" not in CHOSEN_ROWS:
    sys.exit("bench: BENCH_ROWS has 'postgres-scan', which needs 'postgres' too")
REPEATS = count("BENCH_REPEATS", 5)
SECONDS = count("BENCH_SECONDS", 2)
LONG_SECONDS = count("BENCH_LONG_SECONDS", 15)
SUSTAINED_WRITES = count("BENCH_SUSTAINED_WRITES", 4000)
TRACE_REQUESTS = int(text("BENCH_TRACE_REQUESTS", "20000", r"[1-9]\d{0,8}", "a count"))
