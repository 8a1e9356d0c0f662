# SPDX-License-Identifier: GPL-2.0-or-later
"""The daemon as a shared service: bad clients, bad disks, limits and tools."""

import contextlib
import os
import sqlite3
import stat
import subprocess
import time

import harness
from client import (
    ZERO,
    Call,
    Grant,
    Register,
    Status,
    Volume,
    connect,
    enrolled,
    is_closed,
    receive,
)
from tests.lib.anchor import BIN, free_ports, wait_for


class Clients(harness.Case):
    def test_garbage(self):
        """garbage and half messages are logged, and other volumes go on"""
        daemon = self.start()
        volume = enrolled(daemon)
        with connect(daemon.path) as link:
            link.sendall(b"GET / HTTP/1.1\r\n\r\n")
            self.assertTrue(is_closed(link))
        daemon.await_log("does not speak the anchor protocol")
        with connect(daemon.path) as link:
            link.sendall(volume.advance_request()[:300])
            volume.commit()
        daemon.await_log("ended in the middle of a message")
        for head, status in (
            (b"SLDA\2\0\1\1", Status.UNSUPPORTED),
            (b"SLDA\1\0\1\xff", Status.UNSUPPORTED),
            (b"SLDA\1\0\1\3", Status.MALFORMED),
        ):
            self.assertEqual(volume.exchange(head + os.urandom(504))[8], status)
        daemon.await_log("malformed")
        volume.commit()

    def test_stream(self):
        """a request may come a byte at a time, or behind another, over TCP"""
        (port,) = free_ports(1)
        volume = enrolled(self.start("--listen", f"tcp:127.0.0.1:{port}"))
        advance, read = volume.advance_request(), volume.request(Call.READ)
        with connect(("127.0.0.1", port)) as link:
            for byte in advance[:-1]:
                link.sendall(bytes([byte]))
            link.sendall(advance[-1:] + read)
            reply = volume.check(advance, receive(link))
            self.assertEqual(reply.value.sequence, 2)
            self.assertEqual(volume.check(read, receive(link)), reply)

    def test_idle(self):
        """idle and stalled connections are closed"""
        daemon = self.start("--idle-timeout", 1)
        with connect(daemon.path) as idle, connect(daemon.path) as stalled:
            stalled.sendall(b"SLDA")
            self.assertTrue(is_closed(idle) and is_closed(stalled))
        daemon.await_log("idle for too long")
        daemon.await_log("stalled in the middle")

    def test_not_reading(self):
        """a client that never reads is dropped, and holds nobody up"""
        daemon = self.start()
        volume = enrolled(daemon)
        request = volume.request(Call.READ)
        with connect(daemon.path) as link, self.assertRaises(ConnectionError):
            while True:
                link.sendall(request)
        daemon.await_log("does not read its replies")
        volume.commit()

    def test_token(self):
        """--enroll-token keeps strangers out, however its file was saved"""
        token, path = b"correct horse battery staple", self.folder / "token"
        path.write_bytes(b"\xef\xbb\xbf" + token + b" \r\n")
        volume = Volume(self.start("--enroll-token", path))
        self.assertEqual(volume.enroll().status, Status.DENIED)
        self.assertEqual(volume.enroll(token + b"s").status, Status.DENIED)
        self.assertEqual(volume.call(Call.ASK).status, Status.UNKNOWN)
        self.assertEqual(volume.enroll(token).status, Status.OK)
        path.write_text("short\n")
        self.assertIn("16 to", self.prepare("--enroll-token", path).refusal())


class BadDisk:
    def test_rekey(self):
        """R42: a rekey that the disk refuses leaves the old key, until it is repeated"""
        daemon, subkey = self.start(*self.store), os.urandom(32)
        volume = enrolled(daemon)
        before = volume.value
        request = volume.request(Call.REKEY, before, subkey=subkey)
        daemon.set_fault("full")
        self.assertEqual(volume.send(request).status, Status.UNAVAILABLE)
        self.assertEqual(volume.read(), (Status.OK, before))
        daemon.set_fault("")
        self.assertEqual(volume.insist(request).value.epoch, before.epoch + 1)
        volume.key = subkey
        volume.commit()

    def check_fault(self, fault, words):
        daemon = self.start(*self.store)
        volume, other = enrolled(daemon), enrolled(daemon)
        before, request = volume.value, volume.advance_request()
        daemon.set_fault(fault)
        for _ in range(2):
            self.assertEqual(volume.send(request).status, Status.UNAVAILABLE)
        daemon.await_log(words)
        self.assertEqual(other.read().status, Status.OK)
        self.assertEqual(volume.read().value, before)
        self.assertEqual(daemon.ctl("health").returncode, 8)
        daemon.set_fault("")
        reply = volume.insist(request)
        self.assertEqual(reply.value.sequence, before.sequence + 1)
        self.assertEqual(daemon.ctl("health").returncode, 0)
        daemon.kill()
        daemon.start()
        self.assertEqual(volume.read(), reply)

    def test_full(self):
        """G4: a full state disk acknowledges nothing, and recovers by itself"""
        self.check_fault("full", "free some space")

    def test_read_only(self):
        """G4: so does a read-only one"""
        self.check_fault("read-only", "read-only")

    def test_sync(self):
        """G4: so does one that takes writes and fails to sync them"""
        self.check_fault("sync", "I/O error")


