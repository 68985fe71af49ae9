"""Measures the live view and the ranking of users, and prints Markdown.

Usage: watching.py [live day sshd]; all by default. "sshd" needs root, to be three users."""

import asyncio
import contextlib
import json
import os
import pty
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from measure import once, peak_mb, show, table, words
from support import BUILD, analyse, xvfb

XCAP, ANALYSE = BUILD / "xcap", BUILD / "xcapanalyse"
SESSION_S = 40
# Each user's id, round-trip time, and what they run again and again.
USERS = {
    "ann": (61001, 0.005, "xterm -e sleep 1"),
    "bob": (61002, 0.060, "xterm -e sleep 1"),
    "cat": (61003, 0.020, "timeout 5 xclock -update 1; xlsfonts >/dev/null"),
}
Rows = Iterator[tuple[object, ...]]


@contextlib.contextmanager
def running(*command: object, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(words(command), **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def cpu_s(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def drain(fd: int) -> None:
    with contextlib.suppress(OSError):
        while os.read(fd, 65536):
            pass


def live(folder: Path) -> Rows:
    """Mousepad is typed into, and its menu opened. The lag is that of the newest key shown."""
    yield "Figure", "Value"
    trace = folder / "live.xcap"
    ours, theirs = pty.openpty()
    threading.Thread(target=drain, args=[ours], daemon=True).start()
    keys = "mousemove 200 200 sleep 0.5 key alt+f sleep 0.5 key Escape type --delay 130 watching"
    with xvfb() as display:
        env = {**os.environ, "DISPLAY": f":{display}", "HOME": str(folder), "TERM": "xterm"}
        quiet: dict[str, Any] = {"env": env, "stderr": subprocess.DEVNULL}
        with (
            running(XCAP, "-q", "-o", trace, "--", "mousepad", "--disable-server", **quiet),
            running("sh", "-c", f"while xdotool {keys}; do :; done", **quiet),
            running(ANALYSE, "--follow", trace, stdout=theirs, **quiet) as screen,
            running(ANALYSE, "--follow", "--json", trace, stdout=subprocess.PIPE) as lines,
        ):
            assert lines.stdout
            started = time.time()
            samples = []
            while time.time() < started + SESSION_S:
                samples.append((json.loads(lines.stdout.readline()), time.time()))
            shares = [cpu_s(view.pid) / (time.time() - started) for view in (screen, lines)]
    report = analyse(trace)
    origin = datetime.fromisoformat(report["origin_time"]).timestamp()
    presses = [origin + action["begin_s"] for action in report["actions"]]
    lags = []
    for sample, seen in samples:
        if sample["actions"]:
            shown = datetime.fromisoformat(sample["actions"][-1]["time"]).timestamp()
            lags.append(seen - min([at for at in presses if at > shown + 1e-4] + [seen]))
    yield "Presses", len(presses)
    yield "Age of the oldest press not yet shown, median", show(statistics.median(lags))
    yield "The same, at most", show(max(lags))
    yield "CPU on a terminal", f"{shares[0]:.2%}"
    yield "CPU with --json", f"{shares[1]:.2%}"


def day(folder: Path) -> Rows:
    yield "50 users", "Time", "CPU time", "Memory"
    os.environ["TZ"] = "UTC"
    for name, seconds in (("day", 86400), ("hours", 7200)):
        once([BUILD / "tests" / "analyse" / "users", folder / f"{name}.xcap", 50, seconds, 3600])
    for name, options in (
        ("day", "--by user --from 14:00 --to 14:10"),
        ("day", "--from 14:00 --to 14:10"),
        ("hours", "--by user"),
        ("day", "--by user"),
    ):
        command = [ANALYSE, *options.split(), folder / f"{name}.xcap"]
        cost = once(command)
        yield (
            f"{name}: {options}",
            show(cost.wall_s),
            show(cost.cpu_s),
            f"{peak_mb(command):.0f} MB",
        )


async def delay_lines() -> None:
    """Each user reaches sshd through a port of their own, which delays both directions."""

    async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, late: float) -> None:
        loop = asyncio.get_running_loop()
        with contextlib.suppress(OSError):
            while data := await source.read(65536):
                loop.call_later(late, sink.write, data)
        loop.call_later(late, sink.close)

    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        rtt_s = {uid: rtt for uid, rtt, _ in USERS.values()}[writer.get_extra_info("sockname")[1]]
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", 2222)
        await asyncio.gather(
            carry(reader, far_writer, rtt_s / 2), carry(far_reader, writer, rtt_s / 2)
        )

    servers = [await asyncio.start_server(join, "127.0.0.1", uid) for uid, _, _ in USERS.values()]
    await asyncio.gather(*(server.serve_forever() for server in servers))


def add_users(folder: Path) -> None:
    """The accounts exist only in the mount namespace of scripts/isolated."""
    if not os.environ.get("XCAP_ISOLATED") or os.getuid():
        raise SystemExit("this needs root, under scripts/isolated")
    accounts = Path("/etc/passwd").read_text()
    folder.chmod(0o755)
    for name, (uid, _, _) in USERS.items():
        (folder / name).mkdir()
        os.chown(folder / name, uid, uid)
        accounts += f"{name}:*:{uid}:{uid}::{folder / name}:/bin/sh\n"
    (folder / "passwd").write_text(accounts)
    once(["mount", "-n", "--bind", folder / "passwd", "/etc/passwd"])
    once(["mount", "-n", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run"])
    Path("/run/sshd").mkdir()
    once(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"])


def sshd(folder: Path) -> Rows:
    yield "User", "Round-trip time", "Total Network Delay", "Round trips", "Worst program"
    add_users(folder)
    threading.Thread(target=asyncio.run, args=[delay_lines()], daemon=True).start()
    server = ["-f/dev/null", f"-h{folder}/key", "-p2222", "-oListenAddress=127.0.0.1"]
    server += ["-oX11Forwarding=yes", "-oStrictModes=no", f"-oAuthorizedKeysFile={folder}/key.pub"]
    client = ["-Yq", "-F/dev/null", f"-i{folder}/key", "-oUserKnownHostsFile=/dev/null"]
    client += ["-oStrictHostKeyChecking=no", "-oBatchMode=yes"]
    trace = folder / "daemon.xcap"
    with contextlib.ExitStack() as stack:
        env = {**os.environ, "DISPLAY": f":{stack.enter_context(xvfb())}", "HOME": str(folder)}
        stack.enter_context(running("/usr/sbin/sshd", "-D", *server))
        stack.enter_context(running(XCAP, "-q", "-i", "lo", "--rotate-time", "10s", "-o", trace))
        time.sleep(2)
        begin = time.time()
        sessions = []
        for name, (uid, _, script) in USERS.items():
            loop = f"while [ $(date +%s) -lt {int(begin) + SESSION_S} ]; do {script}; done"
            command = ["ssh", *client, f"-p{uid}", f"{name}@127.0.0.1", loop]
            sessions.append(subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL))
        if any(session.wait() for session in sessions):
            raise SystemExit("a session failed")
    ends = [time.strftime("%T", time.localtime(begin + at)) for at in (10, SESSION_S - 5)]
    for group in analyse("--by", "user", "--from", ends[0], "--to", ends[1], trace)["groups"]:
        figures = show(group["total_network_delay_s"]), group["round_trips"], group["program"]
        yield group["name"], show(USERS[group["name"]][1]), *figures


def main() -> None:
    sections = {each.__name__: each for each in (live, day, sshd)}
    for name in sys.argv[1:] or sections:
        with tempfile.TemporaryDirectory() as folder:
            rows = sections[name](Path(folder))
            table(name, next(rows), rows)


if __name__ == "__main__":
    main()
