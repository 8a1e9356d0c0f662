# SPDX-License-Identifier: GPL-2.0-or-later
"""A damaged record raises an alert, affects only its volume, and has a cure."""

import base64
import os
import subprocess
import uuid

import harness
from client import ZERO, Call, Grant, Status, Volume, enrolled
from tests.lib import anchor as servers


class Damage:
    """A store's class has stored(id) and replace(id, bytes or None)."""

    def setUp(self):
        super().setUp()
        self.daemon = self.start_watched(*self.store)

    def flip(self, volume_id):
        data = bytearray(self.stored(volume_id))
        data[70] ^= 1
        self.replace(volume_id, bytes(data))

    def assert_refused(self, volume, *requests):
        for request in requests:
            self.assertEqual(volume.exchange(request)[8:10], b"\x09\1")

    def test_cure(self):
        """R30: damage is found unasked, spares the rest, and only restore cures it"""
        daemon, other = self.daemon, enrolled(self.daemon)
        volume, image = Volume(daemon), ZERO.successor()
        old = volume.request(
            Call.RESTORE, ZERO, image, grant=volume.grant(Call.RESTORE, 0)
        )
        volume.insist(old)
        enroll = volume.request(Call.ENROLL, ZERO, image)
        latest = volume.commit()
        rekey = volume.request(Call.REKEY, latest, subkey=os.urandom(32))
        self.flip(volume.id)
        daemon.await_metric("damaged_records", 1)
        daemon.await_log(f"{volume.name} is damaged")
        self.assert_refused(volume, volume.request(Call.ASK), enroll, old)
        self.assertIn("repair", daemon.ctl("grant", "restore", volume.name).stderr)
        self.assertIn("not damaged", daemon.ctl("repair", other.name).stderr)
        for _ in range(2):
            self.assertEqual(daemon.ctl("repair", volume.name).returncode, 0)
            daemon.kill()
            daemon.start()
            self.assertEqual(daemon.report("show", volume.name)["state"], "damaged")
            self.assertIn("damaged", daemon.report("health")["state_reason"])
            self.assert_refused(volume, volume.request(Call.READ), enroll, rekey)
            self.assertEqual(volume.insist(old).status, Status.CONFLICT)
            other.commit()
        grant = Grant.parse(daemon.ctl("grant", "restore", volume.name).stdout)
        lost = volume.call(Call.ASK).value
        restored = volume.call(Call.RESTORE, lost, latest, grant=grant).value
        self.assertEqual(restored[1:], latest[1:])
        self.assertGreaterEqual(restored.epoch, lost.epoch + 2**32)
        volume.commit()
        health = daemon.report("health")
        self.assertEqual((health["state"], health["volumes"]), ("ok", 2))

    def test_missing(self):
        """R30: a record that has gone is damaged, and its enrollment fits no more"""
        volume = Volume(self.daemon)
        enroll = volume.request(Call.ENROLL, ZERO, ZERO.successor())
        volume.insist(enroll)
        self.replace(volume.id, None)
        self.assert_refused(volume, enroll, volume.request(Call.ASK))
        self.assertEqual(self.daemon.ctl("health").returncode, 8)
        self.assertEqual(self.daemon.ctl("repair", volume.name).returncode, 0)
        volume.as_admin(Call.RETIRE, volume.call(Call.ASK).value)
        self.assertEqual(self.daemon.ctl("health").returncode, 0)


