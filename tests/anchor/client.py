# SPDX-License-Identifier: GPL-2.0-or-later
"""A client that follows docs/reference/protocol.md and shares no code with the product,
so that a change to any byte of the protocol fails a test."""

import contextlib
import enum
import hashlib
import hmac
import os
import socket
import struct
import uuid
from typing import NamedTuple

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from tests.lib.anchor import PATIENCE_SECONDS, wait_for

SIZE = 512
PARCEL = 4112
Call = enum.IntEnum(
    "Call", "READ ACQUIRE ADVANCE ASK ENROLL RESTORE RETIRE CARRY FETCH REKEY"
)
SIGNED = Call.ASK, Call.ENROLL, Call.RESTORE, Call.RETIRE, Call.REKEY
Status = enum.IntEnum(
    "Status",
    "OK CONFLICT RETIRED UNKNOWN WRONG_KEY WRONG_ROUTE DENIED FULL MALFORMED "
    "UNAVAILABLE UNSUPPORTED",
    start=0,
)
ECDSA = ec.ECDSA(hashes.SHA256())


class Register(NamedTuple):
    epoch: int = 0
    sequence: int = 0
    position: int = 0
    digest: bytes = bytes(32)

    def encode(self):
        return struct.pack("<QQQ32s", *self)

    def successor(self):
        return Register(
            self.epoch, self.sequence + 1, self.position + 3, os.urandom(32)
        )


class Reply(NamedTuple):
    status: Status
    value: Register | None = None


ZERO = Register()


def parcels(count):
    return b"".join(b"SLDP" + bytes(4) + os.urandom(8 + 4096) for _ in range(count))


def manifest(cargo):
    digest = hashlib.sha256(cargo).digest() if cargo else bytes(32)
    return bytes([len(cargo) // PARCEL]) + digest


def mac(key, data):
    return hmac.digest(key, bytes(data), "sha256")


def hkdf(secret, info, salt=None):
    return HKDF(hashes.SHA256(), 32, salt, info.encode()).derive(secret)


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def public_point(public_key):
    return public_key.public_bytes(
        serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
    )


def point(key):
    return public_point(key.public_key())


def public_pem(key):
    return key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )


def private_pem(key):
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption(),
    )


def sign(key, data):
    r, s = utils.decode_dss_signature(key.sign(bytes(data), ECDSA))
    return r.to_bytes(32, "big") + s.to_bytes(32, "big")


def connect(address):
    if isinstance(address, tuple):
        return socket.create_connection(address, PATIENCE_SECONDS)
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(PATIENCE_SECONDS)
    try:
        link.connect(str(address))
    except OSError:
        link.close()
        raise
    return link


def receive(link, size=SIZE):
    data = b""
    while len(data) < size:
        part = link.recv(size - len(data))
        if not part:
            raise ConnectionResetError
        data += part
    return data


def receive_reply(link):
    """With the parcels that follow it."""
    reply = receive(link)
    is_fetched = reply[7:9] == bytes([Call.FETCH, Status.OK])
    return reply + receive(link, reply[160] * PARCEL if is_fetched else 0)


def is_closed(link):
    with contextlib.suppress(ConnectionResetError):
        return link.recv(1) == b""
    return True


class Grant(NamedTuple):
    holder: ec.EllipticCurvePrivateKey
    signature: bytes
    expires: int = 0

    @classmethod
    def issue(cls, admin, call, volume_id, epoch, expires=0, anchor=None):
        holder, version = new_key(), 2 if expires else 1
        statement = struct.pack("<4sHxB16sQ", b"SLDG", version, call, volume_id, epoch)
        statement += point(holder)
        if expires:
            statement += struct.pack("<Q", expires) + public_point(anchor)
        return cls(holder, sign(admin, statement), expires)

    @classmethod
    def parse(cls, text):
        version, _, _, _, key, signature, *expires = text.strip().split(":")
        assert version == f"sealed-grant-v{1 + len(expires)}"
        holder = ec.derive_private_key(int(key, 16), ec.SECP256R1())
        return cls(holder, bytes.fromhex(signature), *map(int, expires))


