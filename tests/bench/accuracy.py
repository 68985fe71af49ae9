"""Compares xcapanalyse's predictions with what xcaplab measures, and prints Markdown tables.

Every run is kept in the cache folder, and is made only if it is missing there. Every trace is
analysed afresh, the laboratory's too.

    NAME/home/                the home folder after a first start; each run gets a copy
    NAME/local.xcap           a default recording on a local display
    NAME/VIA_LINK.xcap        a run in the laboratory, with its figures in .json
    NAME/*.log                what each run printed
    tools/bin/                the programs built from crates.io and Go modules
"""

import argparse
import contextlib
import dataclasses
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import accuracy_actions
from measure import table, words
from programs import REAL, SYNTHETIC, Program
from sessions import SESSIONS
from support import BUILD, analyse, xvfb

FAST, SLOW = "rtt=20ms,rate=100Mbit", "rtt=100ms,rate=10Mbit"
OTHER = "rtt=50ms,rate=30Mbit"  # a third link, to record on
TRANSPORTS = "raw", "ssh", "ssh-compressed"
PACKETS = "mtu=1280", "mtu=1420", "mtu=9000", "ip=6"
TIMEOUT_S = 400
# A run is repeated if its link was late by more than this share of the round-trip time.
LATE_SHARE_BY_ATTEMPT = 0.01, 0.01, 0.02, 0.02, 0.02
LATE_SHARE_DRIVEN = 0.04  # such a run takes minutes


@dataclasses.dataclass(frozen=True)
class Recording:
    link: str = ""  # none for a local display
    via: str = "raw"

    @property
    def name(self):
        name = f"{self.via}_{self.link}" if self.link else "local"
        return name.replace(",", "_").replace("=", "-")

    def __str__(self):
        return f"{self.link},via={self.via}" if self.link else "local"


LOCAL = Recording()
GRID = [Recording(link, via) for link in (FAST, SLOW) for via in TRANSPORTS]
DRIVEN = [Recording("rtt=50ms,rate=100Mbit"), Recording("rtt=100ms,rate=50Mbit", "ssh")]


def pairs(program):
    """Each recording to predict from, with the run that it is compared with."""
    found = [(LOCAL, target) for target in (DRIVEN if program in SESSIONS else GRID)]
    if program in SYNTHETIC:
        found += [(Recording(OTHER), target) for target in GRID]
        for setting in PACKETS:
            target = Recording(f"{SLOW},{setting}")
            found += [(LOCAL, target), (Recording(f"{OTHER},{setting}"), target)]
    # A Unix socket has no Nagle's algorithm, so a local recording cannot show that it is on.
    return [pair for pair in found if not (program.name == "nagle" and pair[0] == LOCAL)]


