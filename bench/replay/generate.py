#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints a small synthetic block trace: hot spots, runs and scattered requests."""

import argparse
import random
from collections.abc import Iterator

SECTOR = 512
SIZES = (512, 4096, 4096, 4096, 6656, 8192, 16384, 65536)
HOT_SPOTS = 32


def requests(
    count: int, span: int, write_percent: int, seed: int
) -> Iterator[tuple[bool, int, int]]:
    """Yields (write, offset, size), all inside the span even when aligned."""
    draw = random.Random(seed)
    limit = span - max(SIZES) - 4096
    hot = [draw.randrange(0, limit, 4096) for _ in range(HOT_SPOTS)]
    end = 0
    for _ in range(count):
        offset = draw.choice(
            (draw.choice(hot), end % limit, draw.randrange(0, limit, 4096))
        )
        size = draw.choice(SIZES)
        end = offset + size
        yield draw.randrange(100) < write_percent, offset, size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", choices=("cloudphysics", "msr"), default="msr")
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--span-mib", type=int, default=64)
    parser.add_argument("--write-percent", type=int, default=70)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.span_mib < 1:
        parser.error("--span-mib must be at least 1")

    if options.format == "cloudphysics":
        print("version,time,op,size,lbn")
    rows = requests(
        options.requests, options.span_mib << 20, options.write_percent, options.seed
    )
    for time, (write, offset, size) in enumerate(rows):
        if options.format == "cloudphysics":
            print(f"1,{time},{'2a' if write else '28'},{size},{offset // SECTOR}")
        else:
            print(f"{time},test,0,{'Write' if write else 'Read'},{offset},{size},100")


if __name__ == "__main__":
    main()
