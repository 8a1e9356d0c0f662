# SPDX-License-Identifier: GPL-2.0-or-later
"""The release and today's code, and a site on which they take turns."""

import os
import subprocess
import tempfile
import unittest
import uuid
from contextlib import ExitStack
from pathlib import Path

from tests.lib.anchor import Anchord, start_store

TODAY = Path(__file__).resolve().parents[2]
PROMISED = os.environ.get("PROMISED", "0.1")
RELEASE = TODAY / "build" / f"released-{PROMISED}"
EDITOR = RELEASE / "build" / os.environ.get("RELEASED_EDITOR", "tests/cli/scribe")
BLOCK = 4096


def run(*command, code=0, **options):
    """Returns its output, if it exits with `code`."""
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, check=False, **options)
    assert done.returncode == code, (
        f"exit {done.returncode}, not {code}: {' '.join(words)}\n"
        + done.stderr.decode(errors="replace")
    )
    return done.stdout


def sealedctl(build, *words, **options):
    return run(build / "build/bin/sealedctl", *words, **options)


class Volume:
    """An image, with a model of what it must hold."""

    def __init__(self, anchor, path):
        self.anchor, self.path = anchor, path
        self.uuid = str(uuid.uuid4())
        self.key = path.with_suffix(".key")
        self.key.write_bytes(os.urandom(32))
        self.plain = bytearray()
        with open(path, "wb") as image:
            image.truncate(32 << 20)

    @property
    def options(self):
        anchor = self.anchor.address
        return "--uuid", self.uuid, "--anchor", anchor, "--key-file", self.key

    def ctl(self, build, command, *words, **options):
        return sealedctl(build, command, self.path, *words, *self.options, **options)

    def format(self, build, *words, **options):
        pin = ("--anchor-pubkey", self.anchor.state / "anchor.pub")
        return self.ctl(build, "format", "-q", *pin, *words, **options)

    def fill(self, build, *words):
        """With data, a hole and a ragged end."""
        self.plain = bytearray(os.urandom(300_000) + bytes(700_000))
        self.plain += os.urandom(1_234_567)
        words = ("import", "-", self.path, *self.options, *words)
        return sealedctl(build, *words, input=self.plain)

    def commit_and_crash(self, byte):
        """The release's engine commits twice, writes more, and never closes."""
        run(
            *(EDITOR, self.path, self.key),
            *(self.anchor.address, f"write:3:40:{byte}", "commit", "discard:30:20"),
            *("commit", f"write:0:400:{byte + 1}"),
        )
        self.plain[3 * BLOCK : 30 * BLOCK] = bytes([byte]) * 27 * BLOCK
        self.plain[30 * BLOCK : 50 * BLOCK] = bytes(20 * BLOCK)

    def is_in(self, image):
        assert len(image) >= len(self.plain), "the volume has shrunk"
        assert image == self.plain.ljust(len(image), b"\0"), "the contents differ"

    def check(self, build):
        self.ctl(build, "verify")
        self.is_in(self.ctl(build, "export", "-"))

    def evidence(self, build):
        words = ("restore", "--accept-unanchored", "--dry-run")
        return self.ctl(build, *words).decode().strip()


class Site(unittest.TestCase):
    store = "sqlite"

    def setUp(self):
        self.stack = self.enterContext(ExitStack())
        scratch = tempfile.TemporaryDirectory(prefix="promises-")
        self.folder = Path(self.stack.enter_context(scratch))
        options = start_store(self.stack, self.folder, self.store)
        self.anchor = Anchord(self.stack, self.folder / "anchor", *options)
        self.admin = ("--admin-key", self.anchor.state / "admin.key")

    def serve(self, build):
        """Kills the anchor, and starts that build's on what it left."""
        self.anchor.kill()
        self.anchor.program = build / "build/bin/sealed-anchord"
        self.anchor.start()

    def anchorctl(self, build, *words, **options):
        program = build / "build/bin/sealed-anchorctl"
        return run(program, "--state", self.anchor.state, *words, **options)

    def blank(self, name="disk"):
        return Volume(self.anchor, self.folder / name)

    def filled(self, build, name="disk", *words):
        volume = self.blank(name)
        volume.format(build, *words)
        volume.fill(build)
        return volume
