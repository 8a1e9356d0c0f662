#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later

bats_require_minimum_version 1.5.0

# samples RUN DISK ROW STACK OPERATIONS...: one second each.
samples() {
	jq -nc --argjson run "$1" --arg disk "$2" --arg row "$3" --arg stack "$4" '
		$ARGS.positional | to_entries[] | {$run, $disk, $row, $stack,
		machine: "<a & b>", kernel: "6", turn: .key, operations: .value,
		bytes: (.value * 4096), seconds: 1, disk_reads: 0, disk_writes: 1,
		disk_read_bytes: 0, disk_write_bytes: (.value * 4096 * 1.25)}' \
		--jsonargs "${@:5}" >>"$BATS_TEST_TMPDIR/samples.jsonl"
}

report() {
	python3 -B -m bench.volume.report "$BATS_TEST_TMPDIR"
}

@test "ratios are paired, use the faster dm-crypt, and decide the verdict" {
	samples 1 cloud seq-write sealed 100 400 150
	samples 1 cloud seq-write crypt 10 10 10
	samples 1 cloud seq-write crypt-inline 200 200 100
	samples 1 nvme seq-read sealed 89
	samples 1 nvme seq-read aead 100
	run -0 report
	[[ $output = *"| Cloud | Sequential write | ≥ 0.9 × dm-crypt | 1.50 (0.50–2.00) | met |"* ]]
	[[ $output = *"| NVMe | Sequential read | ≥ 1 × AEAD | 0.89 | missed |"* ]]
	[[ $output = *"sequential writes | ≤ 1.05 | 1.25 | missed |"* ]]
	[[ $output = *"Block trace"*"|  | not run |"*"TRACE=PATH"* ]]
	jq -e '[.targets[] | select(.verdict == "met").measured] ==
		[{median: 1.5, low: 0.5, high: 2}]' "$BATS_TEST_TMPDIR/report.json"
	python3 -c 'import sys, xml.etree.ElementTree as xml
assert "1.50" in xml.parse(sys.argv[1]).getroot().itertext()' \
		"$BATS_TEST_TMPDIR/chart.svg"
}

@test "an aged volume is held to its own targets, and drawn beside the fresh one" {
	samples 1 nvme seq-read sealed 95
	samples 1 nvme seq-read aged-tight 79
	samples 1 nvme seq-read aead 100
	samples 1 cloud aged-write-4 aged-tight 85
	samples 1 cloud aged-write-4 crypt 100
	run -0 report
	[[ $output = *"| NVMe | Aged: Sequential read | ≥ 0.8 × AEAD | 0.79 | missed |"* ]]
	[[ $output = *"4 KiB random write, sustained | ≥ 0.8 × dm-crypt | 0.85 | met |"* ]]
	[[ $(<"$BATS_TEST_TMPDIR/chart.svg") = *'>0.95, missed<'*'>0.79, missed<'*'>0.85<'* ]]
}

@test "a turn in which an aged volume stalls counts against it" {
	samples 1 nvme rand-write aged-tight 120 1 119
	samples 1 nvme rand-write aead 100 100 100
	run -0 report
	[[ $output = *"Aged: 4 KiB random write, depth 32 | ≥ 0.8 × AEAD | 0.80 (0.01–1.20) |"* ]]
}

@test "running a row again replaces it, and keeps the others" {
	samples 1 nvme seq-read sealed 1
	samples 1 nvme rand-read sealed 2
	samples 2 nvme seq-read sealed 3
	report
	jq -e '[.figures[] | [.row, .operations.median]] ==
		[["seq-read", 3], ["rand-read", 2]]' "$BATS_TEST_TMPDIR/report.json"
	echo '{"run": 3, "di' >>"$BATS_TEST_TMPDIR/samples.jsonl"
	run -1 report
	[[ $output = *"line 4 of"* ]]
}

@test "a wrong setting is named before a guest starts" {
	BENCH_ROWS=seq-wirte run -1 bench/volume/run.sh
	[[ $output = *"BENCH_ROWS has 'seq-wirte'; choose from: seq-read"* ]]
	BENCH_SECONDS=2s run -1 bench/volume/run.sh
	[[ $output = *"BENCH_SECONDS is '2s'"* ]]
}
