# SPDX-License-Identifier: GPL-2.0-or-later
"""runner.py TESTS PROGRAMS PATTERN SECONDS: in the guest, prints TAP and the counts."""

import collections
import contextlib
import io
import re
import runpy
import sys
import time
import unittest
from pathlib import Path

from graminelibos import regression

# Patterns for names, each with its reason.
NOT_APPLICABLE = {
    "test_102_cpuinfo": "Gramine always names Intel as the CPU's vendor",
    "TC_04_Attestation": "it needs Intel's quoting enclave",
    "_einprogress_unresponsive_": "it needs a network, and the guest has none",
}
if not regression.HAS_EDMM:
    NOT_APPLICABLE["_8gb_enclave|_large_mmap|_mmap_map_noreserve"] = (
        "its enclave is larger than the guest's memory; EDMM=1 runs it"
    )
TOO_SLOW = {
    "test_074_eventfd_races": "it runs its races 10,000 times each",
    "test_103_gettimeofday": "it must read the clock 4 million times in 20 s",
    "test_093_pipe_race": "it makes 400,000 writes",
}


def cases_in(folder):
    for path in sorted(folder.rglob("test_*.py")):
        for value in runpy.run_path(str(path)).values():
            if isinstance(value, type) and issubclass(value, unittest.TestCase):
                yield from unittest.defaultTestLoader.loadTestsFromTestCase(value)


def judge(case):
    """Returns the verdict, and its reason."""
    for verdict, reasons in ("not applicable", NOT_APPLICABLE), ("too slow", TOO_SLOW):
        for pattern, reason in reasons.items():
            if re.search(pattern, case.id()):
                return verdict, reason
    result = unittest.TestResult()
    # Gramine copies its programs' output to these streams' buffers.
    output = io.TextIOWrapper(io.BytesIO(), errors="replace", write_through=True)
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        unittest.TestSuite([case]).run(result)
    if result.skipped:
        return "not applicable", result.skipped[0][1]
    if result.expectedFailures:
        return "not applicable", "Gramine expects it to fail on SGX"
    if result.wasSuccessful():
        return "passed", ""
    output.seek(0)
    traces = [trace for _, trace in result.errors + result.failures]
    return "failed", "".join(output.readlines()[-8:] + traces)


def main(tests, programs, pattern):
    here = Path(__file__).resolve().parent
    counts = collections.defaultdict(collections.Counter)
    number = 0
    for suite, source, signed in (
        ("pal", tests / "pal/regression", tests / "pal/regression"),
        ("libos", tests / "libos/test/regression", tests / "libos/test/regression"),
        ("redis", here, programs),
    ):
        if not source.exists():
            number += 1
            print(f"ok {number} - {suite} # SKIP this build of Gramine lacks its tests")
        for case in cases_in(source):
            name = ".".join([suite, *case.id().split(".")[-2:]])
            if not re.search(pattern, name):
                continue
            number += 1
            began = time.monotonic()
            with contextlib.chdir(signed):
                verdict, reason = judge(case)
            counts[suite][verdict] += 1
            line = f"{number} - {name} [{time.monotonic() - began:.0f} s]"
            if verdict == "failed":
                print("not ok", line)
                print("\n".join(f"# {text[:200]}" for text in reason.splitlines()))
            else:
                print("ok", f"{line} # SKIP {verdict}: {reason}" if reason else line)
            sys.stdout.flush()
    print(f"1..{number}")
    for suite, count in counts.items():
        verdicts = ("passed", "failed", "not applicable", "too slow")
        print(f"# {suite}:", ", ".join(f"{count[v]} {v}" for v in verdicts))
    if not counts:
        sys.exit(f"No test's name matches ONLY={pattern}")
    sys.exit(any(count["failed"] for count in counts.values()))


regression.RegressionTestCase.DEFAULT_TIMEOUT = int(sys.argv[4])
main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
