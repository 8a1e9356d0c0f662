# SPDX-License-Identifier: GPL-2.0-or-later
"""report FOLDER: from its samples.jsonl, writes report.json, report.md and chart.svg."""

import json
import sys
from collections.abc import Callable, Iterable
from operator import itemgetter
from pathlib import Path
from statistics import median

from . import chart
from .loads import ENGINE_MEDIANS
from .results import (
    MIB,
    Results,
    Sample,
    Spread,
    Verdict,
    aged_counterparts,
    aged_verdicts,
    count_verdicts,
    disk_bytes_per_byte,
    far_verdicts,
    over_turns,
    requests_per_operation,
    scale_verdicts,
    speed,
    speed_verdicts,
    spread,
)
from .rows import DISKS, ROWS, STACKS

Figure = Callable[[Sample], float]
Cell = Callable[[list[Sample]], str]
COLUMNS = ("raw", "crypt", "aead", "luks", "sealed", "aged", "aged-tight")


def number(value: float) -> str:
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def ranged(figures: Spread | None) -> str:
    if not figures:
        return ""
    middle, low, high = map(number, figures)
    return middle if low == high else f"{middle} ({low}–{high})"


def with_range(figure: Figure) -> Cell:
    return lambda samples: ranged(over_turns(samples, list(map(figure, samples))))


def medians(*figures: Figure) -> Cell:
    return lambda samples: " / ".join(
        number(median(map(figure, samples))) for figure in figures if samples
    )


def latency(samples: list[Sample]) -> str:
    timed = [sample for sample in samples if "p50_ms" in sample]
    return medians(itemgetter("p50_ms"), itemgetter("p99_ms"))(timed)


def commit_time(samples: list[Sample]) -> str:
    latest = [sample for sample in samples if ENGINE_MEDIANS[0] in sample][-1:]
    return medians(*(itemgetter(key) for key in ENGINE_MEDIANS))(latest)


def table(title: str, head: list[str], body: list[list[str]]) -> str:
    lines = (f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *body))
    return f"### {title}\n\n" + "\n".join(lines) + "\n" if body else ""


def verdict_table(verdicts: Iterable[Verdict]) -> str:
    body = []
    for each in verdicts:
        bound = f"≥ {each.at_least:g}" if each.at_least else f"≤ {each.at_most:g}"
        target = f"{bound} × {each.against}" if each.against else bound
        cells = [target, ranged(each.measured), each.verdict]
        body.append([DISKS[each.disk], each.workload, *cells])
    return table("Targets", ["Disk", "Workload", "Target", "Measured", "Verdict"], body)


def stack_table(results: Results, title: str, cell: Cell, units: bool = False) -> str:
    body = []
    for disk in results.disks:
        for name, row in ROWS.items():
            cells = [cell(results.peer(disk, name, stack)) for stack in COLUMNS]
            label = f"{row.title} ({row.unit})" if units else row.title
            if any(cells):
                body.append([DISKS[disk], label, *cells])
    return table(title, ["Disk", "Workload", *(STACKS[name] for name in COLUMNS)], body)


def scale_table(results: Results) -> str:
    def mib(key: str) -> Cell:
        return medians(lambda sample: float(sample[key] / MIB))

    requests = medians(requests_per_operation)
    lines = (
        ("PAC's, Zipf 2.5 (MiB/s)", "scale-pac", with_range(speed)),
        ("Uniform 4 KiB read (IOPS)", "scale-read", with_range(speed)),
        ("… disk requests per read", "scale-read", requests),
        ("Uniform 4 KiB write, sustained (IOPS)", "scale-write", medians(speed)),
        ("… disk requests per write", "scale-write", requests),
        ("… disk bytes per byte", "scale-write", medians(disk_bytes_per_byte)),
        ("… longest write or flush (ms)", "scale-write", medians(itemgetter("longest_ms"))),
        ("Open after a crash (s)", "crash", with_range(itemgetter("seconds"))),
        ("… records replayed", "crash", medians(itemgetter("replayed_records"))),
        ("Memory, by its status (MiB)", "crash", mib("memory_bytes")),
        ("Memory, by `/proc/meminfo` (MiB)", "crash", mib("kernel_memory_bytes")),
    )  # fmt: skip
    sizes, body = results.sizes_gib, []
    columns = {f"sealed-{gib}": f"{gib:,} GiB" for gib in sizes}
    columns |= {f"aead-{gib}": f"AEAD, {gib:,} GiB" for gib in sizes[-1:]}
    for title, row, cell in lines:
        cells = [cell(results.of("nvme", row, stack)) for stack in columns]
        if any(cells):
            body.append([title, *cells])
    return table("Scale", ["", *columns.values()], body)


def markdown(results: Results, verdicts: list[Verdict]) -> str:
    traffic = medians(requests_per_operation, disk_bytes_per_byte)
    tables = (
        verdict_table(verdicts),
        stack_table(results, "Speed", with_range(speed), units=True),
        stack_table(results, "Disk requests per operation / bytes per byte", traffic),
        stack_table(results, "Latency in ms, p50 / p99", latency),
        stack_table(results, "A commit / its anchor's share, in µs", commit_time),
        scale_table(results),
    )
    return "\n".join(filter(None, tables))


def summary(samples: list[Sample]) -> Sample:
    first = samples[0]
    figures = {
        key: spread(sample[key] for sample in samples)
        for key, value in first.items()
        if key not in ("run", "turn") and not isinstance(value, str)
    }
    if "operations" in first:
        figures["speed"] = over_turns(samples, list(map(speed, samples)))
    return {
        **{key: first[key] for key in ("disk", "row", "stack")},
        "unit": ROWS[first["row"]].unit,
        "repeats": len(samples),
        **{key: value._asdict() for key, value in figures.items() if value},
    }


def document(results: Results, verdicts: list[Verdict], machine: str) -> Sample:
    keys = dict.fromkeys((s["disk"], s["row"], s["stack"]) for s in results.samples)
    return {
        "machine": machine,
        "targets": [
            each._asdict()
            | {"measured": each.measured and each.measured._asdict()}
            | {"verdict": each.verdict}
            for each in verdicts
        ],
        "figures": [summary(results.of(*key)) for key in keys],
    }


def main() -> None:
    folder = Path(sys.argv[1])
    if not (folder / "samples.jsonl").is_file():
        sys.exit(f"bench: {folder} has no samples: the settings select no row")
    results = Results(folder / "samples.jsonl")
    speeds = speed_verdicts(results)
    verdicts = speeds + far_verdicts(results) + count_verdicts(results)
    verdicts += scale_verdicts(results) + aged_verdicts(results)
    machines = {f"Linux {s['kernel']}; {s['machine']}" for s in results.samples}
    machine = ". ".join(sorted(machines))

    text = f"{machine}\n\n{markdown(results, verdicts)}"
    (folder / "report.md").write_text(text, encoding="utf-8")
    drawing = chart.draw(speeds, aged_counterparts(results), machine)
    (folder / "chart.svg").write_text(drawing, encoding="utf-8")
    with open(folder / "report.json", "w") as file:
        json.dump(document(results, verdicts, machine), file, indent=1)
    print(text)
    if not any(sample["row"] == "trace" for sample in results.samples):
        print("The trace was not run: name a CloudPhysics or MSR file with TRACE=PATH.")
    print(f"Wrote report.json, report.md and chart.svg in {folder}")


if __name__ == "__main__":
    main()
