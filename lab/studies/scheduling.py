#!/usr/bin/python3
"""Repeats Packard, "Efficiently Scheduling X Clients"."""

import shutil

from study import (
    COMPILER_PACKAGES,
    LAB_PACKAGES,
    Figures,
    analyse,
    compile_client,
    figure,
    lab,
    study,
    table,
)

# Busy clients, and Xvfb's arguments.
CASES = {
    "Idle": (0, ""),
    "Smart": (12, ""),
    "Smart, 20 ms slices": (12, "-schedInterval 20"),
    "-dumbSched": (12, "-dumbSched"),
}
WARM_UP_S, MEASURE_S = 3, 15
SCENE = """
./echo echo &
./animate animate &
xdotool mousemove 50 50 click --repeat 10000 --delay 40 1 &
sleep 1
for i in $(seq {busy}); do {painter} busy $i & done
sleep {seconds}
"""


def spread(times: Figures) -> list[object]:
    return [times["count"], *(figure(times[key], 1e3) for key in ("mean_s", "jitter_s", "p99_s"))]


with study(LAB_PACKAGES, COMPILER_PACKAGES, "xdotool"):
    painter = compile_client("painter")
    for name in "echo", "animate":  # a trace knows a client by its program's name
        shutil.copy(painter, name)
    echoes, frames = [], []
    for number, (case, (busy, arguments)) in enumerate(CASES.items()):
        name = f"case-{number}"
        scene = SCENE.format(painter=painter, busy=busy, seconds=WARM_UP_S + MEASURE_S)
        options = ["--settle=never", *([f"--server-args={arguments}"] if arguments else [])]
        lab(name, "rtt=0", ["sh", "-c", scene], *options)
        steady = [f"--from={WARM_UP_S}", f"--to={WARM_UP_S + MEASURE_S}"]
        echo = analyse(name, "--connection=echo", *steady)
        animation = analyse(name, "--connection=animate", *steady)

        # The painters follow each drawing with GetInputFocus, whose reply shows that it is done.
        reaction, drawing = echo["input_to_drawing"], echo["by_request"]["GetInputFocus"]["latency"]
        whole_s = reaction["mean_s"] + drawing["mean_s"]
        echoes.append(
            [case, *spread(drawing), figure(reaction["mean_s"], 1e3), figure(whole_s, 1e3)]
        )
        drawing = animation["by_request"]["GetInputFocus"]["latency"]
        frames.append([case, *spread(animation["frame_interval"]), figure(drawing["mean_s"], 1e3)])

    table(
        "From a click to its line on the screen, in ms",
        ["Server", "Clicks", "Server's part", "Its jitter", "Its 99%", "Client's part", "Echo"],
        echoes,
    )
    table(
        "An animation that pauses 15 ms between frames, in ms",
        ["Server", "Frames", "Interval", "Its jitter", "Its 99%", "Drawing"],
        frames,
    )
