"""Runs inside the user's lit, where tests, commands and results are objects.

irmigrate copies this file into a scratch folder, beside `request.json`, and has lit load a
configuration that calls `take_over`. Each answer is a file in `answers/`: a line of JSON, then raw
bytes. lit still finds, selects, runs and judges the tests. This file only watches, and moves a test
to the shadow folder when irmigrate asks for another version of it.
"""

from __future__ import annotations

import collections
import contextlib
import hashlib
import importlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import types
from typing import Any, Callable

# lit has no type annotations.
lit: Any = importlib.import_module("lit.main").lit
runner: Any = importlib.import_module("lit.TestRunner")
execute_in_lit = importlib.import_module("lit.worker").execute

FOLDER = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(FOLDER, "request.json"), encoding="utf-8") as request_file:
    REQUEST = json.load(request_file)
MOST_INPUT = 256 << 20
MOST_MESSAGES = 1 << 16
RUN_LINE = re.compile(r"RUN: at line (\d+)")


def encode(text: str) -> str:
    """One character for each byte, since JSON cannot hold a path that is not UTF-8."""
    return os.fsencode(text).decode("latin-1")


def decode(text: str) -> str:
    return os.fsdecode(text.encode("latin-1"))


SHADOW = decode(REQUEST["shadow"])


def send(name: str, answer: object, attached: bytes = b"") -> None:
    partial = os.path.join(FOLDER, f"partial-{os.getpid()}")
    with open(partial, "wb") as file:
        file.write(json.dumps(answer).encode() + b"\n" + attached)
    os.replace(partial, os.path.join(FOLDER, "answers", f"{name}-{os.getpid()}"))


