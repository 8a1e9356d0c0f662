# SPDX-License-Identifier: GPL-2.0-or-later
"""What the stores hold, and what the broker and the counter say, read by
docs/reference/protocol.md alone. These bytes are frozen: a change needs a new version."""

import base64
import contextlib
import ctypes
import os
import sqlite3
import struct
import time
from hashlib import sha256

import harness
from client import (
    PARCEL,
    ZERO,
    Call,
    Status,
    connect,
    enrolled,
    hkdf,
    mac,
    manifest,
    new_key,
    parcels,
    point,
    private_pem,
    public_point,
    receive,
    sign,
)
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from tests.lib.anchor import wait_for

DIRECT, ENCLAVE = 1, 2
PROVISION, RELEASE = LOAD, SWAP = 1, 2
FETCH, CARRY = 3, 4
SIGNER = sha256(b"a signer").digest()
TICKET = struct.pack("<IH2x", 1, 5)


def derived(scalar, info):
    return hkdf(hkdf(scalar, "dm-sealed anchord secret"), info)


def published(daemon, name):
    pem = (daemon.state / name).read_bytes()
    return public_point(serialization.load_pem_public_key(pem))


def record(route, call, number, value, rest):
    return struct.pack("<HBB4xQ56s64s", 1, route, call, number, value.encode(), rest)


def open_box(key, place, box):
    assert box[:8] == struct.pack("<H6x", 1)
    cipher = AESGCM(hkdf(key, "dm-sealed box", box[8:24]))
    return cipher.decrypt(bytes(12), box[40:] + box[24:40], place)


def select(path, query, version):
    with contextlib.closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (version,)
        return dict(db.execute(query))


