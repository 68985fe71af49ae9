#!/usr/bin/python3
"""Measures the transports, and each switch that xcapanalyse offers, on real programs."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

from study import LAB_PACKAGES, SOURCES, SSH_PACKAGES, figure, lab, study, table

LINK = "rtt=100ms,rate=10Mbit"
SWING = "-jar /usr/share/doc/openjdk-17-jre-headless/demo/jfc/Notepad/Notepad.jar"
TRANSPORTS = ["ssh-compressed", "nx", "nxagent", "xpra", "vnc-ssh"]
PROGRAMS = {
    "gv": "gv",
    "xterm": "xterm -e sh",
    "nedit": "nedit",
    "Swing": f"java {SWING}",
    "FeatherPad": "featherpad",
    "gnuplot": "gnuplot -e 'set terminal x11; plot sin(x); pause 600'",
}
# The program, and the command with {} where the switch goes.
SWITCHES = {
    "XMODIFIERS=@im=nothing": ("gitk", f"cd {SOURCES}; {{}} gitk -n 100"),
    "LC_ALL=C": ("gv", "{} gv"),
    "-xrm '*iconHint:none'": ("xterm", "xterm {} -e sh"),
    "-fn fixed -fb fixed -fw fixed -fwb fixed": ("xterm", "xterm {} -e sh"),
    "GDK_GL=disable": ("gtk3-demo", "{} gtk3-demo"),
    "GDK_CORE_DEVICE_EVENTS=1": ("gtk3-demo", "{} gtk3-demo"),
    "GSK_RENDERER=cairo GDK_DEBUG=gl-disable": ("gtk4-demo", "{} gtk4-demo"),
    "QT_XCB_GL_INTEGRATION=none QT_QUICK_BACKEND=software": ("FeatherPad", "{} featherpad"),
    "_JAVA_OPTIONS='-Dsun.java2d.xrender=true -Dsun.java2d.opengl=false'": (
        "Swing, started with xrender=false",
        f"{{}} java -Dsun.java2d.xrender=false {SWING}",
    ),
    "--basic-display": ("Emacs", "emacs -Q {}"),
}


def screen_time(name: str, via: str, line: str) -> str:
    with tempfile.TemporaryDirectory() as home:
        places = [f"{variable}={home}" for variable in ("HOME", "XDG_RUNTIME_DIR", "TMPDIR")]
        command = ["env", *places, "sh", "-c", line]
        return figure(lab(name, LINK, command, f"--via={via}", "--wm=openbox")["screen_s"])


with (
    study(
        LAB_PACKAGES,
        SSH_PACKAGES,
        "nxproxy nxagent xpra python3-gi-cairo tigervnc-standalone-server tigervnc-viewer openbox",
        "emacs-gtk featherpad gitk gnuplot-x11 gtk-3-examples gtk-4-examples gv nedit",
        "openjdk-17-demo xfonts-base xterm",
    ),
    # The runs mostly wait for the link.
    ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool,
):
    switches = [
        [
            pool.submit(screen_time, f"switch-{i}-{state}", "ssh", line.format(words))
            for state, words in (("off", ""), ("on", switch))
        ]
        for i, (switch, (_, line)) in enumerate(SWITCHES.items())
    ]
    transports = {
        name: [pool.submit(screen_time, f"{name}-{via}", via, line) for via in TRANSPORTS]
        for name, line in PROGRAMS.items()
    }
    table(
        f"Seconds until the screen is complete, through ssh at {LINK}",
        ["Switch", "Program", "Without", "With"],
        (
            [f"`{switch}`", program, *(run.result() for run in runs)]
            for (switch, (program, _)), runs in zip(SWITCHES.items(), switches, strict=True)
        ),
    )
    table(
        f"Seconds until the screen is complete at {LINK}",
        ["Program", *TRANSPORTS],
        ([name, *(run.result() for run in runs)] for name, runs in transports.items()),
    )
