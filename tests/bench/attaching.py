"""Measures xcap -p: its round trips against a recording from the start, its harm, and its cost."""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measure
from programs import REAL
from relay.recorded import records
from support import BUILD, analyse, wait_until, xvfb

XCAP = BUILD / "xcap"
SUBJECT = BUILD / "tests" / "attach" / "subject"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
INTO_WINDOW = "mousemove --window %1 200 200 sleep 0.5"
# How xdotool finds each window, and opens a menu there.
MENUS = {
    "xterm": f"{INTO_WINDOW} keydown ctrl mousedown 1 sleep 1 mouseup 1 keyup ctrl",
    "mousepad": f"{INTO_WINDOW} click 3 sleep 1.5 key Escape",
    "featherpad": f"{INTO_WINDOW} click 3 sleep 1.5 key Escape",
    "emacs": "mousemove --window %1 15 12 sleep 0.5 click 1 sleep 1.5 key Escape",
    "chromium": f"{INTO_WINDOW} click 3 sleep 1.5 key Escape",
}


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(measure.words(command), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


@contextlib.contextmanager
def attached(pid, trace, *options):
    with running(XCAP, "-p", pid, *options, "-o", trace, stderr=subprocess.PIPE) as xcap:
        while b"attached to" not in (line := xcap.stderr.readline()):
            assert line, "xcap could not attach"
        yield xcap


def open_menu(name):
    search = f"search --sync --onlyvisible --class {name}"
    subprocess.run(["xdotool", *search.split(), *MENUS[name].split()], check=True, timeout=60)
    time.sleep(2)


def start_up(program):
    """The first key and click make the server tell every client of a new device."""
    subprocess.run("xdotool mousemove 1270 1000 key shift click 4".split(), check=True)
    search = ["xdotool", "search", "--sync", "--onlyvisible", "--class", program.name]
    # It fails if a window goes while it searches.
    wait_until(lambda: subprocess.run(search, timeout=120, **QUIET).returncode == 0)
    time.sleep(program.record_s / 2)


def round_trips(trace):
    """From the first mark to the second, and how many waits there have a call site."""
    everything = records(trace)
    begin, end = (i for i, r in enumerate(everything) if r.kind == "mark" and r.name == "user")
    start_ns = next(record.ns for record in everything if record.ns)
    times = [f"{(everything[i].ns - start_ns) / 1e9:.6f}" for i in (begin, end)]
    waits = [record for record in everything[begin:end] if record.kind == "wait"]
    report = analyse("--from", times[0], "--to", times[1], trace)
    return report["round_trips"], f"{sum(w.stack_id > 0 for w in waits)} of {len(waits)}"


def mark_menu(name, *recorders):
    for step in (lambda: open_menu(name), lambda: None):
        for xcap in recorders:
            xcap.send_signal(signal.SIGUSR1)
        time.sleep(0.3)
        step()


def compare_menu(program, folder):
    """The first figures are from two runs, and the last two from one run recorded both ways."""
    traces = [folder / f"{program.name}-{n}.xcap" for n in range(4)]

    def fresh():
        """The accessibility service would be started by the first run alone."""
        return {**os.environ, "HOME": tempfile.mkdtemp(dir=folder), "NO_AT_BRIDGE": "1"}

    with running(
        XCAP, "--local", "-o", traces[0], "--", *program.argv, env=fresh(), **QUIET
    ) as xcap:
        start_up(program)
        time.sleep(2)
        mark_menu(program.name, xcap)
    with running(*program.argv, env=fresh(), **QUIET) as process:
        start_up(program)
        with attached(process.pid, traces[1], "--stacks") as xcap:
            time.sleep(2)
            mark_menu(program.name, xcap)
    with running(
        XCAP, "--local", "-o", traces[2], "--", *program.argv, env=fresh(), **QUIET
    ) as relay:
        start_up(program)
        pid = next(r.pid for r in records(traces[2], kind="client") if program.name in r.program)
        with attached(pid, traces[3]) as xcap:
            time.sleep(2)
            mark_menu(program.name, relay, xcap)
    counts = [round_trips(trace) for trace in traces]
    return program.name, counts[0][0], *counts[1], counts[2][0], counts[3][0]


def compare_menus(names, folder):
    header = ["Program", "From the start", "Attached", "Waits with a stack"]
    header += ["One run: from the start", "One run: attached"]
    rows = (compare_menu(program, folder) for program in REAL if program.name in names)
    with running("openbox", **QUIET):
        measure.table(f"Opening a menu on {os.environ['DISPLAY']}", header, rows)


def harm(count, folder):
    """The subject checks its own replies, signals, children and sleeps, and aborts on a fault."""
    chance = random.Random(1)
    with contextlib.ExitStack() as stack:
        subject = stack.enter_context(running(SUBJECT, "load", stdin=subprocess.PIPE))
        xterm = stack.enter_context(running("xterm", "-e", "yes", **QUIET))
        editor = stack.enter_context(running("featherpad", "--standalone", **QUIET))
        time.sleep(3)
        targets = (subject, subject, xterm, editor)
        for number in range(count):
            options = ["--stacks"] * (number % 3 == 0)
            with attached(chance.choice(targets).pid, folder / "harm.xcap", *options) as xcap:
                time.sleep(chance.uniform(0, 0.05))
                xcap.send_signal(signal.SIGKILL if number % 10 == 0 else signal.SIGINT)
                assert xcap.wait() in (0, -signal.SIGKILL), xcap.stderr.read()
            for target in targets:
                state = Path(f"/proc/{target.pid}/stat").read_text().rpartition(")")[2].split()[0]
                assert target.poll() is None and state not in "tT", (number, target.args)
        subject.stdin.close()
        row = [count, len(range(0, count, 10)), subject.wait(timeout=60)]
    measure.table("Harm", ["Attachments", "Ended by SIGKILL", "The subject's exit status"], [row])


@contextlib.contextmanager
def observed(how, pid, folder):
    if how == "strace":
        with running("strace", "-f", "-o", "/dev/null", "-p", pid, stderr=subprocess.PIPE) as tool:
            tool.stderr.readline()
            yield
    elif how == "alone":
        yield
    else:
        with attached(pid, folder / "cost.xcap", *how.split()[1:]):
            yield


def time_subject(how, pattern, folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(SUBJECT, *pattern.split(), **pipes) as subject:
        subject.stdout.readline()
        with observed(how, subject.pid, folder):
            time.sleep(0.3)
            started = time.perf_counter()
            os.write(subject.stdin.fileno(), b"\n")
            subject.stdout.readline()
            return time.perf_counter() - started


def idle_cost(how, folder):
    with running("xterm", "-e", "sleep", "60", **QUIET) as xterm:
        time.sleep(1)
        with observed(how, xterm.pid, folder):
            time.sleep(0.5)
            statistics = Path(f"/proc/{xterm.pid}/schedstat")
            before = int(statistics.read_text().split()[0])
            time.sleep(3)
            return measure.show((int(statistics.read_text().split()[0]) - before) / 1e9)


def cost(folder):
    ways = {how: how for how in ("alone", "strace", "xcap", "xcap --stacks")}
    rows = []
    for pattern in ("serial 2000", "threads 500", "images 1000", "calls 10000"):
        times = measure.side_by_side(ways, 7, 3, time_subject, pattern=pattern, folder=folder)
        time_subject("xcap", pattern, folder)
        packets = [r.ns for r in records(folder / "cost.xcap") if r.kind in ("write", "read")]
        traced_s = (packets[-1] - packets[0]) / 1e9
        rows.append([pattern, *map(measure.show, [*times.values(), traced_s])])
    rows.append(["CPU of an idle xterm in 3 s", *(idle_cost(how, folder) for how in ways), ""])
    measure.table("The cost of attaching", ["Subject", *ways, "On the trace's clock"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["menus", "ssh", "harm", "cost"])
    parser.add_argument("--programs", type=lambda text: text.split(","), default=list(MENUS))
    parser.add_argument("--attachments", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="a folder for the traces")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        if arguments.parts == ["inside"]:
            os.environ.pop("LD_PRELOAD", None)
            return compare_menus(arguments.programs, folder)
        with xvfb() as number:
            os.environ["DISPLAY"] = f":{number}"
            if "menus" in arguments.parts:
                compare_menus(arguments.programs, folder)
            if "harm" in arguments.parts:
                harm(arguments.attachments, folder)
            if "cost" in arguments.parts:
                cost(folder)
        if "ssh" in arguments.parts:
            lab = [BUILD / "xcaplab", "run", "--via", "ssh", "--link", "rtt=5ms", "--settle"]
            lab += ["never", "-o", folder / "lab.xcap", "--", sys.executable, __file__, "inside"]
            lab += ["--programs", ",".join(arguments.programs), "--keep", folder]
            subprocess.run(measure.words(lab), check=True)


if __name__ == "__main__":
    main()
