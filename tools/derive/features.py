"""The features and processors that no target of the new release has."""

import re
from functools import cache

from release import OPTIONAL, Release
from tables import Row

KINDS = ("processor", "feature")


@cache
def listed(release: Release) -> dict[str, dict[str, set[str]]]:
    """By kind, the names that each target has."""
    found: dict[str, dict[str, set[str]]] = {kind: {} for kind in KINDS}
    for target in release.targets:
        sections = release.run("llc", f"-march={target}", "-mattr=help", "-o", "/dev/null").split("Available features")
        for kind, section in zip(KINDS, sections):
            found[kind][target] = set(re.findall(r"(?m)^  (\S+) +- ", section))
    return found


def derive(old: Release, new: Release) -> dict[str, list[Row]]:
    before, after = listed(old), listed(new)
    derived: dict[str, list[Row]] = {}
    for kind in KINDS:
        # A target that the new build lacks is taken to keep its names.
        kept = set().union(*(before[kind] | after[kind]).values())
        gone = set().union(*(names for target, names in before[kind].items() if not OPTIONAL.search(target))) - kept
        derived[kind] = [(name, ratified if (ratified := name.removeprefix("experimental-")) in kept else "") for name in gone]
    return derived


def revived(kind: str, new: Release, rows: list[Row]) -> list[Row]:
    """Those rows of an earlier release whose name this one has again."""
    names = set().union(*listed(new)[kind].values())
    return [row for row in rows if row[0] in names]
