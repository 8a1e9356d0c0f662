# SPDX-License-Identifier: GPL-2.0-or-later
"""The speed targets as an SVG: a bar for each ratio, a whisker for its spread."""

from html import escape
from math import log2

from .results import Verdict
from .rows import DISKS

WIDTH, ROW, TOP, LEFT, RIGHT = 820, 24, 62, 400, 770
LOWEST, HIGHEST = -2, 4  # powers of two
COLOURS = {"met": "#2b6cb0", "missed": "#c05621"}


def x_of(ratio: float) -> int:
    power = min(max(log2(ratio), LOWEST), HIGHEST)
    return round(LEFT + (power - LOWEST) / (HIGHEST - LOWEST) * (RIGHT - LEFT))


def text(x: int, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x1: int, y1: int, x2: int, y2: int, colour: str, width: int = 1) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def bar(verdict: Verdict, y: int) -> list[str]:
    label = f"{DISKS[verdict.disk]}: {verdict.workload} / {verdict.against}"
    shapes = [text(LEFT - 12, y + 4, label, "end")]
    if not verdict.measured:
        return [*shapes, text(x_of(1) + 8, y + 4, "not run")]
    middle, low, high = map(x_of, verdict.measured)
    target = x_of(verdict.at_least or 1)
    figure = f"{verdict.measured.median:.2f}"
    return [
        *shapes,
        line(x_of(1), y, middle, y, COLOURS[verdict.verdict], 14),
        line(low, y, high, y, "#111"),
        line(target, y - 9, target, y + 9, "#111", 2),
        text(max(high, target, x_of(1)) + 8, y + 4, figure),
    ]


def draw(verdicts: list[Verdict], machine: str) -> str:
    bottom = TOP + ROW * len(verdicts)
    shapes = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(12, 22, "Speed of dm-sealed as a multiple of its peer's"),
        text(12, bottom + 12, "Bar: median. Whisker: range. Tick: target."),
        text(12, bottom + 30, machine),
    ]
    for power in range(LOWEST, HIGHEST + 1):
        x = x_of(2**power)
        shapes.append(line(x, TOP - 14, x, bottom - 10, "#ddd" if power else "#777"))
        shapes.append(text(x, TOP - 20, f"{2**power:g}", "middle"))
    for number, verdict in enumerate(verdicts):
        shapes += bar(verdict, TOP + ROW * number)
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
        f'height="{bottom + 42}" font-family="sans-serif" font-size="12" fill="#111">'
    )
    return "\n".join([head, *shapes, "</svg>\n"])
