# SPDX-License-Identifier: GPL-2.0-or-later
"""Promise 1: machines are upgraded one at a time, in any order."""

import json
import shutil
import unittest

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


class Mixed(Site):
    def live_and_retire(self, tools):
        volume = self.blank()
        volume.format(tools)
        stale = shutil.copy(volume.path, self.folder / "stale")
        volume.fill(tools)
        volume.check(tools)
        sealedctl(tools, "verify", stale, *volume.options, code=6)
        shown = json.loads(self.anchorctl(tools, "--json", "show", volume.uuid))
        self.assertEqual(shown["state"], "active")

        copy = self.blank("copy")
        copy.key, copy.plain = volume.key, volume.plain
        volume.ctl(tools, "clone", copy.path, "-q", "--new-uuid", copy.uuid)
        copy.check(tools)

        volume.ctl(tools, "restore", "-q", "--accept-unanchored", *self.admin)
        volume.check(tools)

        grant = self.folder / "grant"
        grant.write_bytes(self.anchorctl(tools, "grant", "retire", volume.uuid))
        pin = ("--anchor-pubkey", self.anchor.state / "anchor.pub")
        sealedctl(
            tools, "retire", "-q", *volume.options[:4], *pin, "--admin-key", grant
        )
        volume.ctl(tools, "verify", code=10)

    def test_old_tools(self):
        """the release's tools see a volume through its life at today's anchor"""
        self.serve(TODAY)
        self.live_and_retire(RELEASE)

    def test_old_anchor(self):
        """today's tools see a volume through its life at the release's anchor"""
        self.serve(RELEASE)
        self.live_and_retire(TODAY)

    def test_turns(self):
        """the release still reads and writes its volume after today's tools have"""
        self.serve(TODAY)
        volume = self.blank()
        volume.format(RELEASE)
        volume.fill(TODAY)
        volume.ctl(TODAY, "repair")
        volume.check(RELEASE)
        volume.commit_and_crash(7)
        volume.check(TODAY)

    def test_compat(self):
        """the release reads and writes what today's tools make with --compat"""
        self.serve(TODAY)
        volume = self.filled(TODAY, "disk", "--compat", PROMISED)
        volume.commit_and_crash(7)
        volume.check(RELEASE)

    def test_defrag(self):
        """the release reads and writes a volume that it aged and today's defragged"""
        self.serve(TODAY)
        volume = self.filled(TODAY, "disk", "--compat", PROMISED)
        target = volume.path, volume.key, self.anchor.address
        blocks = [number * 37 % 512 for number in range(300)]
        writes = (f"write:{block}:1:{block % 251}" for block in blocks)
        run(EDITOR, *target, *writes, "commit")
        for block in blocks:
            data = bytes([block % 251]) * BLOCK
            volume.plain[block * BLOCK : (block + 1) * BLOCK] = data

        moved = run(TODAY / "build/tests/cli/edit-image", *target, "defrag")
        self.assertGreater(int(moved), len(blocks) // 2)
        volume.check(RELEASE)
        volume.commit_and_crash(7)
        volume.check(TODAY)

    @unittest.skipIf(PROMISED == "0.3", "it has all of today's features")
    def test_features(self):
        """the release refuses a volume with today's features as unsupported"""
        self.serve(TODAY)
        new, upgraded = self.filled(TODAY, "new"), self.filled(RELEASE, "old")
        upgraded.ctl(TODAY, "upgrade")
        for volume in new, upgraded:
            volume.ctl(RELEASE, "verify", code=11)
