"""The rows of the table. Both sides start from the same files, and plain lit judges both."""

import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from suite import HERE, Llvm, Suite

TIMED_RUNS = 5


@dataclass(frozen=True)
class Row:
    measure: str
    with_irmigrate: str
    with_llvm: str


@dataclass(frozen=True)
class Comparison:
    """The two ways from one release to another."""

    irmigrate: Path
    scripts: Path
    old: Llvm
    new: Llvm
    scratch: Path

    def run_irmigrate(self, suite: Suite, *arguments: str) -> None:
        run = subprocess.run([self.irmigrate, *arguments], cwd=suite.folder, capture_output=True, check=False)
        # 1 only says that something is left for a person.
        if run.returncode not in (0, 1):
            sys.exit(f"figures: irmigrate {arguments[0]} failed:\n{run.stderr.decode(errors='replace')}")

    def upgrade(self, suite: Suite, *flags: str) -> None:
        self.run_irmigrate(suite, "apply", f"--from={self.old.release}", f"--to={self.new.release}", *flags)

    def upgrade_and_repair(self, suite: Suite) -> None:
        self.upgrade(suite, "--repair", *tool_flags("--", self.new), *tool_flags("--old-", self.old))

    def accept(self, suite: Suite, *choices: str) -> None:
        self.run_irmigrate(suite, "accept", *choices, *tool_flags("--", self.new))

    def regenerate(self, suite: Suite) -> None:
        """Runs the update script of each test that has one."""
        scripts = ((suite.update_script(name), name) for name in suite.names)
        commands = [[sys.executable, str(self.scripts / script), name] for script, name in scripts if script]
        run_on_all_cores(commands, suite.folder, self.new)


def tool_flags(prefix: str, llvm: Llvm) -> list[str]:
    return [f"{prefix}llvm-bin={llvm.bin}", f"{prefix}lit={shlex.join(llvm.lit())}"]


def run_on_all_cores(commands: Iterable[Sequence[str]], folder: Path, llvm: Llvm) -> None:
    """A command that fails leaves its test red, so its exit code does not matter."""
    environment = os.environ | {"PATH": f"{llvm.bin}{os.pathsep}{os.environ['PATH']}", "LLVM_DISABLE_SYMBOLIZATION": "1"}

    def run(command: Sequence[str]) -> None:
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(run, commands))


def passing_rows(comparison: Comparison, tests: Suite) -> list[Row]:
    new = comparison.new
    generated = frozenset(name for name in tests.names if tests.update_script(name))
    written = tests.names - generated

    def still_red(suite: Suite, red: frozenset[str]) -> frozenset[str]:
        return red - suite.only(red).passing(new)

    theirs = tests.copy(comparison.scratch)
    red_untouched = still_red(theirs, tests.names)
    comparison.regenerate(theirs.only(red_untouched))
    red_regenerated = still_red(theirs, red_untouched)

    ours = tests.copy(comparison.scratch)
    comparison.upgrade_and_repair(ours)
    red_repaired = still_red(ours, tests.names)
    comparison.accept(ours, "--proved")
    red_proved = still_red(ours, red_repaired)
    comparison.accept(ours, "--generated")
    if red_proved & written:
        comparison.accept(ours, *sorted(red_proved & written))
    red_accepted = still_red(ours, tests.names)

    def row(measure: str, among: frozenset[str], our_red: frozenset[str], their_red: frozenset[str]) -> Row:
        shares = (f"{len(among - red) / max(len(among), 1):.1%}" for red in (our_red, their_red))
        return Row(measure.format(len(among)), *shares)

    return [
        row("Of {} tests, those that pass with no decision by a person", tests.names, red_repaired, red_untouched),
        row("The same, once new output that is proved right is accepted", tests.names, red_proved, red_untouched),
        row("Of {} with generated checks, those that pass once new output is accepted", generated, red_accepted, red_regenerated),
        row("Of {} with hand-written checks, the same", written, red_accepted, red_regenerated),
    ]


def with_faulty_opt(llvm: Llvm, scratch: Path) -> Llvm:
    folder = scratch / "faulty-bin"
    folder.mkdir()
    for tool in llvm.bin.iterdir():
        if tool.name != "opt":
            (folder / tool.name).symlink_to(tool)
    wrapper = shlex.join([sys.executable, "-S", str(HERE / "faulty_opt.py"), str(llvm.bin / "opt")])
    (folder / "opt").write_text(f'#!/bin/sh\nexec {wrapper} "$@"\n')
    (folder / "opt").chmod(0o755)
    return replace(llvm, bin=folder)


def miscompile_row(comparison: Comparison, tests: Suite) -> Row:
    """Takes the generated tests of opt that pass on the new release, and fail once it miscompiles."""
    misled = replace(comparison, new=with_faulty_opt(comparison.new, comparison.scratch))
    of_opt = frozenset(name for name in tests.names if tests.update_script(name) == "update_test_checks.py")
    green = tests.only(tests.only(of_opt).passing(comparison.new))
    caught = tests.only(green.names - green.passing(misled.new))

    ours, theirs = caught.copy(comparison.scratch), caught.copy(comparison.scratch)
    if caught.names:
        misled.upgrade_and_repair(ours)
        misled.accept(ours, "--generated")
        misled.regenerate(theirs)
    counts = (str(len(suite.passing(misled.new))) for suite in (ours, theirs))
    return Row(f"Of {len(caught.names)} planted miscompiles under generated checks, those that get accepted", *counts)


def speed_row(comparison: Comparison, modules: Suite) -> Row:
    """LLVM's own way to upgrade a module is to read and print it, which drops its RUN lines and checks."""

    def time_upgrade() -> float:
        copy = modules.copy(comparison.scratch)
        start = time.perf_counter()
        comparison.upgrade(copy)
        return time.perf_counter() - start

    ours = statistics.median(time_upgrade() for _ in range(TIMED_RUNS))
    start = time.perf_counter()
    run_on_all_cores((["opt", "-S", name] for name in modules.names), modules.folder, comparison.new)
    theirs = time.perf_counter() - start
    return Row(f"Seconds to upgrade {len(modules.names):,} files", f"{ours:.2f}", f"{theirs:.1f}")
