#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
set -eu
printf turin:fmc=1,bootloader=3,tee=0,snp=8,microcode=115 >floor
printf '%096d' 0 >measurement
PYTHONPATH=$(dirname "$0")/../attest /usr/bin/python3 -B - <<'END'
import tempfile
from pathlib import Path

import amd

with tempfile.TemporaryDirectory() as folder:
    chip = amd.Chip(Path(folder), "test")
    root = chip.path("ark.pem").read_bytes()
    signer = chip.path("vcek.der").read_bytes()
    chain = root + chip.path("ask.pem").read_bytes()
    Path("whole").write_bytes(chip.report() + chain + b"\0" + signer)
END
