"""Runs xcap's programs and their peers side by side, and prints the ratios as Markdown."""

import re
import shlex
import subprocess
import sys
import time

import advice
import deflation
import fields
import workloads
from measure import finish, once, peak_mb, show, side_by_side, table
from support import BUILD, ROOT, analyse, xvfb
from workloads import APPLICATIONS, CLIENT, SIZES

FOLDER = BUILD / "bench"
XCAP, ANALYSE, NETPLOT = BUILD / "xcap", BUILD / "xcapanalyse", BUILD / "netplot"


def convert(pcap):
    return [XCAP, "-r", pcap, "-o", pcap.with_suffix(".xcap")]


def traced(pcap):
    once(convert(pcap))
    return pcap.with_suffix(".xcap")


def tshark(pcap):
    return ["tshark", "-n", "-r", pcap, "-T", "fields", "-e", "x11.opcode"]


def captures(display):
    found = {name: workloads.synthetic(FOLDER, display, name) for name in SIZES}
    return {**found, "session": workloads.session(FOLDER, display)}


def conversion(display):
    yield "Workload", "xcap -r", "tshark", "tcptrace", "Reading", "Report"
    for name, pcap in captures(display).items():
        times = side_by_side(
            {
                "xcap": convert(pcap),
                "tshark": tshark(pcap),
                "tcptrace": ["tcptrace", "-n", "-l", pcap],
                "reading": [BUILD / "tests" / "bench" / "read-pcap", pcap],
                "report": [ANALYSE, pcap.with_suffix(".xcap")],
            },
            rounds=21,
        )
        ours = times.pop("xcap")
        size = f"{name}, {pcap.stat().st_size / 1e6:.0f} MB"
        yield size, show(ours), *(f"{show(each)} ({each / ours:.3g}x)" for each in times.values())


def interfaces(display):
    traces = {name: traced(pcap) for name, pcap in captures(display).items()}
    commands = {
        "report": lambda trace: [ANALYSE, trace],
        **{
            option: lambda trace, option=option: [ANALYSE, *option.split(), trace]
            for option in (
                "--json",
                "--csv",
                "--table messages",
                "--dump",
                "--perfetto",
                "--predict paper",
            )
        },
        "--compare": lambda trace: [ANALYSE, "--compare", trace, trace],
        **{
            f"netplot -o .{kind}": lambda trace, kind=kind: [
                NETPLOT,
                trace,
                "-o",
                FOLDER / f"plot.{kind}",
            ]
            for kind in ("png", "svg", "pdf", "xpl")
        },
    }
    yield "Interface", *traces
    for name, command in commands.items():
        times = side_by_side({each: command(trace) for each, trace in traces.items()}, 5, 2)
        yield f"`{name}`", *map(show, times.values())


def live(display):
    yield "x11perf", "xcap CPU", "Dropped", "tcpdump CPU", "Dropped", "CPU ratio"
    pcap, trace = FOLDER / "live.pcap", FOLDER / "live.xcap"
    for test, repeats in (("-putimage500", 200), ("-noop", 1_000_000), ("-pointer", 100_000)):
        cpu_s, dropped = [], []
        for command in ([XCAP, "-i", "lo", "-o", trace], workloads.tcpdump(pcap)):
            with workloads.sniffing(command) as process:
                once(
                    ["x11perf", "-repeat", 1, "-reps", repeats, test],
                    env=workloads.over_tcp(display),
                )
            dropped += re.findall(r"(\d+) packets dropped by kernel", process.stderr.read())[:1] * (
                command[0] != XCAP
            )
            cpu_s.append(finish(process, 0).cpu_s)
        pcap.unlink()
        ours = analyse(trace)["dropped_packets"]
        yield test, show(cpu_s[0]), ours, show(cpu_s[1]), dropped[0], f"{cpu_s[0] / cpu_s[1]:.2f}"


def relayed(client):
    record = [XCAP, "-o", FOLDER / "relay.xcap"]
    return {
        "direct": client,
        "xcap": [*record, "--", *client],
        "stacks": [*record, "--stacks", "--", *client],
    }


def xtrace(display):
    return ["xtrace", "-n", "-d", f":{display}", "-D", ":900", "-o", FOLDER / "xtrace.log", "--"]


def relay(display):
    yield "Client", "Direct", "xcap adds", "With --stacks", "xtrace adds", "Share of xtrace's"
    for kind, count in (("round-trips", 20_000), ("requests", 1_000_000)):
        client = [CLIENT, kind, count]
        commands = {**relayed(client), "xtrace": [*xtrace(display), *client]}
        direct, *others = side_by_side(commands, 15, 8, env=workloads.local(display)).values()
        added = [each - direct for each in others]
        shares = f"{added[0] / added[2]:.2f}, {added[1] / added[2]:.2f}"
        yield f"{count:,} {kind}", show(direct), *map(show, added), shares