class Cache:
    def __init__(self, folder):
        self.folder = folder.resolve()
        self.tools = self.folder / "tools"
        self.local_start = threading.Lock()

    def path(self, program, recording, suffix):
        return self.folder / program.name / (recording.name + suffix)

    def environment(self, scratch):
        folders = self.tools / "bin", BUILD, BUILD / "tests/clients"
        folders += os.environ["PATH"], "/usr/games"
        return {
            "PATH": ":".join(words(folders)),
            "HOME": f"{scratch}/home",
            "TMPDIR": scratch,
            "XDG_RUNTIME_DIR": scratch,
            "JAVA_TOOL_OPTIONS": f"-Duser.home={scratch}/home",
            "LANG": "C.UTF-8",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "GSETTINGS_BACKEND": "memory",
            "NO_AT_BRIDGE": "1",
            "GTK_A11Y": "none",
            "SDL_AUDIODRIVER": "dummy",
        }

    def install(self, program):
        if program.install and not (self.tools / "bin" / program.argv[0]).exists():
            where = {"CARGO_INSTALL_ROOT": str(self.tools), "GOBIN": str(self.tools / "bin")}
            subprocess.run(shlex.split(program.install), env=os.environ | where, check=True)

    def forget_if_changed(self, program):
        note = self.folder / program.name / "command"
        command = program.command + (program.script if program in SESSIONS else "")
        if note.exists() and note.read_text() != command:
            shutil.rmtree(note.parent)
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(command)

    @contextlib.contextmanager
    def throw_away_home(self, program, recording):
        """Yields the options with which subprocess runs the program there."""
        warm = self.folder / program.name / "home"
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
            open(self.path(program, recording, ".log"), "w") as log,
        ):
            home = Path(scratch, "home")
            if warm.exists():
                shutil.copytree(warm, home, symlinks=True)
            (home / ".config").mkdir(parents=True, exist_ok=True)
            env = self.environment(scratch)
            yield {"env": env, "cwd": home, "stdin": subprocess.DEVNULL, "stderr": log}

    def run_locally(self, program, prefix, signal, options):
        with desktop(options["env"]) as env:
            limit = [] if program.exits else ["timeout", "-k2", f"-s{signal}", program.record_s]
            # Start-ups that shared the processors would look slower than they are.
            with self.local_start:
                process = subprocess.Popen(
                    words([*prefix, *limit, *program.argv]),
                    **options | {"env": env, "stdout": options["stderr"]},
                )
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(program.record_s - 6)
            process.wait(TIMEOUT_S)

    def warm_up(self, program):
        warm = self.folder / program.name / "home"
        if not warm.exists():
            with self.throw_away_home(program, LOCAL) as options:
                self.run_locally(program, [], "TERM", options)
                locks = shutil.ignore_patterns("Singleton*", "*.lock", "*.xbel.*")
                shutil.copytree(options["cwd"], warm, symlinks=True, ignore=locks)

    def record_locally(self, program):
        """SIGKILL ends it, since the laboratory too leaves out what a program sends as it quits."""
        trace = self.path(program, LOCAL, ".xcap")
        with self.throw_away_home(program, LOCAL) as options:
            prefix = [BUILD / "xcap", "-o", trace, "--"]
            if program in SESSIONS:
                drive_locally(program, prefix, options)
            else:
                self.run_locally(program, prefix, "KILL", options)

    def measure(self, program, recording):
        trace, figures = (self.path(program, recording, each) for each in (".xcap", ".json"))
        command = [BUILD / "xcaplab", "run", "--json", "-o", trace, "--wm", "openbox"]
        rtt_s = float(recording.link.removeprefix("rtt=").partition("ms")[0]) / 1000
        timeout_s = round(program.limit_rtts * rtt_s) or TIMEOUT_S
        command += ["--link", recording.link, "--via", recording.via, "--timeout", timeout_s]
        ending = "exit" if program.exits else "driven" if program in SESSIONS else "settled"
        command += ["--drive", program.script] if program in SESSIONS else []
        command += ["--settle", "never"] * program.exits + ["--", *program.argv]
        for late_share in [LATE_SHARE_DRIVEN] * 3 if program in SESSIONS else LATE_SHARE_BY_ATTEMPT:
            trace.unlink(missing_ok=True)
            with self.throw_away_home(program, recording) as options:
                lab = subprocess.run(words(command), stdout=subprocess.PIPE, **options)
            result = json.loads(lab.stdout or "{}")
            cut_short = program.limit_rtts and result.get("ended") == "timeout"
            if not cut_short and (lab.returncode or result["ended"] != ending):
                break
            if (result["achieved_rtt_s"] or rtt_s) <= rtt_s * (1 + late_share):
                figures.write_bytes(lab.stdout)
                return
            say(f"{program.name}: {recording} ran late, at {result['achieved_rtt_s']} s")
        say(f"no measurement: see {self.path(program, recording, '.log')}")

    def result(self, program, recording):
        return self.path(program, recording, ".json" if recording.link else ".xcap")

    def has(self, program, recording):
        return self.result(program, recording).exists()


@contextlib.contextmanager
def desktop(env):
    """Yields `env` with the DISPLAY of a server and a window manager like the laboratory's."""
    with xvfb("-nocursor") as display:
        env = env | {"DISPLAY": f":{display}"}
        openbox = subprocess.Popen(
            ["openbox", "--startup", "echo"],
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        with openbox:
            try:
                openbox.stdout.readline()
                time.sleep(0.2)  # it starts that command just before it takes events
                yield env
            finally:
                openbox.terminate()


def drive_locally(session, prefix, options):
    """The script runs under xcap, so as to mark its recording, but talks to the server itself."""
    with desktop(options["env"]) as env:
        script = f'"$@" & export DISPLAY={env["DISPLAY"]}; sleep 12\n{session.script}\nkill -KILL 0'
        command = [*prefix, "setsid", "--wait", "sh", "-c", script, "sh", *session.argv]
        options |= {"env": env, "stdout": options["stderr"]}
        subprocess.run(words(command), timeout=TIMEOUT_S, **options)


def say(message):
    print(f"{time.strftime('%T')} {message}", file=sys.stderr, flush=True)


def fill(cache, programs, jobs, record_again):
    """Makes the runs that the cache lacks."""
    for program in programs:
        cache.forget_if_changed(program)
        for source, _ in pairs(program) * record_again:
            cache.result(program, source).unlink(missing_ok=True)

    def prepare(program):
        cache.warm_up(program)
        if not cache.has(program, LOCAL):
            cache.record_locally(program)

    def measure(program, recording):
        cache.measure(program, recording)
        say(f"{program.name}: {recording}")

    missing = [
        (program, recording)
        for program in programs
        for recording in dict.fromkeys(each for pair in pairs(program) for each in pair)
        if recording.link and not cache.has(program, recording)
    ]
    # The real programs that exit do so within a second or two, much of it on the processor.
    alone = [run for run in missing if run[0].exits and run[0] in REAL]
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(prepare, programs))
        list(pool.map(lambda run: measure(*run), [run for run in missing if run not in alone]))
    for run in alone:
        measure(*run)


