"""`stridecheck report` and `stridecheck record`."""

import argparse
import sys
from pathlib import Path

from stridecheck.report import history
from stridecheck.report.model import Results
from stridecheck.report.reading import ResultsError, read_results

WRONG_USE = 2


def _record(results: Results, folder: Path, commit: str) -> Path:
    if results.damaged:
        raise ResultsError("nothing was recorded, since a part of the run is damaged")
    if not results.has_run:
        raise ResultsError("these files hold no results to record")
    return history.append(history.summarise(results, commit), folder)


def _draw(results: Results, folder: Path, commit: str) -> Path:
    if results.damaged and not results.has_run and not results.history:
        raise ResultsError("there is nothing else to draw")
    # matplotlib is slow to load, and recording does without it.
    from stridecheck.report.page import write_report

    return write_report(results, folder, commit)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="stridecheck report", description="Draw results as HTML with PNG plots."
    )
    parser.add_argument("results", nargs="+", type=Path, help="JSON files, archives or folders of them")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--out", type=Path, help="the folder to write to")
    action.add_argument("--record", type=Path, help="add the results to the history in this folder instead")
    parser.add_argument("--commit", default="", help="what was built")
    arguments = parser.parse_args()
    try:
        results = read_results(arguments.results)
        for reason in results.damaged:
            print(f"stridecheck: left out {reason}", file=sys.stderr)
        print(
            _draw(results, arguments.out, arguments.commit)
            if arguments.out
            else _record(results, arguments.record, arguments.commit)
        )
    except (ResultsError, OSError) as error:
        print(f"stridecheck: {error}", file=sys.stderr)
        return WRONG_USE
    return 0


if __name__ == "__main__":
    sys.exit(main())
