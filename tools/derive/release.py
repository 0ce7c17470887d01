"""One installed release: its programs, and its library through the C API."""

import ctypes
import multiprocessing
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Judge = Callable[[str], bool]
# Parts of LLVM that many builds leave out.
OPTIONAL = re.compile("polly|m68k|xtensa")


@dataclass(frozen=True)
class Signature:
    result: str
    parameters: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.result} ({', '.join(self.parameters)})"


def split(text: str) -> list[str]:
    """Cuts at the commas outside brackets."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "([{<") - (letter in ")]}>")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip()]


class Library:
    """The few calls of libLLVM that are needed. One module takes it microseconds, where `opt` takes milliseconds."""

    def __init__(self, path: str, number: int) -> None:
        self.library = ctypes.CDLL(path)
        if number < 15:
            self.call("ParseCommandLineOptions", None, 2, (ctypes.c_char_p * 2)(b"derive", b"-opaque-pointers"), b"")
        self.context = self.call("ContextCreate", ctypes.c_void_p)
        self.types: dict[str, int] = {}

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        function = getattr(self.library, f"LLVM{name}")
        function.restype = result
        return function(*(ctypes.c_void_p(it) if isinstance(it, int) else it for it in arguments))

    def parse(self, text: str) -> int | None:
        source, module, error = text.encode(), ctypes.c_void_p(), ctypes.c_char_p()
        buffer = self.call("CreateMemoryBufferWithMemoryRangeCopy", ctypes.c_void_p, source, len(source), b"sample")
        failed = self.call("ParseIRInContext", ctypes.c_int, self.context, buffer, ctypes.byref(module), ctypes.byref(error))
        return None if failed else module.value

    def reprint(self, text: str) -> str | None:
        """What `opt -S -disable-verify` would print; None if the text is refused."""
        if (module := self.parse(text)) is None:
            return None
        printed = self.call("PrintModuleToString", ctypes.c_char_p, module).decode()
        self.call("DisposeModule", None, module)
        return printed

    def identify(self, name: str) -> int:
        return self.call("LookupIntrinsicID", ctypes.c_uint, name.encode(), len(name))

    def name(self, intrinsic: int) -> str:
        length = ctypes.c_size_t()
        start = self.call("IntrinsicGetName", ctypes.c_void_p, intrinsic, ctypes.byref(length))
        return ctypes.string_at(start, min(length.value, 200)).decode("latin-1")

    def is_overloaded(self, intrinsic: int) -> bool:
        return bool(self.call("IntrinsicIsOverloaded", ctypes.c_int, intrinsic))

    def type(self, written: str) -> int:
        if written not in self.types:
            function = self.call("GetFirstFunction", ctypes.c_void_p, self.parse(f"declare {written} @f()"))
            self.types[written] = self.call("GetReturnType", ctypes.c_void_p, self.call("GlobalGetValueType", ctypes.c_void_p, function))
        return self.types[written]

    def signature(self, intrinsic: int, overloads: Sequence[str]) -> Signature:
        types = (ctypes.c_void_p * len(overloads))(*map(self.type, overloads))
        function = self.call("IntrinsicGetType", ctypes.c_void_p, self.context, intrinsic, types, len(overloads))
        whole = self.call("PrintTypeToString", ctypes.c_char_p, function).decode()
        result = self.call("PrintTypeToString", ctypes.c_char_p, self.call("GetReturnType", ctypes.c_void_p, function)).decode()
        return Signature(result, tuple(split(whole[len(result) + 2 : -1])))


class Release:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.number = int(re.findall(r"LLVM version (\d+)", self.run("opt", "--version"))[0])

    def run(self, tool: str, *arguments: str, text: str = "") -> str:
        """All that a program prints."""
        command = [self.program(tool), *arguments]
        # A flag that is only being tried may name a file to write.
        with tempfile.TemporaryDirectory() as scratch:
            return subprocess.run(command, cwd=scratch, input=text, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="latin-1").stdout

    def program(self, tool: str) -> Path:
        plain = self.folder / tool
        return plain if plain.exists() or tool == "opt" else self.folder / f"{tool}-{self.number}"

    @cached_property
    def targets(self) -> set[str]:
        return set(re.findall(r"(?m)^    (\S+) +- ", self.run("llc", "--version")))

    @cached_property
    def library(self) -> str:
        linked = subprocess.run(["ldd", self.program("opt").resolve()], capture_output=True, text=True).stdout
        if not (found := re.search(r"=> (\S*libLLVM\S*)", linked)):
            raise SystemExit(f"{self.program('opt')} is not linked against a shared libLLVM")
        return found[1]

    def each(self, job: Callable[[Library, Item], Result], items: Sequence[Item]) -> list[Result | None]:
        """Runs `job` in another process, since LLVM crashes on some samples. Those give None."""

        def work(pipe: Connection, start: int) -> None:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            library = Library(self.library, self.number)
            for item in items[start:]:
                pipe.send(job(library, item))

        results: list[Result | None] = []
        while len(results) < len(items):
            reader, writer = multiprocessing.Pipe(duplex=False)
            worker = multiprocessing.get_context("fork").Process(target=work, args=(writer, len(results)))
            worker.start()
            writer.close()
            try:
                while len(results) < len(items):
                    results.append(reader.recv())
            except EOFError:
                results.append(None)
            worker.join()
        return results


def judge(old: Release, new: Release, core: Path | None) -> Judge:
    """Whether a name that the new build lacks was removed, and is not merely that of a target that it was built without."""
    missing = sorted(target for target in old.targets - new.targets if not OPTIONAL.search(target))
    if missing and not core:
        raise SystemExit(f"the new build lacks {', '.join(missing)}; give --core, or derive only intrinsics")
    held = core.read_bytes() if core else None
    return lambda name: not OPTIONAL.search(name) and (held is None or b"\0%s\0" % name.encode() in held)
