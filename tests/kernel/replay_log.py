#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""replay_log.py VM_DIR ANCHOR_SOCKET FILES: the playback for log-writes.sh."""

import hashlib
import socket
import struct
import subprocess
import sys
from collections import deque
from pathlib import Path

# dm-log-writes
MAGIC = 0x6A736677736872
FLUSH, DISCARD, MARK = 1, 4, 8
ENTRY = struct.Struct("<4Q")

# struct sealed_anchor_message
MESSAGE_BYTES = 512
CALL = 7
NEXT_DIGEST = slice(128, 160)
ACQUIRE, ADVANCE, CARRY = 2, 3, 8
# struct sealed_parcel
PARCEL_MAGIC, PARCEL_BYTES = b"SLDP", 4112

BLOCK_BYTES = 4096


def entries(log):
    """Yields (flags, offset, data), with zeros for a discard."""
    magic, _, count, sector = struct.unpack("<3QI", log.read(28))
    assert magic == MAGIC
    log.seek(sector)
    for _ in range(count):
        head = log.read(sector)
        start, sectors, flags, length = ENTRY.unpack_from(head)
        if flags & MARK:
            data = head[ENTRY.size :][:length]
        elif flags & DISCARD:
            data = bytes(sectors * sector)
        else:
            data = log.read(sectors * sector)
        yield flags, start * sector, data


def changes(stream):
    """Yields (request, its parcels) for those that change the register."""
    start = at = 0
    while at < len(stream):
        if stream.startswith(PARCEL_MAGIC, at):
            at += PARCEL_BYTES
            continue
        request = stream[at : at + MESSAGE_BYTES]
        if request[CALL] in (ACQUIRE, ADVANCE, CARRY):
            yield request, stream[start:at]
        start = at = at + MESSAGE_BYTES


class Playback:
    def __init__(self, folder, anchor):
        self.folder = folder
        self.anchor = anchor
        self.requests = deque(changes((folder / "requests").read_bytes()))
        self.unflushed = []
        self.carried = 0
        self.digests = set()
        self.synced = 0
        self.checks = 0

    def write(self, offset, data):
        self.unflushed.append((offset, data))
        for at in range(0, len(data), BLOCK_BYTES):
            self.digests.add(hashlib.sha256(data[at : at + BLOCK_BYTES]).digest())

    def is_due(self, *calls):
        if not self.requests or self.requests[0][0][CALL] not in calls:
            return False
        request = self.requests[0][0]
        return request[CALL] == ACQUIRE or request[NEXT_DIGEST] in self.digests

    def send(self):
        request, parcels = self.requests.popleft()
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(self.anchor)
            link.sendall(parcels + request)
            link.recv(MESSAGE_BYTES, socket.MSG_WAITALL)

    def advance(self):
        """Repeats the requests whose labels are on the disk by now."""
        moved = False
        while self.is_due(ACQUIRE, ADVANCE):
            self.send()
            moved = True
        return moved

    def flush(self):
        # The anchor may have a carried commit before the disk has any of it.
        if self.is_due(CARRY):
            self.send()
            self.carried += 1
            self.check()
        with (self.folder / "image").open("r+b") as image:
            for offset, data in self.unflushed:
                image.seek(offset)
                image.write(data)
        self.unflushed.clear()
        self.check()
        if self.advance():
            self.check()

    def check(self):
        plain, shared = self.folder / "plain", self.folder / "shared"
        plain.unlink()
        run(
            *("sealedctl", "export", self.folder / "image", plain),
            *("--key-file", shared / "volume.key", "--anchor", f"unix:{self.anchor}"),
            *("--uuid", (shared / "volume.uuid").read_text().strip()),
        )
        run(Path(__file__).with_name("fsck.sh"), plain)
        if self.synced:
            text = run("debugfs", "-R", f"cat {self.synced}", plain)
            assert text == f"file {self.synced}\n", f"file {self.synced} is lost"
        self.checks += 1


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result.stdout


def main():
    folder, files = Path(sys.argv[1]), int(sys.argv[3])
    playback = Playback(folder, sys.argv[2])
    playback.advance()
    flushes = 0
    with (folder / "log").open("rb") as log:
        for flags, offset, data in entries(log):
            if flags & MARK:
                playback.synced = int(data) if data.isdigit() else playback.synced
                continue
            playback.write(offset, data)
            if flags & FLUSH:
                flushes += 1
                playback.flush()
    assert not playback.requests, "the anchor advanced to a label that was not flushed"
    assert playback.synced == files
    assert flushes >= files
    assert playback.carried
    print(
        f"ok - G5: ext4 is clean and has every synced file at each of {flushes}"
        f" flushes ({playback.checks} states, {playback.carried} from the anchor)"
    )


if __name__ == "__main__":
    main()
