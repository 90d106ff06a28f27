import argparse
import sys
from pathlib import Path

from stridecheck.report.page import write_report
from stridecheck.report.reading import ResultsError, read_results

WRONG_USE = 2


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="stridecheck report", description="Draw results as HTML with PNG plots."
    )
    parser.add_argument("results", nargs="+", type=Path, help="JSON files from check and bench")
    parser.add_argument("--out", required=True, type=Path, help="the folder to write to")
    arguments = parser.parse_args()
    try:
        print(write_report(read_results(arguments.results), arguments.out))
    except (ResultsError, OSError) as error:
        print(f"stridecheck: {error}", file=sys.stderr)
        return WRONG_USE
    return 0


if __name__ == "__main__":
    sys.exit(main())