class SqliteDisk(BadDisk, harness.Sqlite, harness.Case):
    pass


class Tpm2Disk(BadDisk, harness.Tpm2, harness.Case):
    pass


class State(harness.Case):
    def test_first_start(self):
        """the first start makes private keys, and admin.key may then leave"""
        daemon = self.start()
        volume = enrolled(daemon)
        public = {"anchor.pub", "admin.pub", "enclave.pub", "enclave.trust", "store"}
        for path in daemon.state.iterdir():
            if path.name not in public:
                self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o77, 0, path)
        grant = volume.grant(Call.RETIRE, volume.value.epoch)
        daemon.stop()
        (daemon.state / "admin.key").unlink()
        daemon.start()
        self.assertFalse((daemon.state / "admin.key").exists())
        reply = volume.call(Call.RETIRE, volume.value, grant=grant)
        self.assertEqual(reply.status, Status.OK)

    def test_lost_parts(self):
        """R24: a lost database or key, or another store, is no fresh start"""
        daemon = self.start()
        volume = enrolled(daemon)
        daemon.stop()
        for name in ("anchor.db", "anchor.key"):
            (daemon.state / name).rename(self.folder / name)
            self.assertIn(name, daemon.refusal())
            (daemon.state / name).touch()
            self.assertIn(name, daemon.refusal())
            (self.folder / name).rename(daemon.state / name)
        daemon.options = ["--store", f"tpm2:swtpm:path={self.folder}/none"]
        self.assertIn("belongs to a sqlite store", daemon.refusal())
        daemon.options = []
        daemon.start()
        volume.commit()

    def test_copy_from_backup(self):
        """G4: a database that VACUUM INTO made gets its write-ahead log back"""
        daemon = self.start()
        volume, path = enrolled(daemon), daemon.state / "anchor.db"
        daemon.stop()
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute("VACUUM INTO ?", [str(self.folder / "copy")])
        (self.folder / "copy").replace(path)
        daemon.start()
        volume.commit()
        self.assertGreater((daemon.state / "anchor.db-wal").stat().st_size, 0)

    def test_second_daemon(self):
        """a second daemon takes neither the folder nor the socket"""
        first, second = self.start(), self.prepare()
        second.address = first.address
        self.assertIn("already in use", second.refusal())
        second.state = first.state
        self.assertIn("another sealed-anchord", second.refusal())
        enrolled(first)

    def test_bad_options(self):
        """each bad option is named"""
        for options, words in (
            (["--listen", "localhost:80"], "tcp:HOST:PORT"),
            (["--listen", "tcp:127.0.0.1:70000"], "tcp:HOST:PORT"),
            (["--listen", "unix:" + 200 * "x"], "too long"),
            (["--store", "sqlite3"], "--store takes"),
            (["--store", "etcd"], "--store takes"),
            (["--store", "etcd:127.0.0.1"], "https://"),
            (["--max-volumes", "1,000"], "whole number"),
            (["--idle-timeout", "-1"], "whole number"),
            (["--etcd-cacert", "ca.pem"], "need --store etcd"),
            (["--stor=sqlite"], "unknown option"),
            (["sqlite"], "unexpected argument"),
        ):
            self.assertIn(words, self.prepare(*options).refusal())


