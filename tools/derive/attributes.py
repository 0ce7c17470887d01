"""String attributes. No release lists those that it reads, so the candidates come from a tree of tests."""

import re
import subprocess
from pathlib import Path

from release import Judge, Release
from tables import Row

GROUP = re.compile(rb"(?m)^(?:attributes|define) .*")
ATTRIBUTE = re.compile(r' "([a-z][\w.-]{7,})"(="[\w,+-]{0,40}")?')
MOST_VALUES = 12


def candidates(trees: list[Path]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for path in (path for tree in trees for path in tree.rglob("*.ll")):
        for name, value in ATTRIBUTE.findall(b" ".join(GROUP.findall(path.read_bytes())).decode("latin-1")):
            found.setdefault(name, set()).add(value)
    return found


def printed_attributes(module: str) -> dict[str, str]:
    groups = dict(re.findall(r"(?m)^attributes (#\d+) = \{ (.*) \}$", module))
    return {name: groups.get(group, "") for name, group in re.findall(r"(?m)^define void @(\w+)\(\) ?(#\d+)?", module)}


def derive(old: Release, new: Release, can_judge: Judge, trees: list[Path]) -> dict[str, list[Row]]:
    """LLVM upgrades bitcode and leaves text alone. Where the two differ, the text has changed its meaning."""
    if not trees:
        print("attributes: skipped, since no --tests were given")
        return {}
    found = candidates(trees)
    samples = [f'"{name}"{value}' for name, values in sorted(found.items()) for value in sorted(values)[:MOST_VALUES]]
    text = "".join(f"define void @f{index}() {sample} {{ ret void }}\n" for index, sample in enumerate(samples))
    bitcode = subprocess.run([old.program("llvm-as"), "-disable-verify"], input=text.encode(), capture_output=True, check=True).stdout
    before, after = (printed_attributes(release.run("llvm-dis", text=bitcode.decode("latin-1"))) for release in (old, new))
    for index, sample in enumerate(samples):
        if before.get(f"f{index}") != after.get(f"f{index}"):
            print(f"attributes: in bitcode, {sample} becomes `{after.get(f'f{index}', '')}`; give it a row in `keywords`")
    before_names, after_names = (Path(release.library).read_bytes() for release in (old, new))
    is_gone = lambda name: name in before_names and name not in after_names
    return {"string-attribute": [(name,) for name in found if "-" in name and is_gone(name.encode() + b"\0") and can_judge(name)]}
