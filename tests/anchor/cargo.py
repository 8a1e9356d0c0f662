# SPDX-License-Identifier: GPL-2.0-or-later
"""Commits that the SQLite store carries."""

import contextlib
import copy
import os
import socket

import harness
from client import (
    PARCEL,
    SIZE,
    Call,
    Status,
    connect,
    enrolled,
    is_closed,
    mac,
    parcels,
    receive_reply,
)
from tests.lib.anchor import free_ports, wait_for

MAX_HELD = 8192


class Case(harness.Case):
    def setUp(self):
        super().setUp()
        self.daemon = self.start_watched()
        self.volume = enrolled(self.daemon)

    def restart(self, *options):
        self.daemon.kill()
        self.daemon.options += options
        self.daemon.start()


class Calls(Case):
    def test_kept(self):
        """R38: cargo is durable, and stays for just as long as its commit"""
        volume, daemon = self.volume, self.daemon
        volume.carry(32)
        cargo = volume.carry(2)
        self.assertEqual(daemon.metric("carried_parcels_total"), 34)
        self.assertEqual(daemon.report("health")["carried_commits"], 2)
        for step in (volume.acquire, volume.rekey, self.restart):
            step()
            self.assertEqual(volume.fetch(), cargo)
        self.assertEqual(daemon.report("show", volume.name)["parcels"], 2)
        for step in (
            volume.commit,
            lambda: volume.as_admin(Call.RESTORE, volume.value, volume.value),
            lambda: volume.as_admin(Call.RETIRE, volume.value),
        ):
            volume.carry(1)
            step()
            self.assertEqual(daemon.query("SELECT uuid FROM cargo"), [])
        self.assertEqual(volume.call(Call.FETCH).status, Status.RETIRED)

    def test_repeat(self):
        """R38: neither a repeat nor a loser changes the cargo"""
        volume, before, cargo = self.volume, self.volume.value, parcels(2)
        after = before.successor()
        for call, sent in (
            (Call.CARRY, cargo),
            (Call.CARRY, parcels(1)),
            (Call.ADVANCE, b""),
        ):
            reply = volume.call(call, before, after, cargo=sent)
            self.assertEqual((reply, volume.fetch()), ((Status.OK, after), cargo))
        reply = volume.call(Call.CARRY, before, before.successor(), cargo=parcels(1))
        self.assertEqual((reply, volume.fetch()), ((Status.CONFLICT, after), cargo))

    def test_other_parcels(self):
        """R38: a carry with any parcels but its own moves nothing"""
        volume, held = self.volume, self.volume.carry(1)
        before, cargo = volume.value, parcels(2)
        request = volume.carry_request(cargo)[-SIZE:]
        one, two = cargo[:PARCEL], cargo[PARCEL:]
        flipped = (
            cargo[:at] + bytes([cargo[at] ^ 1]) + cargo[at + 1 :]
            for at in (4, 8, 16, len(cargo) - 1)
        )
        for sent in (b"", one, two + one, cargo + one, *flipped):
            self.assertEqual(volume.send(sent + request).status, Status.MALFORMED)
        for count in (0, 33):
            body = request[:160] + bytes([count]) + request[161:480]
            reply = volume.send(body + mac(volume.key, body))
            self.assertEqual(reply.status, Status.MALFORMED)
        stranger = copy.copy(volume)
        stranger.key = os.urandom(32)
        for sent in (stranger.carry_request(cargo), stranger.request(Call.FETCH)):
            self.assertEqual(stranger.send(sent).status, Status.WRONG_KEY)
        self.assertEqual((volume.fetch(), volume.value), (held, before))
        # Before any other call they are ignored.
        volume.insist(cargo + volume.advance_request())
        self.assertEqual(volume.fetch(), b"")

    def test_one_batch(self):
        """R38: calls that arrive together each see the cargo of their own register"""
        volume, reader = self.volume, copy.copy(self.volume)
        cargoes = {volume.value.sequence: b""}
        for turn in range(6):
            cargo = cargoes[volume.value.sequence + 1] = parcels(turn % 3 + 1)
            pairs = [
                (reader, reader.request(Call.FETCH)),
                (volume, volume.carry_request(cargo)),
            ]
            self.daemon.together(pairs[::-1] if turn % 2 else pairs, seated=True)
            self.assertEqual(reader.cargo, cargoes[reader.value.sequence])

    def test_fleet(self):
        """R38: carries share a few syncs, even past the memory that they may take"""
        volumes = self.daemon.fleet(280)
        cargo = parcels(32)
        before = self.daemon.report("health")["store_syncs"]
        pairs = [(v, v.carry_request(cargo)) for v in volumes]
        replies = self.daemon.together(pairs, seated=True)
        self.assertEqual({reply.status for reply in replies}, {Status.OK})
        self.assertLessEqual(self.daemon.report("health")["store_syncs"] - before, 5)
        self.restart()
        self.daemon.together([(v, v.request(Call.FETCH)) for v in volumes])
        self.assertEqual({volume.cargo for volume in volumes}, {cargo})
        self.daemon.await_metric("held_parcels", 0)

    def test_storage(self):
        """a volume's cargo takes no more room as it is replaced"""
        for count in 10 * (32, 1, 31, 2):
            self.volume.carry(count)
        self.daemon.stop()
        self.assertLess((self.daemon.state / "anchor.db").stat().st_size, 320_000)

    def test_no_carry(self):
        """--no-carry takes no more, and still gives back what it has"""
        volume, cargo = self.volume, self.volume.carry(2)
        self.restart("--no-carry")
        reply = volume.send(volume.carry_request(parcels(1)))
        self.assertEqual(reply.status, Status.UNSUPPORTED)
        self.assertEqual((volume.fetch(), volume.will_carry), (cargo, False))
        volume.commit()
        self.assertEqual(self.daemon.query("SELECT uuid FROM cargo"), [])