class Volume:
    """`value` is the register as the last authentic OK gave it. `cargo` and
    `will_carry` are from the last fetch."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.service = serialization.load_pem_public_key(
            (daemon.state / "anchor.pub").read_bytes()
        )
        self.id, self.key = os.urandom(16), os.urandom(32)
        self.value = ZERO

    @property
    def name(self):
        return str(uuid.UUID(bytes=self.id))

    def request(
        self,
        call,
        expected=ZERO,
        following=ZERO,
        token=None,
        grant=None,
        cargo=b"",
        subkey=None,
    ):
        """With the parcels that go before it."""
        message = bytearray(SIZE)
        struct.pack_into("<4sHBB", message, 0, b"SLDA", 1, 1, call)
        message[16:48] = self.id + os.urandom(16)
        message[48:160] = expected.encode() + following.encode()
        message[160:193] = manifest(cargo)
        if call in (Call.ENROLL, Call.RESTORE):
            subkey = self.key
        if subkey:
            ephemeral = new_key()
            message[160:225] = point(ephemeral)
            shared = ephemeral.exchange(ec.ECDH(), self.service)
            key = hkdf(shared, "dm-sealed envelope", self.id)
            context = hashlib.sha256(message[:225]).digest()
            message[225:273] = AESGCM(key).encrypt(bytes(12), subkey, context)
        if token:
            message[273:305] = mac(hashlib.sha256(token).digest(), message[:273])
        if grant:
            message[273:402] = point(grant.holder) + grant.signature
            message[402:410] = struct.pack("<Q", grant.expires)
            message[416:480] = sign(grant.holder, message[:416])
        if call not in (Call.ASK, Call.RETIRE):
            message[480:] = mac(self.key, message[:480])
        return cargo + bytes(message)

    def check(self, request, reply):
        request, reply, cargo = request[-SIZE:], reply[:SIZE], reply[SIZE:]
        call, status = request[7], Status(reply[8])
        assert reply[:8] == b"SLDA\1\0\2" + bytes([call])
        assert reply[16:48] == request[16:48]
        if call in SIGNED and status < Status.UNAVAILABLE:
            assert reply[273:305] == hashlib.sha256(request).digest()
            r, s = (int.from_bytes(reply[i : i + 32], "big") for i in (416, 448))
            self.service.verify(utils.encode_dss_signature(r, s), reply[:416], ECDSA)
        if status > Status.RETIRED:
            assert reply[48:104] == ZERO.encode()
            return Reply(status)
        if call not in SIGNED:
            assert reply[480:] == mac(self.key, reply[:480])
        value = Register(*struct.unpack_from("<QQQ32s", reply, 48))
        if status == Status.OK:
            self.value = value
        if status == Status.OK and call == Call.FETCH:
            assert reply[160:193] == manifest(cargo)
            self.cargo, self.will_carry = cargo, reply[193]
        else:
            assert reply[160:273] == bytes(113)
        return Reply(status, value)

    def exchange(self, request):
        with connect(self.daemon.path) as link:
            link.sendall(request)
            return receive_reply(link)

    def send(self, request):
        """One try."""
        return self.check(request, self.exchange(request))

    def insist(self, request):
        """Repeats it while the store is unavailable, as a real client does."""
        replies = []

        def answered():
            replies.append(self.send(request))
            return replies[-1].status != Status.UNAVAILABLE

        wait_for(answered, "the store")
        return replies[-1]

    def call(self, *fields, **proofs):
        return self.insist(self.request(*fields, **proofs))

    def read(self):
        return self.call(Call.READ)

    def enroll(self, token=None):
        return self.call(Call.ENROLL, ZERO, Register(1, 1, 0, self.key[::-1]), token)

    def acquire(self):
        return self.call(Call.ACQUIRE, self.value)

    def advance_request(self):
        return self.request(Call.ADVANCE, self.value, self.value.successor())

    def commit(self):
        following = self.value.successor()
        assert self.call(Call.ADVANCE, self.value, following) == (Status.OK, following)
        return following

    def carry_request(self, cargo):
        return self.request(Call.CARRY, self.value, self.value.successor(), cargo=cargo)

    def carry(self, count):
        """Returns the cargo."""
        cargo = parcels(count)
        assert self.insist(self.carry_request(cargo)).status == Status.OK
        return cargo

    def fetch(self):
        assert self.call(Call.FETCH).status == Status.OK
        return self.cargo

    def rekey(self):
        """Returns the request."""
        subkey = os.urandom(32)
        request = self.request(Call.REKEY, self.value, subkey=subkey)
        assert self.insist(request).status == Status.OK
        self.key = subkey
        return request

    def grant(self, call, epoch, expires=0, anchor=None):
        pem = (self.daemon.state / "admin.key").read_bytes()
        admin = serialization.load_pem_private_key(pem, None)
        return Grant.issue(admin, call, self.id, epoch, expires, anchor or self.service)

    def as_admin(self, call, expected, following=ZERO):
        grant = self.grant(call, expected.epoch)
        return self.call(call, expected, following, grant=grant)


def enrolled(daemon):
    volume = Volume(daemon)
    assert volume.enroll().status == Status.OK
    return volume
