# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's Redis in Gramine's enclave."""

import contextlib
import subprocess
import time
import unittest

KEYS = [f"key:{i}" for i in range(1000)]
VALUES = [f"{i * i:0100}" for i in range(1000)]


def ask(*words):
    command = ["redis-cli", *words]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=120, check=False
    ).stdout


class Redis(unittest.TestCase):
    def await_answer(self, server, answer, *words):
        deadline = time.monotonic() + 180
        while answer not in ask(*words):
            self.assertIsNone(server.poll(), "Redis has ended")
            self.assertLess(time.monotonic(), deadline, f"no {answer}")
            time.sleep(1)

    @contextlib.contextmanager
    def server(self):
        command = ["gramine-sgx", "redis-server", "--dir", "/run/data", "--save", ""]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as server:
            try:
                self.await_answer(server, "PONG", "ping")
                yield server
                ask("shutdown", "nosave")
                self.assertEqual(server.wait(60), 0)
            finally:
                server.kill()
                print(server.stdout.read())

    def test_a_forked_save_outlives_the_enclave(self):
        pairs = [word for pair in zip(KEYS, VALUES, strict=True) for word in pair]
        with self.server() as server:
            self.assertEqual(ask("mset", *pairs), "OK\n")
            self.assertIn("started", ask("bgsave"))
            self.await_answer(server, "rdb_bgsave_in_progress:0", "info", "persistence")
        with self.server():
            self.assertEqual(ask("mget", *KEYS).split(), VALUES)
