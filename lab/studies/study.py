"""What the studies share: a place to work, the installed programs, and Markdown tables."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Figures = dict[str, Any]

SOURCES = Path(__file__).resolve().parent
LAB_PACKAGES = "xvfb iproute2"
SSH_PACKAGES = "openssh-client openssh-server xauth"
COMPILER_PACKAGES = "gcc libc6-dev libxcb1-dev"


def require(packages: Sequence[str]) -> None:
    if not all(shutil.which(program) for program in ("xcap", "xcapanalyse", "xcaplab")):
        sys.exit("xcap, xcapanalyse and xcaplab must be on PATH: see 'meson install'")
    query = ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package}\n", *packages]
    known = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    if missing := [package for package in packages if f"installed {package}" not in known]:
        sys.exit(f"This study needs: sudo apt-get install {' '.join(missing)}")


@contextmanager
def study(*packages: str) -> Iterator[None]:
    """Works in a new folder, which is kept, and with a home for applications, which is not."""
    if len(sys.argv) > 1:
        sys.exit(f"{sys.modules['__main__'].__doc__}\nIt takes no arguments.")
    require(" ".join(packages).split())
    os.chdir(tempfile.mkdtemp(prefix=f"xcap-{Path(sys.argv[0]).stem}-"))
    print(f"Traces, logs and charts go to {Path.cwd()}", file=sys.stderr)
    begin_s, load = time.monotonic(), os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as runtime:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=home, XDG_RUNTIME_DIR=runtime, LANG="C.UTF-8")
        yield
    print(f"\nTook {time.monotonic() - begin_s:.0f} s; the load was {load:.1f} at the start.")


def run(name: str, *command: str) -> str:
    """Gives a command's output. Its complaints go to NAME.log, and its failure ends the study."""
    log = Path(f"{name}.log").resolve()
    with log.open("a") as errors:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, text=True
        )
    if done.returncode:
        sys.exit(f"{command[0]} ended with status {done.returncode}: see {log}")
    return done.stdout


def compile_client(name: str) -> str:
    run(name, "gcc", "-O2", "-o", name, str(SOURCES / f"{name}.c"), "-lxcb")
    return f"./{name}"


def lab(name: str, link: str, command: Sequence[str], *options: str) -> Figures:
    """Runs a command across a link, and leaves NAME.xcap."""
    print(f"{name} at {link}", file=sys.stderr)
    words = ["xcaplab", "run", "--json", "--link", link, "-o", f"{name}.xcap", *options]
    return dict(json.loads(run(name, *words, "--", *command)))


def matrix(name: str, links: Sequence[str], command: Sequence[str], *options: str) -> list[Figures]:
    """Runs a command across several links, and gives the rows of NAME/results.csv."""
    print(f"{name} at {' '.join(links)}", file=sys.stderr)
    words = ["xcaplab", "matrix", "-o", name, *(f"--link={link}" for link in links), *options]
    run(name, *words, "--", *command)
    with open(f"{name}/results.csv", newline="") as results:
        return list(csv.DictReader(results))


def analyse(name: str, *options: str) -> Figures:
    return dict(json.loads(run(name, "xcapanalyse", "--json", *options, f"{name}.xcap")))


def make_picture(name: str, *recipe: str) -> list[str]:
    """Has ImageMagick make a picture, and gives a command that shows it with PutImage."""
    run(name, "convert", *recipe, "-depth", "8", "-type", "TrueColor", f"{name}.xwd")
    return ["xwud", "-vis", "default", "-in", f"{name}.xwd"]


def figure(value: float | str | None, scale: float = 1) -> str:
    """Three significant digits, or all those before the point."""
    if value is None or value == "":
        return "n/a"
    number = float(value) * scale
    return f"{number:,.0f}" if number >= 99.95 or number == 0 else f"{number:#.3g}"


def table(title: str, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [heads, ["---", *["--:"] * (len(heads) - 1)], *rows]
    print(f"\n{title}\n")
    for line in lines:
        cells = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in line)
        print(f"| {' | '.join(cells)} |", flush=True)