class Sqlite(Damage, harness.Sqlite, harness.Case):
    def stored(self, volume_id):
        return self.daemon.query(
            "SELECT record FROM volumes WHERE uuid = ?", volume_id
        )[0][0]

    def replace(self, volume_id, data):
        if data:
            self.daemon.query(
                "UPDATE volumes SET record = ? WHERE uuid = ?", data, volume_id
            )
        else:
            self.daemon.query("DELETE FROM volumes WHERE uuid = ?", volume_id)

    def test_event(self):
        """a damaged event hides no other"""
        volume = enrolled(self.daemon)
        self.daemon.query("UPDATE events SET event = x'00'")
        volume.acquire()
        events = [row["event"] for row in self.daemon.report("log", volume.name)]
        self.assertEqual(events, ["damaged", "acquire"])

    def test_page_of_events(self):
        """salvage keeps the events beyond a damaged page, and refuses to forget an id"""
        self.daemon.fleet(100)
        self.daemon.spoil_page("events")
        self.assertEqual(self.daemon.ctl("salvage").returncode, 0)
        self.daemon.start()
        self.assertIn(len(self.daemon.report("log")), range(70, 100))
        self.assertEqual(len(self.daemon.report("list")), 100)
        self.daemon.spoil_page("events")
        self.daemon.spoil_page("volumes")
        self.assertIn("too much", self.daemon.ctl("salvage").stderr)

    def test_page(self):
        """R30: a damaged page stops only the volumes on it, and salvage cures it"""
        volumes = self.daemon.fleet(100)
        self.daemon.spoil_page("volumes")
        self.daemon.start()
        self.assertEqual(self.daemon.metric("store_damaged"), 1)
        self.assertIn("salvage", self.daemon.report("health")["state_reason"])
        statuses = [v.send(v.advance_request()).status for v in volumes]
        self.assert_refused(
            *next((v, v.request(Call.ASK)) for v, s in zip(volumes, statuses) if s)
        )
        self.assertEqual(set(statuses), {Status.OK, Status.UNAVAILABLE})
        self.assertGreater(statuses.count(Status.OK), 60)

        self.daemon.kill()
        self.assertEqual(self.daemon.ctl("salvage").returncode, 0)
        self.daemon.start()
        for volume, status in zip(volumes, statuses):
            last = volume.value
            if volume.send(volume.request(Call.READ)).status != Status.OK:
                self.assertEqual(status, Status.UNAVAILABLE)
                self.daemon.ctl("repair", volume.name)
                volume.as_admin(Call.RESTORE, volume.call(Call.ASK).value, last)
            self.assertEqual(volume.read().value[1:], last[1:])
        self.assertEqual(self.daemon.report("health")["state"], "ok")

    def test_sealedctl(self):
        """sealedctl names the cure, which brings the volume back"""
        name, disk, key = uuid.uuid4(), self.folder / "disk", self.folder / "key"
        key.write_bytes(os.urandom(32))
        disk.touch()
        os.truncate(disk, 32 << 20)

        def sealedctl(command, *words):
            words = [servers.BIN / "sealedctl", command, disk, "--uuid", name, *words]
            words += ["--key-file", key, "--anchor", self.daemon.address]
            return subprocess.run(
                list(map(str, words)), capture_output=True, text=True, check=False
            )

        state = self.daemon.state
        pin = "--anchor-pubkey", state / "anchor.pub"
        self.assertEqual(sealedctl("format", "-q", *pin).returncode, 0)
        self.flip(name.bytes)
        for done in (sealedctl("verify"), sealedctl("format", "-q", "--force", *pin)):
            self.assertIn("sealed-anchorctl repair", done.stderr)
        self.daemon.ctl("repair", name)
        admin = "--admin-key", state / "admin.key"
        done = sealedctl("restore", "-q", "--accept-unanchored", *admin)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(sealedctl("verify").returncode, 0)


class Etcd(Damage, harness.Etcd, harness.Case):
    def key_of(self, volume_id):
        return f"{self.prefix}volumes/{volume_id.hex()}"

    def stored(self, volume_id):
        (pair,) = self.etcd.ctl("get", self.key_of(volume_id))["kvs"]
        return base64.b64decode(pair["value"])

    def replace(self, volume_id, data):
        self.etcd.ctl(
            "put" if data else "del", self.key_of(volume_id), data=data or b""
        )
