# SPDX-License-Identifier: GPL-2.0-or-later
"""Clients without a volume's key, beside volumes."""

import copy
import os

import harness
from client import Call, Status, Volume, connect, enrolled, is_closed, receive


def call_over(link, volume, request):
    link.sendall(request)
    return volume.check(request, receive(link))


class Strangers(harness.Case):
    def check_limit(self, talk):
        daemon = self.start("--max-connections", 5)
        bystander, *volumes = (enrolled(daemon) for _ in range(5))
        recorded, strangers, working = bystander.request(Call.READ), [], []
        for volume in volumes:
            for _ in range(6):
                strangers.append(self.enterContext(connect(daemon.path)))
                if volume is not volumes[-1]:
                    talk(strangers[-1], bystander, recorded)
            working.append(self.enterContext(connect(daemon.path)))
            for link, owner in zip(working, volumes):
                reply = call_over(link, owner, owner.advance_request())
                self.assertEqual(reply.status, Status.OK)
        self.assertTrue(is_closed(strangers[0]))
        daemon.await_log("too many connections")

    def test_silent(self):
        """R31: silent connections lock no volume out, and none loses its own"""
        self.check_limit(lambda link, volume, recorded: None)

    def test_asking(self):
        """R31: nor do those that ask"""
        self.check_limit(lambda link, v, _: call_over(link, v, v.request(Call.ASK)))

    def test_wrong_key(self):
        """R31: nor those that name a volume without its key"""
        daemon = self.start_watched()
        forger = enrolled(daemon)
        forger.key = os.urandom(32)
        before = daemon.metric("stranger_requests_total")
        self.assertEqual(forger.read().status, Status.WRONG_KEY)
        self.assertEqual(daemon.metric("stranger_requests_total"), before + 1)

    def test_former_key(self):
        """R31: nor one whose key the volume has given up"""
        daemon = self.start_watched()
        volume = enrolled(daemon)
        thief, link = copy.copy(volume), self.enterContext(connect(daemon.path))
        call_over(link, thief, thief.request(Call.READ))
        volume.rekey()
        before = daemon.metric("stranger_requests_total")
        call_over(link, thief, thief.request(Call.READ))
        volume.commit()
        daemon.await_metric("stranger_requests_total", before + 1)

    def test_replaying(self):
        """R31: nor those that repeat a volume's recorded request"""
        self.check_limit(call_over)
        daemon = self.start_watched()
        volume = enrolled(daemon)
        daemon.together(50 * [(volume, volume.request(Call.READ))])
        self.assertGreater(daemon.metric("stranger_requests_total"), 45)

    def test_full_of_volumes(self):
        """past the limit, a new connection costs no volume its own"""
        daemon = self.start("--max-connections", 3)
        volumes = [enrolled(daemon) for _ in range(3)]
        links = [self.enterContext(connect(daemon.path)) for _ in volumes]
        for _ in range(2):
            for link, volume in zip(links, volumes):
                call_over(link, volume, volume.advance_request())
            self.assertTrue(is_closed(self.enterContext(connect(daemon.path))))

    def test_order(self):
        """R31: a commit overtakes the asks that came before it, after a restart too"""
        daemon = self.start()
        volume = enrolled(daemon)
        daemon.kill()
        daemon.start()
        before, watcher = volume.value, copy.copy(volume)
        asks = [(watcher, watcher.request(Call.ASK)) for _ in range(300)]
        replies = daemon.together([*asks, (volume, volume.advance_request())])
        self.assertEqual({reply.status for reply in replies}, {Status.OK})
        self.assertLess([reply.value for reply in replies].count(before), 150)

    def test_many_new(self):
        """volumes that enroll together still share their syncs"""
        daemon = self.start()
        daemon.fleet(300)
        self.assertLess(daemon.report("health")["store_syncs"], 20)
        self.assertEqual(Volume(daemon).read().status, Status.UNKNOWN)
