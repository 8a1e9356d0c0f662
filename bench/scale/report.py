# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs scale-bench against a new anchor, and prints its counts as a table."""

import json
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.lib.anchor import Anchord

BUILD = Path("build")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        anchor = Anchord(stack, Path(folder, "anchor"))
        anchor.start()
        bench = BUILD / "bench/scale-bench"
        words = [bench, anchor.address, anchor.state / "anchor.pub"]
        output = subprocess.check_output(list(map(str, words)))
    rows = [json.loads(line) for line in output.splitlines()]
    (BUILD / "bench/scale.json").write_text(json.dumps(rows, indent=1) + "\n")
    print("| At 1 TiB | |\n|---|---|")
    for row in rows:
        print("| {row} | {figure:,} |".format(**row))


if __name__ == "__main__":
    main()
