# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs sealed-anchorctl check-report."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.lib.anchor import BIN

SHIPPED = BIN / "sealed-anchorctl"
# Linked with roots.c, so that a test can sign as AMD.
TEST_BUILDS = BIN.parent / "tests" / "attest"
EXIT_CODES = {
    0: "ok",
    2: "development debug migration vmpl old-tcb measurement",
    6: "report-data",
    9: "no-certificate broken-chain expired uncertified-tcb false-signature",
    11: "unsupported",
}


class Case(unittest.TestCase):
    program = SHIPPED

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.options = {"certificates": self.folder}

    def check(self, report, *words, **changes):
        """An option's value is a list to repeat it, or None to leave it out."""
        command = [self.program, "check-report", "-", *words]
        for name, value in (self.options | changes).items():
            for one in value if isinstance(value, list) else [value] * bool(value):
                command += [f"--{name.replace('_', '-')}", one]
        return subprocess.run(command, input=report, capture_output=True, check=False)

    def expect(self, verdict, report, *words, **changes):
        result = self.check(report, "--json", *words, **changes)
        self.assertIn(result.returncode, EXIT_CODES, result.stderr)
        fields = json.loads(result.stdout)
        self.assertEqual(fields["verdict"], verdict)
        self.assertIn(verdict, EXIT_CODES[result.returncode].split())
        self.assertEqual(b"refused: " in result.stderr, verdict != "ok")
        # Nothing of a report is repeated unless it is authentic.
        self.assertEqual(len(fields) == 1, result.returncode in (9, 11))
        return fields
