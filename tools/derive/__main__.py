"""Derives what a release of LLVM changed, by running it beside the one before.

    python3 tools/derive /usr/lib/llvm-22/bin /usr/lib/llvm-23/bin --tests llvm-project/llvm/test

It rewrites the new release's rows in `migrations/tables`, and prints what a person should look at.
Both releases must be linked against a shared libLLVM.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import attributes
import features
import intrinsics
import opcodes
import options
from release import Release, judge
from tables import Row, read_rows, replace_rows

Part = Callable[[Release, Release, argparse.Namespace], dict[str, list[Row]]]
PARTS: dict[str, Part] = {
    "intrinsics": lambda old, new, _: intrinsics.derive(old, new),
    "attributes": lambda old, new, arguments: attributes.derive(old, new, judge(old, new, arguments.core), arguments.tests),
    "opcodes": lambda old, new, arguments: opcodes.derive(old, new, judge(old, new, arguments.core), arguments.tests),
    "passes": lambda old, new, arguments: options.passes(old, new, judge(old, new, arguments.core)),
    "flags": lambda old, new, arguments: options.flags(old, new, judge(old, new, arguments.core)),
    "features": lambda old, new, _: features.derive(old, new),
    "clang": lambda old, new, _: options.clang_flags(old, new),
}
REVIVALS: list[tuple[str, str, Callable[[Release, list[Row]], list[Row]]]] = [
    ("intrinsics", "intrinsic", intrinsics.revived),
    ("opcodes", "machine-opcode", opcodes.revived),
    ("passes", "pass", options.revived),
    *(("features", kind, partial(features.revived, kind)) for kind in features.KINDS),
]


def main() -> None:
    parser = argparse.ArgumentParser("tools/derive", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("old", type=Path, help="the bin folder of one release")
    parser.add_argument("new", type=Path, help="that of the next")
    parser.add_argument("--only", choices=PARTS, action="append", help="derive only this part")
    parser.add_argument("--tests", type=Path, action="append", default=[], help="a tree of tests, whose string attributes and machine opcodes are tried")
    parser.add_argument("--core", type=Path, help="if the new build has fewer targets: a libLLVM of the old release with only those")
    parser.add_argument("--into", type=Path, default=Path(__file__).resolve().parents[2] / "migrations/tables/derived")
    arguments = parser.parse_args()
    old, new = Release(arguments.old), Release(arguments.new)
    if old.number >= new.number:
        parser.error(f"LLVM {new.number} does not come after LLVM {old.number}")
    for name in arguments.only or PARTS:
        derived = PARTS[name](old, new, arguments)
        replace_rows(arguments.into / f"{new.number}.tsv", derived)
        for kind, rows in derived.items():
            print(f"LLVM {new.number}: {len(rows)} rows of kind `{kind}`")
    # A name that comes back would be reported in tests that are right.
    earlier = [path for path in arguments.into.glob("*.tsv") if int(path.stem) < new.number]
    for part, kind, revived in REVIVALS:
        if part in (arguments.only or PARTS):
            back = set(revived(new, [row for path in earlier for row in read_rows(path, kind)]))
            for path in earlier:
                replace_rows(path, {kind: [row for row in read_rows(path, kind) if row not in back]})


main()
