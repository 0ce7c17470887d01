#!/usr/bin/env python3
"""Shows that repaired checks catch what the original checks caught.

  mutations.py ORIGINAL MIGRATED REPORT.json [--count 200] [--llvm-bin DIR] [--lit COMMAND]

MIGRATED is a copy of the tree ORIGINAL after `irmigrate apply --lit ... --repair --report REPORT.json`.
A mutation alters one instruction in the old and in the new output of a repaired test alike. It
counts if the original checks then fail, and it is caught if the repaired checks fail too. The
instructions that mended checks match are taken first. Only the real FileCheck judges, and nothing
here shares code with the repair. Needs lit 18 or later, which shows each command that it runs.
"""

import argparse
import collections
import itertools
import json
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

OPCODE = re.compile(r"^ +(?:%\S+ = )?(?:(?:must|no)?tail )?([a-z]\w+) ")
NO_OP = re.compile(r"= bitcast .*(?:\*|\bptr\b)|= getelementptr (?!.*, i\d+ (?!0\b))")
VALUE = re.compile(r'(?<= )[%@](?:"[^"]*"|[-\w.$]+)(?=[,)]| to | \]|$)')
CONSTANT = re.compile(r"(?<=\bi32 |\bi64 )[1-9]\d*")
# Types and constant expressions have names and numbers too, which need not be in both outputs.
NESTED = re.compile(r"(?:bitcast|getelementptr(?: inbounds)?) \(")


@dataclass
class Call:
    """One run of FileCheck."""

    command: list[str]
    lines: list[str]
    checks_at: dict[int, set[int]]

    def fails_with(self, index: int, line: str) -> bool:
        text = "\n".join([*self.lines[:index], line, *self.lines[index + 1 :], ""])
        return subprocess.run(self.command, input=text, text=True, capture_output=True).returncode == 1

    def pins_operand(self, index: int) -> bool:
        """Whether the checks say which value a line's last operand is, through any casts of it."""
        while operands := VALUE.findall(self.lines[index]):
            start = max((at for at in range(index) if self.lines[at].startswith("define ")), default=0)
            definitions = [at for at in range(start, index) if self.lines[at].startswith(f" {operands[-1]} = ")]
            if not definitions or not NO_OP.search(self.lines[definitions[0]]):
                break
            index = definitions[0]
            if not self.fails_with(index, MUTATIONS["operand"](self.lines[index])):
                return False
        return True

    def instructions(self) -> dict[tuple[int, str], list[int]]:
        """The lines of each opcode in each function, less casts and GEPs that do nothing."""
        found = collections.defaultdict(list)
        function = 0
        for index, line in enumerate(self.lines):
            function += line.startswith("define ")
            if (opcode := OPCODE.match(line)) and not NO_OP.search(line):
                found[function, opcode[1]].append(index)
        return found


def read_calls(output: str, filecheck: str) -> list[Call]:
    calls = []
    for part in output.split("# executed command: ")[1:]:
        words = shlex.split(part.partition("\n")[0])
        dump = re.search(r"^# \| <<<<<<\n(.*?)^# \| >>>>>>", part, re.S | re.M)
        if not dump or Path(words[0]).name != "FileCheck":
            continue
        arguments = re.sub(r"\0--?input-file[=\0][^\0]*", "", "\0".join(words)).split("\0")[1:]
        call = Call([filecheck, *arguments], [], collections.defaultdict(set))
        for line in dump[1].split("\n"):
            if numbered := re.match(r"# \| +\d+: ?(.*?) ?$", line):
                call.lines.append(numbered[1])
            elif mark := re.match(r"# \| \w+:(\d+)", line):
                call.checks_at[len(call.lines) - 1].add(int(mark[1]))
        calls.append(call)
    return calls