def printing(display):
    yield "Workload", "Text", "JSON", "Peer", "The peer's multiple of each"

    def ours(place, *source):
        return {f: [XCAP, "--print", place, "--print-format", f, *source] for f in ("text", "json")}

    def row(name, peer, times):
        *own, theirs = times
        multiples = ", ".join(f"{theirs / each:.3g}" if each > 0 else "unbounded" for each in own)
        return name, *map(show, own), f"{peer} {show(theirs)}", multiples

    for name, pcap in captures(display).items():
        commands = ours("-", "-r", pcap)
        commands["tshark"] = ["tshark", "-n", "-r", pcap, "-O", "x11"]
        yield row(f"{name}, from a capture", "tshark", side_by_side(commands, 5).values())
    for kind, count in (("round-trips", 20_000), ("requests", 1_000_000)):
        client = [CLIENT, kind, count]
        commands = ours(FOLDER / "print.log", "--", *client)
        commands = {"direct": client, **commands, "xtrace": [*xtrace(display), *client]}
        direct, *others = side_by_side(commands, 15, 8, env=workloads.local(display)).values()
        yield row(f"{count:,} {kind}, added live", "xtrace", [each - direct for each in others])


def overhead(display):
    """From typing the command until the application has started and quit; xcap ends after that."""
    yield "Application", "Direct", "xcap adds", "With --stacks", "Symbol look-up and exit"
    ended, env = FOLDER / "ended", workloads.local(display)

    def until_it_quits(command):
        started = time.time()
        once(command, env=env)
        return float(ended.read_text()) - started

    def after_it_quits(command):
        once(command, env=env)
        return time.time() - float(ended.read_text())

    stamp = f'"$@" && echo $EPOCHREALTIME > {shlex.quote(str(ended))}'
    for name, command in workloads.START_UPS.items():
        commands = relayed(["bash", "-c", stamp, "bash", *command])
        direct, *others = side_by_side(commands, 101, 6, until_it_quits).values()
        added = (f"{show(each - direct)} ({each / direct - 1:.0%})" for each in others)
        (after,) = side_by_side({"stacks": commands["stacks"]}, timer=after_it_quits).values()
        yield name, show(direct), *added, show(after)


def size(display):
    yield "Application", "Trace", "pcap under zstd -3", "Ratio"
    for name in APPLICATIONS:
        pcap = workloads.application(FOLDER, display, name)
        ours = traced(pcap).stat().st_size
        theirs = len(
            subprocess.run(["zstd", "-3", "-c", pcap], capture_output=True, check=True).stdout
        )
        yield name, f"{ours:,} B", f"{theirs:,} B", f"{ours / theirs:.2f}"


def deflating(display):
    yield "Application", "zlib gives", "Error in requests", "In responses", "In all"
    for name in APPLICATIONS:
        pcap = workloads.application(FOLDER, display, name)
        yield deflation.row(name, pcap, traced(pcap))


def scale(display):
    yield "Workload", "xcap -r", "Its memory", "Report", "Its memory"
    for name, factor in (*((name, 10) for name in SIZES), ("requests", 34)):
        pcaps = [workloads.synthetic(FOLDER, display, name, times) for times in (1, factor)]
        row = [f"{name} x{factor}"]
        for commands in (
            [convert(pcap) for pcap in pcaps],
            [[ANALYSE, traced(pcap)] for pcap in pcaps],
        ):
            small, large = side_by_side(dict(enumerate(commands)), rounds=5).values()
            row += [
                f"{large / small:.1f}x",
                " to ".join(f"{peak_mb(each):.1f}" for each in commands) + " MB",
            ]
        pcaps[1].unlink()
        yield row


def start(display):
    yield "Command", "Time", "tshark takes"
    pcap = workloads.application(FOLDER, display, "wish")
    times = side_by_side(
        {
            "tshark": tshark(pcap),
            "xcap -r": convert(pcap),
            "xcapanalyse": [ANALYSE, traced(pcap)],
            "xcapanalyse, on the pcap": [ANALYSE, pcap],
            "netplot -o .png": [NETPLOT, traced(pcap), "-o", FOLDER / "plot.png"],
            "netplot -o .svg": [NETPLOT, traced(pcap), "-o", FOLDER / "plot.svg"],
            "xcaplab --help": [BUILD / "xcaplab", "--help"],
        },
        rounds=21,
    )
    for name, time_s in times.items():
        yield name, show(time_s), f"{times['tshark'] / time_s:.0f}x"


def viewer(display):
    """These print tables of their own."""
    print("\n## viewer\n", flush=True)
    subprocess.run([BUILD / "tests" / "netplot" / "bench-frames"], check=True)
    print(flush=True)
    script = ROOT / "tests" / "netplot" / "bench_first_picture.py"
    subprocess.run(
        [sys.executable, script, workloads.synthetic(FOLDER, display, "round-trips")], check=True
    )
    print(flush=True)
    subprocess.run([sys.executable, script.with_name("bench_window.py")], check=True)


def main():
    sections = {
        each.__name__: each
        for each in (conversion, interfaces, live, relay, overhead, size, scale, start, viewer)
    }
    sections |= {
        "compression": deflating,
        "print": printing,
        "fields": lambda display: fields.rows(FOLDER, display),
    }
    sections["advice"] = lambda display: advice.rows(FOLDER, display)
    if unknown := set(sys.argv[1:]) - set(sections):
        raise SystemExit(f"no section {unknown.pop()}; choose from {', '.join(sections)}")
    FOLDER.mkdir(exist_ok=True)
    with xvfb("-listen", "tcp") as display:
        for name in sys.argv[1:] or sections:
            if rows := sections[name](display):
                table(name, next(rows), rows)


if __name__ == "__main__":
    main()
