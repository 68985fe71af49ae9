"""Times netplot and xplot.org from their start until the picture is on the screen.

Usage: scripts/isolated python3 tests/netplot/bench_first_picture.py CAPTURE.pcap
"""

import mmap
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support import BUILD, run, xvfb  # noqa: E402

POLL_S, QUIET_S = 0.004, 1.2


def first_picture(command, display, screen):
    """The time of the last change on the screen, and the peak memory in MB by then."""
    environment = {**os.environ, "DISPLAY": f":{display}", "NO_AT_BRIDGE": "1"}
    started, changed, seen = time.perf_counter(), None, screen[::251]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        while changed is None or time.perf_counter() - changed < QUIET_S:
            if process.poll() is not None:
                raise SystemExit(f"{command[0]} gave status {process.returncode}")
            time.sleep(POLL_S)
            if (now := screen[::251]) != seen:
                changed, seen = time.perf_counter(), now
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.terminate()
    time.sleep(0.2)
    return changed - started, int(status.split("VmHWM:")[1].split()[0]) / 1000


def main(pcap, folder):
    trace = folder / "trace.xcap"
    run("xcap", "-r", pcap, "-o", trace)
    subprocess.run(["tcptrace", "-n", "-S", pcap], cwd=folder, check=True, capture_output=True)
    plot = max(folder.glob("*_tsg.xpl"), key=lambda path: path.stat().st_size)
    commands = {
        "xplot.org, tcptrace's plot of one direction": ["xplot.org", plot],
        "netplot, the trace": [BUILD / "netplot", trace],
        "netplot, tcptrace's plot": [BUILD / "netplot", plot],
    }
    with xvfb("-fbdir", folder) as display, open(folder / "Xvfb_screen0", "rb") as file:
        screen = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        rounds = [
            [first_picture(each, display, screen) for each in commands.values()] for _ in range(5)
        ]
    times = [statistics.median(row[i][0] for row in rounds) for i in range(len(commands))]
    print("| Viewer | First picture | Share of xplot.org's | Memory |\n|---|---|---|---|")
    for name, time_s, (_, peak_mb) in zip(commands, times, rounds[0], strict=True):
        print(f"| {name} | {time_s * 1000:.0f} ms | {time_s / times[0]:.2f} | {peak_mb:.0f} MB |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
