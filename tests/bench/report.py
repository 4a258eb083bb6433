"""Print saved results as a Markdown table, or as an SVG bar chart. Needs no packages."""

import argparse
from fnmatch import fnmatch
from html import escape
from pathlib import Path

import table
from model import Result, Runs, load

WIDTH, MARGIN, BARS_LEFT, LONGEST_BAR, BAR_HEIGHT, ROW_HEIGHT = 860, 16, 360, 350, 13, 38
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.ground { fill: #ffffff } .dicer { fill: #0969da } .peer { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .ground { fill: #0d1117 } .dicer { fill: #4493f8 } .peer { fill: #6e7681 }
}
"""


def text(x: float, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(runs: Runs, kind: str, top: int, scale: float) -> str:
    width = runs.median * scale
    box = f'x="{BARS_LEFT}" y="{top}" width="{width:.1f}" height="{BAR_HEIGHT}"'
    label = f"{runs.name} {table.seconds(runs)} s"
    return f'<rect class="{kind}" {box}/>{text(BARS_LEFT + width + 6, top + 11, label)}'


def chart(results: list[Result]) -> str:
    height = (len(results) + 1) * ROW_HEIGHT + MARGIN
    caption = "Time of dicer and of the fastest peer, scaled job by job. Shorter is better."
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}">',
        f"<title>{caption}</title><style>{STYLE}</style>",
        '<rect class="ground" width="100%" height="100%"/>',
        text(WIDTH / 2, MARGIN + 8, caption, "middle"),
    ]
    for index, result in enumerate(results, 1):
        top, peer = index * ROW_HEIGHT + 6, result.ranked_peers[0]
        scale = LONGEST_BAR / max(result.dicer.median, peer.median)
        lines.append(text(BARS_LEFT - 10, top + BAR_HEIGHT + 5, result.title, "end"))
        lines.append(bar(result.dicer, "dicer", top, scale))
        lines.append(bar(peer, "peer", top + BAR_HEIGHT + 1, scale))
    return "\n".join([*lines, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", choices=["table", "chart"])
    parser.add_argument("results", type=Path, help="a file that run.py's --json wrote")
    parser.add_argument("--only", action="append", metavar="JOB", help="as for run.py")
    args = parser.parse_args()
    saved, patterns = load(args.results), args.only or ["*"]
    results = [saved[name] for name in saved if any(fnmatch(name, p) for p in patterns)]
    if args.form == "chart":
        print(chart([result for result in results if result.peers and not result.failures]))
    else:
        print(table.HEADER, *map(table.row, results), sep="\n")
        for conditions in dict.fromkeys(result.conditions for result in results):
            print(f"\n{conditions}")


if __name__ == "__main__":
    main()
