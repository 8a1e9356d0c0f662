# SPDX-License-Identifier: GPL-2.0-or-later
"""What the test cases share."""

import http.client
import os
import re
import signal
import sqlite3
import tempfile
import time
import unittest
from contextlib import ExitStack, closing
from pathlib import Path

from client import (
    ZERO,
    Call,
    Status,
    Volume,
    connect,
    new_key,
    public_pem,
    receive_reply,
)
from tests.lib import anchor as servers

ROUNDS = int(os.environ.get("ANCHOR_ROUNDS", "1"))


class Anchord(servers.Anchord):
    """Built with sanitizers, and with faults.c between it and its disk."""

    program = servers.BIN.parent / "tests" / "anchor" / "sealed-anchord"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.environment["ANCHOR_FAULT_FILE"] = str(self.folder / "fault")

    def set_fault(self, name):
        (self.folder / "fault").write_text(name)

    def get(self, path):
        """The status and text that --metrics gives."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as web:
            web.request("GET", path)
            answer = web.getresponse()
            return answer.status, answer.read().decode()

    def metric(self, name):
        pattern = f"^sealed_anchor_{re.escape(name)} (.*)"
        return int(re.search(pattern, self.get("/metrics")[1], re.MULTILINE)[1])

    def await_metric(self, name, value):
        servers.wait_for(lambda: self.metric(name) == value, f"{name} {value}")

    def reload(self):
        """Returns what it logs."""
        start = len(self.log)
        self.send(signal.SIGHUP)
        servers.wait_for(
            lambda: "reloaded" in self.log[start:] or not self.running, "a reload"
        )
        assert self.running, self.log
        return self.log[start:]

    def rotate_admin(self):
        """Returns the new key."""
        key, path = new_key(), self.folder / "new.pub"
        path.write_bytes(public_pem(key))
        servers.wait_for(
            lambda: not self.ctl("rotate-admin", path).returncode, "the store"
        )
        return key

    def together(self, pairs, *, seated=False):
        """Has every (volume, request) waiting when the daemon next looks. If `seated`,
        each volume's first connection has its seat."""
        with ExitStack() as stack:
            links = [stack.enter_context(connect(self.path)) for _ in pairs]
            for link, (volume, _) in [*zip(links, pairs)][::-1] if seated else ():
                link.sendall(volume.request(Call.READ))
                receive_reply(link)
            # Connections are accepted in order, so these are in by its answer.
            Volume(self).call(Call.READ)
            self.send(signal.SIGSTOP)
            os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
            for link, (_, request) in zip(links, pairs):
                link.sendall(request)
            # So that a stranger's turn is due, and it joins the first batch.
            time.sleep(0.003)
            self.send(signal.SIGCONT)
            replies = [receive_reply(link) for link in links]
        checked = [v.check(q, reply) for (v, q), reply in zip(pairs, replies)]
        return [
            volume.insist(request) if reply.status == Status.UNAVAILABLE else reply
            for (volume, request), reply in zip(pairs, checked)
        ]

    def query(self, text, *values):
        with closing(sqlite3.connect(self.state / "anchor.db")) as db, db:
            return db.execute(text, values).fetchall()

    def spoil_page(self, table, kind="leaf"):
        """Stops the daemon, and zeroes the second such page."""
        self.stop()
        pages = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = ?"
        number = self.query(pages, table, kind)[1][0]
        with open(self.state / "anchor.db", "r+b") as file:
            file.seek(4096 * (number - 1))
            file.write(bytes(4096))

    def fleet(self, size):
        volumes = [Volume(self) for _ in range(size)]
        first = ZERO._replace(epoch=1).successor()
        pairs = [(v, v.request(Call.ENROLL, ZERO, first)) for v in volumes]
        assert set(self.together(pairs)) == {(Status.OK, first)}
        return volumes


def scratch(stack):
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="anchor-")))


class Case(unittest.TestCase):
    def setUp(self):
        self.stack = self.enterContext(ExitStack())
        self.folder = scratch(self.stack)
        self.daemons = []

    def prepare(self, *options):
        folder = self.folder / f"daemon{len(self.daemons)}"
        self.daemons.append(Anchord(self.stack, folder, *options))
        return self.daemons[-1]

    def start_watched(self, *options):
        (port,) = servers.free_ports(1)
        address = f"tcp:127.0.0.1:{port}"
        daemon = self.start("--metrics", address, "--check-interval", 1, *options)
        daemon.port = port
        return daemon

    def start(self, *options, like=None):
        daemon = self.prepare(*options)
        if like:
            daemon.share_identity(like)
        daemon.start()
        return daemon


class Sqlite:
    """These three give a Case its `store`: the daemon's options."""

    store_name = "sqlite"
    store = ()

    def empty_store(self):
        return ()


class Tpm2:
    store_name = "tpm2"

    def setUp(self):
        super().setUp()
        self.tpm = servers.Swtpm(self.stack, self.folder / "tpm")
        self.store = self.tpm.options

    def empty_store(self):
        return servers.Swtpm(self.stack, self.folder / "other").options


class Etcd:
    """One cluster for the class, and a prefix for each test."""

    store_name = "etcd"

    @classmethod
    def setUpClass(cls):
        stack = cls.enterClassContext(ExitStack())
        cls.etcd = servers.Etcd(stack, scratch(stack) / "etcd")

    def setUp(self):
        super().setUp()
        self.prefix = f"/{self.folder.name}/"
        self.store = self.store_from(0)

    def store_from(self, member):
        return [*self.etcd.options_from(member), "--etcd-prefix", self.prefix]

    def empty_store(self):
        return [*self.etcd.options, "--etcd-prefix", f"/empty{self.prefix}"]
