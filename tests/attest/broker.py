# SPDX-License-Identifier: GPL-2.0-or-later
"""The broker's protocol for SEV-SNP, by docs/reference/attestation.md alone. The test
plays the chip, the monitor and both enclaves to a running sealed-anchord."""

import os
import shutil
import struct
import subprocess
import time
from hashlib import sha256, sha512

import amd
import checker
import harness
from client import Status, Volume, connect, hkdf, mac, new_key, point, receive, sign
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from formats import SIGNER, derived, preamble, published, report_body

PROVISION, RELEASE, CHALLENGE = 1, 2, 3
UNSUPPORTED, FALSE_REPORT, DEVELOPMENT, OTHER_SIGNER = 2, 3, 4, 6
OTHER_SECRET, OTHER_MACHINE, STALE = 10, 11, 12
SVM, SNP = 1, 2
FLAG = "--allow-development-platform"


def ticket(platform):
    return struct.pack("<IH2x", platform, 5)


class Broker(harness.Case):
    def setUp(self):
        super().setUp()
        self.daemon = self.prepare()
        self.daemon.program = checker.TEST_BUILDS / "sealed-anchord"
        self.state = self.daemon.state
        (self.state / "certificates").mkdir(parents=True)
        self.real = amd.Chip(self.state / "certificates")
        self.emulated = amd.Chip(self.state / "certificates", "test")
        self.platform, self.key = new_key(), new_key()
        self.trust = (
            f"signer {SIGNER.hex()}\nmin-version 5\n"
            f"platform {sha256(point(self.platform)).hexdigest()}\n"
            f"measurement {amd.MEASUREMENT.hex()}\n"
            "min-tcb milan:snp=8\nmin-tcb test:snp=8\n"
        )

    def serve(self, name, *options):
        (self.state / name).write_text(self.trust)
        self.daemon.options = options
        self.daemon.start()

    def secret(self, info):
        pem = (self.state / "anchor.key").read_bytes()
        numbers = serialization.load_pem_private_key(pem, None).private_numbers()
        return derived(numbers.private_value.to_bytes(32, "big"), info)

    def exchange(self, request, size=272):
        with connect(self.daemon.path) as link:
            link.sendall(request)
            reply = receive(link, size)
        self.assertEqual(reply[:8], request[:6] + b"\2" + request[7:8])
        return reply

    def challenge(self):
        return self.exchange(preamble(b"SLDS", CHALLENGE).ljust(2352, b"\0"))[16:80]

    def body(self, call, platform, provision_id=bytes(32)):
        sealer = report_body(2, 1 << 11, point(self.key))
        report = struct.pack("<II", 1, platform) + report_body(1, 1 << 4, sealer)
        report += provision_id + point(self.key) + point(self.platform) + bytes(6)
        report += sign(self.platform, report)
        rest = sealer + point(self.key) if call == RELEASE else b""
        return (report + rest).ljust(1088, b"\0")

    def request(self, chip, /, call=PROVISION, body=None, challenge=None, **fields):
        challenge = challenge or self.challenge()
        data = sha512(challenge + point(self.platform)).digest()
        report = chip.report(**{"data": data} | fields)
        body = body or self.body(call, SNP)
        return preamble(b"SLDS", call) + body + challenge + report

    def open(self, request, info, size):
        reply = self.exchange(request)
        self.assertEqual(reply[8], 0, self.daemon.log)
        curve = self.key.curve
        sender = ec.EllipticCurvePublicKey.from_encoded_point(curve, reply[16:81])
        cipher = AESGCM(hkdf(self.key.exchange(ec.ECDH(), sender), info))
        return cipher.decrypt(bytes(12), reply[81 : 81 + size + 16], None)

    def attest(self, chip):
        """Returns the monitor's secret, the ticket, the counter key and the identity."""
        secret = self.open(self.request(chip), "esgx provision key v1", 32)
        body = self.body(RELEASE, SNP, hkdf(secret, "esgx provision id v1"))
        request = self.request(chip, RELEASE, body)
        credentials = self.open(request, "dm-sealed credentials", 170)
        return secret, *struct.unpack_from("8s32s32s", credentials)

    def refuses(self, status, request, cause=""):
        reply = self.exchange(request)
        self.assertEqual((reply[8], reply[16:]), (status, bytes(256)))
        self.assertIn(cause, self.daemon.log)

    def load(self, whose, key):
        request = preamble(b"SLDC", 1) + whose + os.urandom(32) + bytes(168)
        return self.exchange(request + mac(key, request), 256)[8]

    def test_emulated(self):
        """with the flag, a test root gets what development platforms always got"""
        self.serve("enclave.trust", FLAG)
        secret, whose, key, identity = self.attest(self.emulated)
        self.assertEqual(secret, self.secret("dm-sealed monitor"))
        self.assertEqual(identity, self.secret("dm-sealed enclave identity"))
        self.assertEqual((whose, self.load(whose, key)), (ticket(SVM), Status.OK))
        old = preamble(b"SLDB", PROVISION) + self.body(PROVISION, SVM)
        self.assertEqual(self.open(old, "esgx provision key v1", 32), secret)
        self.refuses(OTHER_MACHINE, self.request(self.real), "it is real")

    def test_hardware(self):
        """an anchor for hardware serves AMD's root alone, and has its own secrets"""
        self.serve("hardware.trust")
        secret, whose, key, identity = self.attest(self.real)
        root = self.secret("dm-sealed hardware")
        self.assertEqual(secret, hkdf(root, "dm-sealed monitor"))
        self.assertEqual(identity, hkdf(root, "dm-sealed enclave identity"))
        pair = ec.derive_private_key(int.from_bytes(identity, "big"), ec.SECP256R1())
        self.assertEqual(point(pair), published(self.daemon, "hardware.pub"))
        self.assertEqual((whose, self.load(whose, key)), (ticket(SNP), Status.OK))
        self.refuses(OTHER_MACHINE, self.request(self.emulated), "root is not AMD's")
        old = preamble(b"SLDB", PROVISION)
        self.refuses(DEVELOPMENT, old + self.body(PROVISION, SVM))
        self.refuses(UNSUPPORTED, old + self.body(PROVISION, SNP))

    def test_neither(self):
        """an anchor that was told of neither serves neither"""
        self.serve("enclave.trust")
        for chip in (self.real, self.emulated):
            self.refuses(OTHER_MACHINE, self.request(chip), "write hardware.trust")

    def test_apart(self):
        """an anchor never serves both, and what a development platform got is void"""
        self.serve("enclave.trust", FLAG)
        stolen = self.attest(self.emulated)
        self.daemon.stop()
        (self.state / "hardware.trust").write_text(self.trust)
        self.assertIn(f"leave out {FLAG}", self.daemon.refusal())
        self.daemon.options = []
        self.assertIn("replace the token", self.daemon.refusal())
        (self.state / "enclave.trust").unlink()
        self.daemon.start()
        self.assertFalse(set(stolen) & set(self.attest(self.real)))
        for platform in (SVM, SNP):
            self.assertEqual(self.load(ticket(platform), stolen[2]), Status.DENIED)
        body = self.body(RELEASE, SNP, hkdf(stolen[0], "esgx provision id v1"))
        self.refuses(OTHER_SECRET, self.request(self.real, RELEASE, body))
        self.daemon.stop()
        (self.state / "hardware.trust").rename(self.state / "enclave.trust")
        self.daemon.options = [FLAG]
        self.assertIn(f"leave out {FLAG}", self.daemon.refusal())

    def test_token(self):
        """a token that development platforms could get never guards real ones"""
        old, new, path = b"o" * 16, b"n" * 16, self.folder / "token"
        path.write_bytes(old)
        self.serve("enclave.trust", FLAG, "--enroll-token", path)
        self.daemon.stop()
        (self.state / "enclave.trust").unlink()
        self.daemon.options = ["--enroll-token", path]
        self.daemon.start()
        (self.state / "hardware.trust").write_text(self.trust)
        self.assertIn("may know the token of", self.daemon.reload())
        self.refuses(OTHER_MACHINE, self.request(self.real), "write hardware.trust")
        self.daemon.stop()
        self.assertIn("may know the token of", self.daemon.refusal())
        path.write_bytes(new)
        self.daemon.options.append(FLAG)
        self.assertIn(f"leave out {FLAG}", self.daemon.refusal())
        self.daemon.options.pop()
        self.daemon.start()
        self.attest(self.real)
        path.write_bytes(old)
        self.daemon.reload()
        self.assertEqual(Volume(self.daemon).enroll(old).status, Status.DENIED)
        self.assertEqual(Volume(self.daemon).enroll(new).status, Status.OK)
        self.daemon.stop()
        path.write_bytes(b"team 5 " + old)
        self.daemon.options = ["--enroll-tokens", path]
        self.assertIn("may know the token team", self.daemon.refusal())

    def test_unnoted(self):
        """a token that cannot be noted is not released, and the old one ends"""
        path = self.folder / "token"
        path.write_bytes(b"o" * 16)
        self.serve("enclave.trust", FLAG, "--enroll-token", path)
        _, whose, key, _ = self.attest(self.emulated)
        shutil.rmtree(self.state / "exposed-tokens")
        (self.state / "exposed-tokens").touch()
        path.write_bytes(b"n" * 16)
        self.assertIn("exposed-tokens", self.daemon.reload())
        self.assertEqual(self.load(whose, key), Status.DENIED)
        known = hkdf(self.secret("dm-sealed monitor"), "esgx provision id v1")
        request = self.request(self.emulated, RELEASE, self.body(RELEASE, SNP, known))
        credentials = self.open(request, "dm-sealed credentials", 170)
        self.assertIn(self.secret("dm-sealed no token"), credentials)

    def check_quote(self, chip, name, platform):
        """A quote by whoever was released the key. Returns status and output."""
        scalar = int.from_bytes(self.attest(chip)[3], "big")
        quote = b"SLDQ\1\0\2\1".ljust(32, b"\0") + b"\1".ljust(128, b"\0")
        quote = (quote + ticket(platform)).ljust(256, b"\0")
        quote += sign(ec.derive_private_key(scalar, ec.SECP256R1()), quote)
        options = "--nonce", "00", "--anchor-pubkey", self.state / name
        done = subprocess.run(
            ["build/bin/sealedctl", "check-quote", "--json", *options],
            input=f"sealed-quote-v1:{quote.hex()}",
            capture_output=True,
            text=True,
            check=False,
        )
        return done.returncode, done.stdout + done.stderr

    def test_quote(self):
        """check-quote believes in real hardware under hardware.pub alone"""
        self.serve("enclave.trust", FLAG)
        self.assertEqual(self.check_quote(self.emulated, "enclave.pub", SVM)[0], 2)
        status, text = self.check_quote(self.emulated, "enclave.pub", SNP)
        self.assertEqual((status, "claims real hardware" in text), (9, True))
        self.daemon.stop()
        (self.state / "enclave.trust").unlink()
        self.serve("hardware.trust")
        # As 0.3.0 wrote it.
        key = self.state / "hardware.pub"
        key.write_text(key.read_text().partition("\n")[2])
        self.daemon.reload()
        key.write_bytes(b"\xef\xbb\xbf" + key.read_bytes().replace(b"\n", b"\r\n"))
        status, text = self.check_quote(self.real, "hardware.pub", SNP)
        self.assertEqual((status, '"sev-snp"' in text), (0, True))
        self.assertEqual(self.check_quote(self.real, "hardware.pub", 3)[0], 11)

    def test_challenge(self):
        """a report needs this anchor's challenge of the last two minutes"""
        self.serve("hardware.trust")
        self.assertNotEqual(self.challenge(), self.challenge())
        for age, status in ((60, 0), (-60, 0), (180, STALE), (-180, STALE)):
            start = struct.pack("<Q24x", int(time.time()) - age)
            challenge = start + mac(self.secret("dm-sealed challenge"), start)
            request = self.request(self.real, challenge=challenge)
            self.assertEqual(self.exchange(request)[8], status)
        forged = self.challenge()[:32] + bytes(32)
        self.refuses(STALE, self.request(self.real, challenge=forged))
        old = self.request(self.real)
        self.refuses(
            OTHER_MACHINE, old[:1104] + self.challenge() + old[1168:], "be old"
        )

    def test_binding(self):
        """the report vouches for one platform key, whose enclaves are then judged"""
        self.serve("hardware.trust")
        good = self.request(self.real)
        self.refuses(FALSE_REPORT, good[:450] + bytes([good[450] ^ 1]) + good[451:])
        self.platform = new_key()
        self.refuses(OTHER_MACHINE, good[:16] + self.body(PROVISION, SNP) + good[1104:])
        self.refuses(UNSUPPORTED, self.request(self.real, body=self.body(1, SVM)))
        self.refuses(UNSUPPORTED, self.request(self.real, 4))
        other = self.trust.replace(SIGNER.hex(), "00" * 32)
        (self.state / "hardware.trust").write_text(other)
        self.daemon.reload()
        self.refuses(OTHER_SIGNER, self.request(self.real))

    def test_log(self):
        """the log names the cause, and what the machine runs or claims"""
        self.serve("hardware.trust")
        request = self.request(self.real, policy=amd.POLICY | amd.DEBUG)
        self.refuses(OTHER_MACHINE, request, "forbids debugging")
        self.assertIn(f"{amd.MEASUREMENT.hex()}, TCB milan:boot", self.daemon.log)
        request = self.request(self.real, chip=b"\xab" * 64)
        self.refuses(OTHER_MACHINE, request, f"{'ab' * 64}, TCB 03020000000008c8")

    def test_reload(self):
        """a higher floor or a withdrawn certificate reaches running enclaves"""
        self.serve("hardware.trust")
        trust, (_, whose, key, _) = (
            self.state / "hardware.trust",
            self.attest(self.real),
        )
        trust.write_text(self.trust + "min-tcb rome:snp=1\n")
        self.assertIn("hardware.trust:7: expected milan", self.daemon.reload())
        self.assertEqual(self.load(whose, key), Status.OK)
        trust.write_text(self.trust.replace("milan:snp=8", "milan:snp=9"))
        self.daemon.reload()
        self.assertEqual(self.load(whose, key), Status.DENIED)
        self.refuses(OTHER_MACHINE, self.request(self.real), "below min-tcb")
        trust.write_text(self.trust)
        self.real.path("vcek.der").write_text("damaged")
        self.assertIn("vcek.der: expected whole", self.daemon.reload())
        self.real.path("vcek.der").unlink()
        self.daemon.reload()
        self.assertEqual(self.load(whose, key), Status.DENIED)

    def test_backup(self):
        """a backup is for hardware too, and starts before it has certificates"""
        self.serve("hardware.trust")
        secret, backup = self.attest(self.real)[0], self.folder / "backup"
        self.assertEqual(self.daemon.ctl("backup", backup).returncode, 0)
        self.daemon.stop()
        self.daemon.state = backup
        self.daemon.ctl("accept-older")
        self.daemon.start()
        self.refuses(OTHER_MACHINE, self.request(self.real), "add its VCEK")
        shutil.copytree(self.state / "certificates", backup / "certificates")
        self.daemon.reload()
        self.assertEqual(self.attest(self.real)[0], secret)
