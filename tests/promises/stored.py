# SPDX-License-Identifier: GPL-2.0-or-later
"""Promise 2: what the release stored opens whole under today's code."""

import json
import shutil
import unittest

from tests.lib.layout import Sealed
from tests.promises.builds import (
    BLOCK,
    EDITOR,
    PROMISED,
    RELEASE,
    TODAY,
    Site,
    run,
    sealedctl,
)


class Volumes(Site):
    def setUp(self):
        super().setUp()
        self.serve(RELEASE)

    def test_crashed(self):
        """a crashed volume of each kind opens at its last commit"""
        kinds = (), ("--spare", "100%"), ("--spare", "4M", "--on-spare-full", "commit")
        volumes = [self.filled(RELEASE, f"v{i}", *kind) for i, kind in enumerate(kinds)]
        for volume in volumes:
            volume.commit_and_crash(7)
        self.serve(TODAY)
        for volume in volumes:
            volume.check(TODAY)
            was, now = (
                json.loads(volume.ctl(build, "dump", "--json"))
                for build in (RELEASE, TODAY)
            )
            self.assertEqual({key: now.get(key) for key in was}, was)

    def test_upgrade(self):
        """a crashed volume is upgraded, and holds the same"""
        volume = self.filled(RELEASE)
        volume.commit_and_crash(7)
        self.serve(TODAY)
        self.assertIn(b"twins", volume.ctl(TODAY, "upgrade"))
        volume.check(TODAY)

    @unittest.skipIf(PROMISED != "0.1", "later releases heal it themselves")
    def test_stuck(self):
        """a volume that the release left read-only, by a bad leaf, heals"""
        volume = self.filled(RELEASE)
        target = volume.path, volume.key, self.anchor.address
        release = EDITOR, *target
        today = TODAY / "build/tests/cli/edit-image", *target
        # More commits than the ring holds, so the tree has to take them.
        churn = ["write:1000:1:0", "commit"] * 150
        run(*release, *churn)
        image = bytearray(volume.path.read_bytes())
        parts = Sealed(bytes(image), volume.key.read_bytes()).parts()
        image[next(at for part, at in parts if part == "leaf") * BLOCK] ^= 1
        volume.path.write_bytes(image)
        run(*release, "write:0:1:9", "commit")
        run(*release, *churn, code=1)

        run(*today, *churn)
        found = volume.ctl(TODAY, "verify", code=7)
        self.assertIn(b"bad_range: 4096+520192", found)
        run(*today, "write:1:127:9", "commit", "scrub", "commit")
        volume.plain[: 128 * BLOCK] = bytes([9]) * 128 * BLOCK
        for build in TODAY, RELEASE:
            volume.check(build)

    def test_never_written(self):
        """a volume that was only formatted is still new"""
        volume = self.blank()
        volume.format(RELEASE)
        self.serve(TODAY)
        volume.fill(TODAY)
        volume.check(TODAY)

    def test_key_slots(self):
        """key files and passphrases open their slots, also after a repair"""
        volume = self.filled(RELEASE)
        first, phrase = volume.key, self.folder / "phrase"
        phrase.write_text("a short passphrase")
        volume.ctl(RELEASE, "add-key", "--new-keyfile", phrase, "--pbkdf-memory", "8M")
        volume.ctl(TODAY, "repair")
        for volume.key in (first, phrase):
            volume.check(TODAY)

    def test_backup(self):
        """a backup is read, and restored, with the release's evidence and grant"""
        volume, backup = self.filled(RELEASE), self.folder / "backup"
        expect, plain = ("--expect", volume.evidence(RELEASE)), volume.plain.copy()
        shutil.copy(volume.path, backup)
        volume.commit_and_crash(7)
        grant = self.folder / "grant"
        grant.write_bytes(self.anchorctl(RELEASE, "grant", "restore", volume.uuid))
        self.serve(TODAY)
        volume.path, volume.plain = backup, plain
        volume.ctl(TODAY, "verify", code=6)
        volume.is_in(sealedctl(TODAY, "export", backup, "-", "-d", volume.key, *expect))
        volume.ctl(TODAY, "restore", "-q", "--admin-key", grant, *expect)
        volume.check(TODAY)


class Sqlite(Site):
    def reports(self, build):
        volumes = json.loads(self.anchorctl(build, "--json", "list"))
        log = json.loads(self.anchorctl(build, "--json", "log"))
        return sorted(volumes, key=lambda volume: volume["uuid"]) + log

    def test_store(self):
        """a killed anchor's store keeps its keys, volumes, retirements and log"""
        self.serve(RELEASE)
        live, retired = self.filled(RELEASE, "live"), self.filled(RELEASE, "retired")
        stale = shutil.copy(live.path, self.folder / "stale")
        live.commit_and_crash(7)
        sealedctl(RELEASE, "retire", "-q", *retired.options[:4], *self.admin)
        before = self.reports(RELEASE)

        self.serve(TODAY)
        for was, now in zip(before, self.reports(TODAY), strict=True):
            self.assertEqual({key: now.get(key) for key in was}, was)
        live.check(TODAY)
        sealedctl(TODAY, "verify", stale, *live.options, code=6)
        retired.ctl(TODAY, "verify", code=10)
        retired.format(TODAY, "--force", code=10)

        # A migration must also leave a store that takes commits and reopens.
        live.commit_and_crash(9)
        self.serve(TODAY)
        live.check(TODAY)
        sealedctl(TODAY, "retire", "-q", *live.options[:4], *self.admin)


class Tpm2(Sqlite):
    store = "tpm2"


class Etcd(Sqlite):
    store = "etcd"
