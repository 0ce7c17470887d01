#!/usr/bin/env bash
# warm-check.sh BINARY [FOLDER]: time a warm `check` against `git status`, in a repository of 200 tests
# and 100,000 other files, some of them huge or binary. A FOLDER keeps the tree for the next call.
set -euo pipefail
binary=$(realpath "${1:?name the binary}")
if [[ -n ${2:-} ]]; then
  tree=$2
else
  tree=$(mktemp -d)
  trap 'rm -rf "$tree"' EXIT
fi
mkdir -p "$tree"
cd "$tree"

if [[ ! -d .git ]]; then
  python3 - <<'PYTHON'
from pathlib import Path

SOURCE = b'// A part of the product.\nint f%d(int *p) { return puts("%%d: %%s\\n") * *p; }\n'
ENDINGS = ["cpp", "h", "c", "py", "rs", "go", "md", "txt", "json", "dat"]
for index in range(100_000):
    ending = ENDINGS[index % len(ENDINGS)]
    path = Path(f"part{index // 2000}/module{index // 40}/file{index}.{ending}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(range(256)) * 4 + b"%d" % index if ending == "dat" else SOURCE % index * 8)
Path("test").mkdir()
for index in range(200):
    Path(f"test/{index}.ll").write_text(f"; RUN: opt -S %s\ndeclare void @f{index}(ptr)\n")
for megabytes in (30, 100):
    Path(f"table{megabytes}.csv").write_bytes(b"1,2,3,4\n" * (megabytes << 17))
    Path(f"image{megabytes}.bin").write_bytes(bytes(megabytes << 20))
Path(".gitignore").write_text("/build/\n*.o\n*.pyc\n")
PYTHON
  # Neither program trusts the `stat` data of a file that has only just been written.
  sleep 3
  git init -q .
  git -c core.bigFileThreshold=1 -c core.compression=1 add .
  git -c user.name=bench -c user.email=bench@example.invalid -c gc.auto=0 commit -qm tree
fi

python3 - "$binary" <<'PYTHON'
import statistics
import subprocess
import sys
import time


def seconds(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


seconds(sys.argv[1], "cache", "clear")
print(f"cold check  {seconds(sys.argv[1], 'check'):.3f} s")
runs = [(seconds("git", "status"), seconds(sys.argv[1], "check")) for _ in range(11)]
git, check = (statistics.median(times) for times in zip(*runs))
print(f"git status  {git:.3f} s\nwarm check  {check:.3f} s, {check / git:.2f} times as long (medians of 11)")
sys.exit(check > 2.5 * git)
PYTHON
