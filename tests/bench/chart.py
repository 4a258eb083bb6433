"""Print the table's speed-ups that have a target, as an SVG bar chart. Needs no packages."""

import argparse
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path

WIDTH, BARS_LEFT, ROW_HEIGHT, BAR_HEIGHT, PIXELS_PER_TIMES = 860, 340, 24, 14, 50
LONGEST = 8.5  # a bar is cut off here, so that one job does not flatten the others
CAPTION = "Speed-up over the fastest peer, on two cores. The tick is the target."
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.ground { fill: #ffffff } .met { fill: #0969da } .short { fill: #8c959f } .tick { fill: #1f2328 }
@media (prefers-color-scheme: dark) {
  text, .tick { fill: #e6edf3 } .ground { fill: #0d1117 } .met { fill: #4493f8 }
}
"""


@dataclass(frozen=True)
class Bar:
    title: str
    speedup: float
    target: float
    is_met: bool


def read_bars(page: str) -> list[Bar]:
    bars = []
    for line in page.splitlines():
        if row := re.match(r"\| (.+?) \| ([\d.]+) \|.*speed-up ≥ ([\d.]+).*\| (.*) \|$", line):
            title, speedup, target, verdict = row.groups()
            is_met = float(speedup) >= float(target) and "speed-up" not in verdict
            bars.append(Bar(title, float(speedup), float(target), is_met))
    return bars


def text(x: float, y: int, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def box(kind: str, x: float, y: int, width: float, height: int) -> str:
    return f'<rect class="{kind}" x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}"/>'


def draw(bar: Bar, top: int) -> str:
    length, tick = (min(times, LONGEST) * PIXELS_PER_TIMES for times in (bar.speedup, bar.target))
    label = f"{bar.speedup:.2f}\N{MULTIPLICATION SIGN}{' (cut)' * (bar.speedup > LONGEST)}"
    return (
        text(BARS_LEFT - 10, top + 12, bar.title, "end")
        + box("met" if bar.is_met else "short", BARS_LEFT, top, length, BAR_HEIGHT)
        + box("tick", BARS_LEFT + tick - 1, top - 3, 2, BAR_HEIGHT + 6)
        + text(BARS_LEFT + max(length, tick) + 6, top + 12, label, "start")
    )


def chart(bars: list[Bar]) -> str:
    height = (len(bars) + 2) * ROW_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}">',
        f"<title>{CAPTION}</title><style>{STYLE}</style>",
        box("ground", 0, 0, WIDTH, height),
        text(WIDTH / 2, ROW_HEIGHT, CAPTION, "middle"),
        *(draw(bar, row * ROW_HEIGHT - 6) for row, bar in enumerate(bars, 2)),
    ]
    return "\n".join([*lines, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path, help="Markdown that holds the benchmark's table")
    print(chart(read_bars(parser.parse_args().page.read_text())))


if __name__ == "__main__":
    main()
