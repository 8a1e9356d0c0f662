# SPDX-License-Identifier: GPL-2.0-or-later
"""Reports from real processors, under the shipped program and AMD's true roots.

SNP_SAMPLES names a folder with clones of google/go-sev-guest, virtee/sev and
confidential-containers/trustee. Certificates are judged as on DATE.
"""

import base64
import json
import os
import shutil
from pathlib import Path

import checker

SAMPLES = Path(os.environ["SNP_SAMPLES"])
GOOGLE = SAMPLES / "go-sev-guest/verify"
VIRTEE = SAMPLES / "sev/tests/certs_data"
TRUSTEE = SAMPLES / "trustee/deps/verifier/test_data"
DATE = "2026-12-01"
MILAN = "milan:bootloader=3,tee=0,snp=8,microcode=115"


class Published(checker.Case):
    def setUp(self):
        super().setUp()
        for chain in GOOGLE.glob("trust/*.pem"):
            shutil.copy(chain, self.folder)
        self.options |= {"date": DATE, "min_tcb": ["milan:tee=0", "genoa:tee=0"]}

    def judge(self, verdict, report, signer, **changes):
        (self.folder / "signer.cer").write_bytes(signer)
        asked = {
            "report_data": report[0x50:0x90].hex(),
            "measurement": report[0x90:0xC0].hex(),
        }
        return self.expect(verdict, report, **asked | changes)

    def test_milan(self):
        """two Milan guests pass, but not changed, swapped or below the floor"""
        reports = [
            bytes.fromhex((VIRTEE / "report_milan.hex").read_text()),
            (TRUSTEE / "snp/test-report.bin").read_bytes(),
        ]
        paths = [VIRTEE / "vcek_milan.der", TRUSTEE / "snp/test-vcek.der"]
        signers = [path.read_bytes() for path in paths]
        for report, signer, other in zip(reports, signers, signers[::-1]):
            self.assertEqual(self.judge("ok", report, signer)["tcb"], MILAN)
            self.judge("old-tcb", report, signer, min_tcb="milan:snp=9")
            self.judge("false-signature", report[:0x50] + b"?" + report[0x51:], signer)
            self.judge("no-certificate", report, other)

    def test_debug(self):
        """a debug guest is refused"""
        report = (GOOGLE / "testdata/attestation.bin").read_bytes()
        self.judge("debug", report, (GOOGLE / "testdata/vcek.testcer").read_bytes())

    def test_vlek(self):
        """an expired VLEK is refused; while it was valid, its report's VMPL 1 was"""
        report = (TRUSTEE / "snp/test-vlek-report.bin").read_bytes()
        signer = (TRUSTEE / "snp/test-vlek.der").read_bytes()
        self.judge("expired", report, signer)
        fields = self.judge("vmpl", report, signer, date="2025-06-01")
        self.assertEqual((fields["signer"], fields["vmpl"]), ("vlek", 1))

    def test_azure(self):
        """Azure's guests pass, on Milan and on Genoa"""
        families = set()
        for path in TRUSTEE.glob("az-snp-vtpm/evidence-*.json"):
            evidence = json.loads(path.read_text())
            if "report" in evidence:
                report, signer = bytes(evidence["report"]), evidence["vcek"].encode()
            else:
                report = base64.urlsafe_b64decode(evidence["hcl_report"])
                signer = base64.urlsafe_b64decode(evidence["vcek"])
            fields = self.judge("ok", report[32 : 32 + 1184], signer)
            families.add(fields["tcb"].split(":")[0])
        self.assertEqual(families, {"milan", "genoa"})

    def test_turin(self):
        """a Turin VCEK, which comes with no report, passes all but the signature"""
        report = bytearray((TRUSTEE / "snp/test-report.bin").read_bytes())
        report[0x180:0x188] = bytes(7) + b"\x09"
        report[0x1A0:0x1E0] = bytes.fromhex("1e550a8ee5cf9f4d") + bytes(56)
        signer = (VIRTEE / "vcek_turin.der").read_bytes()
        self.judge("false-signature", report, signer)
        # This byte counts only if the root is known to be Turin's.
        report[0x183] = 1
        self.judge("uncertified-tcb", report, signer)
