# SPDX-License-Identifier: GPL-2.0-or-later
"""Each check of the verifier, on chains and reports that are made here."""

import shutil

import amd
import checker
from amd import DATA, LEVELS, MEASUREMENT, Chip
from cryptography.hazmat.primitives.asymmetric import ec

FLOOR = "milan:bootloader=3,tee=2,snp=8,microcode=200"
DEVELOPMENT = "--allow-development-platform"
VLEK = 1 << 2


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


class Reports(checker.Case):
    program = checker.TEST_BUILDS / "sealed-anchorctl"

    def setUp(self):
        super().setUp()
        self.chip = Chip(self.folder)
        self.good = self.chip.report()
        self.options |= {
            "measurement": MEASUREMENT.hex(),
            "report_data": DATA.hex(),
            "min_tcb": FLOOR,
        }

    def test_good(self):
        """a good report is accepted and described"""
        described = {
            "verdict": "ok",
            "signer": "vcek",
            "tcb": FLOOR,
            "vmpl": 0,
            "policy": "0x30000",
            "measurement": MEASUREMENT.hex(),
            "report_data": DATA.hex(),
            "host_data": "00" * 32,
            "chip_id": self.chip.id.hex(),
        }
        self.assertEqual(self.expect("ok", self.good), described)
        words = self.check(self.good).stdout.decode().split()
        self.assertEqual(words, [str(w) for pair in described.items() for w in pair])

    def test_format(self):
        """only known versions, algorithms and signers are judged"""
        for version in (2, 5):
            self.expect("ok", self.chip.report(version=version))
        for version in (1, 6):
            self.expect("unsupported", self.chip.report(version=version))
        self.expect("unsupported", self.chip.report(algorithm=2))
        self.expect("unsupported", self.chip.report(key_info=7 << 2))
        self.expect("unsupported", flip(self.good, len(self.good) - 1))

    def test_signature(self):
        """the signature covers the report, and is the certified key's"""
        for at in (4, 0x50, 0x90, 0x29F, 0x2A0, 0x2E7, 0x2E8, 0x32F):
            self.expect("false-signature", flip(self.good, at))
        self.expect("false-signature", self.good[: amd.SIGNED_BYTES] + bytes(512))
        self.chip.key = amd.new_key()
        self.expect("false-signature", self.chip.report())

    def test_chain(self):
        """each link of the chain must be there, and signed by the one above"""
        self.chip.write_signer(by=amd.new_key())
        self.expect("broken-chain", self.good)
        self.chip.write_signer()
        self.chip.write_authority("ask", self.chip.ask, by=amd.new_key())
        self.expect("broken-chain", self.good)
        self.chip.write_authority("ask", self.chip.ask, extensions={})
        self.expect("broken-chain", self.good)
        self.chip.write_authority("ask", self.chip.ask)
        self.expect("ok", self.good)
        self.chip.path("ark.pem").unlink()
        self.expect("broken-chain", self.good)

    def test_dates(self):
        """every certificate must be valid, and a renewed one may lie beside the old"""
        for days in ((1, 2), (-2, -1)):
            self.chip.write_signer(days=days)
            self.expect("expired", self.good)
        self.chip.write_signer("vcek2")
        self.expect("ok", self.good)
        self.expect("expired", self.good, date="2020-01-01")
        self.chip.write_authority("ask", self.chip.ask, days=(-2, -1))
        self.expect("expired", self.good)

    def test_root(self):
        """a root with another key is a development platform, whatever its name"""
        self.expect("ok", self.good, DEVELOPMENT)
        self.chip.ark = amd.new_key()
        self.chip.write_authority("ark", self.chip.ark)
        self.chip.write_authority("ask", self.chip.ask)
        self.expect("development", self.good, min_tcb=[FLOOR, "test:snp=8"])
        self.expect("old-tcb", self.good, DEVELOPMENT)
        self.expect("ok", self.good, DEVELOPMENT, min_tcb="test:snp=8")

    def test_shipped_roots(self):
        """the shipped program takes neither these roots nor the emulator's for AMD's"""
        self.program = checker.SHIPPED
        self.expect("development", self.good)
        chain = checker.TEST_BUILDS / "chain"
        shutil.copytree(chain, self.folder, dirs_exist_ok=True)
        scalar = int.from_bytes((chain / "vcek.key").read_bytes(), "big")
        self.chip.key = ec.derive_private_key(scalar, ec.SECP384R1())
        tcb = self.chip.tcb(tee=0, microcode=115)
        report = self.chip.report(chip=b"\x5a" * 64, reported=tcb)
        self.expect("development", report, min_tcb="test:snp=8")
        self.expect("ok", report, DEVELOPMENT, min_tcb="test:snp=8")

    def test_chip(self):
        """a VCEK vouches for its own chip alone"""
        self.expect("no-certificate", self.chip.report(chip=flip(self.chip.id, 63)))
        self.expect("no-certificate", self.chip.report(chip=bytes(64)))
        self.chip.write_signer(changes={"4": b"\x04\x40" + self.chip.id})
        self.expect("ok", self.good)
        for size in (8, 63):
            self.chip.write_signer(changes={"4": self.chip.id[:size]})
            self.expect("no-certificate", self.good)
        self.chip.write_signer(changes={"4": self.chip.id + b"x"})
        self.expect("no-certificate", self.good)

    def test_vlek(self):
        """a VLEK names no chip, and neither kind of key passes for the other"""
        report = self.chip.report(key_info=VLEK, chip=bytes(64))
        self.expect("no-certificate", report)
        self.chip.write_signer(changes={"4": None, "5": b"\x16\x05cloud"})
        self.assertEqual(self.expect("ok", report)["signer"], "vlek")
        self.expect("no-certificate", self.good)

    def test_certified_tcb(self):
        """the key of one firmware cannot report another"""
        for part in list(LEVELS)[1:]:
            for step in (-1, 1):
                tcb = self.chip.tcb(**{part: LEVELS[part] + step})
                self.expect("uncertified-tcb", self.chip.report(reported=tcb))
        for value in (None, b"\x04\x01\x08", amd.integer(8 + 256)):
            self.chip.write_signer(changes={"3.3": value})
            self.expect("uncertified-tcb", self.good)

    def test_floor(self):
        """each part must reach its family's floor, since the launch and for good"""
        for part in list(LEVELS)[1:]:
            self.expect(
                "old-tcb", self.good, min_tcb=f"milan:{part}={LEVELS[part] + 1}"
            )
        for field in ("launch", "committed", "current"):
            report = self.chip.report(**{field: self.chip.tcb(snp=7, microcode=255)})
            self.assertIn("snp=7,microcode=200", self.expect("old-tcb", report)["tcb"])
        self.expect("old-tcb", self.good, min_tcb="genoa:snp=0")
        self.expect("old-tcb", self.good, min_tcb=None)

    def test_families(self):
        """Genoa and Turin have their own roots and floors, and Turin its own layout"""
        genoa, turin = Chip(self.folder, "genoa"), Chip(self.folder, "turin")
        floors = [FLOOR, "genoa:snp=8", "turin:fmc=1,bootloader=3,tee=2,snp=8"]
        for chip in (self.chip, genoa, turin):
            tcb = self.expect("ok", chip.report(), min_tcb=floors)["tcb"]
            self.assertTrue(tcb.startswith(chip.family))
        self.expect("old-tcb", turin.report(), min_tcb="turin:fmc=2")
        self.expect("uncertified-tcb", turin.report(reported=turin.tcb(fmc=2)))

    def test_guest(self):
        """no debugging, no migration agent, and VMPL 0"""
        self.expect("debug", self.chip.report(policy=amd.POLICY | amd.DEBUG))
        self.expect("migration", self.chip.report(policy=amd.POLICY | amd.MIGRATION))
        for vmpl in (1, 2, 1 << 24, 0xFFFFFFFF):
            self.expect("vmpl", self.chip.report(vmpl=vmpl))

    def test_measurement(self):
        """the image must be one of those named"""
        other = flip(MEASUREMENT, 47).hex()
        self.expect("measurement", self.good, measurement=other)
        self.expect("measurement", self.chip.report(measurement=b""), measurement=None)
        self.expect("ok", self.good, measurement=[other] * 31 + [MEASUREMENT.hex()])

    def test_freshness(self):
        """the report must have the data that was asked for"""
        self.expect("report-data", self.good, report_data=flip(DATA, 63).hex())
        self.expect("report-data", self.chip.report(data=b""), report_data=None)

    def test_files(self):
        """files are read as people save them"""
        bundle = b"\xef\xbb\xbf"
        for path in self.folder.glob("*.pem"):
            bundle += path.read_bytes().replace(b"\n", b"\r\n") + b"a note\r\n"
            path.unlink()
        (self.folder / "Cert Chain.CRT").write_bytes(bundle)
        (self.folder / "._vcek.der").write_text("a file manager's")
        (self.folder / "report.bin").write_bytes(self.good)
        text = f"\ufeff{self.good.hex(' ', 30).upper()}\n".replace(" ", "\r\n")
        self.expect("ok", text.encode(), min_tcb="Milan:SNP=08")

    def test_mistakes(self):
        """a mistake is named"""

        def refuses(cause, report=self.good, **changes):
            result = self.check(report, **changes)
            self.assertEqual((result.returncode, result.stdout), (1, b""))
            self.assertIn(cause, result.stderr.decode())

        for report in (b"", self.good[:-1], self.good + b"\0", self.good * 9):
            refuses("expected 1184 bytes", report)
        refuses("needs --certificates", certificates=None)
        refuses("none: No such file", certificates=self.folder / "none")
        refuses("96 hexadecimal", measurement="00" * 49)
        refuses("more than 32", measurement=["00" * 48] * 33)
        refuses("128 hexadecimal", report_data="00")
        refuses("YYYY-MM-DD", date="yesterday")
        refuses("expected milan", min_tcb="snp=8")
        refuses("already", min_tcb=[FLOOR, FLOOR])
        for levels in ("", "fmc=1", "snp=1,snp=2", "snp=1,", "ucode=1"):
            refuses("at most once", min_tcb=f"milan:{levels}")
        for level in ("", "256", "-1", "0x10"):
            refuses("0 to 255", min_tcb=f"milan:snp={level}")
        pem = self.chip.path("ark.pem").read_bytes()
        for content in (b"", b"<html>", pem + pem[:200]):
            (self.folder / "bad.pem").write_bytes(content)
            refuses("bad.pem: expected whole certificates")
