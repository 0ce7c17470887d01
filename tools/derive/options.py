"""The passes and flags that the new release no longer takes."""

import difflib
import re

from release import OPTIONAL, Judge, Release
from tables import Row


def gone(before: set[str], after: set[str], can_judge: Judge) -> list[Row]:
    """Each name with the new one that is most like it, which a person may make a rule of."""
    return [(name, *difflib.get_close_matches(name, sorted(after - before), 1, 0.85)) for name in sorted(before - after) if can_judge(name)]


def pipeline_passes(release: Release) -> set[str]:
    """Without their parameters. What a printer prints is part of its name."""
    sections = re.split(r"(?m)^(?=\S)", release.run("opt", "--print-passes"))
    names = (name for section in sections if not section.startswith("Machine") for name in re.findall(r"(?m)^  (\S+)", section))
    return {re.match(r"(?:print|verify)<[^>]*>|[^<]*", name)[0] for name in names}


def help_names(release: Release, tool: str) -> tuple[set[str], set[str]]:
    """The options of a tool, and the passes of the old pass manager."""
    listed = re.findall(r"(?m)^( {2}| {6})--?([\w.-]+)", release.run(tool, "--help-list-hidden"))
    return {name for indent, name in listed if len(indent) == 2}, {name for indent, name in listed if len(indent) > 2}


def passes(old: Release, new: Release, can_judge: Judge) -> dict[str, list[Row]]:
    def opt_refuses(release: Release, name: str) -> bool:
        pipelines = (name, f"require<{name}>")
        return all("unknown" in release.run("opt", "-disable-output", f"-passes={it}") for it in pipelines)

    def llc_refuses(release: Release, name: str) -> bool:
        return "not registered" in release.run("llc", "-x", "mir", f"-run-pass={name}", "-o", "-")

    flags = gone(help_names(old, "opt")[1], help_names(new, "opt")[1], can_judge)
    for name, *_ in flags:
        print(f"passes: give `{name}` `gone = {new.number}` in legacy-passes.toml")
    return {
        "pass": [row for row in gone(pipeline_passes(old), pipeline_passes(new), can_judge) if opt_refuses(new, row[0])],
        "machine-pass": [row for row in flags if llc_refuses(new, row[0]) and not llc_refuses(old, row[0])],
    }


def flags(old: Release, new: Release, can_judge: Judge) -> dict[str, list[Row]]:
    before, after = ({name for tool in ("opt", "llc") for name in help_names(release, tool)[0]} for release in (old, new))
    # An option may only have left the help.
    is_refused = lambda name: all("Unknown command line" in new.run(tool, f"--{name}", "-o", "/dev/null") for tool in ("opt", "llc"))
    return {"flag": [row for row in gone(before, after, can_judge) if is_refused(row[0])], "new-flag": [(name,) for name in after - before if not OPTIONAL.search(name)]}


def clang_flags(old: Release, new: Release) -> dict[str, list[Row]]:
    if not (old.program("clang").exists() and new.program("clang").exists()):
        print("clang: skipped, since one of the builds has none")
        return {}

    def listed(release: Release) -> set[str]:
        names = re.findall(r"(?m)^-[\w+.-]+=?", release.run("clang", "--autocomplete=-cc1,-") + release.run("clang", "--autocomplete=-"))
        return {name for name in names if not name.startswith(("-W", "-R"))}

    def refuses(release: Release, mode: str, flag: str) -> bool:
        printed = release.run("clang", mode, "-fsyntax-only", flag + "1" * flag.endswith("="), "-x", "c", "/dev/null")
        return "unknown argument" in printed

    candidates = sorted(listed(old) - listed(new))
    return {
        kind: [(flag.lstrip("-"),) for flag in candidates if refuses(new, mode, flag) and not refuses(old, mode, flag)]
        for kind, mode in (("cc1-flag", "-cc1"), ("clang-flag", "-###"))
    }


def revived(new: Release, rows: list[Row]) -> list[Row]:
    """Those rows of an earlier release whose pass this one has again."""
    names = pipeline_passes(new)
    return [row for row in rows if row[0] in names]
