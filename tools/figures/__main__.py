"""Prints the README's table: what an upgrade takes with irmigrate, and with LLVM's own tools.

    python3 tools/figures llvm-project /usr/lib/llvm-19/bin /usr/lib/llvm-22/bin

The checkout must be of the old release, and is only read. lit must be on the PATH, and so should Z3.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from measures import Comparison, Row, miscompile_row, passing_rows, speed_row

from suite import Llvm, Suite, sample


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="llvm-project, at the old release")
    parser.add_argument("old", type=Path, help="the bin folder of the old release")
    parser.add_argument("new", type=Path, help="the bin folder of the new release")
    parser.add_argument("--irmigrate", default="irmigrate", help="the program to measure (default: from the PATH)")
    parser.add_argument("--tests", type=int, default=400, help="how many tests to run (default: %(default)s)")
    parser.add_argument("--modules", type=int, default=2000, help="how many files to time (default: %(default)s)")
    return parser.parse_args()


def program(name: str) -> Path:
    found = shutil.which(name)
    if not found:
        sys.exit(f"figures: cannot find {name}")
    return Path(found).absolute()


def print_table(comparison: Comparison, rows: list[Row]) -> None:
    print(f"| From LLVM {comparison.old.release} to {comparison.new.release} | irmigrate | LLVM's own tools |")
    print("|---|---|---|")
    for row in rows:
        print(f"| {row.measure} | {row.with_irmigrate} | {row.with_llvm} |")


def main() -> None:
    arguments = parse_arguments()
    source, scripts = (arguments.checkout.absolute() / "llvm" / folder for folder in ("test", "utils"))
    if not source.is_dir() or not scripts.is_dir():
        sys.exit(f"figures: {arguments.checkout} lacks llvm/test or llvm/utils")
    for needed in ("lit", *(str(folder / "opt") for folder in (arguments.old, arguments.new))):
        program(needed)
    old, new = Llvm.in_folder(arguments.old), Llvm.in_folder(arguments.new)

    with tempfile.TemporaryDirectory() as scratch:
        comparison = Comparison(program(arguments.irmigrate), scripts, old, new, Path(scratch))
        drawn = Suite(source, sample(source, (".ll", ".mir"), arguments.tests)).copy(Path(scratch))
        tests = Suite(drawn.folder, drawn.passing(old))
        if not tests.names:
            sys.exit(f"figures: no test of {source} passes with {old.bin}")
        modules = Suite(source, sample(source, (".ll",), arguments.modules))
        rows = [*passing_rows(comparison, tests), miscompile_row(comparison, tests), speed_row(comparison, modules)]
    print_table(comparison, rows)


main()