@dataclasses.dataclass
class Comparison:
    program: Program
    source: Recording
    target: Recording
    predicted_s: float | None = None
    measured_s: float | None = None
    screen_s: float | None = None
    caveats: list = dataclasses.field(default_factory=list)

    @property
    def error(self):
        known = self.predicted_s is not None and self.measured_s
        return self.predicted_s / self.measured_s - 1 if known else None

    @property
    def miss(self):
        """A figure that is unknown counts as wrong."""
        return float("inf") if self.error is None else abs(self.error)


def figure(program, report):
    return report["duration_s"] if program.exits else report["milestones_s"]["settled"]


def compare(cache, program, source, target):
    comparison = Comparison(program, source, target)
    if cache.has(program, target):
        traced_s = figure(program, analyse(cache.path(program, target, ".xcap")))
        screen_s = json.loads(cache.result(program, target).read_text())["screen_s"]
        comparison.screen_s = screen_s
        # Behind a tunnel, the trace cannot see drawing that is still in a queue.
        settles = not program.exits and traced_s is not None
        # "Settled" is at the client's end of the link, and the screen at the other.
        one_way_s = int(re.search(r"rtt=(\d+)ms", target.link)[1]) / 2000
        comparison.measured_s = max(traced_s, (screen_s or 0) - one_way_s) if settles else traced_s
    if cache.has(program, source):
        report = analyse("--predict", target, cache.path(program, source, ".xcap"))
        (prediction,) = report["predictions"]
        comparison.predicted_s = figure(program, prediction)
        comparison.caveats = report["caveats"] + prediction.get("caveats", [])
    return comparison


def seconds(time_s):
    return "n/a" if time_s is None else f"{time_s:.2f} s"


def show(title, comparisons):
    if not comparisons:
        return
    header = "Program", "Toolkit", "Recorded", "Link", "Predicted", "Lab", "Screen", "Error"
    rows = (
        (each.program.name, each.program.toolkit, each.source, each.target)
        + tuple(map(seconds, (each.predicted_s, each.measured_s, each.screen_s)))
        + ("n/a" if each.error is None else f"{each.error:+.1%}",)
        for each in comparisons
    )
    table(title, header, rows)
    misses = [each.miss for each in comparisons]
    print(
        f"\n{len(misses)} cells. Median error: {statistics.median(misses):.1%}. "
        f"Within 10%: {sum(miss <= 0.1 for miss in misses) / len(misses):.0%}.\n"
    )
    for each in comparisons:
        if each.miss > 0.25:
            how = "Unknown" if each.error is None else "Beyond 25%"
            caveats = " ".join(words(each.caveats)) or "NO CAVEAT"
            print(f"- {how}: {each.program.name}, {each.source} to {each.target}: {caveats}")


def show_actions(cache, sessions):
    rows = []
    for session in sessions:
        for target in DRIVEN:
            if not cache.has(session, target) or not cache.has(session, LOCAL):
                print(f"- Not measured: {session.name}, {target}")
                continue
            files = [cache.path(session, target, suffix) for suffix in (".xcap", ".json")]
            steps = accuracy_actions.steps(session, target, *files, cache.result(session, LOCAL))
            rows += [(session, target, step) for step in steps]
    accuracy_actions.show(rows)


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="scripts/bench accuracy",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="programs, 'real', 'synthetic' or 'actions'")
    add("--cache", type=Path, default=BUILD / "bench/accuracy", metavar="FOLDER")
    add("--held-out", action="store_true", help="take the held-out programs, and no others")
    add("--record", action="store_true", help="make again the recordings that are predicted from")
    add("--cached", action="store_true", help="run nothing: compare what the cache has")
    add("--no-tables", action="store_true", help="only fill the cache")
    add("--jobs", type=int, default=4, help="runs side by side (4)")
    add("--install", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()

    groups = {"real": REAL, "synthetic": SYNTHETIC, "actions": SESSIONS}
    groups |= {each.name: [each] for each in REAL + SYNTHETIC + SESSIONS}
    choices = {
        name: [each for each in programs if each.held_out == arguments.held_out]
        for name, programs in groups.items()
    }
    choices = {name: programs for name, programs in choices.items() if programs}
    if unknown := set(arguments.names) - set(choices):
        parser.error(f"no program {unknown.pop()}; choose from {', '.join(choices)}")
    chosen = (each for name in arguments.names or choices for each in choices[name])
    return arguments, list(dict.fromkeys(chosen))


def main():
    arguments, programs = parse_arguments()
    cache = Cache(arguments.cache)
    if arguments.install:
        for program in programs:
            cache.install(program)
        return
    if not arguments.cached:
        fill(cache, programs, arguments.jobs, arguments.record)
    if arguments.no_tables:
        return
    show_actions(cache, [each for each in programs if each in SESSIONS])
    programs = [each for each in programs if each not in SESSIONS]
    cells = [(program, *pair) for program in programs for pair in pairs(program)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        comparisons = list(pool.map(lambda cell: compare(cache, *cell), cells))
    title = "Held-out programs" if arguments.held_out else "Real programs"
    show(title, [each for each in comparisons if each.program in REAL])
    show("Synthetic clients", [each for each in comparisons if each.program in SYNTHETIC])


if __name__ == "__main__":
    main()