class Connections(Case):
    def test_stream(self):
        """parcels may come in any pieces, and a slow reader gets all of its own"""
        (port,) = free_ports(1)
        self.restart("--listen", f"tcp:127.0.0.1:{port}")
        volume, cargo = self.volume, parcels(32)
        carry, fetch = volume.carry_request(cargo), volume.request(Call.FETCH)
        with connect(("127.0.0.1", port)) as link:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for at in range(0, len(carry), 1371):
                link.sendall(carry[at : at + 1371])
            self.assertEqual(volume.check(carry, receive_reply(link)).status, Status.OK)
        with connect(self.daemon.path) as link:
            # More than the socket takes.
            link.sendall(2 * fetch)
            self.daemon.await_metric("held_parcels", 32)
            other = enrolled(self.daemon)
            other.commit()
            for _ in range(2):
                volume.check(fetch, receive_reply(link))
                self.assertEqual(volume.cargo, cargo)
            link.sendall(fetch)
            self.assertEqual(receive_reply(link)[SIZE:], cargo)

    def test_bad(self):
        """too many parcels, parcels with no request, and parcels unread are dropped"""
        self.restart("--idle-timeout", 1)
        volume, daemon = self.volume, self.daemon
        volume.carry(32)
        with contextlib.ExitStack() as stack:
            for data in (parcels(33), parcels(1), 2 * volume.request(Call.FETCH)):
                stack.enter_context(connect(daemon.path)).sendall(data)
            for words in ("more parcels", "stalled in the middle", "does not read"):
                daemon.await_log(words)
            daemon.await_metric("held_parcels", 0)

    def test_strangers(self):
        """R31: strangers' parcels are bounded, and make way for a volume's"""
        daemon, volume, junk = self.daemon, self.volume, parcels(32)
        link = self.enterContext(connect(daemon.path))
        link.sendall(volume.request(Call.READ))
        receive_reply(link)
        carry = volume.carry_request(junk)
        link.sendall(carry[:-SIZE])
        daemon.await_metric("held_parcels", 32)
        strangers = []
        for _ in range(MAX_HELD // 32 + 20):
            strangers.append(self.enterContext(connect(daemon.path)))
            with contextlib.suppress(ConnectionError):
                strangers[-1].sendall(junk)
        closed = 'closed_connections_total{cause="over-memory"}'
        wait_for(lambda: daemon.metric(closed) >= 21, "strangers to make way")
        self.assertLessEqual(daemon.metric("held_parcels"), MAX_HELD)
        self.assertTrue(is_closed(strangers[0]))
        link.sendall(carry[-SIZE:])
        self.assertEqual(volume.check(carry, receive_reply(link)).status, Status.OK)
        # On new connections too.
        self.assertEqual(volume.carry(32), volume.fetch())


class Faults(Case):
    def test_bad_disk(self):
        """G4: register and cargo move together or not at all"""
        volume = self.volume
        for fault in ("full", "sync"):
            held, cargo = volume.carry(3), parcels(2)
            before, request = volume.value, volume.carry_request(cargo)
            self.daemon.set_fault(fault)
            self.assertEqual(volume.send(request).status, Status.UNAVAILABLE)
            self.assertEqual((volume.fetch(), volume.value), (held, before))
            self.daemon.set_fault("")
            self.restart()
            self.assertEqual(volume.fetch(), held if volume.value == before else cargo)
            volume.insist(request)
            self.assertEqual(volume.fetch(), cargo)

    def test_damaged_row(self):
        """damaged cargo is found unasked, counts as none, and stops nothing"""
        volume, daemon = self.volume, self.daemon
        cargo = volume.carry(2)
        for damaged in (cargo[:-1] + bytes([cargo[-1] ^ 1]), cargo[:99], 17 * cargo):
            daemon.query("UPDATE cargo SET parcels = ?", damaged)
            daemon.await_log(f"blocks of {volume.id.hex()} are damaged")
            self.assertEqual(volume.fetch(), b"")
        self.assertEqual(volume.carry(1), volume.fetch())
        self.assertGreater(daemon.metric("damaged_cargo_total"), 3)

    def test_damaged_page(self):
        """a damaged page of cargo stops carrying but no volume, until a salvage"""
        daemon, volume, other = self.daemon, self.volume, enrolled(self.daemon)
        volume.carry(4)
        cargo = other.carry(4)
        daemon.spoil_page("cargo", "overflow")
        daemon.start()
        volume.insist(volume.carry_request(parcels(1)))
        volume.commit()
        self.assertEqual((volume.fetch(), volume.will_carry), (b"", False))
        self.assertIn("salvage", daemon.report("health")["state_reason"])
        self.assertEqual(other.fetch(), cargo)
        daemon.stop()
        self.assertEqual(daemon.ctl("salvage").returncode, 0)
        daemon.start()
        self.assertEqual(other.fetch(), cargo)
        self.assertEqual(volume.carry(1), volume.fetch())

    def test_backup(self):
        """a backup has the cargo"""
        cargo, other = self.volume.carry(2), self.prepare()
        self.daemon.ctl("backup", other.state)
        other.ctl("accept-older")
        other.start()
        self.volume.daemon = other
        self.assertEqual(self.volume.fetch(), cargo)

    def test_second_version(self):
        """a store from before cargo can be salvaged, and then opens and carries"""
        daemon, volume = self.daemon, self.volume
        latest = volume.commit()
        daemon.stop()
        daemon.query("DROP TABLE cargo")
        daemon.query("PRAGMA user_version = 2")
        self.assertEqual(daemon.ctl("salvage").returncode, 0)
        daemon.start()
        self.assertEqual((volume.fetch(), volume.value), (b"", latest))
        self.assertEqual(volume.carry(1), volume.fetch())
