# SPDX-License-Identifier: GPL-2.0-or-later
"""What is particular to the etcd store."""

import base64
import copy

import harness
import servers
from client import Call, Status, enrolled


class Etcd(harness.Etcd, harness.Case):
    def setUp(self):
        super().setUp()
        self.daemon = self.start(*self.store)
        self.volume = enrolled(self.daemon)

    def key_of(self, volume):
        return f"{self.prefix}volumes/{volume.id.hex()}"

    def stored(self, volume):
        return base64.b64decode(
            self.etcd.ctl("get", self.key_of(volume))["kvs"][0]["value"]
        )

    def assert_unavailable(self, volume):
        reply = volume.send(volume.request(Call.ASK))
        self.assertEqual(reply.status, Status.UNAVAILABLE)

    def test_shared(self):
        """daemons with one identity see each other's commits at once; others are refused"""
        twin = copy.copy(self.volume)
        twin.daemon = self.start(*self.store_from(1), like=self.daemon)
        for _ in range(10):
            self.assertEqual(self.volume.commit(), twin.read().value)
            self.assertEqual(twin.commit(), self.volume.read().value)
        self.assertEqual(twin.daemon.report("log"), self.daemon.report("log"))
        self.assertIn("same anchor.key", self.prepare(*self.store).refusal())

    def test_encrypted(self):
        """etcd holds no key in clear, and a record is good for one volume only"""
        other, stored = enrolled(self.daemon), self.stored(self.volume)
        self.assertNotIn(self.volume.key, stored)
        self.assertNotIn(self.volume.value.digest, stored)
        self.etcd.ctl("put", self.key_of(other), data=stored)
        self.assertEqual(self.stored(other), stored)
        self.assert_unavailable(other)
        self.daemon.await_log(f"{other.name} is damaged")
        self.assertEqual(
            {row["uuid"]: row["state"] for row in self.daemon.report("list")},
            {other.name: "damaged", self.volume.name: "active"},
        )
        self.volume.commit()

    def test_emptied(self):
        """R24: an emptied cluster is not taken for a new one"""
        self.etcd.ctl("del", "--prefix", self.prefix)
        self.assert_unavailable(self.volume)
        self.daemon.stop()
        self.assertIn("emptied", self.daemon.refusal())

    def test_certificates(self):
        """TLS is verified in both directions"""
        stranger = self.folder / "stranger.pem"
        servers.make_certificate(stranger)
        key = stranger.with_suffix(".key")
        for options in (
            ["--etcd-cacert", stranger],
            ["--etcd-cert", stranger, "--etcd-key", key],
        ):
            daemon = self.prepare(*self.store, *options)
            daemon.share_identity(self.daemon)
            daemon.launch()
            daemon.await_log(f"etcd {self.etcd.members[2].url}: ")
            self.assertNotIn("listening", daemon.log)
            daemon.kill()

    def test_compaction(self):
        """old revisions are compacted away"""
        volumes = self.daemon.fleet(250)
        revision = self.etcd.ctl("get", "none")["header"]["revision"]
        self.assertTrue(self.etcd.ctl("get", "none", "--rev", revision))
        for _ in range(4):
            self.daemon.together([(v, v.advance_request()) for v in volumes])
        self.assertIsNone(self.etcd.ctl("get", "none", "--rev", revision))


class Quota(harness.Case):
    def test_full(self):
        """a full etcd loses nothing, and the log names the cure"""
        quota = ("--quota-backend-bytes", 1 << 16)
        etcd = servers.Etcd(self.stack, self.folder / "etcd", *quota, size=1)
        daemon = self.start(*etcd.options)
        volume = enrolled(daemon)

        def is_full():
            reply = volume.send(volume.advance_request())
            return reply.status == Status.UNAVAILABLE and "alarm disarm" in daemon.log

        servers.wait_for(is_full, "the quota")
        acknowledged = volume.value
        (member,) = etcd.members
        member.kill()
        member.arguments += ["--quota-backend-bytes", 1 << 30]
        member.start()
        servers.wait_for(lambda: etcd.ctl("alarm", "disarm") is not None, "etcd")
        self.assertIn(volume.read().value.sequence - acknowledged.sequence, (0, 1))
        volume.commit()
