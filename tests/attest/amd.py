# SPDX-License-Identifier: GPL-2.0-or-later
"""Plays AMD and its chips. It shares no code with the verifier."""

import os
import struct
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

PEM, DER = serialization.Encoding.PEM, serialization.Encoding.DER
# The scalars of the keys in roots.c.
ROOTS = {"milan": 1, "genoa": 2, "turin": 3, "test": 4}
LEVELS = {"fmc": 1, "bootloader": 3, "tee": 2, "snp": 8, "microcode": 200}
LEVEL_OIDS = {"fmc": 9, "bootloader": 1, "tee": 2, "snp": 3, "microcode": 8}
MEASUREMENT = bytes(range(48))
DATA = bytes(range(100, 164))
POLICY, MIGRATION, DEBUG = 0x30000, 1 << 18, 1 << 19
SIGNED_BYTES = 0x2A0


def new_key():
    return ec.generate_private_key(ec.SECP384R1())


def certify(name, key, issuer, issuer_key, extensions=None, days=(-1, 1)):
    """With no `extensions`, it is an authority."""
    start, end = (datetime.now(UTC) + timedelta(day) for day in days)
    builder = x509.CertificateBuilder(
        x509.Name.from_rfc4514_string(f"CN={issuer}"),
        x509.Name.from_rfc4514_string(f"CN={name}"),
        key.public_key(),
        x509.random_serial_number(),
        start.replace(tzinfo=None),
        end.replace(tzinfo=None),
    )
    if extensions is None:
        builder = builder.add_extension(x509.BasicConstraints(True, None), True)
    for tail, value in (extensions or {}).items():
        oid = x509.ObjectIdentifier(f"1.3.6.1.4.1.3704.1.{tail}")
        builder = builder.add_extension(x509.UnrecognizedExtension(oid, value), False)
    return builder.sign(issuer_key, hashes.SHA384())


def integer(value):
    size = value.bit_length() // 8 + 1
    return bytes([2, size]) + value.to_bytes(size, "big")


class Chip:
    """Writes its chain to `folder`, as FAMILY-ark.pem, -ask.pem and -vcek.der."""

    def __init__(self, folder, family="milan"):
        self.folder, self.family = folder, family
        self.id = os.urandom(8 if family == "turin" else 64)
        self.key, self.ask = new_key(), new_key()
        self.ark = ec.derive_private_key(ROOTS[family], ec.SECP384R1())
        self.write_authority("ark", self.ark)
        self.write_authority("ask", self.ask)
        self.write_signer()

    def path(self, name):
        return self.folder / f"{self.family}-{name}"

    def write_authority(self, name, key, by=None, **terms):
        subject, issuer = f"{self.family}-{name}", f"{self.family}-ark"
        certificate = certify(subject, key, issuer, by or self.ark, **terms)
        self.path(f"{name}.pem").write_bytes(certificate.public_bytes(PEM))

    def write_signer(self, name="vcek", changes=(), by=None, **terms):
        """An extension that `changes` sets to None is left out."""
        extensions = {f"3.{LEVEL_OIDS[p]}": integer(n) for p, n in LEVELS.items()}
        extensions |= {"4": self.id} | dict(changes)
        extensions = {oid: value for oid, value in extensions.items() if value}
        certificate = certify(
            name, self.key, f"{self.family}-ask", by or self.ask, extensions, **terms
        )
        self.path(f"{name}.der").write_bytes(certificate.public_bytes(DER))

    def tcb(self, **changes):
        fmc, *levels = (LEVELS | changes).values()
        if self.family == "turin":
            return struct.pack("4B3xB", fmc, *levels)
        return struct.pack("2B4x2B", *levels)

    def report(self, **changes):
        fields = {
            "version": (0x00, "<I", 3),
            "policy": (0x08, "<Q", POLICY),
            "vmpl": (0x30, "<I", 0),
            "algorithm": (0x34, "<I", 1),
            "current": (0x38, "8s", self.tcb()),
            "key_info": (0x48, "<I", 0),
            "data": (0x50, "64s", DATA),
            "measurement": (0x90, "48s", MEASUREMENT),
            "reported": (0x180, "8s", self.tcb()),
            "chip": (0x1A0, "64s", self.id),
            "committed": (0x1E0, "8s", self.tcb()),
            "launch": (0x1F0, "8s", self.tcb()),
        }
        body = bytearray(SIGNED_BYTES)
        for name, (offset, form, value) in fields.items():
            struct.pack_into(form, body, offset, changes.pop(name, value))
        assert not changes
        signature = self.key.sign(bytes(body), ec.ECDSA(hashes.SHA384()))
        r, s = (n.to_bytes(72, "little") for n in utils.decode_dss_signature(signature))
        return bytes(body) + r + s + bytes(368)
