# SPDX-License-Identifier: GPL-2.0-or-later
"""Turns lines of PLACE,LOAD,RATE into a table of medians."""

import csv
import statistics
import sys
from collections import defaultdict

rates: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
for place, load, rate in csv.reader(sys.stdin):
    rates[load][place].append(float(rate))

print("| Each second | Plain | In the enclave | Ratio |\n|---|--:|--:|--:|")
for load, places in rates.items():
    plain = statistics.median(places["plain"])
    enclave = statistics.median(places["enclave"])
    print(f"| {load} | {plain:,.0f} | {enclave:,.0f} | {enclave / plain:.2f} |")
