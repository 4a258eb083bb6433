"""Print saved results as a Markdown table. Needs no packages."""

import argparse
from pathlib import Path

import table
from model import load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a file that run.py's --json wrote")
    results = load(parser.parse_args().results).values()
    print(table.HEADER, *map(table.row, results), sep="\n")
    for conditions in dict.fromkeys(result.conditions for result in results):
        print(f"\n{conditions}")


if __name__ == "__main__":
    main()