def xxh64(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH64
    function.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
    function.restype = ctypes.c_int64
    return function(data, len(data), 0)


def preamble(magic, call):
    return struct.pack("<4sHBB8x", magic, 1, 1, call)


def report_body(product, attribute, data):
    """As in SGX: version 5 of a 64-bit enclave that is initialised."""
    fields = (0x5 | attribute, SIGNER, product, 5, sha256(data).digest())
    return struct.pack("<48xQ72x32s96xHH60x64s", *fields)


class Formats:
    """A store's class has stored(), which returns its records and its events."""

    def scalar(self, daemon):
        pem = (daemon.state / "anchor.key").read_bytes()
        key = serialization.load_pem_private_key(pem, None)
        return key.private_numbers().private_value.to_bytes(32, "big")

    def derived(self, daemon, info):
        return derived(self.scalar(daemon), info)

    def test_stored(self):
        """the store holds version 1 of records and events, byte for byte"""
        daemon = self.start(*self.store)
        volume = enrolled(daemon)
        first = volume.value
        acquired = volume.acquire().value
        volume.rekey()
        rekeyed = volume.value
        latest = volume.commit()
        daemon.stop()
        records, events = self.stored(daemon)
        expected = record(DIRECT, Call.ADVANCE, 4, latest, volume.key)
        self.assertEqual(records, {volume.id: expected})
        for slot, call, before, after in (
            (first.epoch + 1024, Call.ENROLL, ZERO, first),
            (acquired.epoch, Call.ACQUIRE, first, acquired),
            (rekeyed.epoch + 2**63, Call.REKEY, acquired, rekeyed),
        ):
            event = events.pop(volume.id + slot.to_bytes(8, "big"))
            head, time_us, values, peer = struct.unpack("<8sQ112s64s", event)
            self.assertEqual(head, struct.pack("<HBB4x", 1, DIRECT, call))
            self.assertAlmostEqual(time_us / 1e6, time.time(), delta=3600)
            self.assertEqual(values, before.encode() + after.encode())
            self.assertRegex(peer, rb"^unix:uid=\d+,pid=\d+\0+$")
        self.assertEqual(events, {})

    def exchange(self, request, size, cargo=b""):
        """Repeats it while the store is unavailable."""
        replies = []

        def answered():
            with connect(self.daemon.path) as link:
                link.sendall(cargo + request)
                reply = receive(link, size)
                replies.append(reply + receive(link, reply[9] * PARCEL))
            return replies[-1][8] != Status.UNAVAILABLE

        wait_for(answered, "the store")
        self.assertEqual(replies[-1][:8], request[:6] + b"\2" + request[7:8])
        return replies[-1]

    def ask_broker(self, call, provision_id, info, size):
        """Plays a monitor and both enclaves, and returns the broker's secret."""
        key = new_key()
        sealer = report_body(2, 1 << 11, point(key))
        report = struct.pack("<II", 1, 1) + report_body(1, 1 << 4, sealer)
        report += provision_id + point(key) + point(self.platform) + bytes(6)
        report += sign(self.platform, report)
        rest = sealer + point(key) if call == RELEASE else b""
        request = preamble(b"SLDB", call) + report + rest
        reply = self.exchange(request.ljust(1104, b"\0"), 272)
        self.assertEqual(reply[8], 0)
        sender = ec.EllipticCurvePublicKey.from_encoded_point(key.curve, reply[16:81])
        cipher = AESGCM(hkdf(key.exchange(ec.ECDH(), sender), info))
        return cipher.decrypt(bytes(12), reply[81 : 81 + size + 16], None)

    def call_counter(self, key, call, volume_id, new=bytes(136), old=None, cargo=b""):
        subject = TICKET + volume_id + os.urandom(16)
        body = subject + new + (sha256(old).digest() if old else bytes(32))
        request = preamble(b"SLDC", call) + body
        reply = self.exchange(request + mac(key, request), 256, cargo)
        self.assertEqual(reply[16:56], subject)
        self.assertEqual(reply[224:256], mac(key, reply[:224]))
        return reply

    def ask_counter(self, *fields):
        reply = self.call_counter(*fields)
        self.assertEqual(reply[9:16] + reply[192:224], bytes(39))
        return reply[8], reply[56:192]

    def fetch(self, key, volume_id):
        """The record, whether it will carry, and the cargo."""
        reply = self.call_counter(key, FETCH, volume_id)
        self.assertEqual(reply[9:10] + reply[192:224], manifest(reply[256:]))
        return reply[56:192], reply[10], reply[256:]

    def get_counter_key(self, expected_token=bytes(33)):
        secret = self.ask_broker(PROVISION, bytes(32), "esgx provision key v1", 32)
        self.assertEqual(secret, self.derived(self.daemon, "dm-sealed monitor"))
        provision_id = hkdf(secret, "esgx provision id v1")
        ticket, key, identity, admin, token = struct.unpack(
            "8s32s32s65s33s",
            self.ask_broker(RELEASE, provision_id, "dm-sealed credentials", 170),
        )
        self.assertEqual((ticket, token), (TICKET, expected_token))
        self.assertEqual(admin, published(self.daemon, "admin.pub"))
        self.assertEqual(
            identity, self.derived(self.daemon, "dm-sealed enclave identity")
        )
        pair = ec.derive_private_key(int.from_bytes(identity, "big"), ec.SECP256R1())
        self.assertEqual(point(pair), published(self.daemon, "enclave.pub"))
        return key

    def start_broker(self, *options):
        self.platform = new_key()
        self.daemon = self.prepare(
            *self.store, "--allow-development-platform", *options
        )
        self.daemon.state.mkdir()
        (self.daemon.state / "enclave.trust").write_text(
            f"signer {SIGNER.hex()}\nmin-version 5\n"
            f"platform {sha256(point(self.platform)).hexdigest()}\n"
        )
        self.daemon.start()

    def assert_revoked(self, key):
        request = preamble(b"SLDC", LOAD) + TICKET + bytes(200)
        reply = self.exchange(request + mac(key, request), 256)
        self.assertEqual(reply[8], Status.DENIED)

    def test_new_terms(self):
        """R25: a rotation or a reload reaches enclaves; named tokens do not open them"""
        tokens = self.folder / "tokens"
        tokens.touch()
        self.start_broker("--enroll-tokens", tokens)
        closed = b"\1" + self.derived(self.daemon, "dm-sealed no token")
        key = self.get_counter_key(closed)
        self.daemon.rotate_admin()
        self.assert_revoked(key)
        key, trust = self.get_counter_key(closed), self.daemon.state / "enclave.trust"
        text = trust.read_text()
        trust.write_text("nonsense\n")
        self.assertIn("in part", self.daemon.reload())
        self.assertEqual(self.ask_counter(key, LOAD, bytes(16))[0], Status.OK)
        trust.write_text(text.replace("min-version 5", "min-version 6"))
        self.daemon.reload()
        self.assert_revoked(key)

    def test_enclave_route(self):
        """the broker and the counter speak version 1, and keep a record as it came"""
        self.start_broker()
        key, volume_id, held = self.get_counter_key(), os.urandom(16), bytes(136)
        for number, call in enumerate((Call.ENROLL, Call.ADVANCE), 1):
            self.assertEqual(self.ask_counter(key, LOAD, volume_id), (Status.OK, held))
            new = record(ENCLAVE, call, number, ZERO.successor(), os.urandom(64))
            status, _ = self.ask_counter(key, SWAP, volume_id, new, os.urandom(136))
            self.assertEqual(status, Status.CONFLICT)
            self.ask_counter(key, SWAP, volume_id, new, held)
            held = new
        self.daemon.kill()
        self.assertEqual(self.stored(self.daemon)[0], {volume_id: held})

    def test_enclave_cargo(self):
        """R38: the counter takes only the parcels that the enclave names, if any"""
        self.start_broker()
        key, volume_id, cargo = self.get_counter_key(), os.urandom(16), parcels(3)
        calls = Call.ENROLL, Call.ADVANCE, Call.ACQUIRE, Call.REKEY, Call.ADVANCE
        first, carried, acquired, rekeyed, last = (
            record(ENCLAVE, call, number, value, os.urandom(64))
            for value in [ZERO.successor()]
            for number, call in enumerate(calls, 1)
        )
        self.ask_counter(key, SWAP, volume_id, first, bytes(136))
        carries = self.store_name == "sqlite"
        carry = key, CARRY, volume_id, carried, first + manifest(cargo)
        for other in (b"", cargo[PARCEL:], parcels(3)):
            status, _ = self.ask_counter(*carry, other)
            self.assertEqual(status, Status.CONFLICT if carries else Status.UNSUPPORTED)
        self.assertEqual(self.fetch(key, volume_id), (first, carries, b""))
        if carries:
            self.assertEqual(self.ask_counter(*carry, cargo)[0], Status.OK)
        else:
            self.ask_counter(key, SWAP, volume_id, carried, first)
        kept = cargo if carries else b""
        for old, new, left in (
            (carried, acquired, kept),
            (acquired, rekeyed, kept),
            (rekeyed, last, b""),
        ):
            self.ask_counter(key, SWAP, volume_id, new, old)
            self.assertEqual(self.fetch(key, volume_id), (new, carries, left))


class Sqlite(Formats, harness.Sqlite, harness.Case):
    def stored(self, daemon):
        path = daemon.state / "anchor.db"
        records = select(path, "SELECT uuid, record FROM volumes", 3)
        self.assertEqual(
            select(path, "SELECT uuid, checksum FROM volumes", 3),
            {key: xxh64(key + value) for key, value in records.items()},
        )
        return records, select(path, "SELECT key, event FROM events", 3)

    def test_cargo(self):
        """the store holds a volume's cargo as it was sent"""
        volume = enrolled(self.start())
        cargo = volume.carry(2)
        row = volume.id, volume.value.digest, sha256(cargo).digest(), cargo
        self.assertEqual(volume.daemon.query("SELECT * FROM cargo"), [row])
        expected = record(DIRECT, Call.ADVANCE, 2, volume.value, volume.key)
        self.assertEqual(self.stored(volume.daemon)[0], {volume.id: expected})

    def test_direct_cargo(self):
        """the counter gives no enclave a direct volume's cargo"""
        self.start_broker()
        volume = enrolled(self.daemon)
        volume.carry(1)
        self.assertEqual(self.fetch(self.get_counter_key(), volume.id)[1:], (0, b""))


class Tpm2(Formats, harness.Tpm2, harness.Case):
    def read_index(self, daemon, offset, size):
        """TPM2_NV_Read, with a password."""
        sealed = (daemon.state / "anchor.sealed").read_bytes()
        magic, choice, password, _ = struct.unpack("4s4s32s72s", sealed)
        self.assertEqual(magic, b"SLDK")
        index = 0x01800000 + 2 * (int.from_bytes(choice[:4], "little") % 2**21) + offset
        password = bytearray(password)
        password[-1] |= 1
        session = struct.pack(">IHBH", 0x40000009, 0, 0, len(password)) + password
        command = struct.pack(">4I", 0x14E, index, index, len(session)) + session
        command += struct.pack(">HH", size, 0)
        with connect(self.tpm.path) as link:
            link.sendall(struct.pack(">HI", 0x8002, 6 + len(command)) + command)
            self.assertEqual(receive(link, 10)[6:], bytes(4))
            return receive(link, 6 + size)[6:]

    def scalar(self, daemon):
        sealed = (daemon.state / "anchor.sealed").read_bytes()
        return open_box(self.read_index(daemon, 1, 32), sealed[:40], sealed[40:])

    def test_clear_key(self):
        """R27: a conversion that was killed still removes anchor.key"""
        daemon = self.start(*self.store)
        daemon.stop()
        scalar, path = (
            int.from_bytes(self.scalar(daemon), "big"),
            daemon.state / "anchor.key",
        )
        path.write_bytes(private_pem(ec.derive_private_key(scalar, ec.SECP256R1())))
        daemon.start()
        self.assertFalse(path.exists())

    def stored(self, daemon):
        path = daemon.state / "tpm2.db"
        key, empty_at = struct.unpack("<32sQ", self.read_index(daemon, 1, 40))
        last = int.from_bytes(self.read_index(daemon, 0, 8), "big")
        self.assertIn(last - empty_at, range(3, 10))
        boxes, records = select(path, "SELECT count, box FROM chain", 2), {}
        self.assertEqual(select(path, "SELECT count, box FROM spare", 2), boxes)
        links = {n: open_box(key, struct.pack("<Q", n), boxes[n]) for n in boxes}
        self.assertEqual(links[last][8:24], boxes[last - 1][24:40])
        for count in range(int.from_bytes(links[last][:8], "little"), last + 1):
            records.update(struct.iter_unpack("16s136s", links[count][24:]))
        admin = b"\xff\xff" + published(daemon, "admin.pub")
        self.assertEqual(records.pop(bytes(16)), admin.ljust(136, b"\0"))
        return records, select(
            path, f"SELECT key, event FROM events WHERE count <= {last}", 2
        )


class Etcd(Formats, harness.Etcd, harness.Case):
    def stored(self, daemon):
        pairs = {
            base64.b64decode(pair["key"]).decode().removeprefix(self.prefix): (
                base64.b64decode(pair.get("value", ""))
            )
            for pair in self.etcd.ctl("get", "--prefix", self.prefix)["kvs"]
        }
        identity = self.derived(daemon, "dm-sealed etcd identity")
        self.assertEqual(pairs.pop("identity").decode(), f"v1:{identity.hex()}")
        self.assertEqual(pairs.pop("written"), b"")
        tables = {"volumes": {}, "events": {}}
        for name, box in pairs.items():
            table, place = name.split("/")
            key, place = (
                self.derived(daemon, f"dm-sealed etcd {table}"),
                bytes.fromhex(place),
            )
            tables[table][place] = open_box(key, place, box)
        return tables["volumes"], tables["events"]
