# SPDX-License-Identifier: GPL-2.0-or-later
"""What a client may rely on, whichever store is behind the daemon."""

import copy
import os
import time

import harness
from client import (
    ZERO,
    Call,
    Grant,
    Register,
    Status,
    Volume,
    enrolled,
    new_key,
    parcels,
    public_pem,
)


class Conformance:
    def setUp(self):
        super().setUp()
        self.daemon = self.start(*self.store)
        self.volume = enrolled(self.daemon)

    def test_enroll(self):
        """R20: an unknown id is signed for; enroll is for one key only"""
        volume = Volume(self.daemon)
        self.assertEqual(volume.call(Call.ASK).status, Status.UNKNOWN)
        self.assertEqual(volume.read().status, Status.UNKNOWN)
        volume.enroll()
        latest = volume.commit()
        self.assertEqual(volume.enroll(), (Status.OK, latest))
        volume.key = os.urandom(32)
        self.assertEqual(volume.enroll().status, Status.WRONG_KEY)
        self.assertEqual(volume.read().status, Status.WRONG_KEY)
        self.assertEqual(volume.call(Call.ASK), (Status.OK, latest))

    def test_advance(self):
        """advance moves by one, may be repeated, and cannot be replayed"""
        volume, first = self.volume, self.volume.value
        request = volume.advance_request()
        reply = volume.insist(request)
        self.assertEqual(reply.value.sequence, first.sequence + 1)
        self.assertEqual(volume.insist(request), reply)
        latest = volume.commit()
        self.assertEqual(volume.insist(request), (Status.CONFLICT, latest))
        for following in (latest.successor().successor(), first):
            reply = volume.call(Call.ADVANCE, latest, following)
            self.assertEqual(reply.status, Status.MALFORMED)
        self.assertEqual(volume.read().value, latest)

    def test_fencing(self):
        """G6: acquire fences the earlier writer, and a stale copy fences nobody"""
        old, new = self.volume, copy.copy(self.volume)
        self.assertEqual(new.acquire().value.epoch, old.value.epoch + 1)
        self.assertEqual(old.insist(old.advance_request()).status, Status.CONFLICT)
        self.assertEqual(old.acquire(), (Status.CONFLICT, new.value))
        new.commit()

    def test_every_byte(self):
        """R20: no byte of an advance can be changed, nor a reply reflected"""
        volume, before = self.volume, self.volume.value
        request = volume.advance_request()
        for offset in range(4, len(request), 1 if not self.store else 13):
            changed = bytearray(request)
            changed[offset] ^= 1
            self.assertGreater(volume.exchange(changed)[8], Status.RETIRED, offset)
        reflected = volume.exchange(volume.request(Call.READ))
        self.assertEqual(volume.exchange(reflected)[8], Status.MALFORMED)
        self.assertEqual(volume.read().value, before)

    def test_whole_register(self):
        """R25: restore and retire name the whole register, and raise the epoch"""
        volume, old = self.volume, self.volume.value
        latest = volume.commit()
        changes = {"epoch": 9, "sequence": 9, "position": 9, "digest": bytes(32)}
        for field, other in changes.items():
            stale = latest._replace(**{field: other})
            for call, following in ((Call.RESTORE, old), (Call.RETIRE, ZERO)):
                reply = volume.as_admin(call, stale, following)
                self.assertEqual(reply, (Status.CONFLICT, latest))
        reply = volume.as_admin(Call.RESTORE, latest, old)
        self.assertEqual(reply, (Status.OK, old._replace(epoch=latest.epoch + 1)))
        volume.commit()

    def test_tombstone(self):
        """R25: retire leaves a tombstone that nothing moves"""
        volume, last = self.volume, self.volume.value
        self.assertEqual(volume.as_admin(Call.RETIRE, last).status, Status.OK)
        tombstone = (Status.RETIRED, last._replace(epoch=last.epoch + 1))
        self.daemon.kill()
        self.daemon.start()
        self.assertEqual(volume.read(), tombstone)
        self.assertEqual(volume.enroll(), tombstone)
        self.assertEqual(volume.acquire(), tombstone)
        self.assertEqual(volume.insist(volume.advance_request()), tombstone)
        self.assertEqual(volume.as_admin(Call.RESTORE, volume.value, last), tombstone)

    def test_authority(self):
        """R25: a grant is the admin's, for one call, volume, epoch and holder"""
        volume, value = self.volume, self.volume.value
        good = volume.grant(Call.RETIRE, value.epoch)
        for grant in (
            None,
            Grant.issue(new_key(), Call.RETIRE, volume.id, value.epoch),
            volume.grant(Call.RESTORE, value.epoch),
            volume.grant(Call.RETIRE, value.epoch + 1),
            Volume(self.daemon).grant(Call.RETIRE, value.epoch),
            good._replace(holder=new_key()),
        ):
            reply = volume.call(Call.RETIRE, value, grant=grant)
            self.assertEqual(reply.status, Status.DENIED)
        unsigned = bytearray(volume.request(Call.RETIRE, value, grant=good))
        unsigned[32] ^= 1
        self.assertEqual(volume.insist(bytes(unsigned)).status, Status.DENIED)
        self.assertEqual(volume.call(Call.RETIRE, value, grant=good).status, Status.OK)

    def test_grant_terms(self):
        """R25: a grant that expires is good until then, and at its own anchor only"""
        volume, value, now = self.volume, self.volume.value, int(time.time())
        expired = volume.grant(Call.RETIRE, value.epoch, now - 1)
        good = volume.grant(Call.RETIRE, value.epoch, now + 3600)
        for grant in (
            expired,
            expired._replace(expires=good.expires),
            expired._replace(expires=0),
            volume.grant(
                Call.RETIRE, value.epoch, good.expires, new_key().public_key()
            ),
        ):
            reply = volume.call(Call.RETIRE, value, grant=grant)
            self.assertEqual(reply.status, Status.DENIED)
        self.assertEqual(volume.call(Call.RETIRE, value, grant=good).status, Status.OK)

    def test_rotation(self):
        """R25: a new admin key ends the old one and its grants, across a kill"""
        volume, state = self.volume, self.daemon.state
        self.assertEqual(
            self.daemon.ctl("rotate-admin", state / "admin.key").returncode, 1
        )
        early = volume.grant(Call.RETIRE, volume.value.epoch)
        admin = self.daemon.rotate_admin()
        self.assertEqual((state / "admin.pub").read_bytes(), public_pem(admin))
        self.assertFalse((state / "admin.key").exists())
        for _ in range(2):
            reply = volume.call(Call.RETIRE, volume.value, grant=early)
            self.assertEqual(reply.status, Status.DENIED)
            self.daemon.kill()
            self.daemon.start()
        grant = Grant.issue(admin, Call.RETIRE, volume.id, volume.value.epoch)
        reply = volume.call(Call.RETIRE, volume.value, grant=grant)
        self.assertEqual(reply.status, Status.OK)

    def test_move(self):
        """a restore onto a new anchor leaves the old anchor's epochs behind"""
        volume, image = Volume(self.daemon), Register(7, 40, 90, bytes(32))
        grant = volume.grant(Call.RESTORE, 0)
        request = volume.request(Call.RESTORE, ZERO, image, grant=grant)
        gap = 2**32 + int.from_bytes(request[32:36], "little")
        self.assertEqual(volume.insist(request).value, image._replace(epoch=7 + gap))

    def test_copied_identity(self):
        """R24: a copied identity gets no empty store to replay an enrollment on"""
        twin = self.prepare(*self.empty_store())
        twin.share_identity(self.daemon)
        for _ in range(2):
            self.assertRegex(twin.refusal(), "anchor.key|no counter")

    def test_race(self):
        """G6: of rivals that arrive together, exactly one wins"""
        volume = self.volume
        for make in (
            volume.advance_request,
            lambda: volume.request(Call.ACQUIRE, volume.value),
        ):
            replies = self.daemon.together([(volume, make()) for _ in range(20)])
            statuses = sorted(reply.status for reply in replies)
            self.assertEqual(statuses, [Status.OK] + 19 * [Status.CONFLICT])
            self.assertEqual({reply.value for reply in replies}, {volume.value})

    def test_fleet(self):
        """G4: 300 commits share a few syncs, and all survive a kill"""
        volumes = self.daemon.fleet(300)
        before = self.daemon.report("health")
        replies = self.daemon.together([(v, v.advance_request()) for v in volumes])
        self.assertEqual({reply.status for reply in replies}, {Status.OK})
        after = self.daemon.report("health")
        if after["store_errors"] == before["store_errors"]:
            self.assertEqual(after["commits"] - before["commits"], 300)
            self.assertLessEqual(after["store_syncs"] - before["store_syncs"], 3)
        self.daemon.kill()
        self.daemon.start()
        listed = {row["uuid"]: row["root"] for row in self.daemon.report("list")}
        volumes.append(self.volume)
        self.assertEqual(listed, {v.name: v.value.digest.hex() for v in volumes})
        self.assertEqual(len(self.daemon.report("log")), len(volumes))

    def test_carry_or_decline(self):
        """a fetch says whether the store carries, and one that does not stays put"""
        volume, before = self.volume, self.volume.value
        self.assertEqual((volume.fetch(), volume.value), (b"", before))
        self.assertEqual(volume.will_carry, self.store_name == "sqlite")
        cargo = parcels(2)
        status = volume.insist(volume.carry_request(cargo)).status
        found = status, volume.fetch(), volume.value.sequence - before.sequence
        declined = Status.UNSUPPORTED, b"", 0
        self.assertEqual(
            found, (Status.OK, cargo, 1) if volume.will_carry else declined
        )
        volume.commit()

    def test_rekey(self):
        """R42: rekey swaps the subkey and fences in one step, which survives a kill"""
        volume, old = self.volume, copy.copy(self.volume)
        self.assertEqual(volume.call(Call.REKEY), (Status.OK, old.value))
        volume.rekey()
        self.daemon.kill()
        self.daemon.start()
        rekeyed = old.value._replace(epoch=old.value.epoch + 1)
        self.assertEqual(volume.read(), (Status.OK, rekeyed))
        old.value = rekeyed
        for request in (
            *map(old.request, (Call.READ, Call.FETCH, Call.REKEY)),
            old.advance_request(),
            old.request(Call.ACQUIRE, rekeyed),
            old.request(Call.REKEY, rekeyed, subkey=os.urandom(32)),
            old.request(Call.ENROLL, ZERO, rekeyed),
            old.request(
                Call.RESTORE,
                rekeyed,
                rekeyed,
                grant=old.grant(Call.RESTORE, rekeyed.epoch),
            ),
        ):
            self.assertEqual(old.insist(request).status, Status.WRONG_KEY)
        volume.commit()
        event = self.daemon.report("log", volume.name)[-1]
        self.assertEqual(
            (event["event"], event["before"]["writer_epoch"], event["writer_epoch"]),
            ("rekey", 1, 2),
        )

    def test_rekey_again(self):
        """R42: a rekey may be repeated, and no recorded request brings a key back"""
        volume, image = Volume(self.daemon), ZERO.successor()
        grant = volume.grant(Call.RESTORE, 0)
        restore = volume.request(Call.RESTORE, ZERO, image, grant=grant)
        volume.insist(restore)
        recorded = [restore, volume.request(Call.ENROLL, ZERO, image)]
        first_key, first = volume.key, volume.rekey()
        latest = volume.commit()
        self.assertEqual(volume.insist(first), (Status.OK, latest))
        volume.rekey()
        for request in (*recorded, first):
            self.assertEqual(volume.insist(request).status, Status.WRONG_KEY)
        # Even if the volume should go back to its first key.
        volume.call(Call.REKEY, volume.value, subkey=first_key)
        volume.key = first_key
        for request in (restore, first):
            self.assertEqual(volume.insist(request).status, Status.CONFLICT)
        self.assertEqual(volume.read().value.epoch, latest.epoch + 2)

    def test_rekey_refused(self):
        """R42: a rekey that is stale, damaged or to the same key changes nothing"""
        volume, stale, subkey = self.volume, self.volume.value, os.urandom(32)
        latest = volume.commit()
        reply = volume.call(Call.REKEY, stale, subkey=subkey)
        self.assertEqual(reply, (Status.CONFLICT, latest))
        reply = volume.call(Call.REKEY, latest, subkey=volume.key)
        self.assertEqual(reply.status, Status.MALFORMED)
        request = volume.request(Call.REKEY, latest, subkey=subkey)
        for offset in range(4, len(request), 13):
            changed = bytearray(request)
            changed[offset] ^= 1
            self.assertGreater(volume.exchange(changed)[8], Status.RETIRED, offset)
        self.assertEqual(volume.read().value, latest)
        stranger = Volume(self.daemon)
        reply = stranger.call(Call.REKEY, subkey=subkey)
        self.assertEqual(reply.status, Status.UNKNOWN)
        volume.as_admin(Call.RETIRE, latest)
        reply = volume.call(Call.REKEY, volume.value, subkey=subkey)
        self.assertEqual(reply.status, Status.RETIRED)

    def test_rekey_race(self):
        """R42: of rekeys and commits that arrive together, exactly one wins"""
        volume, keys = self.volume, [os.urandom(32) for _ in range(6)]
        requests = [volume.request(Call.REKEY, volume.value, subkey=k) for k in keys]
        requests.insert(3, volume.advance_request())
        keys.insert(3, volume.key)
        replies = self.daemon.together([(volume, request) for request in requests])
        (volume.key,) = (k for k, r in zip(keys, replies) if r.status == Status.OK)
        volume.commit()

    def test_limit(self):
        """--max-volumes refuses the next volume, and spares the others"""
        self.daemon.stop()
        self.daemon.options += ["--max-volumes", 3]
        self.daemon.start()
        volumes = [Volume(self.daemon) for _ in range(4)]
        first = self.volume.value
        pairs = [(v, v.request(Call.ENROLL, ZERO, first)) for v in volumes]
        statuses = sorted(reply.status for reply in self.daemon.together(pairs))
        self.assertEqual(statuses, 2 * [Status.OK] + 2 * [Status.FULL])
        self.volume.commit()

    def test_audit(self):
        """the audit log has each enroll, acquire, restore and retire, and no more"""
        volume, first = self.volume, self.volume.value
        volume.acquire()
        replaced = volume.commit()
        volume.call(Call.ACQUIRE, first)
        volume.as_admin(Call.RESTORE, replaced, first)
        volume.as_admin(Call.RETIRE, volume.value)
        enrolled(self.daemon)
        self.daemon.kill()
        self.daemon.start()
        events = self.daemon.report("log", volume.name)
        self.assertEqual(
            [(event["event"], event["writer_epoch"]) for event in events],
            [("enroll", 1), ("acquire", 2), ("restore", 3), ("retire", 4)],
        )
        self.assertIsNone(events[0]["before"])
        self.assertEqual(events[2]["before"]["root"], replaced.digest.hex())
        self.assertEqual(events[2]["root"], first.digest.hex())
        self.assertIn(f"pid={os.getpid()}", events[2]["peer"])


class Sqlite(Conformance, harness.Sqlite, harness.Case):
    pass


class Tpm2(Conformance, harness.Tpm2, harness.Case):
    pass


class Etcd(Conformance, harness.Etcd, harness.Case):
    pass
