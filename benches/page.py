#!/usr/bin/env python3
"""page.py BINARY TREE: make the HTML report of a dry run of TREE, and time it in Chromium.

Exits 1 unless the page has every diff, is under 15 MB, and is usable within three seconds: drawn,
and with its first file opened by a key. Each of five runs has a new browser, whose start is not timed.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

MOST_BYTES = 15_000_000
MOST_SECONDS = 3.0
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done, 0, true)))"


class Browser:
    """Chromium, through its DevTools pipe on descriptors 3 and 4."""

    def __init__(self, profile: str) -> None:
        flags = ["--headless", "--remote-debugging-pipe", "--disable-gpu", "--window-size=1280,900", "--no-first-run"]
        flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}"]
        flags += ["--no-sandbox"] * (os.getuid() == 0)
        start = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        self.process = subprocess.Popen(["sh", "-c", start, "sh", *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.numbers = itertools.count(1)
        self.session: dict[str, str] = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        self.wait_for("true")

    def call(self, method: str, **parameters: Any) -> dict[str, Any]:
        number = next(self.numbers)
        self.process.stdin.write(json.dumps({"id": number, "method": method, "params": parameters, **self.session}).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            answer = json.loads(b"".join(iter(lambda: self.process.stdout.read(1) or sys.exit("Chromium has ended"), b"\0")))
            if answer.get("id") == number:
                return answer.get("result", {})

    def value(self, script: str) -> Any:
        return self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True).get("result", {}).get("value")

    def wait_for(self, condition: str) -> None:
        deadline = time.monotonic() + 120
        while not self.value(f"Boolean({condition}) && {PAINTED}"):
            if time.monotonic() > deadline:
                sys.exit(f"never came true: {condition}")
            time.sleep(0.01)

    def press(self, key: str) -> None:
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key)


def seconds(action: Callable[[], None]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def visit(page: Path) -> tuple[dict[str, float], int]:
    """The time of each step, and how many changed files have no diff."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)

        def use() -> None:
            browser.call("Page.navigate", url=page.as_uri())
            browser.wait_for("document.querySelector('.file')")
            browser.press("j")
            browser.wait_for("document.querySelector('.body[aria-busy=false]')")

        def list_all() -> None:
            browser.value("document.getElementById('view-all').click()")
            browser.wait_for("document.querySelector('#view-all[aria-pressed=true]')")

        def search() -> None:
            browser.press("/")
            browser.call("Input.insertText", text="no-diff-has-these-words")
            browser.wait_for("document.getElementById('hints').textContent.includes('No file matches')")

        steps = {"usable": use, "list all files": list_all, "search all diffs": search}
        times = {name: seconds(step) for name, step in steps.items()}
        missing = browser.value("files.filter((file) => file.status === 'changed' && !file.diff).length")
        browser.process.communicate()
        return times, missing


def main() -> bool:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "page.html")
        command = [Path(sys.argv[1]).resolve(), "check", "--no-cache", "--report", page]
        run = subprocess.run(command, cwd=sys.argv[2], stdout=subprocess.PIPE)
        if run.returncode > 1:
            sys.exit("the dry run has failed")
        size, visits = page.stat().st_size, [visit(page) for _ in range(5)]
    medians = {name: statistics.median(times[name] for times, _ in visits) for name in visits[0][0]}
    missing = visits[0][1]
    print(f"{'the run prints':17} {len(run.stdout.splitlines())} lines")
    print(f"{'the page':17} {size / 1e6:.1f} MB, and lacks {missing} diffs")
    for name, median in medians.items():
        print(f"{name:17} {median:.2f} s (median of 5)")
    return size >= MOST_BYTES or missing != 0 or medians["usable"] > MOST_SECONDS


if __name__ == "__main__":
    sys.exit(main())
