#!/usr/bin/env python3
"""wrapped.py BINARY TREE COUNT [FLAG...]: hold `--embedded` against the languages themselves.

Takes COUNT `.ll` files of TREE that the migration changes, wraps them in each kind of literal and
block, and migrates the hosts. The language's own compiler, interpreter or parser then unwraps them.
Each must equal the result for the bare file with its casts kept. A kind whose tool is missing is skipped.
"""

import hashlib
import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

LARGEST = 20_000


def escaped(text: str, more: str = "") -> str:
    return re.sub(rf'([\\"{more}])', r"\\\1", text)


def quoted(line: str, more: str = "") -> str:
    return escaped(line, more).replace("\n", "\\n").replace("\t", "\\t")


def pieces(text: str, joint: str, more: str = "") -> str:
    return joint.join(f'"{quoted(line, more)}"' for line in text.splitlines(True))


def doubled(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def indented(text: str, margin: str = "    ") -> str:
    return "".join(margin + line if line.strip() else margin.rstrip() + line for line in text.splitlines(True))


@dataclass
class Language:
    """A program prints each string, and a NUL after it. Its command runs in the program's folder."""

    file: str
    tool: str
    command: str
    program: str
    statement: str


C = Language("a.c", "gcc", "gcc -w a.c && ./a.out", "#include <stdio.h>\nint main() {\n@@}\n", "fputs(@@, stdout); putchar(0);\n")
CPP = Language("a.cpp", "g++", "g++ -w a.cpp && ./a.out", C.program, C.statement)
PYTHON = Language("a.py", "python3", "python3 a.py", "@@", "text = (@@)\nprint(text, end='\\0')\n")
JULIA = Language("a.jl", "julia", "julia a.jl", "@@", 'text = @@\nprint(text, "\\0")\n')
RUST = Language("a.rs", "rustc", "rustc a.rs && ./a", "fn main() {\n@@}\n", 'let text = @@;\nprint!("{text}\\0");\n')
GO = Language("a.go", "go", "go run a.go", 'package main\nimport "fmt"\nfunc main() {\n@@}\n', 'fmt.Print(@@, "\\x00")\n')
D = Language("a.d", "ldc2", "ldc2 a.d && ./a", "import std.stdio;\nvoid main() {\n@@}\n", 'write(@@, "\\0");\n')
MARKDOWN = Language("a.md", "markdown_it", "", "@@", "A `i8*` was a pointer.\n\n@@\n")
RST = Language("a.rst", "docutils", "", "@@", "An ``i8*`` was a pointer.\n\n@@\n")

# The language, the literal for a text, and what such a literal cannot hold.
KINDS: dict[str, tuple[Language, Callable[[str], str], str]] = {
    "C, adjacent": (C, lambda text: pieces(text, "\n    "), ""),
    "C, with comments": (C, lambda text: pieces(text, ' // an i8* "\n  /* i8* */ '), ""),
    "C, continued": (C, lambda text: '"' + "\\\n".join(map(quoted, text.splitlines(True))) + '"', ""),
    "C, cut anywhere": (C, lambda text: "\n".join(f'"{quoted(text[i : i + 37])}"' for i in range(0, len(text), 37)), ""),
    "C++, raw": (CPP, lambda text: f'R"ir(\n{indented(text)})ir"', ""),
    "Python, triple": (PYTHON, lambda text: f'"""\\\n{indented(escaped(text))}"""', ""),
    "Python, raw": (PYTHON, lambda text: f"r'''\n{text}'''", "'''"),
    "Python, adjacent": (PYTHON, lambda text: pieces(text, "  # i8*\n    "), ""),
    "Python, format": (PYTHON, lambda text: f'"""\n{doubled(escaped(text))}""".format()', ""),
    "Python, f-string": (PYTHON, lambda text: f'f"""; {{1}}\n{doubled(escaped(text))}""".removeprefix("; 1")', ""),
    "Python, percent": (PYTHON, lambda text: f'"""\n{escaped(text).replace("%", "%%")}""" % ()', ""),
    "Julia, triple": (JULIA, lambda text: f'"""\n{indented(escaped(text, "$"))}    """', ""),
    "Julia, raw": (JULIA, lambda text: f'raw"""\n{text}"""', '\\"'),
    "Julia, joined": (JULIA, lambda text: pieces(text, " *\n    ", "$"), ""),
    "Rust, raw": (RUST, lambda text: f'r###"\n{indented(text)}"###', '"###'),
    "Rust, plain": (RUST, lambda text: f'"{escaped(text)}"', ""),
    "Rust, continued": (RUST, lambda text: '"' + "\\\n    ".join(re.sub("^ ", r"\\x20", quoted(line)) for line in text.splitlines(True)) + '"', ""),
    "Rust, concat!": (RUST, lambda text: "concat!(\n    " + pieces(text, ",\n    ") + ")", ""),
    "Rust, format!": (RUST, lambda text: f'format!("\n{doubled(escaped(text))}")', ""),
    "Go, raw": (GO, lambda text: f"`\n{indented(text, chr(9))}`", "`"),
    "Go, joined": (GO, lambda text: pieces(text, " +\n\t"), ""),
    "Go, Sprintf": (GO, lambda text: f'fmt.Sprintf(`{text.replace("%", "%%")}`)', "`"),
    "D, backticks": (D, lambda text: f"`\n{indented(text)}`", "`"),
    "D, delimited": (D, lambda text: f'q"MODULE\n{text}MODULE"', "\nMODULE"),
    "D, joined": (D, lambda text: pieces(text, "\n    ~ "), ""),
    "Markdown": (MARKDOWN, lambda text: f"````llvm\n{text}````\n", "````"),
    "Markdown, in a list": (MARKDOWN, lambda text: "- An item.\n\n" + indented(f"~~~~ llvm\n{text}~~~~\n", "  "), "~~~~"),
    "Markdown, quoted": (MARKDOWN, lambda text: indented(f"````llvm\n{text}````\n", "> "), "````"),
    "reStructuredText": (RST, lambda text: f".. code:: llvm\n   :class: ir\n\n{indented(text, '   ')}", "\t"),
}


def unwrap(language: Language, folder: Path) -> list[str]:
    source = (folder / language.file).read_text()
    if language is MARKDOWN:
        from markdown_it import MarkdownIt

        return [token.content for token in MarkdownIt().parse(source) if token.type == "fence"]
    if language is RST:
        from docutils import core, nodes

        tree = core.publish_doctree(source, settings_overrides={"syntax_highlight": "none", "line_length_limit": 10**6})
        return [block.astext() for block in tree.findall(nodes.literal_block)]
    done = subprocess.run(language.command, shell=True, cwd=folder, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"{language.command}: {done.stderr.decode()[:2000]}")
    return done.stdout.decode().split("\0")[:-1]


def same(left: str, right: str) -> bool:
    """Whether they are equal but for the margin, the empty first line and the blanks at line ends that wrapping adds or takes."""
    bare = [textwrap.dedent(re.sub(r"(?m)[ \t]+$", "", text)).strip("\n") for text in (left, right)]
    return bare[0] == bare[1]


def migrate(binary: Path, folder: Path, flags: list[str]) -> list[dict]:
    report = folder / "report.json"
    subprocess.run([binary, "apply", "-q", "--no-cache", "--report", report, *flags], cwd=folder, check=False)
    return json.loads(report.read_text())["files"]


def sample(binary: Path, tree: Path, count: int, flags: list[str], scratch: Path) -> list[tuple[str, str, str]]:
    """The name, text and result of the first files that change, in the order of a hash of their names."""
    names = sorted((str(path.relative_to(tree)) for path in tree.rglob("*.ll")), key=lambda it: hashlib.sha1(it.encode()).digest())
    modules: list[tuple[str, str, str]] = []
    for start in range(0, len(names), count):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        texts = {name: (tree / name).read_bytes() for name in names[start : start + count]}
        plain = {name: text.decode() for name, text in texts.items() if len(text) < LARGEST and re.fullmatch(rb"[\t\n -~]*\n", text)}
        for index, text in enumerate(plain.values()):
            (folder / f"{index}.ll").write_text(text)
        migrate(binary, folder, ["--keep-bitcasts", *flags])
        results = ((name, text, (folder / f"{index}.ll").read_text()) for index, (name, text) in enumerate(plain.items()))
        modules += [result for result in results if result[1] != result[2]]
        if len(modules) >= count:
            break
    return modules[:count]


def main() -> int:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    binary, tree, count, flags = Path(sys.argv[1]).resolve(), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]
    total: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        modules = sample(binary, tree, count, flags, Path(scratch))
        for kind, (language, wrap, forbidden) in KINDS.items():
            if not (shutil.which(language.tool) if language.command else importlib.util.find_spec(language.tool)):
                print(f"{kind:22} skipped: {language.tool} is missing")
                continue
            fitting = [module for module in modules if not (forbidden and forbidden in module[1])]
            statements = [language.statement.replace("@@", wrap(text)) for _, text, _ in fitting]
            folder = Path(tempfile.mkdtemp(dir=scratch))
            (folder / language.file).write_text(language.program.replace("@@", "".join(statements)))
            findings = [it for file in migrate(binary, folder, ["--embedded", *flags]) for it in file["findings"]]
            kept = [it["line"] for it in findings if it["code"] in ("embedded-ir-kept", "interpolated-ir")]
            line, counts = language.program.split("@@")[0].count("\n") + 1, Counter[str]()
            for (name, old, new), statement, found in zip(fitting, statements, unwrap(language, folder), strict=True):
                lines = range(line, line := line + statement.count("\n"))
                is_reported = same(found, old) and any(it in lines for it in kept)
                verdict = "equal" if same(found, new) else "reported" if is_reported else "wrong"
                counts[verdict] += 1
                if verdict == "wrong":
                    print(f"wrong\t{kind}\t{name}")
            print(f"{kind:22} {dict(counts)}", flush=True)
            total += counts
    print(f"{len(modules)} modules: {dict(total)}")
    return int(bool(total["wrong"]) or not total["equal"])


if __name__ == "__main__":
    sys.exit(main())
