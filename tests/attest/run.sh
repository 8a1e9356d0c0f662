#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
#
# run.sh MODULE... [-k PATTERN]: runs this folder's tests, with the anchor's client.
PYTHONPATH=tests/attest exec tests/anchor/run.py "$@"
