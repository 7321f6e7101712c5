"""`python -m pytest_familywise merge REPORT...`"""

import argparse
import sys
from pathlib import Path

from .reports.markdown import append_markdown
from .reports.matrix import matrix_lines, read_matrix


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m pytest_familywise")
    merge = parser.add_subparsers(dest="command", required=True).add_parser(
        "merge",
        help="give one verdict for the JSON reports of a matrix or of shards",
        description="Exits with 0 only if every run was green and complete, and their number "
        "is the one that --familywise-runs declared.",
    )
    merge.add_argument("reports", nargs="+", type=Path, metavar="REPORT")
    merge.add_argument("--markdown", type=Path, metavar="PATH", help="append a summary to PATH")
    arguments = parser.parse_args()
    matrix = read_matrix(arguments.reports)
    # A console may lack the letters of a node id.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    print("\n".join(matrix_lines(matrix)))
    if path := arguments.markdown:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            append_markdown(path, matrix)
        except OSError as error:
            merge.error(f"--markdown: cannot write to {path} ({error}); choose another path")
    return 0 if matrix.is_green else 1


if __name__ == "__main__":
    sys.exit(main())
