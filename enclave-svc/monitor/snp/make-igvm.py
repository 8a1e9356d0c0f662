#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""make-igvm.py ELF IMAGE IGVM [boot-keys]: wraps the SEV-SNP monitor's flat IMAGE for a
host to launch, and prints the measurement that the secure processor will report.
"""

import hashlib
import struct
import subprocess
import sys
import zlib
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

PAGE = 4096
POLICY = 0x30000  # SMT is allowed; debugging and migration agents are not
VMSA_ADDRESS = 0xFFFFFFFFF000  # the only one that KVM measures
FIXED_HEADER = struct.Struct("<4s5I")
PLATFORM_MASK = 1
SEV_SNP = 2


class Header(IntEnum):
    PLATFORM = 0x1
    POLICY = 0x101
    PAGE_DATA = 0x302
    CPU_CONTEXT = 0x304


class Kind(IntEnum):
    """As the secure processor numbers them."""

    NORMAL = 1
    VMSA = 2
    SECRETS = 5
    CPUID = 6


DATA_TYPES = {Kind.NORMAL: 0, Kind.SECRETS: 1, Kind.CPUID: 2}


@dataclass
class Page:
    kind: Kind
    address: int
    data: bytes = b""


def first_vmsa(entry: int, boot_keys: bool) -> bytes:
    """32-bit mode with paging off, no IDT, and no injection but #HV."""
    vmsa = bytearray(PAGE)
    for offset in range(0, 0x60, 0x10):
        selector, attributes = (0x08, 0xC9B) if offset == 0x10 else (0x10, 0xC93)
        struct.pack_into("<HHI", vmsa, offset, selector, attributes, 0xFFFFFFFF)
    for offset, value in {
        0x0D0: 0x1000,  # EFER
        0x148: 0x40,  # CR4
        0x158: 0x31,  # CR0
        0x160: 0x400,  # DR7
        0x168: 0xFFFF0FF0,  # DR6
        0x170: 0x2,  # RFLAGS
        0x178: entry,
        0x268: 0x0007040600070406,  # PAT
        0x338: boot_keys,  # RDI, the argument of snp_main()
        0x3B0: 0x9,  # SEV features
        0x3E8: 0x1,  # XCR0
        0x408: 0x1F80,  # MXCSR
        0x410: 0x37F,  # x87 control word
    }.items():
        struct.pack_into("<Q", vmsa, offset, value)
    return bytes(vmsa)


def list_pages(elf: str, image: bytes, boot_keys: bool) -> list[Page]:
    listing = subprocess.check_output(["nm", "--defined-only", elf], text=True)
    symbols = {
        name: int(value, 16) for value, _, name in map(str.split, listing.splitlines())
    }
    start = symbols["image_start"]
    special = {symbols["snp_secrets"]: Kind.SECRETS, symbols["snp_cpuid"]: Kind.CPUID}
    # Hosts disagree on how to measure a page without data, so each has some.
    pages = [
        Page(special[at], at)
        if at in special
        else Page(Kind.NORMAL, at, image[at - start :][:PAGE].ljust(PAGE, b"\0"))
        for at in range(start, symbols["image_end"], PAGE)
    ]
    vmsa = first_vmsa(symbols["snp_entry"], boot_keys)
    return [*pages, Page(Kind.VMSA, VMSA_ADDRESS, vmsa)]


def measure(pages: list[Page]) -> bytes:
    digest = bytes(48)
    for page in pages:
        contents = hashlib.sha384(page.data).digest() if page.data else bytes(48)
        rest = struct.pack("<HB5xQ", 0x70, page.kind, page.address)
        digest = hashlib.sha384(digest + contents + rest).digest()
    return digest


def header(kind: Header, layout: str, *fields: int) -> bytes:
    body = struct.pack(layout, *fields)
    return struct.pack("<II", kind, len(body)) + body + bytes(-len(body) % 8)


def headers(pages: list[Page], offset: int) -> bytes:
    result = header(Header.PLATFORM, "<IBBHQ", PLATFORM_MASK, 0, SEV_SNP, 1, 0)
    result += header(Header.POLICY, "<QI4x", POLICY, PLATFORM_MASK)
    for page in pages:
        place = (page.address, PLATFORM_MASK, offset if page.data else 0)
        if page.kind == Kind.VMSA:
            result += header(Header.CPU_CONTEXT, "<QII4x", *place)
        else:
            result += header(
                Header.PAGE_DATA, "<QII4xH2x", *place, DATA_TYPES[page.kind]
            )
        offset += len(page.data)
    return result


def encode(pages: list[Page]) -> bytes:
    data = b"".join(page.data for page in pages)
    data_offset = FIXED_HEADER.size + len(headers(pages, 0))
    variable = headers(pages, data_offset)
    fixed = (b"IGVM", 1, FIXED_HEADER.size, len(variable), data_offset + len(data))
    checksum = zlib.crc32(FIXED_HEADER.pack(*fixed, 0) + variable)
    return FIXED_HEADER.pack(*fixed, checksum) + variable + data


def main() -> None:
    elf, image, output, *options = sys.argv[1:]
    pages = list_pages(elf, Path(image).read_bytes(), options == ["boot-keys"])
    Path(output).write_bytes(encode(pages))
    print(measure(pages).hex())


if __name__ == "__main__":
    main()
