# SPDX-License-Identifier: GPL-2.0-or-later
"""Promise 1: today's options, outputs, exit codes, protocol and headers."""

import re
import shutil
import unittest

from tests.promises.builds import PROMISED, RELEASE, TODAY, Site, run, sealedctl
from tests.promises.facts import lost

COMMAND_COUNTS = {"0.1": 24, "0.2": 26, "0.3": 32}
PROGRAMS = "sealedctl", "sealed-anchord", "sealed-anchorctl", "sealed-enclaved"
# Those that describe the table, the disk, the wire or the monitor. The others are
# the engine's own.
HEADERS = [
    *(
        f"sealed/{name}.h"
        for name in ["anchor", "control", "enclave", "errors", "ondisk"]
    ),
    *(f"esgx/{name}.h" for name in ["arch", "calls", "image", "ioctl"]),
]
# These are meant to rise or be used up, or are no single value.
UNPINNED = re.compile(
    r"_(KNOWN_FEATURES|MINOR|COUNT|MAX_ANCHORS|HEADER\d)$|_H$|reserved"
)


class Commands(Site):
    def options(self, build, program, *words):
        text = run(build / "build/bin" / program, *words, "--help").decode()
        return set(re.findall(r"(?<![\w-])(?:-\w(?=, --)|--[\w-]+)", text))

    def test_options(self):
        """every command still has each of its options"""
        listed = sealedctl(RELEASE, "--help").decode()
        commands = re.findall(r"^  ([a-z-]+)  ", listed, re.MULTILINE)
        self.assertEqual(len(commands), COMMAND_COUNTS[PROMISED])
        calls = [[name] for name in PROGRAMS] + [["sealedctl", c] for c in commands]
        for call in calls:
            gone = self.options(RELEASE, *call) - self.options(TODAY, *call)
            self.assertFalse(gone, call)

    def outputs(self, build):
        volume, copy = self.blank("disk"), self.blank("copy")
        said = {}
        new = ["--force", *(["--compat", PROMISED] if build == TODAY else [])]
        for form in [], ["--json"]:
            volume.uuid = self.blank("other").uuid
            steps = {
                "format --dry-run": volume.format(build, *new, "--dry-run", *form),
                "format": volume.format(build, *new, "--label", "x", *form),
                "import": volume.fill(build),
                "dump": volume.ctl(build, "dump", *form),
                "dump, no key": sealedctl(build, "dump", volume.path, *form),
                "dump --udev": sealedctl(build, "dump", volume.path, "--udev"),
                "verify": volume.ctl(build, "verify", *form),
                "clone": volume.ctl(build, "clone", copy.path, *new, *form),
                "restore": volume.ctl(
                    build, "restore", "--accept-unanchored", *self.admin
                ),
                "grant": self.anchorctl(build, "grant", "retire", volume.uuid),
            }
            said |= {" ".join([name, *form]): text for name, text in steps.items()}
        for words in ["list"], ["show", volume.uuid], ["log"], ["health"]:
            said[words[0]] = self.anchorctl(build, "--json", *words)
        return {name: text.decode() for name, text in said.items()}

    def test_outputs(self):
        """text and JSON keep their keys, types and words"""
        said = []
        for build in RELEASE, TODAY:
            self.serve(build)
            said.append(self.outputs(build))
        self.assertEqual(lost(*said), [])

    def refusals(self, build):
        volume, blank = self.blank("disk"), self.blank("blank")
        volume.format(build)
        stale = shutil.copy(volume.path, self.folder / "stale")
        volume.fill(build)
        evidence = volume.evidence(build)
        key, uuid = ("--key-file", volume.key), ("--uuid", volume.uuid)
        anchor, nobody = volume.options[2:4], ("--anchor", f"unix:{self.folder}/no")
        verify = ("verify", volume.path)

        sealedctl(build, "no-such-command", code=1)
        sealedctl(build, *verify, "--no-such-option", code=1)
        sealedctl(build, *verify, *uuid, *anchor, "--key-file", blank.key, code=2)
        sealedctl(build, *verify, *key, *anchor, "--uuid", blank.uuid, code=4)
        blank.ctl(build, "verify", code=4)
        volume.format(build, code=5)
        sealedctl(build, "import", blank.key, volume.path, *volume.options, code=5)
        sealedctl(build, "verify", stale, *volume.options, code=6)
        sealedctl(build, *verify, *key, *uuid, *nobody, code=8)
        forged = evidence[:-1] + ("1" if evidence[-1] == "0" else "0")
        sealedctl(build, *verify, *key, "--expect", forged, code=9)
        sealedctl(build, "check-quote", *self.quote_of_the_future(), code=11)
        self.anchorctl(build, "show", blank.uuid, code=10)
        self.anchorctl(build, "no-such-command", code=1)

        # Data lies after all else.
        image = bytearray(volume.path.read_bytes())
        image[len(image.rstrip(b"\0")) - 1] ^= 1
        volume.path.write_bytes(image)
        self.assertIn(b"bad_range:", volume.ctl(build, "verify", code=7))
        sealedctl(build, "retire", "-q", *uuid, *anchor, *self.admin)
        volume.ctl(build, "verify", code=10)

    def quote_of_the_future(self):
        quote = self.folder / "quote"
        quote.write_text("sealed-quote-v999:" + 640 * "0")
        pin = self.anchor.state / "enclave.pub"
        return quote, "--nonce", 32 * "0", "--anchor-pubkey", pin

    def test_exit_codes(self):
        """each refusal keeps its exit code"""
        for build in RELEASE, TODAY:
            self.serve(build)
            self.refusals(build)


class Protocol(unittest.TestCase):
    def test_conformance(self):
        """today's anchor passes the release's test of the protocol"""
        daemon = RELEASE / "build/tests/anchor/sealed-anchord"
        daemon.parent.mkdir(exist_ok=True)
        daemon.unlink(missing_ok=True)
        daemon.symlink_to(TODAY / "build/bin/sealed-anchord")
        said = run(RELEASE / "tests/anchor/run.py", "conformance.Sqlite").decode()
        self.assertRegex(said, r"(?m)^ok 1 ")


class Headers(Site):
    def values(self, build, expressions):
        source, program = self.folder / "probe.c", self.folder / "probe"
        source.write_text(
            "#include <stdio.h>\n#include <sys/ioctl.h>\n"
            + "".join(f'#include "{header}"\n' for header in HEADERS)
            + '#define SHOW(x) printf(_Generic(x, char *: "%s %s\\n", default: '
            + '"%s %lld\\n"), #x, (long long)(x));\n'
            + f"int main(void) {{ {' '.join(f'SHOW({e})' for e in expressions)} }}\n"
        )
        run("cc", "-w", "-D_GNU_SOURCE", "-I", build / "include", source, "-o", program)
        return run(program).decode().splitlines()

    def test_headers(self):
        """the headers keep every constant, and every field's place"""
        text = "".join((RELEASE / "include" / name).read_text() for name in HEADERS)
        expressions = re.findall(
            r"(?m)^(?:#define |\t)((?:SEALED|ESGX)_\w+)[\s,]", text
        )
        for name, body in re.findall(r"(?ms)^struct (\w+) \{(.*?)^\}", text):
            fields = re.findall(r"(?m)^\t\w[\w ]* \*?(\w+)(?:\[.*\])?;", body)
            expressions += [f"offsetof(struct {name}, {field})" for field in fields]
        pinned = [e for e in expressions if not UNPINNED.search(e)]
        self.assertGreater(len(pinned), 400)
        self.assertEqual(self.values(TODAY, pinned), self.values(RELEASE, pinned))