def run_tests(root: Path, tests: list[str], options: argparse.Namespace) -> dict[str, list[Call]]:
    environment = os.environ | {"FILECHECK_OPTS": "--dump-input=always --dump-input-filter=all -v"}
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results.json")
        flags = [f"-Doutput_limit={1 << 30}", "-o", str(results)]
        command = [*shlex.split(options.lit), *flags, *(str(root / test) for test in tests)]
        subprocess.run(command, env=environment, capture_output=True)
        ran = json.loads(results.read_text())["tests"]
    filecheck = str(Path(options.llvm_bin, "FileCheck"))
    return {
        test: read_calls(result["output"], filecheck)
        for result in ran
        for test in tests
        if result["code"] == "PASS" and f"/{test}".endswith("/" + result["name"].split(" :: ")[1])
    }


def replace_last(pattern: re.Pattern[str], replacement: Callable[[str], str]) -> Callable[[str], str]:
    def mutate(line: str) -> str:
        matches = [] if NESTED.search(line) else list(pattern.finditer(line))
        if not matches:
            return line
        return line[: matches[-1].start()] + replacement(matches[-1][0]) + line[matches[-1].end() :]

    return mutate


MUTATIONS: dict[str, Callable[[str], str]] = {
    "opcode": lambda line: OPCODE.sub(lambda found: found[0][: found.start(1)] + "freeze ", line),
    "operand": replace_last(VALUE, lambda value: value[0] + "mutant"),
    "constant": replace_last(CONSTANT, lambda number: str(int(number) + 1)),
    "deletion": lambda line: "",
}


def mended_lines(test: str, options: argparse.Namespace) -> set[int]:
    """The lines of a repaired test that the migration alone would not have written."""
    command = [options.irmigrate, "apply", "-", "--stdin-filename", test]
    plain = subprocess.run(command, input=(options.original / test).read_bytes(), capture_output=True).stdout
    known = set(plain.split(b"\n"))
    lines = (options.migrated / test).read_bytes().split(b"\n")
    return {number for number, line in enumerate(lines, 1) if line not in known}


def trials(old: list[Call], new: list[Call], mended: set[int], chance: random.Random) -> Iterator[tuple[bool, str]]:
    """Whether each mutation that counts is caught, and what it was."""
    places = []
    for before, after in zip(old, new):
        counterparts = after.instructions()
        for key, lines in before.instructions().items():
            if len(lines) == len(counterparts[key]):
                pairs = zip(lines, counterparts[key])
                places += [(before, a, after, b, name) for a, b in pairs if before.checks_at[a] for name in MUTATIONS]
    chance.shuffle(places)
    places.sort(key=lambda place: not place[2].checks_at[place[3]] & mended)
    for before, old_index, after, new_index, name in places:
        old_line, new_line = before.lines[old_index], after.lines[new_index]
        old_mutant, new_mutant = MUTATIONS[name](old_line), MUTATIONS[name](new_line)
        if old_mutant == old_line or new_mutant == new_line or not before.fails_with(old_index, old_mutant):
            continue
        # With the cast gone, another operand is what another operand of the cast was before.
        if name != "operand" or before.pins_operand(old_index):
            yield after.fails_with(new_index, new_mutant), f"{name} of `{new_line.strip()}`"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("original", "migrated", "report"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--llvm-bin", default="")
    parser.add_argument("--lit", default="lit")
    parser.add_argument("--irmigrate", default="irmigrate")
    options = parser.parse_args()

    files = json.loads(options.report.read_text())["files"]
    tests = [file["path"] for file in files if "checks-repaired" in file.get("test", {}).get("repairs", [])]
    old, new = (run_tests(root, tests, options) if tests else {} for root in (options.original, options.migrated))
    chance = random.Random(options.seed)
    each = [
        zip(itertools.repeat(test), trials(old[test], new[test], mended_lines(test, options), chance))
        for test in tests
        if test in old and test in new
    ]
    in_turn = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*each)))
    results = list(itertools.islice(in_turn, options.count))
    missed = [f"missed\t{test}\t{what}" for test, (caught, what) in results if not caught]
    spread = len({test for test, _ in results})
    total = f"{len(results) - len(missed)} of {len(results)} mutations caught, in {spread} of {len(tests)} repaired tests"
    print(*missed, total, sep="\n")
    return 0 if len(results) == options.count and not missed else 1


if __name__ == "__main__":
    sys.exit(main())
