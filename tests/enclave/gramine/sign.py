# SPDX-License-Identifier: GPL-2.0-or-later
"""sign.py GRAMINE FOLDER KEY: copies the regression tests to FOLDER, and signs them.

It does what `gramine-test --sgx build` does, but with smaller enclaves: an
emulated guest takes seconds to build one of the default 256 MiB.
"""

import compileall
import contextlib
import datetime
import functools
import shutil
import sys
from pathlib import Path

import graminelibos
from graminelibos import sgx_sign, util_tests

SUITES = ("pal/regression", "libos/test/regression")
SMALL = "64M"
SMALL_THREADS = 32
# The guest's memory could not hold a larger one.
LARGEST = 1 << 30


def render(config, name):
    template = Path(f"{name}.manifest.template")
    text = (template if template.exists() else Path("manifest.template")).read_text()
    manifest = graminelibos.Manifest.from_template(
        text,
        {
            "arch_libdir": config.arch_libdir,
            "binary_dir": config.binary_dir,
            "coreutils_libdir": config.coreutils_libdir,
            "entrypoint": name,
            "libc": config.libc,
        },
    )
    sgx = manifest["sgx"]
    has_default_size = "sgx.enclave_size" not in text and not sgx["edmm_enable"]
    if has_default_size and sgx["max_threads"] <= SMALL_THREADS:
        sgx["enclave_size"] = SMALL
    manifest.expand_all_trusted_files()
    return manifest


def sign(name, manifest, signer):
    sgx, text = manifest["sgx"], manifest.dumps()
    path, signature = Path(f"{name}.manifest.sgx"), Path(f"{name}.sig")
    if sgx_sign.parse_size(sgx["enclave_size"]) > LARGEST and not sgx["edmm_enable"]:
        return
    Path(f"{name}.manifest").write_text(text)
    # The text has the hashes of all else that is measured.
    if (
        signature.exists()
        and signature.stat().st_mtime > Path(sgx_sign.SGX_LIBPAL).stat().st_ctime
        and path.read_text() == text
    ):
        return
    signature.unlink(missing_ok=True)
    path.write_text(text)
    sigstruct = graminelibos.get_tbssigstruct(path, datetime.datetime.now(datetime.UTC))
    sigstruct.sign(signer)
    signature.write_bytes(sigstruct.to_bytes())


def main(gramine, folder, key):
    signer = functools.partial(
        sgx_sign.sign_with_private_key,
        private_key=sgx_sign.load_private_key_from_pem_file(key.open("rb")),
    )
    for suite in SUITES:
        with contextlib.chdir(gramine / suite):
            config = util_tests.TestConfig("tests.toml")
        if not Path(config.binary_dir, config.manifests[-1]).exists():
            shutil.rmtree(folder / suite, ignore_errors=True)
            continue
        shutil.copytree(gramine / suite, folder / suite, dirs_exist_ok=True)
        compileall.compile_dir(folder / suite, quiet=1)
        with contextlib.chdir(folder / suite):
            for name in config.all_manifests:
                sign(name, render(config, name), signer)


main(*map(Path, sys.argv[1:]))