class Tools(harness.Case):
    def test_two_moves(self):
        """R25: what one anchor was sent does not fit another with the same image"""
        volume, image = Volume(self.start()), Register(7, 40, 90, bytes(32))
        volume.as_admin(Call.RESTORE, ZERO, image)
        recorded = [volume.request(Call.ACQUIRE, volume.value)]
        recorded.append(volume.advance_request())
        moved = Volume(self.start())
        moved.id, moved.key = volume.id, volume.key
        restored = moved.as_admin(Call.RESTORE, ZERO, image).value
        for request in recorded:
            self.assertEqual(moved.send(request), (Status.CONFLICT, restored))

    def test_move_back(self):
        """G6: a volume that moves back gets no epoch that the other anchor issued"""
        home = enrolled(self.start())
        away = Volume(self.start())
        away.id, away.key = home.id, home.key
        image = away.as_admin(Call.RESTORE, ZERO, home.value).value
        away.acquire()
        recorded = away.advance_request()
        restored = home.as_admin(Call.RESTORE, home.value, image).value
        self.assertEqual(home.send(recorded), (Status.CONFLICT, restored))

    def test_grant(self):
        """R25: a grant from sealed-anchorctl works once"""
        daemon = self.start()
        volume = enrolled(daemon)
        old = volume.value
        grant = Grant.parse(daemon.ctl("grant", "restore", volume.name).stdout)
        for status in (Status.OK, Status.DENIED):
            reply = volume.call(Call.RESTORE, volume.commit(), old, grant=grant)
            self.assertEqual(reply.status, status)
        daemon.stop()
        done = daemon.ctl("grant", "retire", volume.name, "--epoch", volume.value.epoch)
        daemon.start()
        reply = volume.call(Call.RETIRE, volume.value, grant=Grant.parse(done.stdout))
        self.assertEqual(reply.status, Status.OK)

    def test_valid_for(self):
        """R25: sealedctl's grant from --valid-for ends, and names its anchor"""
        daemon, path = self.start(), self.folder / "grant"
        volume = enrolled(daemon)

        def retire(*terms, late=False):
            path.write_text(daemon.ctl("grant", "retire", volume.name, *terms).stdout)
            expires = Grant.parse(path.read_text()).expires
            self.assertAlmostEqual(expires, time.time() + terms[1], delta=60)
            wait_for(lambda: not late or time.time() > expires + 0.1, "its end")
            command = [BIN / "sealedctl", "retire", "-q", "--uuid", volume.name]
            command += ["--anchor", daemon.address, "--admin-key", path]
            command += ["--anchor-pubkey", daemon.state / "anchor.pub"]
            return subprocess.run(command, capture_output=True, text=True, check=False)

        self.assertIn("expired", retire("--valid-for", 1, late=True).stderr)
        other = "--anchor-pubkey", daemon.state / "enclave.pub"
        self.assertEqual(retire("--valid-for", 3600, *other).returncode, 2)
        self.assertEqual(retire("--valid-for", 3600).returncode, 0)
        self.assertEqual(volume.read().status, Status.RETIRED)

    def test_reports(self):
        """sealed-anchorctl reports for people and scripts, with exit codes"""
        daemon = self.start()
        volume, stranger = enrolled(daemon), Volume(daemon)
        value = volume.commit()
        self.assertEqual(
            daemon.report("show", f" {volume.name.upper()}\r"),
            {
                "uuid": volume.name,
                "state": "active",
                "route": "direct",
                "writer_epoch": value.epoch,
                "anchored_seq": value.sequence,
                "position": value.position,
                "root": value.digest.hex(),
                "last_call": "advance",
                "changes": 2,
                "parcels": 0,
            },
        )
        for words in (["list"], ["log"], ["show", volume.name]):
            self.assertIn(volume.name, daemon.ctl(*words).stdout)
        wrong_key = ["--admin-key", daemon.state / "anchor.key"]
        for code, words in (
            (1, []),
            (1, ["lst"]),
            (1, ["list", "--epoch", "1"]),
            (1, ["show", "volume1"]),
            (1, ["grant", "erase", volume.name]),
            (1, ["grant", "retire", volume.name, "--valid-for", "1h"]),
            (1, ["grant", "retire", volume.name, "--anchor-pubkey", "anchor.pub"]),
            (2, ["grant", "retire", volume.name, *wrong_key]),
            (10, ["show", stranger.name]),
            (10, ["log", stranger.name]),
            (10, ["grant", "retire", stranger.name]),
        ):
            done = daemon.ctl(*words)
            self.assertEqual((done.returncode, done.stdout), (code, ""), words)
            self.assertTrue(done.stderr)
        daemon.kill()
        self.assertEqual(daemon.ctl("health").returncode, 8)

    def test_audit_is_bounded(self):
        """acquires do not fill the store, nor push other events out"""
        daemon = self.start()
        volume = enrolled(daemon)
        for _ in range(1030):
            volume.acquire()
        epochs = [event["writer_epoch"] for event in daemon.report("log", volume.name)]
        self.assertEqual(epochs, [1, *range(8, 1032)])
