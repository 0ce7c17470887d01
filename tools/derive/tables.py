"""Reads and writes `migrations/tables/derived/N.tsv`. `README.md` beside those files gives the format."""

from collections import Counter, defaultdict
from pathlib import Path

Row = tuple[str, ...]
HEADER = "# Format 1. Written by tools/derive; do not edit.\n"


def read_rows(path: Path, kind: str) -> list[Row]:
    return [tuple(fields) for own, *fields in (line.split("\t") for line in path.read_text().splitlines()) if own == kind]


def replace_rows(path: Path, derived: dict[str, list[Row]]) -> None:
    """Keeps the rows of other kinds. The file is sorted, since irmigrate searches it by bisection."""
    old = path.read_text().splitlines()[1:] if path.exists() else []
    lines = {line for line in old if line.split("\t")[0] not in derived}
    lines |= {"\t".join((kind, *row)).rstrip("\t") for kind, rows in derived.items() for row in rows}
    path.write_text(HEADER + "".join(f"{line}\n" for line in sorted(lines)))


def by_prefix(labels: dict[str, str], inherited: str = "", depth: int = 1) -> list[Row]:
    """Rows under which each dotted name has the label of its longest listed prefix."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for name, label in labels.items():
        if len(parts := name.split(".")) >= depth:
            families[".".join(parts[:depth])][name] = label
    rows: list[Row] = []
    for prefix, family in families.items():
        # Names that no release has must not inherit a label from all of `llvm`.
        label = family.get(prefix, Counter(family.values()).most_common(1)[0][0] if depth > 1 else "")
        rows += [(prefix, label)] * (label != inherited) + by_prefix(family, label, depth + 1)
    return rows
