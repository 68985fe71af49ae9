"""Makes the benchmarks' captures, from real clients and a real server on loopback."""

import contextlib
import os
import signal
import subprocess
import time

from measure import once, words
from support import BUILD

CLIENT = BUILD / "tests" / "bench" / "workload"
SIZES = {"round-trips": 200_000, "requests": 3_000_000, "images": 300}
APPLICATIONS = {
    "xterm": ["xterm", "-e", "ls", "-l", "/usr/bin"],
    "wish": ["sh", "-c", "echo 'pack [text .t] [button .b]; update; exit' | wish"],
    "gtk3-demo": ["gtk3-demo", "--autoquit"],
    "gtk3-widget-factory": ["sh", "-c", "GTK_DEBUG_AUTO_QUIT=1 timeout 2 gtk3-widget-factory; :"],
}
START_UPS = {
    "xterm": ["xterm", "-e", "true"],
    "wish": APPLICATIONS["wish"],
    "emacs": ["emacs", "-Q", "--eval", "(progn (redisplay t) (kill-emacs))"],
}


def local(display):
    quiet = {"NO_AT_BRIDGE": "1", "DBUS_SESSION_BUS_ADDRESS": "disabled:", "LC_ALL": "C.UTF-8"}
    return {**os.environ, **quiet, "DISPLAY": f":{display}"}


def over_tcp(display):
    return {**local(display), "DISPLAY": f"127.0.0.1:{display}"}


def set_mtu(size):
    subprocess.run(
        ["ip", "link", "set", "lo", "mtu", str(size), "gso_max_size", str(size)], check=True
    )


def tcpdump(path):
    return ["tcpdump", "-i", "lo", "-B", "524288", "-Z", "root", "-w", path, "tcp"]


@contextlib.contextmanager
def sniffing(command):
    """Yields the sniffer once it listens; the caller reaps it after the block."""
    process = subprocess.Popen(words(command), stderr=subprocess.PIPE, text=True)
    while "listening" not in (line := process.stderr.readline()):
        if not line:
            raise SystemExit(f"{command[0]} could not capture")
    try:
        yield process
    finally:
        time.sleep(1.5)  # tcpdump loses the block that is open
        os.kill(process.pid, signal.SIGINT)


def capture(path, display, *commands):
    """Captures the commands at Ethernet's packet size, unless an earlier run has."""
    if not path.exists():
        set_mtu(1500)
        with sniffing(tcpdump(path.with_suffix(".part"))) as process:
            for command in commands:
                once(command, env=over_tcp(display))
        summary = process.communicate()[1]
        set_mtu(65536)
        if "\n0 packets dropped" not in summary:
            raise SystemExit(f"tcpdump dropped packets of {path.name}; run on a quiet machine")
        path.with_suffix(".part").rename(path)
    return path


def synthetic(folder, display, name, scale=1):
    return capture(folder / f"{name}-{scale}.pcap", display, [CLIENT, name, SIZES[name] * scale])


def application(folder, display, name):
    return capture(folder / f"{name}.pcap", display, APPLICATIONS[name])


def session(folder, display):
    return capture(folder / "session.pcap", display, *list(APPLICATIONS.values()) * 8)
