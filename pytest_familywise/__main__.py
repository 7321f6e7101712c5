"""`python -m pytest_familywise merge REPORT...`"""

import argparse
import sys
from pathlib import Path

from .reports.summary import append_markdown, merge_reports, summary_lines


def main(words: list[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    parser = argparse.ArgumentParser(prog="python -m pytest_familywise")
    merge = parser.add_subparsers(dest="command", required=True).add_parser(
        "merge",
        help="give one verdict for the JSON reports of a matrix or of shards",
        description="Exits with 0 only if every run was green and complete, and their number "
        "is the one that --familywise-runs declared.",
    )
    merge.add_argument("reports", nargs="+", type=Path, metavar="REPORT")
    merge.add_argument("--markdown", type=Path, metavar="PATH", help="append a summary to PATH")
    arguments = parser.parse_args(words)
    summary = merge_reports(arguments.reports)
    print("\n".join(summary_lines(summary)))
    path = arguments.markdown
    if path:
        try:
            append_markdown(path, summary)
        except OSError as error:
            merge.error(f"--markdown: cannot write to {path} ({error}); choose another path")
    return 0 if summary.is_green else 1


if __name__ == "__main__":
    # A console may lack the letters of a node id.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(main())