def wraps(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a function of lit. The replacement gets the original as its first argument."""

    def install(replacement: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, lambda *words, **named: replacement(original, *words, **named))

    return install


# In lit's main process: which tests there are, and which of them run.


def take_over(first_config: Any) -> None:
    """Starts lit again, with the user's own options and configurations."""
    drop_option("--config-prefix=" + os.path.join(FOLDER, "start"))
    if os.name == "posix":
        threading.Thread(target=end_with_irmigrate, daemon=True).start()
    discovery = Discovery()
    try:
        lit.main.main(first_config.params)
    finally:
        if discovery.tests is not None and REQUEST["jobs"] is None:
            send("listing", {"listing": discovery.listing(first_config.params)})
    sys.exit(0)


def drop_option(option: str) -> None:
    words = shlex.split(os.environ["LIT_OPTS"])
    os.environ["LIT_OPTS"] = " ".join(shlex.quote(word) for word in words if word != option)


def end_with_irmigrate() -> None:
    """The tests of a killed run must not go on beside those of the next."""
    import fcntl

    with contextlib.suppress(OSError), open(os.path.join(FOLDER, "alive"), "rb") as alive:
        fcntl.flock(alive, fcntl.LOCK_SH)
        os.killpg(0, signal.SIGKILL)


class Discovery:
    def __init__(self) -> None:
        self.has_own_paths = False
        self.has_reports = False
        self.tests: list[Any] | None = None
        # The tests that lit would run only if they were named.
        self.on_request: list[Any] = []
        self.selected: set[Any] = set()
        self.source_roots: set[str] = set()
        self.standalone: dict[Any, Any] = {}
        self.config_files: set[str] = set()
        wraps(lit.cl_arguments, "parse_args")(self.parse_arguments)
        wraps(lit.TestingConfig.TestingConfig, "load_from_path")(self.load_config)
        wraps(lit.discovery, "getLocalConfig")(self.local_config)
        wraps(lit.discovery, "find_tests_for_inputs")(self.find_tests)
        wraps(lit.main, "run_tests")(self.run_tests)
        lit.display.create_display = lambda *_: lit.display.NopDisplay()
        lit.worker.execute = execute
        if REQUEST["known"] is None:
            lit.main.record_test_times = lambda *_: None

    def parse_arguments(self, original: Any) -> Any:
        options = original()
        drop_option(FOLDER)
        own_paths = [path for path in options.test_paths if path != FOLDER]
        self.has_own_paths, self.has_reports = bool(own_paths), bool(options.reports)
        options.test_paths = own_paths or [decode(path) for path in REQUEST["inputs"]]
        options.update_tests = options.show_tests = options.show_suites = False
        if REQUEST["jobs"] is not None:
            # These have had their say in the listing, or would leave tests without a result.
            options.filter, options.filter_out = re.compile(""), re.compile("^$")
            options.shard = options.max_tests = options.max_failures = options.timeout = None
            options.filterFailed = False
        if REQUEST["known"] is None:
            options.reports = []
        return options

    def load_config(self, original: Any, config: Any, path: str, lit_config: Any) -> None:
        self.config_files.add(os.path.abspath(path))
        original(config, path, lit_config)

    def local_config(self, original: Any, suite: Any, folder: Any, *rest: Any) -> Any:
        config = original(suite, folder, *rest)
        self.source_roots.add(os.path.realpath(suite.source_root))
        if config.standalone_tests:
            self.standalone[suite, folder] = lambda inner: original(suite, inner, *rest)
        return config

    def find_tests(self, original: Any, lit_config: Any, inputs: list[str], *rest: Any) -> Any:
        tests = original(lit_config, inputs, *rest)
        for other in [] if self.has_own_paths else REQUEST["other_suites"]:
            # The user has not asked for this suite, and may not have built it.
            with contextlib.suppress(SystemExit):
                self.on_request += original(lit_config, [decode(other)], *rest)
            lit_config.numErrors = 0
        self.on_request += self.standalone_tests(tests + self.on_request)
        self.tests = tests + self.on_request
        seen: dict[str, int] = collections.Counter()
        for test in self.tests:
            key = encode(f"{source_path(test)}\n{test.getFullName()}")
            test.irmigrate_id = f"{key}\n{seen[key]}"
            seen[key] += 1
        if REQUEST["jobs"] is None:
            return tests
        known = REQUEST["known"] or {}
        return [it for it in self.tests if it.irmigrate_id in REQUEST["jobs"] or it.irmigrate_id in known]

    def standalone_tests(self, found: list[Any]) -> list[Any]:
        """Under `standalone_tests`, any file with RUN lines is a test once it is named."""
        tests, seen = [], {(test.suite, test.path_in_suite) for test in found}
        for (suite, folder), config_of in list(self.standalone.items()):
            top = suite.getSourcePath(folder)
            for parent, folders, names in os.walk(top):
                folders[:] = sorted(it for it in folders if it != "Output" and it[0] != ".")
                inner = folder + tuple(parent[len(top) :].replace(os.sep, "/").split("/")[1:])
                for path in (inner + (name,) for name in sorted(names)):
                    if (suite, path) not in seen and has_run_lines(suite.getSourcePath(path)):
                        seen.add((suite, path))
                        tests.append(lit.Test.Test(suite, path, config_of(inner)))
        return tests

    def run_tests(self, original: Any, tests: list[Any], *rest: Any) -> None:
        if REQUEST["jobs"] is None:
            self.selected = set(tests)
            sys.exit(0)
        to_run = [test for test in tests if test.irmigrate_id in REQUEST["jobs"]]
        # Earlier results of this command go into lit's reports too.
        for test in set(tests) - set(to_run):
            code, output = REQUEST["known"][test.irmigrate_id]
            test.result = lit.Test.Result(getattr(lit.Test, code), output, test.previous_elapsed)
            test.gtest_json_file = None
        if to_run:
            original(to_run, *rest)

    def listing(self, parameters: dict[str, Any]) -> dict[str, Any]:
        numbers: dict[Any, int] = {}
        on_request = set(self.on_request)
        tests = [
            {
                "id": test.irmigrate_id,
                "name": test.getFullName().encode(errors="replace").decode(),
                "source": encode(source_path(test)),
                "file": encode(file_of(test)),
                "exec_path": encode(test.getExecPath()),
                "config": numbers.setdefault(test.config, len(numbers)),
                "is_selected": test in self.selected or test in on_request,
                "is_on_request": test in on_request,
            }
            for test in self.tests or []
        ]
        modules = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
        own_modules = {it for it in modules if it and not it.startswith((sys.base_prefix, FOLDER))}
        options = (sys.argv, parameters, sorted(it for it in os.environ.items() if it[0].startswith("LIT_")))
        return {
            "has_own_paths": self.has_own_paths,
            "has_reports": self.has_reports,
            "source_roots": [encode(root) for root in sorted(self.source_roots)],
            "config_files": [encode(path) for path in sorted(self.config_files | own_modules)],
            "configs": [describe_config(config, options) for config in numbers],
            "tests": tests,
        }


def has_run_lines(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return b"RUN:" in file.read(1 << 20)


REAL_FOLDERS: dict[str, str] = {}


def real_folder(folder: str) -> str:
    if folder not in REAL_FOLDERS:
        REAL_FOLDERS[folder] = os.path.realpath(folder)
    return REAL_FOLDERS[folder]


def source_path(test: Any) -> str:
    return os.path.join(real_folder(test.suite.source_root), *test.path_in_suite)


def file_of(test: Any) -> str:
    """A format may name a test after a part of its file, as in `a.ll/O2`."""
    path = os.path.abspath(test.getFilePath())
    existing = path
    while not os.path.exists(existing):
        existing = os.path.dirname(existing)
    folder, name = os.path.split(existing if os.path.isfile(existing) else path)
    return os.path.join(real_folder(folder), name)


def describe_config(config: Any, options: object) -> dict[str, Any]:
    substitutions = [(str(pattern), str(text)) for pattern, text in config.substitutions]
    facts = (options, substitutions, sorted(config.environment.items()), sorted(config.available_features))
    return {
        "digest": hashlib.sha256(ascii((facts, config.unsupported)).encode()).hexdigest(),
        "features": [ascii(it)[1:-1] for it in config.available_features],
        "search_path": [encode(it) for it in config.environment.get("PATH", "").split(os.pathsep)],
        "substitutions": [(encode(pattern), encode(text)) for pattern, text in substitutions if "%" in pattern],
    }


# In a worker: what one test runs, and what its calls of FileCheck are given.


class Trace:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        # Those that gave the verdict.
        self.commands: list[dict[str, Any]] = []
        self.calls: list[tuple[list[str], str, bytes | None]] = []
        self.programs: set[str] = set()
        self.script: list[str] = []
        # Runs the RUN lines that a failing check has kept from running.
        self.run_the_rest: Callable[[], object] = lambda: None
        # Of lit's own shell.
        self.shell: Any = None
        self.results: list[Any] = []
        self.inputs: list[tuple[str, bytes | None]] = []

    def begin(self, script: list[str]) -> list[str]:
        """Returns the script to run. Only the last attempt of a test with retries counts."""
        if script == self.script:
            self.commands, self.calls = [], []
        self.script, self.shell = list(script), None
        return [into_shadow(line) for line in script] if self.job["is_shadowed"] else list(script)


TRACE: Trace | None = None


def in_shadow(path: str) -> str:
    return SHADOW + os.path.splitdrive(path)[1]


def into_shadow(line: str) -> str:
    """A substitution of the suite may name a file, or its folder, of which the shadow has another version."""

    def moved(match: Any) -> str:
        path = in_shadow(match[0])
        is_there = os.path.exists(path) and os.path.realpath(path).startswith(SHADOW)
        return path if is_there else str(match[0])

    root = re.escape(decode(REQUEST["root"]))
    return re.sub(rf"(?<!{re.escape(SHADOW)}){root}[^\s'\",:;|&<>)]*", moved, line)


def execute(test: Any) -> Any:
    global TRACE
    job = REQUEST["jobs"][test.irmigrate_id]
    TRACE = trace = Trace(job)
    send(f"{job['number']}-0", {"started": job["number"]})
    # The worker has its own copy of the test, with its suite and configuration.
    if job["is_shadowed"]:
        test.suite.source_root = in_shadow(real_folder(test.suite.source_root))
        test.config.test_source_root = test.suite.source_root
        test.file_path = test.file_path and in_shadow(test.file_path)
    test = execute_in_lit(test)
    code, output = test.result.code, test.result.output or ""
    failing = [command for command in trace.commands if command["has_failed"]]
    if code.name == "FAIL" and job["runs_to_the_end"] and all(it["is_checker"] for it in failing):
        # The verdict stands, whatever happens here.
        with contextlib.suppress(Exception):
            trace.run_the_rest()

    calls = trace.calls if job["wants_inputs"] or code.isFailure else []
    inputs = [given and given.replace(os.fsencode(SHADOW), b"") for _, _, given in calls]
    arguments = {word.replace(SHADOW, "").rpartition("=")[2] for it in trace.commands for word in it["words"]}
    temporary = os.path.dirname(runner.getTempPaths(test)[1])
    files = (it for it in arguments if os.path.isabs(it) and not it.startswith(temporary) and os.path.isfile(it))
    commands = trace.commands or [command_of([], None, output)]
    result = {
        "number": job["number"],
        "code": code.name,
        "is_failure": code.isFailure,
        "commands": [
            {**it, "words": [readable(word) for word in it["words"]], "said": readable(it["said"])}
            for it in (commands if code.isFailure else [])
        ],
        "calls": [
            {
                "words": [encode(word.replace(SHADOW, "")) for word in words],
                "options": [encode(word) for word in split(options)],
                "length": None if given is None else len(given),
            }
            for (words, options, _), given in zip(calls, inputs)
        ],
        "files": sorted(map(encode, files)),
        "programs": sorted(encode(it.replace(SHADOW, "")) for it in trace.programs),
    }
    send(f"{job['number']}-1", {"finished": result}, b"".join(given or b"" for given in inputs))
    return test


def readable(text: str) -> str:
    plain = re.sub(r"\x1b\[[\d;]*m", "", text[:MOST_MESSAGES]).replace(SHADOW, "")
    return plain.encode(errors="replace").decode()


def split(text: str) -> list[str]:
    try:
        return shlex.split(text, posix=os.name == "posix")
    except ValueError:
        return text.split()


def program_of(words: list[str]) -> str:
    """The first word after `not` and `env`."""
    wrappers = ("not", "not.exe", "!", "env", "--crash")
    return next((it for it in words if "=" not in it and os.path.basename(it) not in wrappers), "")


def is_checker(program: str) -> bool:
    return "filecheck" in os.path.basename(program).lower()


def command_of(words: list[str], run_line: int | None, said: str = "", has_failed: bool = False) -> dict[str, Any]:
    checks = is_checker(program_of(words))
    return {"words": words, "run_line": run_line, "said": said, "has_failed": has_failed, "is_checker": checks}


def run_line_in(text: str) -> int | None:
    match = RUN_LINE.search(text)
    return int(match[1]) if match else None


@wraps(runner, "executeScriptInternal")
def run_in_lits_shell(original: Any, test: Any, config: Any, base: str, script: Any, *rest: Any, **named: Any) -> Any:
    trace = TRACE
    if trace is None:
        return original(test, config, base, script, *rest, **named)

    def run(lines: list[str], commands: list[dict[str, Any]]) -> tuple[Any, int]:
        trace.results, trace.inputs, run_line = [], [], None
        outcome = original(test, config, base, list(lines), *rest, **named)
        for result in trace.results:
            words = [str(word) for word in getattr(result.command, "args", [])]
            if words[:1] in ([":"], ["@echo"]):
                run_line = run_line_in(words[-1]) or run_line
                continue
            # A program that fails may have said why into a file.
            redirected = "".join(data[:MOST_MESSAGES].decode(errors="replace") for *_, data in result.outputFiles)
            said = result.stderr or result.stdout or redirected
            commands.append(command_of(words, run_line, said, result.exitCode != 0))
            if commands[-1]["is_checker"] and trace.inputs:
                trace.calls.append((words, *trace.inputs.pop(0)))
        return outcome, run_line or sys.maxsize

    def run_the_rest(done: int) -> None:
        commands: list[dict[str, Any]] = []
        is_whole = True
        while any((run_line_in(line) or 0) > done for line in lines):
            # A line that was cut short may have kept a later one from getting its files.
            is_whole &= not any("&&" in line for line in lines if run_line_in(line) == done)
            outcome, last_line = run([line for line in lines if (run_line_in(line) or 0) > done], commands)
            done = max(done + 1, last_line)
            failing = [it for it in commands if it["run_line"] == done and it["has_failed"]]
            if is_whole and outcome[2] != 0 and not all(it["is_checker"] for it in failing):
                # No edit of checks would mend the test, so this is the failure to tell of.
                trace.commands += commands
                return

    lines = trace.begin(script)
    outcome, last_line = run(lines, trace.commands)
    trace.run_the_rest = lambda: run_the_rest(last_line)
    return outcome


@wraps(runner, "executeShCmd")
def keep_shell(original: Any, command: Any, shell: Any, results: Any, *rest: Any, **named: Any) -> Any:
    """The rest of a script sees what `cd` and `export` have done in its first part."""
    if TRACE is not None:
        TRACE.results = results
        TRACE.shell = shell = TRACE.shell or shell
    return original(command, shell, results, *rest, **named)


def start_program(words: Any, **options: Any) -> Any:
    """Takes a copy of FileCheck's input. Its own `--dump-input` costs a system call for each byte."""
    if TRACE is None or not options.get("executable"):
        return subprocess.Popen(words, **options)
    TRACE.programs.add(os.path.join(options["cwd"], options["executable"]))
    line = words if isinstance(words, str) else "\0".join(words)
    if not is_checker(options["executable"]):
        return subprocess.Popen(words, **options)
    given, flags = b"", options["env"].get("FILECHECK_OPTS", "")
    if hasattr(options["stdin"], "buffer"):
        given = options["stdin"].buffer.read(MOST_INPUT)
        if len(given) == MOST_INPUT:
            raise OSError("its input has no end")
    input_file = re.search(r"-input-file[=\0 ]([^\0]+)", line)
    if input_file and input_file[1] != "-":
        try:
            with open(os.path.join(options["cwd"], input_file[1]), "rb") as file:
                TRACE.inputs.append((flags, file.read(MOST_INPUT)))
        except OSError:
            TRACE.inputs.append((flags, None))
    else:
        TRACE.inputs.append((flags, given))
    if not given:
        return subprocess.Popen(words, **options)
    with tempfile.TemporaryFile() as copy:
        copy.write(given)
        copy.seek(0)
        return subprocess.Popen(words, **{**options, "stdin": copy})


runner.subprocess = types.SimpleNamespace(**{**vars(subprocess), "Popen": start_program})


@wraps(runner, "executeScript")
def run_in_external_shell(original: Any, test: Any, config: Any, base: str, script: Any, *rest: Any) -> Any:
    """Here only the shell's trace tells what ran, and only FileCheck's dump what it was given."""
    trace, environment = TRACE, test.config.environment
    if trace is None:
        return original(test, config, base, script, *rest)
    config.echo_all_commands = True
    flags = environment.get("FILECHECK_OPTS", "")

    def run(lines: list[str], dumps: bool) -> tuple[Any, list[dict[str, Any]]]:
        if dumps:
            plain = re.sub(r"--?color\S*", "", flags)
            test.config.environment = {
                **environment,
                "FILECHECK_OPTS": plain + " --dump-input=always --dump-input-filter=all",
            }
        try:
            outcome = original(test, config, base, list(lines), *rest)
        finally:
            test.config.environment = environment
        commands, calls = read_shell_trace(outcome[0] + outcome[1] if isinstance(outcome, tuple) else "")
        trace.calls[first_call:] = [(words, flags, given) for words, given in calls]
        return outcome, commands

    lines = trace.begin(script)
    first_call = len(trace.calls)
    # A test that looks at what FileCheck says must hear no more than usual.
    is_heard = any(re.search(r"(?i)filecheck[^|;]*(\|(?!\|)|2>|&>)", line) for line in lines)
    outcome, commands = run(lines, trace.job["wants_inputs"] and not is_heard)
    trace.commands += commands
    programs = (shutil.which(program_of(it["words"]), path=environment.get("PATH")) for it in commands)
    trace.programs.update(filter(None, programs))
    if len(trace.calls) > first_call and not is_heard:
        trace.run_the_rest = lambda: run(
            [line + " || true" if "filecheck" in line.lower() else line for line in lines], True
        )
    return outcome


def read_shell_trace(output: str) -> tuple[list[dict[str, Any]], list[tuple[list[str], bytes | None]]]:
    commands, run_line = [command_of([], None)], None
    dumps: dict[int, bytes] = {}
    lines = iter(output.split("\n"))
    for line in lines:
        if RUN_LINE.search(line):
            run_line = run_line_in(line)
        elif line.startswith("+ "):
            commands.append(command_of(split(line[2:]), run_line))
        elif line == "<<<<<<":
            # One blank follows a line's number, and another stands for its end.
            numbered = (re.fullmatch(r" *\d+: ?(.*?) ?", it) for it in iter(lambda: next(lines, ">>>>>>"), ">>>>>>"))
            dump = "".join(match[1] + "\n" for match in numbered if match).encode(errors="replace")
            # The commands of a pipeline are traced in any order.
            checkers = [index for index, it in enumerate(commands) if it["is_checker"]]
            dumps.update((index, dump) for index in checkers[-1:])
        elif len(commands[-1]["said"]) < MOST_MESSAGES:
            commands[-1]["said"] += line + "\n"
    return commands, [(it["words"], dumps.get(index)) for index, it in enumerate(commands) if it["is_checker"]]
