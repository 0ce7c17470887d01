"""Machine opcodes. No program lists them, so the candidates come from the MIR of a tree of tests."""

import re
from pathlib import Path

from release import Judge, Release
from tables import Row

OPCODE = re.compile(rb"(?m)(?:^ {4,6}|= |-NEXT: +)(?:[a-z][a-z-]+ )*((?:t2?)?[A-Z]\w{3,})(?= [$%@a-z0-9-]|$)")


def held(release: Release, names: set[bytes]) -> set[bytes]:
    """A name may be stored as the end of a longer one."""
    words = set(re.findall(rb"[A-Za-z]\w{3,}(?=\0)", Path(release.library).read_bytes()))
    rest = b"\0".join(words) + b"\0"
    return {name for name in names if name in words or name + b"\0" in rest}


def derive(old: Release, new: Release, can_judge: Judge, trees: list[Path]) -> dict[str, list[Row]]:
    if not trees:
        print("opcodes: skipped, since no --tests were given")
        return {}
    bodies = (path.read_bytes().partition(b"\nbody:")[2] for tree in trees for path in tree.rglob("*.mir"))
    known = held(old, {name for body in bodies for name in OPCODE.findall(body)})
    return {"machine-opcode": [(name,) for name in map(bytes.decode, known - held(new, known)) if can_judge(name)]}


def revived(new: Release, rows: list[Row]) -> list[Row]:
    """Those rows of an earlier release whose opcode this one has again."""
    back = held(new, {row[0].encode() for row in rows}) if rows else set()
    return [row for row in rows if row[0].encode() in back]
